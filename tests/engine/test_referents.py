"""A claim template or a group is held against the stored jobs that name it."""

import pytest

from tests.capacity.builders import DRIVER, claim_template, claiming, claims, device_class, exactly
from tests.policy.builders import jobset, template
from tests.schedulers import test_native as native
from tests.schedulers.yunikorn.builders import levels
from tests.support import (
    GPU,
    REQUIRED,
    TODAY,
    errors,
    gangkeeper,
    owned_by,
    pod_group,
    policy,
    queue,
    reviewed,
    runtime,
    stage,
    train_job,
    two_racks,
    warnings,
    write,
)
from tests.workloads.test_job import GROUP, job
from tests.workloads.test_job import template as pods
from webhook import Request, environment_of
from webhook.cluster.dra import CLAIM_TEMPLATE
from webhook.engine.admission import validate
from webhook.engine.referents import held_against_jobs
from webhook.kube.kinds import Ref
from webhook.kube.patch import put

POD = ("spec", "pytorchReplicaSpecs", "Worker", "template", "spec")
EIGHT = {"maxDevices": {DRIVER: 8}}
WITH_CLAIM = runtime(stage(pod={"resourceClaims": claims("gpus")}))


def held(obj, *cluster, old=None, user=""):
    asked = Request(obj, old, "team-a", user), environment_of(cluster, namespace="team-a"), TODAY
    return held_against_jobs(validate(*asked), *asked)


def made(devices, *cluster, **spec):
    limited = policy(**{"limits": EIGHT, **spec})
    classes = device_class(extendedResourceName=GPU)
    return held(claim_template(exactly(devices)), classes, limited, *cluster)


@pytest.mark.parametrize("limits", [EIGHT, {"maxResources": {GPU: 8}}])
@pytest.mark.parametrize("cluster", [[claiming(2)], [train_job(2, {}), WITH_CLAIM]])
def test_it_may_not_take_a_job_over_a_limit(cluster, limits):
    assert errors(made(4, *cluster, limits=limits)) == []
    assert errors(made(5, *cluster, limits=limits)) == ["limit-devices"]


def test_the_denial_names_the_job_and_the_policy():
    (denial,) = made(5, claiming(2)).findings
    assert "PyTorchJob team-a/train names this, and with it the gang needs 10" in denial.sentence
    assert (denial.field, denial.policy) == ("spec", "policy")


def test_a_job_that_it_cannot_make_worse_is_no_reason_to_deny_it():
    ended = {**claiming(2), "status": {"conditions": [{"type": "Succeeded", "status": "True"}]}}
    elsewhere = put(claiming(2), ("metadata", "namespace"), "team-b")
    for each in (ended, elsewhere, claiming(2, "others")):
        assert made(8, each).findings == ()
    more = claim_template(exactly(8), name="more")
    over_already = put(claiming(2), (*POD, "resourceClaims"), claims("more"))
    over_already = put(over_already, (*POD, "serviceAccountName"), "gpus")
    assert made(8, over_already, more).findings == ()


def test_the_policys_mode_and_an_owners_exception_hold():
    assert warnings(made(5, claiming(2), mode="warn")) == ["limit-devices"]
    owner = train_job(2, {})
    child = jobset(template(0, resourceClaims=claims("gpus")), owner, parallelism=2)
    excepted = {"match": {"kinds": ["TrainJob", "JobSet"]}}
    excepted["exceptions"] = [{"names": ["train"], "reason": "a deadline"}]
    child = put(child, ("metadata", "name"), "child")
    owner = reviewed(owner, WITH_CLAIM).object
    assert errors(made(5, owner, child, WITH_CLAIM, **excepted)) == []


def test_jobs_are_listed_only_under_a_limit_on_devices():
    assert made(5).unresolved
    assert not made(5, limits={"maxPods": 4}).unresolved
    assert not made(5, match={"namespaces": ["team-b"]}).unresolved


