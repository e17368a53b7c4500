"""PodCliqueSets and PodGangs."""

import json

import pytest

from tests.reference import objects_in, reference
from tests.releases import KAI_0_17
from tests.schedulers.kai.builders import (
    BLOCK,
    QUEUE,
    RACK,
    binding,
    clique,
    clique_set,
    kai_queue,
    pack,
    priority_class,
    scaling_group,
)
from tests.support import (
    GPU,
    PREFERRED,
    REQUIRED,
    errors,
    finding,
    gangkeeper,
    make,
    none_of,
    policy,
    rack_nodes,
    reviewed,
    warnings,
    write,
)
from tests.workloads.grove.builders import (
    BASE_CONFIGS,
    CONFIGS,
    IN_BASE,
    IN_SCALED,
    config,
    keyed,
    member,
    pod_gang,
)
from webhook.kube.patch import put

HUGE = 2**31 - 1


def top_constraint(result):
    return result.object["spec"]["template"].get("topologyConstraint")


def settled(obj, *cluster):
    """The review, having checked that a second one and `kubectl replace` change nothing."""
    result = reviewed(obj, *cluster)
    assert reviewed(result.object, *cluster).patch == []
    assert reviewed(obj, *cluster, old=result.object).object == result.object
    return result


def explained(obj, directory, *cluster, output="json"):
    state = write(directory / "cluster.yaml", *cluster)
    text = gangkeeper(
        "explain", write(directory / "set.yaml", obj), "--cluster", state, "-o", output
    ).stdout
    return json.loads(text)["results"][0]["sections"]["expansion"] if output == "json" else text


def test_the_expansion_is_that_of_groves_own_tests(tmp_path):
    cases = json.loads(reference("vectors/grove-gang-vectors.json").read_text())["cases"]
    for case in cases:
        # With topology-aware scheduling off, the operator goes on as if no domain existed.
        levels = {each["domain"]: each["key"] for each in case["levels"] if case["tasEnabled"]}
        topology = binding("grove-topology", **(levels or {"unused": "example.com/unused"}))
        for obj in filter(None, (case["podCliqueSet"], case.get("legacyPodCliqueSet"))):
            expansion, expected = explained(obj, tmp_path, topology), case["expected"]
            gangs = {
                gang["name"]: {
                    "name": gang["name"],
                    "constraint": gang["packConstraint"] or None,
                    "groupConfigs": packings(gang["groupConfigs"]),
                    "podgroupConstraints": packings(gang["podGroups"]),
                }
                for gang in expansion["podGangs"]
            }
            assert expansion["count"] == len(gangs) == expected["gangCount"], case["name"]
            if expected["noConstraints"]:
                assert not any(any(list(gang.values())[1:]) for gang in gangs.values())
            else:
                assert list(gangs.values()) == expected["gangs"], case["name"]


def packings(parts):
    return {part["name"]: part["packConstraint"] for part in parts if part["packConstraint"]}


def test_no_upstream_example_is_denied():
    examples = objects_in(*reference("upstream/examples").glob("grove-*"))
    topology = binding("grove-topology", block=BLOCK, rack=RACK, host="kubernetes.io/hostname")
    assert examples
    for obj in examples:
        assert not reviewed(obj).findings
        assert not reviewed(obj, topology, kai_queue("test")).findings


@pytest.mark.parametrize(
    ("annotations", "settings", "expected"),
    [
        ({REQUIRED: "block", PREFERRED: "rack"}, {}, pack("block", "rack")),
        ({REQUIRED: "auto"}, {}, pack("rack")),
        ({REQUIRED: "row"}, {"levels": [{"name": "row", "nodeLabel": RACK}]}, pack("rack")),
        (None, {"preferred": "rack"}, pack(preferred="rack")),
        ({REQUIRED: "none"}, {"required": "rack"}, None),
        (None, {}, None),
    ],
)
def test_a_level_is_written_at_the_top_of_the_set(annotations, settings, expected):
    cluster = [binding(), policy(topology=settings), *rack_nodes()]
    result = settled(clique_set(annotations=annotations), *cluster)
    assert (top_constraint(result), result.findings) == (expected, ())


