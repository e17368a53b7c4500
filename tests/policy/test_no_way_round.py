"""The ways round a limit that do not depend on the kind."""

import pytest

from tests.support import (
    GPU,
    REQUIRED,
    TODAY,
    TRAINER_USER,
    errors,
    finding,
    make,
    none_of,
    pod_group,
    policy,
    queue,
    reviewed,
    runtime,
    train_job,
    two_racks,
    warnings,
)
from webhook import Request, environment_of, review
from webhook.cluster.state import ClusterState
from webhook.kube.patch import put
from webhook.structs import replace

SOFT = policy(builtinMode="warn", limits={"maxPods": 4})
NO_RUNTIMES = none_of("trainer.kubeflow.org/v1alpha1", "ClusterTrainingRuntime")
MALFORMED = pod_group(2, networkTopology={"mode": "soft", "highestTierAllowed": 2**40})


@pytest.mark.parametrize(
    "softening",
    [{"builtinMode": "warn"}, {"builtinMode": "audit"}, {"rules": {"structure-invalid": "ignore"}}],
)
def test_a_malformed_gang_breaks_the_limits_that_bind_it(softening):
    result = reviewed(MALFORMED, policy(limits={"maxPods": 4}, **softening))
    assert errors(result) == ["limit-pods"]
    assert "highestTierAllowed" in finding(result, "limit-pods").message
    assert reviewed(MALFORMED, policy(**softening)).allowed


def test_the_policy_that_sets_the_limit_can_still_soften_it():
    assert reviewed(MALFORMED, put(SOFT, ("spec", "mode"), "warn")).allowed


def test_a_runtime_that_comes_later_is_no_way_round():
    assert errors(reviewed(train_job(None), SOFT, NO_RUNTIMES)) == ["limit-pods"]
    assert reviewed(train_job(None), SOFT).allowed, "one that `check` was not given may exist"


def own_runtime(nodes):
    written = put(runtime(ml={"numNodes": nodes, "torch": {}}), ("kind",), "TrainingRuntime")
    return put(written, ("metadata", "namespace"), "team-a")


FOLLOWER = train_job(None, runtimeRef={"name": "gang", "kind": "TrainingRuntime"})


def edit(nodes, *cluster, was=1, version=(2, 1), build=own_runtime):
    old = was and build(was)
    return reviewed(build(nodes), SOFT, *filter(None, [old]), *cluster, old=old, version=version)


@pytest.mark.parametrize("was", [1, None])
def test_a_runtime_cannot_take_a_job_that_follows_it_over_a_limit(was):
    assert errors(edit(16, FOLLOWER, was=was)) == ["runtime-edit-over-limit"]
    assert errors(edit(4, FOLLOWER, was=was)) == []


def test_an_edit_that_makes_no_job_worse_goes_through():
    ended = {**FOLLOWER, "status": {"conditions": [{"type": "Complete", "status": "True"}]}}
    elsewhere = put(FOLLOWER, ("metadata", "namespace"), "team-b")
    sized = put(FOLLOWER, ("spec", "trainer", "numNodes"), 2)
    for job in (ended, elsewhere, sized):
        assert edit(16, job).findings == ()
    assert edit(16, FOLLOWER, version=(2, 3)).findings == ()
    assert edit(8, FOLLOWER, was=16).findings == ()


def test_a_tenant_cannot_hold_up_the_edit_of_a_shared_runtime():
    result = edit(16, train_job(None), build=lambda nodes: runtime(ml={"numNodes": nodes}))
    assert (errors(result), warnings(result)) == ([], ["runtime-edit-over-limit"])
    assert "team-a" not in result.findings[0].sentence


def test_more_followers_than_one_review_can_measure_are_no_way_round():
    cpu = ("spec", "trainer", "resourcesPerNode", "limits", "cpu")
    sized = put(FOLLOWER, ("spec", "trainer", "numNodes"), 2)
    decoys = [put(put(sized, cpu, i + 1), ("metadata", "name"), f"a{i}") for i in range(60)]
    assert errors(edit(16, *decoys, FOLLOWER)) == ["runtime-edit-over-limit"]


def on_stale_state(obj, *cluster):
    stale = replace(environment_of(cluster, namespace="team-a"), current=ClusterState())
    return review(Request(obj, namespace="team-a"), stale, TODAY)


def test_the_last_good_copy_completes_and_limits_but_proves_no_misfit():
    team = make("v1", "Namespace", "team-a", {"labels": {"tier": "small"}})
    selector = {"namespaceSelector": {"matchLabels": {"tier": "small"}}}
    limited = policy(match=selector, fixedCapacity=True, limits={"maxResources": {GPU: 64}})
    cluster = (team, limited, runtime(), queue(), *two_racks())
    job = train_job(2, annotations={REQUIRED: "auto"})
    key = ("gangkeeper.dev/topology", "gangkeeper.dev/min-resources")
    fresh, stale = (
        [each(job, *cluster).object["metadata"]["annotations"][k] for k in key]
        for each in (reviewed, on_stale_state)
    )
    assert stale == fresh
    assert errors(reviewed(train_job(8), *cluster)) == ["gang-does-not-fit"]
    assert errors(on_stale_state(train_job(8), *cluster)) == []
    assert errors(on_stale_state(train_job(9), *cluster)) == ["limit-resources"]


def test_a_denial_names_the_exception_that_has_expired():
    exception = {"namespaces": ["team-a"], "reason": "paper deadline", "expires": "2027-01-14"}
    result = reviewed(pod_group(5), policy(limits={"maxPods": 4}, exceptions=[exception]))
    assert '"paper deadline" expired on 2027-01-14' in finding(result, "limit-pods").hint
    other = {**exception, "rules": ["limit-queue"]}
    result = reviewed(pod_group(5), policy(limits={"maxPods": 4}, exceptions=[other]))
    assert "expired" not in finding(result, "limit-pods").hint


def test_a_group_that_states_no_resources_is_no_way_round_unless_a_controller_made_it():
    capped = policy(limits={"maxResources": {GPU: 32}})
    assert "pod-resources" in finding(reviewed(pod_group(40), capped), "limit-resources").hint
    assert not reviewed(pod_group(40), capped).allowed
    assert warnings(reviewed(pod_group(40), capped, user=TRAINER_USER)) == []
