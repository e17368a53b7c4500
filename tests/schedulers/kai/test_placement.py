"""KAI's own arithmetic: what it counts on nodes and in queues, and which levels would strand."""

import pytest

from tests.schedulers.kai.builders import (
    BLOCK,
    HARD,
    HOST,
    NAME,
    RACK,
    SOFT,
    kai_group,
    kai_jobset,
    kai_queue,
    kai_stage,
    kai_topology,
    placed,
    priority_class,
    with_pod_metadata,
)
from tests.support import (
    GPU,
    PREFERRED,
    REQUIRED,
    errors,
    finding,
    node,
    policy,
    rack_nodes,
    reviewed,
    warnings,
)

POOL, MIN_MEMBER = "kai.scheduler/node-pool", "kai.scheduler/batch-min-member"
TWO_RACKS = [kai_topology(), *rack_nodes()]


def pods(name, count, gpus=0, cpu="1", annotations=None, **fields):
    resources = {"requests": {"cpu": cpu}, **({"limits": {GPU: str(gpus)}} if gpus else {})}
    return kai_stage(name, "", resources, {"parallelism": count}, annotations=annotations, **fields)


def sharing(count, **annotations):
    written = {key.replace("_", "-"): value for key, value in annotations.items()}
    return with_pod_metadata(pods("node", count), annotations=written)


def levels(result):
    written = result.object["metadata"].get("annotations", {})
    return written.get(HARD), written.get(SOFT)


@pytest.mark.parametrize(
    ("small", "expected"),
    [(pods("small", 8, 1), None), (pods("small", 2, 1), None), (pods("small", 8), RACK)],
)
def test_a_level_is_preferred_only_if_kai_then_counts_no_more_than_the_pods_need(small, expected):
    job = kai_jobset(pods("large", 2, 8), small, annotations={PREFERRED: "rack"})
    result = reviewed(job, *TWO_RACKS)
    assert levels(result) == (None, expected)
    assert warnings(result) == ([] if expected else ["topology-not-applied"])


@pytest.mark.parametrize(("gpus", "expected"), [("8", None), ("0", RACK)])
def test_a_level_is_not_preferred_where_the_pods_could_use_an_unlabelled_node(gpus, expected):
    job = kai_jobset(pods("node", 2, 8), annotations={PREFERRED: "rack"})
    assert levels(reviewed(job, *TWO_RACKS, node("other", room={GPU: gpus}))) == (None, expected)


def test_with_no_node_known_only_equal_pods_get_a_preference():
    cluster = [kai_topology(), policy(topology={"preferred": "rack"})]
    assert levels(reviewed(kai_jobset(pods("a", 2, 8), pods("b", 2, 1)), *cluster)) == (None, None)
    assert levels(reviewed(kai_jobset(pods("a", 2, 8), pods("b", 2, 8)), *cluster)) == (None, RACK)


def test_auto_widens_for_mixed_pods_and_a_named_level_is_reported():
    def asking(word):
        job = kai_jobset(pods("large", 1, 8), pods("small", 2, 1), annotations={REQUIRED: word})
        return reviewed(job, *TWO_RACKS)

    assert (levels(asking("auto")), asking("auto").findings) == ((BLOCK, None), ())
    assert "counts every pod as the largest" in finding(asking("rack"), "gang-does-not-fit").message


def test_kai_counts_room_on_nodes_that_the_pods_do_not_tolerate():
    taint = {"key": "reserved", "effect": "NoSchedule"}
    tainted = node("a9", {BLOCK: "one", RACK: "a"}, taints=[taint])
    job = kai_jobset(pods("large", 1, 8), pods("small", 2, 1), annotations={REQUIRED: "rack"})
    assert not reviewed(job, *TWO_RACKS, tainted).findings


@pytest.mark.parametrize(("first", "expected"), [("1", BLOCK), ("2", RACK)])
def test_auto_leaves_room_for_later_pods_in_any_domain_that_kai_may_pick(first, expected):
    uneven = [kai_topology(), *rack_nodes("a", 1), *rack_nodes("b", 3)]
    elastic = pods("node", 3, 8, annotations={MIN_MEMBER: first})
    result = reviewed(kai_jobset(elastic, annotations={REQUIRED: "auto"}), *uneven)
    assert levels(result) == (expected, None)


def test_a_level_above_all_nodes_is_also_preferred_so_that_kai_grants_it():
    one_rack = [kai_topology(), *rack_nodes("a")]
    result = reviewed(kai_jobset(pods("node", 2, 8), annotations={REQUIRED: "block"}), *one_rack)
    assert (levels(result), result.findings) == ((BLOCK, BLOCK), ())
    for cluster in (one_rack, TWO_RACKS):
        again = reviewed(result.object, *cluster, old=result.object)
        assert (again.patch, again.findings) == ([], ())


def test_a_lone_level_above_all_nodes_is_reported():
    for job in (
        kai_jobset(pods("node", 2, 8), annotations={NAME: "fabric", HARD: BLOCK}),
        kai_jobset(pods("node", 2, 8, annotations={NAME: "fabric", HARD: BLOCK})),
        kai_group(minMember=2, topologyConstraint=placed(BLOCK)),
    ):
        assert warnings(reviewed(job, kai_topology(), *rack_nodes("a"))) == [
            "kai-level-above-nodes"
        ]
        assert not reviewed(job, *TWO_RACKS).findings


