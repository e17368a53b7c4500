"""`gangkeeper status`."""

import json

import pytest

from tests.overview.builders import busy, made
from tests.questions.builders import (
    HOST,
    KNOWN,
    KUEUE,
    SCHEDULERS,
    cluster_queue,
    installation,
    nodes,
    pod,
)
from tests.support import GPU, gangkeeper, make, node, policy, write
from webhook.cluster.deployments import OF_PROJECTS
from webhook.cluster.releases import SUPPORTED
from webhook.kube.patch import put


@pytest.fixture
def status(tmp_path):
    def status(*state, output="json"):
        done = gangkeeper("status", "--cluster", write(tmp_path / "s.yaml", *state), "-o", output)
        assert (done.exit_code, done.stderr) == (0, "")
        return json.loads(done.stdout) if output == "json" else done.stdout

    return status


def picked(items, *keys):
    return [tuple(each[key] for key in keys) for each in items]


@pytest.mark.parametrize("scheduler", SCHEDULERS)
def test_each_gang_that_does_not_run_is_listed_with_what_it_wants_and_holds(scheduler, status):
    found = status(*busy(scheduler))
    assert found["runningGangs"] == 1
    assert sorted(picked(found["stalledGangs"], "name", "cause", "wantedGpus", "heldGpus")) == [
        ("stuck", "starting", 16, 16),
        ("too-wide", "never-starts", 40, 0),
        ("waits", "quota", 16, 0),
    ]
    name = "gpus" if scheduler == "kueue" else "research"
    quota = 48 if scheduler == "kueue" else None
    keys = ("name", "quotaGpus", "limitGpus", "usedGpus", "waitingGangs", "waitingGpus")
    assert picked(found["queues"], *keys) == [(name, quota, 48, 40, 2, 56)]


@pytest.mark.parametrize("scheduler", SCHEDULERS)
def test_the_map_counts_neither_a_cordoned_node_nor_a_used_gpu_as_free(scheduler, status):
    state = [
        put(obj, ("spec", "unschedulable"), True) if obj == nodes((4, 4))[3] else obj
        for obj in busy(scheduler)
    ]
    floor = status(*state, pod("notebook", "b3", 1))["topology"]
    assert (floor["gpus"], floor["freeGpus"]) == (64, 15)
    keys = ("gpus", "freeGpus", "freeNodes", "downNodes")
    assert picked(floor["domains"], *keys) == [(32, 0, 0, 1), (32, 15, 1, 0)]
    (rack,) = (each for each in floor["room"] if "rack" in each["level"])
    assert (rack["wholeNodes"]["gpus"], rack["singleGpus"]["gpus"]) == (8, 15)


def test_each_pool_is_shown_in_its_own_topology(status):
    levels = [{"nodeLabel": "example.com/clique"}, {"nodeLabel": HOST}]
    others = [node(f"n{i}", {"example.com/clique": "x", HOST: f"n{i}"}) for i in range(3)]
    second = make(KUEUE, "Topology", "nvlink", spec={"levels": levels})
    state = [*nodes(), *others, node("loose"), *installation("kueue"), second, *KNOWN]
    assert picked(status(*state)["topology"]["domains"], "name", "nodes") == [
        ("one.a", 2),
        ("one.b", 2),
        ("x", 3),
        ("(in no domain)", 1),
    ]


def test_gpus_that_a_dra_driver_serves_are_counted(status):
    api, devices = "resource.k8s.io/v1", [{"name": f"gpu-{i}"} for i in range(4)]
    spec = {"driver": "gpu.nvidia.com", "nodeName": "n", "pool": {"name": "n"}, "devices": devices}
    result = {"driver": "gpu.nvidia.com", "pool": "n", "device": "gpu-0"}
    allocated = {"allocation": {"devices": {"results": [result]}}}
    floor = status(
        node("n", room={GPU: "0"}),
        make(api, "ResourceSlice", "n", spec=spec),
        make(api, "ResourceClaim", "one", {"namespace": "team-a"}, spec={}, status=allocated),
        *KNOWN,
    )["topology"]
    assert (floor["gpus"], floor["freeGpus"]) == (4, 3)


def test_borrowing_and_a_quota_above_the_nodes(status):
    cluster = [*nodes(), *installation("kueue")[:3], installation("kueue")[4]]
    cluster += [
        cluster_queue("gpus", 8, cohortName="all"),
        cluster_queue("lends", 40, cohortName="all"),
    ]
    found = status(*cluster, *KNOWN, *made("kueue", cluster, "runs", 3, ["a0", "a1", "b0"]))
    keys = ("name", "parent", "quotaGpus", "limitGpus", "usedGpus", "borrowedGpus")
    assert picked(found["queues"], *keys) == [
        ("gpus", "all", 8, None, 24, 16),
        ("lends", "all", 40, None, 0, 0),
    ]
    assert picked(found["overpromised"], "flavor", "promised", "onNodes") == [("gpu", 48, 32)]


def test_the_text_is_one_screen_however_large_the_cluster(status):
    racks = [
        node(f"n{i}", {"example.com/block": "one", "example.com/rack": f"r{i // 4}", HOST: f"n{i}"})
        for i in range(200)
    ]
    queues = [cluster_queue(f"team-{i}", 8) for i in range(40)]
    lines = status(*busy("kueue"), *racks, *queues, output="text").splitlines()
    assert (
        lines[0]
        == "1,624 of 1,664 GPUs are free. 4 gangs: 1 running, 1 waiting, 1 unable to start."
    )
    assert any("trainjob/stuck -n team-a" in line and "ImagePullBackOff" in line for line in lines)
    assert len(lines) < 45


def test_a_state_without_pods_says_what_cannot_be_shown(status):
    found = status(*nodes(), *installation("volcano"))
    assert found["topology"] is None
    assert "--include status" in found["unseen"][0]


def test_a_policy_that_only_observes_is_named(status):
    faults = status(*nodes(), policy("rollout", builtinMode="audit"))["installationFaults"]
    assert faults == [
        "GangPolicy rollout has builtinMode: audit, so jobs that can never start are let in."
    ]


def test_every_project_with_a_deployment_is_a_supported_one():
    assert {*OF_PROJECTS, "Kubernetes"} == {each.name for each in SUPPORTED}
