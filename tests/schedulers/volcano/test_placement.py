"""Which pods a tier binds, and the layouts in which it would strand a gang."""

import pytest

from tests.support import (
    GPU,
    PREFERRED,
    REQUIRED,
    errors,
    finding,
    node,
    none_of,
    pod_group,
    policy,
    queue,
    record,
    reviewed,
    runtime,
    stage,
    train_job,
    two_racks,
    warnings,
)
from tests.workloads.test_volcano_job import task, volcano_job

CLUSTER = [*two_racks(), node("cpu", {"pool": "cpu"}, {GPU: "0"}), queue()]
SMALL = {"requests": {"cpu": "1"}}


def after(name, status="Ready"):
    return {"dependsOn": [{"name": name, "status": status}]}


def level_of(stages, word, *more, **job):
    asking = train_job(annotations={REQUIRED: word}, **job)
    result = reviewed(asking, *CLUSTER, runtime(*stages), *more)
    return record(result, "topology")["required"], warnings(result)


@pytest.mark.parametrize(("resources", "found"), [(None, []), (SMALL, ["gang-does-not-fit"])])
def test_a_pod_that_requests_nothing_needs_no_room_in_the_domain(resources, found):
    launcher = stage("launcher", "", resources, pod={"nodeSelector": {"pool": "cpu"}})
    assert level_of([stage(), launcher], "rack") == ("rack", found)


def test_a_level_for_pods_that_all_request_nothing_warns():
    assert level_of([stage()], "rack", resources={}) == ("rack", ["topology-not-applied"])


def test_a_running_stage_on_another_scheduler_pins_the_level():
    stages = [stage("cache", "", SMALL, scheduler="default-scheduler"), stage(**after("cache"))]
    assert level_of(stages, "rack") == ("rack", ["level-pinned-elsewhere"])
    assert level_of(stages, "auto") == ("cluster", [])


def test_a_stage_that_has_ended_or_comes_later_does_not():
    first = stage("fetch", "", SMALL, scheduler="default-scheduler")
    later = stage("board", "", SMALL, scheduler="default-scheduler", **after("node"))
    assert level_of([first, stage(**after("fetch", "Complete")), later], "auto") == ("rack", [])


@pytest.mark.parametrize(("racks", "level"), [(["a", "b"], "rack"), (["a"], "block")])
def test_a_later_pod_must_fit_wherever_the_first_ones_may_start(racks, level):
    term = {"matchExpressions": [{"key": "example.com/rack", "operator": "In", "values": racks}]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    pod = {"affinity": {"nodeAffinity": required}}
    launcher = stage("launcher", "", SMALL, pod=pod, **after("node"))
    assert level_of([stage(), launcher], "auto") == (level, [])


@pytest.mark.parametrize(("least", "severity"), [(0, "warning"), (1, "error")])
def test_a_subgroup_that_matches_nothing_stops_only_a_group_that_waits_for_it(least, severity):
    group = pod_group(subGroupPolicy=[{"name": "part", "minSubGroups": least}])
    assert finding(reviewed(group), "subgroup-matches-nothing").severity == severity


def test_a_group_runs_without_its_priority_class():
    classes = none_of("scheduling.k8s.io/v1", "PriorityClass")
    result = reviewed(pod_group(priorityClassName="urgent"), classes)
    assert (errors(result), warnings(result)) == ([], ["priority-class-missing"])


@pytest.mark.parametrize(
    ("asked", "default"),
    [({PREFERRED: "rack"}, {}), ({REQUIRED: "auto"}, {}), ({}, {"required": "rack"})],
)
@pytest.mark.parametrize("minimum", [1, 2])
def test_an_elastic_gang_gets_no_tier_that_it_did_not_name(asked, default, minimum):
    job = volcano_job(task(replicas=2), annotations=asked, minAvailable=minimum)
    result = reviewed(job, *CLUSTER, policy(topology=default))
    assert ("networkTopology" in result.object["spec"]) == (minimum == 2)
    assert warnings(result) == ([] if minimum == 2 else ["topology-not-applied"])


@pytest.mark.parametrize(("mode", "pods"), [("hard", 3), ("soft", 5)])
def test_a_named_tier_must_hold_all_pods_of_an_elastic_gang(mode, pods):
    def judged(pods):
        tier = {"mode": mode, "highestTierAllowed": 1}
        return reviewed(
            volcano_job(task(replicas=pods), minAvailable=1, networkTopology=tier), *CLUSTER
        )

    assert warnings(judged(pods - 1)) == []
    assert f"room for all {pods} pods" in finding(judged(pods), "gang-does-not-fit").message
