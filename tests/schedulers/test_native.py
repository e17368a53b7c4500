"""Kubernetes' own Workload and PodGroup, and the jobs whose pods name them."""

import json

import pytest

from tests.schedulers.yunikorn.builders import RACK, levels
from tests.support import (
    GPU,
    REQUIRED,
    TODAY,
    errors,
    finding,
    make,
    none_of,
    policy,
    rack_nodes,
    reviewed,
)
from tests.workloads.test_job import FIXED, found, job, template
from tests.workloads.test_jobset import jobs, jobset
from webhook import Request, Settings
from webhook.engine.admission import validate
from webhook.engine.environment import environment_of

API = "scheduling.k8s.io/v1alpha2"
IN_RACK = {"topology": [{"key": RACK}]}
SIZED = {"gangkeeper.dev/pod-resources": json.dumps({GPU: "8"})}


def gang(pods):
    return {"basic": {}} if pods is None else {"gang": {"minCount": pods}}


def group(pods=2, annotations=None, name="train", **spec):
    metadata = {"namespace": "team-a", "annotations": annotations}
    return make(API, "PodGroup", name, metadata, spec={"schedulingPolicy": gang(pods), **spec})


def workload(annotations=None, **sizes):
    groups = [{"name": name, "policy": gang(pods)} for name, pods in sizes.items()]
    metadata = {"namespace": "team-a", "annotations": annotations}
    return make(
        "scheduling.k8s.io/v1alpha1", "Workload", "train", metadata, spec={"podGroups": groups}
    )


def joining(name="train"):
    return template(schedulingGroup={"podGroupName": name})


def referring(name="workers", **more):
    return template(workloadRef={"name": "train", "podGroup": name, **more})


@pytest.mark.parametrize("obj", [group(0), workload(workers=0)])
def test_a_gang_needs_a_pod(obj):
    assert errors(reviewed(obj)) == ["count-invalid"]


@pytest.mark.parametrize("obj", [group(4), workload(driver=1, workers=4)])
def test_a_limit_binds_each_group(obj):
    assert errors(reviewed(obj, policy(limits={"maxPods": 3}))) == ["limit-pods"]
    assert errors(reviewed(obj, policy(limits={"maxPods": 4}))) == []


def test_a_basic_group_is_no_gang():
    in_rack = levels()
    in_rack["spec"]["topology"]["required"] = "rack"
    assert reviewed(group(2), in_rack).object["spec"]["schedulingConstraints"] == IN_RACK
    result = reviewed(group(None), *rack_nodes(), in_rack)
    assert (result.patch, result.findings) == ([], ())


def test_a_level_becomes_a_node_label_and_an_update_keeps_it():
    asking, cluster = group(2, {REQUIRED: "rack"}), (*rack_nodes(), levels())
    result = reviewed(asking, *cluster)
    assert (result.object["spec"]["schedulingConstraints"], found(result)) == (IN_RACK, ([], []))
    assert reviewed(asking, *cluster, old=result.object).object == result.object


def test_a_level_that_the_api_server_dropped_is_reported():
    environment = environment_of([*rack_nodes(), levels()], namespace="team-a", settings=Settings())
    result = validate(Request(group(2, {REQUIRED: "rack"}), None, "team-a"), environment, TODAY)
    assert "TopologyAwareWorkloadScheduling" in finding(result, "topology-not-applied").hint


def test_a_workload_takes_no_level():
    result = reviewed(workload({REQUIRED: "rack"}, workers=2), *rack_nodes(), levels())
    assert (result.patch, found(result)) == ([], ([], ["topology-not-applied"]))


@pytest.mark.parametrize(("pods", "denied"), [(2, []), (3, ["gang-does-not-fit"])])
def test_a_group_must_fit_its_level_whichever_object_gives_the_pods_size(pods, denied):
    sized = group(pods, SIZED, schedulingConstraints=IN_RACK)
    assert errors(reviewed(sized, *rack_nodes(), FIXED)) == denied
    bare = group(pods, schedulingConstraints=IN_RACK)
    assert errors(reviewed(job(pods, joining()), bare, *rack_nodes(), FIXED)) == denied