def grove_crd(*keys):
    def properties(**inner):
        return {"properties": inner}

    constraint = properties(**{key: {} for key in keys})
    schema = properties(spec=properties(template=properties(topologyConstraint=constraint)))
    spec = {"versions": [{"storage": True, "schema": {"openAPIV3Schema": schema}}]}
    kind = ("apiextensions.k8s.io/v1", "CustomResourceDefinition")
    return make(*kind, "podcliquesets.grove.io", spec=spec)


@pytest.mark.parametrize(
    ("cluster", "expected"),
    [
        ([binding("grove-topology", "ClusterTopology")], {"packDomain": "rack"}),
        (
            [binding(), grove_crd("topologyName", "packDomain")],
            {"topologyName": "fabric", "packDomain": "rack"},
        ),
        ([binding(), grove_crd("topologyName", "packDomain", "pack")], pack("rack")),
        ([binding(), grove_crd()], None),
    ],
)
def test_it_is_written_in_the_form_of_the_installed_version(cluster, expected):
    assert top_constraint(settled(clique_set(annotations={REQUIRED: "rack"}), *cluster)) == expected


@pytest.mark.parametrize(
    ("obj", "topologies"),
    [
        (clique_set(clique(scheduler="volcano")), [binding()]),
        (clique_set(), [binding("a"), binding("b")]),
        (clique_set(), [none_of("grove.io/v1alpha1", "ClusterTopologyBinding")]),
    ],
)
def test_a_default_that_grove_would_refuse_is_left_out(obj, topologies):
    result = settled(obj, *topologies, policy(topology={"required": "rack"}))
    assert (result.patch, errors(result), warnings(result)) == ([], [], ["topology-not-applied"])


def test_a_default_widens_to_the_level_of_a_clique():
    obj = clique_set(clique(constraint=pack("block")))
    result = settled(obj, binding(), policy(topology={"required": "rack"}))
    assert top_constraint(result)["pack"] == {"required": "block"}
    assert (errors(result), warnings(result)) == ([], ["topology-not-applied"])


def test_a_default_preference_gives_way_to_a_wider_one_inside():
    obj = clique_set(clique(constraint=pack(None, "block")))
    both = policy(topology={"required": "block", "preferred": "rack"})
    assert top_constraint(settled(obj, binding(), both)) == pack("block")
    alone = settled(obj, binding(), policy(topology={"preferred": "rack"}))
    assert (top_constraint(alone), warnings(alone)) == (None, ["topology-not-applied"])


def test_a_missing_topology_name_is_filled_in_where_there_is_one_to_give():
    obj = clique_set(clique(constraint=pack("rack", name=None)))
    completed = settled(obj, binding()).object
    assert completed["spec"]["template"]["cliques"][0]["topologyConstraint"] == pack("rack")
    assert errors(reviewed(obj, binding("a"), binding("b"))) == ["topology-name-missing"]
    assert warnings(reviewed(obj)) == ["topology-name-missing"]


def test_the_default_queue_goes_only_where_none_is_named():
    default = policy(defaults={"queue": "research"})
    assert settled(clique_set(queue=None), default).object["metadata"]["labels"] == {
        QUEUE: "research"
    }
    on_clique = clique_set({**clique(), "annotations": {QUEUE: "mine"}}, queue=None)
    assert settled(on_clique, default).object["metadata"]["labels"] == {QUEUE: "mine"}
    assert (
        reviewed(clique_set(clique() | {"labels": {QUEUE: "mine"}}, queue=None), default).patch
        == []
    )
    assert reviewed(clique_set(clique(scheduler="volcano"), queue=None), default).patch == []


def test_an_existing_set_gets_no_defaults_and_cannot_change_its_level():
    obj = clique_set(queue=None)
    cluster = [binding(), policy(defaults={"queue": "a"}, topology={"required": "rack"})]
    scaled = reviewed(put(obj, ("spec", "replicas"), 3), *cluster, old=obj)
    assert (scaled.patch, scaled.allowed) == ([], True)
    annotated = clique_set(queue=None, annotations={REQUIRED: "rack"})
    assert errors(reviewed(annotated, *cluster, old=obj)) == ["topology-annotation-changed"]


