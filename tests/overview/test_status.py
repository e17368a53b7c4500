"""`gangkeeper status`."""

import json
from datetime import UTC, datetime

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
from tests.support import GPU, gangkeeper, make, node, policy, queue, write
from webhook.cluster.deployments import OF_PROJECTS
from webhook.cluster.releases import SUPPORTED
from webhook.kube.patch import get, put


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


@pytest.mark.parametrize(
    ("offered", "claimed", "asked", "free"), [(0, 1, 0, 3), (4, 4, 0, 0), (4, 1, 2, 1)]
)
def test_gpus_that_a_dra_driver_serves_are_counted_once(offered, claimed, asked, free, status):
    api, devices = "resource.k8s.io/v1", [{"name": f"gpu-{i}"} for i in range(4)]
    spec = {"driver": "gpu.nvidia.com", "nodeName": "n", "pool": {"name": "n"}, "devices": devices}
    results = [{"driver": "gpu.nvidia.com", "pool": "n", "device": d["name"]} for d in devices]
    allocated = {"allocation": {"devices": {"results": results[:claimed]}}}
    found = status(
        node("n", room={GPU: str(offered)}),
        make(api, "ResourceSlice", "n", spec=spec),
        make(api, "ResourceClaim", "one", {"namespace": "team-a"}, spec={}, status=allocated),
        pod("notebook", "n", asked),
        queue("research", deserved={GPU: 4}),
        *KNOWN,
    )
    assert picked([found["topology"]], "gpus", "freeGpus") == [(4, free)]
    assert found["overpromised"] == []


@pytest.mark.parametrize(("parent", "child", "promised"), [(32, 32, []), (40, 8, [(40,)])])
def test_a_parent_and_its_children_promise_the_same_gpus(parent, child, promised, status):
    queues = [
        queue("lab", parent="root", deserved={GPU: parent}),
        queue("research", parent="lab", deserved={GPU: child}),
    ]
    assert picked(status(*nodes(), *queues)["overpromised"], "promised") == promised


def test_a_gang_that_volcano_has_let_into_its_queue_holds_nothing_unless_it_is_hopeless(status):
    state = [
        put(put(obj, ("status", "phase"), "Inqueue"), ("spec", "minResources"), {GPU: "16"})
        if obj["kind"] == "PodGroup" and obj["status"]["phase"] == "Pending"
        else obj
        for obj in busy("volcano")
    ]
    held = dict(picked(status(*state)["stalledGangs"], "name", "heldGpus"))
    assert held == {"stuck": 16, "waits": 0, "too-wide": 16}


@pytest.mark.parametrize("scheduler", SCHEDULERS)
def test_the_time_that_an_evicted_gang_ran_is_no_part_of_its_wait(scheduler, status):
    at = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    evicted = [{"type": "Evicted", "status": "True", "lastTransitionTime": at}]
    edits = {
        ("Workload", "waits"): (("status", "conditions"), evicted),
        **{("Pod", f"waits-{i}"): (("metadata", "creationTimestamp"), at) for i in (0, 1)},
    }
    state = [
        put(obj, *edit)
        if (edit := edits.get((obj["kind"], get(obj, ("metadata", "name")))))
        else obj
        for obj in busy(scheduler)
    ]
    waited = dict(picked(status(*state)["stalledGangs"], "name", "waitedSeconds"))
    assert waited["waits"] < 3600 < waited["too-wide"]


def test_racks_are_in_the_order_of_their_numbers(status):
    labels = [
        {"example.com/block": "b", "example.com/rack": f"r{i}", HOST: f"n{i}"} for i in (10, 2)
    ]
    state = [*(node(each[HOST], each) for each in labels), *installation("kai"), *KNOWN]
    assert picked(status(*state)["topology"]["domains"], "name") == [("b.r2",), ("b.r10",)]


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
    gangs = "4 gangs: 1 running, 1 waiting, 1 starting, 1 unable to start."
    assert lines[0] == f"1,624 of 1,664 GPUs are free. {gangs}"
    assert any("trainjob/stuck -n team-a" in line and "ImagePullBackOff" in line for line in lines)
    assert len(lines) < 45


def test_a_state_without_pods_says_what_cannot_be_shown(status):
    found = status(*nodes(), *installation("volcano"))
    assert found["topology"] is None
    assert "--include status" in found["unseen"][0]
    assert status(*nodes(), output="text").startswith("The gangs are not known.")


def test_a_policy_that_only_observes_is_named(status):
    faults = status(*nodes(), policy("rollout", builtinMode="audit"))["installationFaults"]
    assert faults == [
        "GangPolicy rollout has builtinMode: audit, so jobs that can never start are let in."
    ]


def test_every_project_with_a_deployment_is_a_supported_one():
    assert {*OF_PROJECTS, "Kubernetes"} == {each.name for each in SUPPORTED}
