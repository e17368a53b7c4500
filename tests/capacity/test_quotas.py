"""A namespace's ResourceQuotas and LimitRanges, which Kubernetes applies to each pod."""

import pytest

from tests.capacity.builders import (
    DRIVER,
    claim_template,
    claiming,
    exactly,
    job,
    judged,
    priority_class,
)
from tests.support import GPU, errors, finding, make, reviewed, runtime, stage, train_job

TOO_SMALL, NEEDS_VALUES, INVALID = (
    "resource-quota-too-small",
    "resource-quota-needs-values",
    "pod-resources-invalid",
)
SIZED = {"resources": {"requests": {"cpu": "2", "memory": "1G"}, "limits": {"cpu": "4", GPU: "8"}}}
DEVICES = f"{DRIVER}.deviceclass.resource.k8s.io/devices"


def quota(key, most, namespace="team-a", **spec):
    return make(
        "v1", "ResourceQuota", "team", {"namespace": namespace}, spec={"hard": {key: most}, **spec}
    )


def limit_range(name="range", **item):
    return make("v1", "LimitRange", name, spec={"limits": [{"type": "Container", **item}]})


def by_class(operator, *values):
    expression = {"scopeName": "PriorityClass", "operator": operator, "values": list(values)}
    return {"scopeSelector": {"matchExpressions": [expression]}}


@pytest.mark.parametrize(
    ("key", "need"),
    [
        ("pods", 2),
        ("count/pods", 2),
        ("cpu", 4),
        ("requests.cpu", 4),
        ("limits.cpu", 8),
        ("memory", 2 * 10**9),
        (f"requests.{GPU}", 16),
    ],
)
def test_the_pods_together_must_stay_within_each_key(key, need):
    assert not judged(job(container=SIZED), quota(key, need)).findings
    assert errors(judged(job(container=SIZED), quota(key, need - 1))) == [TOO_SMALL]


@pytest.mark.parametrize(
    "idle", [quota(GPU, 1), quota(f"limits.{GPU}", 1), quota("pods", 1, "team-b")]
)
def test_a_quota_that_kubernetes_does_not_apply_is_no_finding(idle):
    assert not judged(job(), idle).findings


@pytest.mark.parametrize(
    ("scope", "fields", "binds"),
    [
        ({"scopes": ["Terminating"]}, {}, False),
        ({"scopes": ["Terminating"]}, {"activeDeadlineSeconds": 60}, True),
        ({"scopes": ["BestEffort"]}, {}, True),
        ({"scopes": ["BestEffort"]}, {"container": SIZED}, False),
        ({"scopes": ["NotBestEffort", "NotTerminating"]}, {"container": SIZED}, True),
        ({"scopes": ["CrossNamespacePodAffinity"]}, {}, False),
        (by_class("In", "high"), {"priorityClassName": "high"}, True),
        (by_class("In", "high"), {}, False),
        (by_class("In", "usual"), {}, True),
        (by_class("NotIn", "usual"), {}, False),
    ],
)
def test_a_quota_binds_only_the_pods_in_its_scopes(scope, fields, binds):
    classes = priority_class("high", 9), priority_class("usual", 1, globalDefault=True)
    assert errors(judged(job(**fields), quota("pods", 1, **scope), *classes)) == [TOO_SMALL] * binds


def test_stages_that_run_one_after_another_do_not_add_up():
    gpus, after = {"limits": {GPU: "8"}}, [{"name": "data", "status": "Complete"}]
    staged = runtime(stage("data", None, gpus, scheduler=None), stage(dependsOn=after))
    assert TOO_SMALL not in errors(reviewed(train_job(2), staged, quota(f"requests.{GPU}", 16)))


@pytest.mark.parametrize(
    ("wanted", "need"),
    [
        (exactly(4), 8),
        (exactly(allocationMode="All"), 64),
        ({"name": "gpus", "firstAvailable": [exactly(n)["exactly"] for n in (1, 4)]}, 8),
    ],
)
def test_claims_are_charged_at_the_most_that_they_can_take(wanted, need):
    gang, made = claiming(2), claim_template(wanted)
    assert errors(judged(gang, made, quota(DEVICES, need))) == []
    assert errors(judged(gang, made, quota(DEVICES, need - 1))) == [TOO_SMALL]
    assert errors(judged(gang, made, quota(DEVICES, 1, scopes=["NotTerminating"]))) == []


def test_a_quota_on_cpu_needs_every_container_to_state_it():
    helper = {"container": SIZED, "initContainers": [{"name": "fetch", "image": "fetch:1"}]}
    on_cpu = quota("requests.cpu", 99)
    assert (
        "container fetch states none"
        in finding(judged(job(**helper), on_cpu), NEEDS_VALUES).message
    )
    assert judged(job(**helper), on_cpu, limit_range(defaultRequest={"cpu": "1"})).allowed
    assert judged(job(**helper, resources={"requests": {"cpu": "2"}}), on_cpu).allowed


@pytest.mark.parametrize(
    ("item", "words"),
    [
        ({"type": "Pod", "max": {"cpu": "8"}}, None),
        ({"type": "Pod", "max": {"cpu": "7"}}, "8 cpu is above the maximum of 7"),
        ({"type": "Pod", "min": {"cpu": "5"}}, "4 cpu is below the minimum of 5"),
        ({"type": "Pod", "max": {"memory": "1Ti"}}, "memory needs a limit"),
        ({"type": "Pod", "maxLimitRequestRatio": {"cpu": "1500m"}}, "breaks the ratio"),
        ({"max": {"cpu": "4"}}, None),
        ({"max": {"cpu": "3"}}, "4 cpu is above the maximum of 3"),
    ],
)
def test_a_limit_range_binds_each_container_or_the_pods_sums(item, words):
    sidecar = {"name": "proxy", "image": "proxy:1", "restartPolicy": "Always", **SIZED}
    result = judged(job(container=SIZED, initContainers=[sidecar]), limit_range(**item))
    assert [words in each.message for each in result.findings[:1]] == [True] * bool(words)


def test_limit_ranges_that_disagree_on_a_default_only_warn():
    gang = job(container={"resources": {"requests": {"cpu": "4"}}})
    low, high = limit_range("a", default={"cpu": "1"}), limit_range("b", default={"cpu": "8"})
    assert errors(judged(gang, low)) == [INVALID]
    assert finding(judged(gang, low, high), INVALID).severity == "warning"