@pytest.mark.parametrize(
    ("obj", "rule"),
    [
        (
            clique_set(clique(constraint=pack("block")), constraint=pack("rack")),
            "subgroup-wider-than-group",
        ),
        (
            clique_set(
                clique(constraint=pack("block")), groups=[scaling_group(constraint=pack("rack"))]
            ),
            "subgroup-wider-than-group",
        ),
        (
            clique_set(clique(constraint=pack(None, "block")), constraint=pack(None, "rack")),
            "subgroup-wider-than-group",
        ),
        (
            clique_set(groups=[scaling_group(constraint=pack("rack", "block"))]),
            "topology-preferred-wider",
        ),
        (clique_set(constraint=pack("zone")), "topology-level-unknown"),
        (clique_set(constraint=pack(RACK)), "topology-level-unknown"),
        (clique_set(constraint=pack("rack", name="other")), "topology-missing"),
        (clique_set(queue="typo"), "queue-missing"),
        (clique_set(queue=None), "queue-missing"),
        (clique_set(queue="top", groups=[scaling_group()]), "queue-not-leaf"),
        (clique_set(groups=[scaling_group(replicas=3, minAvailable=3)]), "queue-too-small"),
        (clique_set(clique(replicas=3), priorityClassName="inference"), "queue-quota-too-small"),
        (clique_set(name="llama-3.1"), "subgroup-name-invalid"),
        (clique_set(clique("v1.5")), "subgroup-name-invalid"),
        (clique_set(groups=[scaling_group("a.b")]), "subgroup-name-invalid"),
        (clique_set(groups=[scaling_group(cliques=["wroker"])]), "subgroups-invalid"),
        (clique_set(groups=[scaling_group("a"), scaling_group("b")]), "subgroups-invalid"),
        (clique_set(clique(minAvailable=3)), "subgroups-invalid"),
        (clique_set(clique(minAvailable=0)), "count-invalid"),
        (clique_set({**clique(), "labels": {QUEUE: "top"}}), "clique-set-conflict"),
    ],
)
def test_a_set_that_would_not_run_is_denied_once(obj, rule):
    queues = [kai_queue("top", gpu={"quota": 16, "limit": 32}), kai_queue("research", "top")]
    result = reviewed(obj, KAI_0_17, binding(), *queues, priority_class("inference", 125))
    assert errors(result) == [rule]


def test_a_set_that_names_no_scheduler_may_be_kais_and_so_is_only_warned():
    result = reviewed(clique_set(clique("a.b", scheduler=None), queue="gone"), kai_queue())
    assert sorted(warnings(result)) == [
        "queue-missing",
        "scheduler-name-missing",
        "subgroup-name-invalid",
    ]
    assert errors(result) == []
    assert not reviewed(clique_set(clique(scheduler=None), queue=None), kai_queue()).findings
    assert not reviewed(clique_set(clique("a.b", scheduler="volcano")), kai_queue()).findings


@pytest.mark.parametrize(
    ("obj", "who"),
    [
        (clique_set(clique(replicas=3), constraint=pack("rack")), "the base gang needs 3"),
        (clique_set(clique(replicas=3, constraint=pack("rack"))), "clique worker needs 3"),
        (
            clique_set(clique(replicas=3), groups=[scaling_group(constraint=pack("rack"))]),
            "a replica of scaling group decode needs 3",
        ),
        (
            clique_set(groups=[scaling_group(replicas=3, minAvailable=3, constraint=pack("rack"))]),
            "the base gang needs 6",
        ),
    ],
)
def test_fit_names_the_part_that_is_too_large(obj, who):
    assert who in finding(reviewed(obj, binding(), *rack_nodes()), "gang-does-not-fit").message


def test_only_the_minimum_of_each_gang_has_to_fit():
    groups = [scaling_group(replicas=50, constraint=pack("rack"))]
    obj = clique_set(clique(replicas=9, minAvailable=2), groups=groups)
    queue = kai_queue("research", gpu={"limit": 16})
    result = reviewed(obj, binding(), queue, *rack_nodes())
    assert (errors(result), set(warnings(result))) == ([], {"gangs-exceed-room"})