def test_too_many_jobs_to_measure_are_no_way_round():
    jobs = [put(claiming(1), ("metadata", "name"), f"j{i}") for i in range(600)]
    assert "too many jobs" in made(1, *jobs).findings[0].message


def test_under_a_limit_a_new_job_has_its_template_read_again():
    cluster, template = (
        (device_class(), claim_template(exactly(1))),
        Ref(CLAIM_TEMPLATE, "team-a", "gpus"),
    )
    assert template in reviewed(claiming(2), *cluster, policy(limits=EIGHT)).unresolved
    assert template not in reviewed(claiming(2), *cluster).unresolved


def test_too_many_jobs_only_warn_where_the_policy_does():
    jobs = [put(claiming(1), ("metadata", "name"), f"j{i}") for i in range(600)]
    assert warnings(made(1, *jobs, mode="warn")) == ["limit-devices"]


def test_a_job_keeps_what_it_was_admitted_with_and_no_more():
    excepted = {"exceptions": [{"users": ["ada"], "reason": "a deadline"}]}
    cluster = device_class(), claim_template(exactly(8)), policy(limits=EIGHT, **excepted)
    adas, bobs = (reviewed(claiming(2), *cluster, user=user).object for user in ("ada", "bob"))
    assert errors(made(8, adas, **excepted)) == []
    assert (
        errors(made(9, adas, **excepted)) == errors(made(8, bobs, **excepted)) == ["limit-devices"]
    )
    assert errors(made(8, adas, mutate=False, **excepted)) == ["limit-devices"]


def test_a_claim_cannot_make_a_job_large_without_the_limits_of_large_jobs():
    large = {"match": {"minResources": {GPU: 16}}, "limits": {"requiredLabels": ["cost-center"]}}
    assert errors(made(7, claiming(2), **large)) == []
    assert errors(made(8, claiming(2), **large)) == ["limit-labels"]
    lacking_another = put(claiming(2), (*POD, "resourceClaims"), claims("gpus", "deleted"))
    assert errors(made(7, lacking_another, **large)) == []
    assert errors(made(8, lacking_another, **large)) == ["limit-labels"]


JOINING = job(4, pods("volcano", {GROUP: "train"}))
IN_BLOCK = {"networkTopology": {"mode": "hard", "highestTierAllowed": 2}}
VOLCANO = (queue(), queue("debug"), *two_racks())
LARGE = {"minResources": {GPU: 32}}


def small(**spec):
    return pod_group(1, {GPU: 1}, **spec)


@pytest.mark.parametrize(
    ("spec", "within", "over", "rule"),
    [
        ({"match": LARGE, "limits": {"widestLevel": "block"}}, IN_BLOCK, {}, "limit-level"),
        (
            {"match": {"kinds": ["Job"]}, "limits": {"queues": ["default"]}},
            {},
            {"queue": "debug"},
            "limit-queue",
        ),
        (
            {"match": {"minPods": 4}, "limits": {"priorityClasses": []}},
            {},
            {"priorityClassName": "urgent"},
            "limit-priority-class",
        ),
        (
            {"match": {"queues": ["debug"]}, "limits": {"maxPods": 2}},
            {},
            {"queue": "debug"},
            "limit-pods",
        ),
        (
            {
                "validations": [
                    {"name": "r", "expression": "gang.pods < 4 || gang.queue != 'debug'"}
                ]
            },
            {},
            {"queue": "debug"},
            "limit-validation",
        ),
    ],
)
def test_a_group_that_understates_its_pods_is_held_to_its_jobs_limits(spec, within, over, rule):
    cluster, good, bad = (policy(**spec), *VOLCANO), small(**within), small(**over)
    assert errors(held(bad, *cluster)) == errors(reviewed(JOINING, *cluster)) == []
    assert errors(held(good, JOINING, *cluster)) == []
    assert errors(held(bad, JOINING, *cluster)) == [rule]
    assert errors(held(bad, JOINING, good, *cluster, old=good)) == [rule]
    assert errors(reviewed(JOINING, bad, *cluster)) == [rule]


CONFINING = policy(match=LARGE, limits={"widestLevel": "block"})