def test_a_job_needs_room_only_for_its_groups_minimum():
    assert found(reviewed(job(9, joining()), group(2), *rack_nodes(), FIXED)) == ([], [])
    assert found(reviewed(job(9, joining()), group(None), *rack_nodes(), FIXED)) == ([], [])


def test_too_few_pods_only_warn_since_others_may_join():
    assert found(reviewed(job(2, joining()), group(3))) == ([], ["minimum-above-pods"])
    assert found(reviewed(job(2, referring()), workload(workers=3))) == ([], ["minimum-above-pods"])


def test_a_group_that_can_still_be_made_warns_and_one_that_cannot_denies():
    result = reviewed(job(2, joining()), none_of(API, "PodGroup"))
    assert found(result) == ([], ["pod-group-missing"])
    result = reviewed(job(2, referring("wokers")), workload(workers=2))
    assert errors(result) == ["pod-group-missing"]
    assert "workers" in finding(result, "pod-group-missing").hint


def test_every_group_that_a_jobset_joins_is_judged():
    def with_workers(pods, minimum):
        both = jobset(jobs("driver", 1, joining("driver")), jobs(pods=pods, pod=joining()))
        return found(reviewed(both, group(1, name="driver"), group(minimum), *rack_nodes(), FIXED))

    assert with_workers(2, 2) == ([], [])
    assert with_workers(2, 3) == ([], ["minimum-above-pods"])
    assert with_workers(5, 5) == (["gang-does-not-fit"], [])


def test_each_replica_key_is_a_gang_of_its_own():
    halves = (jobs(key, 2, referring(podGroupReplicaKey=key)) for key in "ab")
    assert found(reviewed(jobset(*halves), workload(workers=4))) == ([], ["minimum-above-pods"])


def test_the_job_controllers_group_is_not_judged_again():
    user = "system:serviceaccount:kube-system:job-controller"
    assert reviewed(group(4), policy(limits={"maxPods": 3}), user=user).findings == ()


def test_a_job_of_1_37_states_its_own_gang_and_takes_its_level_there():
    def asking(pods, **stated):
        scheduling = {"schedulingPolicy": {"gang": stated}}
        return job(pods, annotations={REQUIRED: "rack"}, scheduling=scheduling)

    cluster = (*rack_nodes(), levels(), FIXED)
    result = reviewed(asking(2), *cluster)
    assert result.object["spec"]["scheduling"]["schedulingConstraints"] == IN_RACK
    assert (found(result), reviewed(result.object, *cluster).patch) == (([], []), [])
    assert errors(reviewed(asking(3), *cluster)) == ["gang-does-not-fit"]
    assert errors(reviewed(asking(3, minCount=2), *cluster)) == []
    assert errors(reviewed(asking(1, minCount=2), *cluster)) == ["minimum-above-pods"]


@pytest.mark.parametrize(("stated", "denied"), [(gang(1), ["limit-pods"]), (gang(None), [])])
def test_a_job_that_states_a_gang_is_reviewed(stated, denied):
    sweep = job(4, scheduling={"schedulingPolicy": stated})
    assert errors(reviewed(sweep, policy(limits={"maxPods": 3}))) == denied


def test_a_limit_binds_a_composite_group_as_a_whole():
    leaves = [{"name": name, "schedulingPolicy": gang(2)} for name in "ab"]
    inner = {"name": "inner", "podGroupTemplates": leaves}
    spec = {"compositePodGroupTemplates": [{"name": "all", "compositePodGroupTemplates": [inner]}]}
    composite = make("scheduling.k8s.io/v1beta1", "Workload", "train", spec=spec)
    assert errors(reviewed(composite, policy(limits={"maxPods": 3}))) == ["limit-pods"]
    assert errors(reviewed(composite, policy(limits={"maxPods": 4}))) == []