@pytest.mark.parametrize(
    ("group", "loses"),
    [
        (scaling_group(constraint=pack(None, "rack")), True),
        (scaling_group(replicas=1, constraint=pack(None, "rack")), False),
        (
            scaling_group(
                replicas=1, constraint=pack(None, "rack"), scaleConfig={"maxReplicas": 4}
            ),
            True,
        ),
        (scaling_group(constraint=pack("block", "rack")), False),
        (scaling_group(), False),
    ],
)
def test_scaled_gangs_lose_the_level_only_to_a_constraint_without_one(group, loses):
    result = reviewed(clique_set(groups=[group], constraint=pack("block")), binding())
    assert warnings(result) == ["scaled-gangs-lose-level"] * loses


@pytest.mark.parametrize(
    ("obj", "limits", "expected"),
    [
        (clique_set(clique(replicas=9, minAvailable=1)), {"maxPods": 8}, ["limit-pods"]),
        (
            clique_set(clique("a", minAvailable=1), clique("b", minAvailable=1)),
            {"maxResources": {GPU: 24}},
            ["limit-resources"],
        ),
        (clique_set(groups=[scaling_group(replicas=100)]), {"maxPods": 2}, []),
        (clique_set(groups=[scaling_group(constraint=pack("rack"))]), {"widestLevel": "rack"}, []),
        (
            clique_set(
                groups=[scaling_group(constraint=pack(None, "rack"))], constraint=pack("rack")
            ),
            {"widestLevel": "rack"},
            ["limit-level"],
        ),
        (clique_set(groups=[scaling_group()]), {"queues": ["other"]}, ["limit-queue"]),
    ],
)
def test_limits_bind_each_gang_with_all_its_pods(obj, limits, expected):
    assert errors(reviewed(obj, binding(), policy(limits=limits))) == expected