def test_a_group_of_kubernetes_is_held_likewise():
    limited = policy(match=LARGE, limits={"widestLevel": "rack"})
    cluster = job(4, native.joining()), limited, put(levels(), ("metadata", "name"), "levels")
    assert errors(held(native.group(1, native.SIZED), *cluster)) == ["limit-level"]
    confined = native.group(1, native.SIZED, schedulingConstraints=native.IN_RACK)
    assert errors(held(confined, *cluster)) == []


def test_a_group_that_its_job_was_over_the_limit_with_can_still_be_edited():
    cluster = JOINING, small(), CONFINING, *VOLCANO
    assert errors(held(small(queue="debug"), *cluster, old=small())) == []


def test_jobs_are_listed_only_for_a_group_that_its_own_review_does_not_answer_for():
    def lists_jobs(group, limited, old=None):
        unresolved = held(group, limited, *VOLCANO, old=old).unresolved
        return any(ref.kind.name == "JobSet" for ref in unresolved)

    assert lists_jobs(small(), CONFINING)
    assert not lists_jobs(small(**IN_BLOCK), policy(limits={"widestLevel": "block"}))
    assert not lists_jobs(small(minResources={GPU: "1"}), CONFINING, old=small())


def test_check_holds_a_group_and_a_claim_against_the_stored_jobs(tmp_path):
    naming = put(claiming(2), ("metadata", "name"), "naming")
    limited = policy("devices", limits=EIGHT), device_class()
    state = write(tmp_path / "state.yaml", JOINING, naming, CONFINING, *limited, *VOLCANO)

    def checked(*objects):
        done = gangkeeper("check", write(tmp_path / "new.yaml", *objects), "--cluster", state)
        return done.exit_code, done.stdout.count("names this")

    confined = small(annotations={REQUIRED: "block"})
    assert checked(small(), claim_template(exactly(5))) == (1, 2)
    assert checked(confined, claim_template(exactly(4))) == (0, 0)
    assert checked(small(), put(JOINING, ("spec", "parallelism"), 2)) == (0, 0)
    assert checked(claim_template(exactly(5)), naming) == (1, 1)
    assert checked(claim_template(exactly(4))) == (0, 0)


@pytest.mark.parametrize("spec", ["x", [], 3, None])
def test_a_claim_of_any_shape_gets_a_verdict(spec):
    old = claim_template(exactly(1))
    cluster = claiming(2), old, device_class(), policy(limits=EIGHT)
    assert errors(held({**old, "spec": spec}, *cluster, old=old)) in ([], ["limit-devices"])


def test_a_group_of_kubernetes_that_is_no_gang_frees_no_job():
    cluster = policy(limits={"widestLevel": "rack"}), put(levels(), ("metadata", "name"), "levels")
    assert errors(held(native.group(None), *cluster)) == []
    assert errors(held(native.group(None), job(4, native.joining()), *cluster)) == ["limit-level"]


def test_the_many_jobs_of_one_jobset_are_measured_as_one():
    owner = jobset(pods("volcano", {GROUP: "train"}), parallelism=1)

    def child(index, size=1):
        made = job(size, pods("volcano", {GROUP: "train"}, {"index": str(index)}))
        return owned_by(put(made, ("metadata", "name"), f"j{index}"), owner)

    cluster = owner, *map(child, range(600)), CONFINING, *VOLCANO
    assert errors(held(small(), *cluster)) == []
    assert errors(held(small(), *cluster, child(600, size=4))) == ["limit-level"]


def test_audit_lists_a_job_that_has_joined_another_jobs_group(tmp_path):
    owner = put(train_job(1, {"limits": {GPU: "1"}}), ("metadata", "uid"), "1")
    cluster = JOINING, owner, owned_by(small(), owner), runtime(), CONFINING, *VOLCANO
    done = gangkeeper("audit", "--cluster", write(tmp_path / "state.yaml", *cluster))
    assert (done.exit_code, done.stdout.count("[limit-level]")) == (1, 1)