def test_a_subgroup_needs_a_domain_that_spans_its_level():
    nodes = [node(name, {BLOCK: "one", RACK: name, HOST: name}) for name in "ab"]
    cluster = [kai_topology(labels=(BLOCK, RACK, HOST)), *nodes]
    inner = pods("node", 2, 4, annotations={NAME: "fabric", HARD: RACK})
    assert levels(reviewed(kai_jobset(inner, annotations={REQUIRED: "auto"}), *cluster))[0] == BLOCK
    named = reviewed(kai_jobset(inner, annotations={REQUIRED: "rack"}), *cluster)
    assert warnings(named) == ["kai-level-above-nodes"]


@pytest.mark.parametrize(
    ("fraction", "count", "fits"), [("0.5", 16, True), ("0.5", 17, False), ("0.6", 9, False)]
)
def test_a_node_holds_whole_shares_of_each_gpu(fraction, count, fits):
    result = reviewed(kai_jobset(sharing(count, gpu_fraction=fraction)), node("a"))
    assert warnings(result) == ([] if fits else ["gang-does-not-fit"])


def test_different_shares_may_fill_one_gpu_together():
    other = with_pod_metadata(pods("other", 8), annotations={"gpu-fraction": "0.4"})
    assert not reviewed(kai_jobset(sharing(8, gpu_fraction="0.6"), other), node("a")).findings


@pytest.mark.parametrize(("count", "expected"), [(5, []), (6, ["queue-too-small"])])
def test_a_queue_is_charged_the_shares_themselves(count, expected):
    cluster = [kai_queue(gpu={"limit": 3}), node("a", {"nvidia.com/gpu.memory": "10000"})]
    for share in ({"gpu_fraction": "0.6"}, {"gpu_memory": "6000"}):
        assert errors(reviewed(kai_jobset(sharing(count, **share)), *cluster)) == expected


@pytest.mark.parametrize(
    "stage",
    [
        *(sharing(2, gpu_fraction=text) for text in ("1", "0", "1/2", "500m", "nan", "1e999", "")),
        sharing(2, gpu_memory="1Gi"),
        sharing(2, gpu_memory="100", gpu_fraction="0.5"),
        sharing(2, gpu_fraction="0.5", gpu_fraction_num_devices="0"),
        sharing(2, gpu_fraction_num_devices="2"),
        sharing(2, mps="true"),
        with_pod_metadata(pods("node", 2, 1), annotations={"gpu-fraction": "0.5"}),
    ],
)
def test_a_share_that_kai_refuses_is_denied(stage):
    assert errors(reviewed(kai_jobset(stage))) == ["gpu-share-invalid"]


def test_pod_level_resources_escape_the_queue_but_not_a_policy():
    job = kai_jobset(pods("node", 2, pod={"resources": {"requests": {"cpu": "8"}}}))
    assert errors(reviewed(job, kai_queue(cpu={"limit": 2000}))) == []
    assert errors(reviewed(job, kai_queue(cpu={"limit": 1999}))) == ["queue-too-small"]
    assert errors(reviewed(job, policy(limits={"maxResources": {"cpu": 8}}))) == ["limit-resources"]


def test_a_gang_has_only_the_nodes_and_queues_of_its_pool():
    nodes = [node("plain"), node("a0", {POOL: "a"}), node("a1", {POOL: "a"})]
    plain, pooled = (kai_jobset(pods("node", 2, 8), labels=each) for each in (None, {POOL: "a"}))
    by_pods = kai_jobset(with_pod_metadata(pods("node", 2, 8), labels={POOL: "a"}))
    in_pool = kai_queue()
    in_pool["metadata"]["labels"] = {POOL: "a"}
    assert POOL in finding(reviewed(plain, *nodes), "gang-does-not-fit").message
    assert not reviewed(pooled, *nodes, in_pool).findings
    assert not reviewed(by_pods, *nodes, in_pool).findings
    assert warnings(reviewed(plain, in_pool)) == ["queue-missing"]
    assert warnings(reviewed(pooled, kai_queue())) == ["queue-missing"]


@pytest.mark.parametrize(
    ("labels", "other_class", "expected"),
    [
        (None, None, (["queue-quota-too-small"], [])),
        (None, "low", ([], ["queue-quota-too-small"])),
        ({"priorityClassName": "low"}, None, ([], [])),
        ({"priorityClassName": "gone"}, None, ([], ["priority-class-missing"])),
        ({"kai.scheduler/preemptibility": "preemptible"}, None, ([], [])),
        ({"kai.scheduler/preemptibility": "maybe"}, None, (["queue-quota-too-small"], [])),
    ],
)
def test_the_default_class_decides_where_nothing_else_does(labels, other_class, expected):
    classes = [priority_class("usual", 1000) | {"globalDefault": True}, priority_class("low", 50)]
    other = pods("other", 1, pod={"priorityClassName": other_class})
    job = kai_jobset(pods("node", 2, 8), other, labels=labels)
    result = reviewed(job, *classes, kai_queue(gpu={"quota": 8, "limit": -1}))
    assert (errors(result), warnings(result)) == expected


def test_a_podgroup_runs_without_its_priority_class():
    result = reviewed(kai_group(priorityClassName="gone"), priority_class("low", 50))
    assert (errors(result), warnings(result)) == ([], ["priority-class-missing"])