def test_billions_of_gangs_are_judged_and_drawn_as_a_few(tmp_path):
    groups = [scaling_group(replicas=HUGE, minAvailable=HUGE // 2, constraint=pack("rack"))]
    obj = put(clique_set(groups=groups), ("spec", "replicas"), HUGE)
    assert warnings(reviewed(obj, binding(), *rack_nodes())) == ["gang-does-not-fit"]
    assert "podgang-differs" in warnings(reviewed(pod_gang("serve-0", []), obj, binding()))
    expansion = explained(obj, tmp_path, binding())
    assert (expansion["count"], len(expansion["podGangs"])) == (HUGE * (HUGE // 2 + 2), 16)


def test_explain_draws_the_three_tiers(tmp_path):
    obj = clique_set(groups=[scaling_group(constraint=pack("rack"))], constraint=pack("block"))
    text = explained(obj, tmp_path, binding(), output="text")
    assert f"serve-0 (base gang): required {BLOCK}" in text
    assert f"group config serve-0-decode-0: required {RACK}" in text
    assert "serve-0-decode-1-worker: at least 2 pods" in text


SET = clique_set(groups=[scaling_group(constraint=pack("rack"))], constraint=pack("block"))


@pytest.mark.parametrize(
    ("gang", "fields"),
    [
        (pod_gang("serve-0", [member(IN_BASE)], BLOCK, **BASE_CONFIGS), []),
        (pod_gang("serve-0-decode-0", [member(IN_SCALED)], RACK), []),
        (pod_gang("serve-7-decode-8", [member("serve-7-decode-9-worker")], RACK), []),
        (pod_gang("serve-0", [member(IN_BASE)], BLOCK), [f"spec.{CONFIGS}"]),
        (pod_gang("serve-0-decode-0", [member(IN_SCALED)]), ["spec.topologyConstraint"]),
        (pod_gang("serve-0-decode-0", [member(IN_BASE)], RACK), ["spec.podgroups"]),
        (
            pod_gang("serve-0-decode-0", [member(IN_SCALED, 1)], RACK),
            ["spec.podgroups[0].minReplicas"],
        ),
        (
            pod_gang(
                "serve-0-decode-0",
                [member(IN_SCALED)],
                BLOCK,
                **{CONFIGS: [config("serve-0-decode-1", IN_SCALED)]},
            ),
            [f"spec.{CONFIGS}", "spec.topologyConstraint"],
        ),
        (pod_gang("serve-0-prefill-0", []), ["metadata.name"]),
    ],
)
def test_a_podgang_is_held_against_its_set(gang, fields):
    result = reviewed(gang, SET, binding())
    assert [(f.rule, f.field) for f in result.findings] == [("podgang-differs", f) for f in fields]
    assert (result.allowed, result.patch) == (True, [])


@pytest.mark.parametrize(
    "cluster",
    [
        [binding()],
        [SET],
        [put(SET, ("metadata", "uid"), "another"), binding()],
        [clique_set(constraint={"pack": {"required": 7}}), binding()],
    ],
)
def test_it_is_not_held_against_what_is_unknown_stale_or_broken(cluster):
    result = reviewed(pod_gang("serve-0-decode-0", [member(IN_SCALED)], BLOCK), *cluster)
    assert not result.findings
    assert "podgang-differs" in [each.rule for each in result.skipped]


@pytest.mark.parametrize(
    ("gang", "rule"),
    [
        (pod_gang("g", [member("a"), member("a")]), "subgroups-invalid"),
        (pod_gang("g", [member("a")], **{CONFIGS: [config("c", "b")]}), "subgroups-invalid"),
        (pod_gang("g", [member("a", -1)]), "count-invalid"),
        (pod_gang("g", [member("a", required=BLOCK)], RACK), "subgroup-wider-than-group"),
        (pod_gang("g", [member("a")], **keyed(RACK, preferred=BLOCK)), "topology-preferred-wider"),
        (pod_gang("g", [member("a")], "rack"), "topology-level-unknown"),
    ],
)
def test_a_podgang_that_contradicts_itself_is_denied_except_to_the_operator(gang, rule):
    assert errors(reviewed(gang, binding())) == [rule]
    operator = "system:serviceaccount:grove-system:grove-operator"
    assert reviewed(gang, binding(), user=operator).allowed


def test_a_set_that_names_no_scheduler_gets_the_default_queue_that_its_policy_allows():
    rules = policy(defaults={"queue": "research"}, limits={"queues": ["research"]})
    result = settled(clique_set(clique(scheduler=None), queue=None), rules)
    assert result.object["metadata"]["labels"] == {QUEUE: "research"}
    assert (errors(result), warnings(result)) == ([], ["scheduler-name-missing"])


def test_the_queue_is_restored_after_the_default_has_changed():
    obj = clique_set(queue=None)
    stored = reviewed(obj, policy(defaults={"queue": "research"})).object
    assert reviewed(obj, policy(defaults={"queue": "other"}), old=stored).object == stored


@pytest.mark.parametrize("groups", [(), [scaling_group()]])
def test_auto_leaves_room_for_all_replicas_of_a_clique(groups):
    elastic = clique(replicas=4, minAvailable=1)
    obj = clique_set(elastic, groups=groups, annotations={REQUIRED: "auto"})
    result = settled(obj, binding(), *rack_nodes())
    assert (top_constraint(result), result.findings) == (pack("block"), ())


def test_the_priority_class_of_the_pods_counts_against_the_quota():
    obj = clique_set()
    obj["spec"]["template"]["cliques"][0]["spec"]["podSpec"]["priorityClassName"] = "inference"
    cluster = (
        kai_queue("research", gpu={"quota": 8, "limit": -1}),
        priority_class("inference", 125),
    )
    assert errors(reviewed(obj, *cluster)) == ["queue-quota-too-small"]


def test_a_preference_that_is_too_wide_is_the_field_at_fault():
    for obj, field in (
        (clique_set(constraint=pack("rack", "block")), "preferred"),
        (clique_set(annotations={REQUIRED: "rack", PREFERRED: "block"}), PREFERRED),
    ):
        assert finding(reviewed(obj, binding()), "topology-preferred-wider").path[-1] == field
