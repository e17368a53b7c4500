import pytest

from tests.reference import upstream_crds
from tests.support import (
    GPU,
    PREFERRED,
    REQUIRED,
    errors,
    finding,
    hyper_node,
    node,
    none_of,
    pod_group,
    policy,
    rack_hyper_nodes,
    rack_nodes,
    record,
    reviewed,
    runtime,
    stage,
    train_job,
    two_racks,
    warnings,
)
from webhook.kube.patch import put, update

EIGHT = {GPU: 8}
FIXED = policy("fixed", fixedCapacity=True)
NO_HYPER_NODES = none_of("topology.volcano.sh/v1alpha1", "HyperNode")


def hard(tier):
    return {"mode": "hard", "highestTierAllowed": tier}


def soft(tier):
    return {"mode": "soft", "highestTierAllowed": tier}


def topology(group, *cluster, **options):
    return reviewed(group, *cluster, **options).object["spec"].get("networkTopology")


def subgroups(size, count, network):
    return [
        {
            "name": "tp",
            "subGroupSize": size,
            "minSubGroups": count,
            "matchLabelKeys": ["a"],
            "networkTopology": network,
        }
    ]


def test_the_first_source_that_is_present_decides():
    cluster = [*two_racks(), policy(topology={"required": 3})]
    with_own = runtime(gang={"volcano": {"networkTopology": hard(2)}})
    wish = {REQUIRED: "rack"}
    chosen = [
        record(reviewed(job, *state), "topology")
        for job, state in [
            (train_job(annotations=wish), [with_own, *cluster]),
            (train_job(), [with_own, *cluster]),
            (train_job(), [runtime(), *cluster]),
            (train_job(), [runtime(), *two_racks()]),
        ]
    ]
    expected = [("annotation", 1), ("runtime", 2), ("policy", 3), ("default", 1)]
    assert [(each["source"], each["highestTierAllowed"]) for each in chosen] == expected
    native = reviewed(pod_group(2, EIGHT, wish, networkTopology=hard(2)), *cluster)
    assert native.object["spec"]["networkTopology"] == hard(2)
    assert warnings(native) == ["topology-not-applied"]


@pytest.mark.parametrize(
    ("members", "wishes", "expected"),
    [
        (2, {REQUIRED: "block"}, hard(2)),
        (2, {REQUIRED: "2"}, hard(2)),
        (2, {PREFERRED: "block"}, soft(2)),
        (2, {REQUIRED: "block", PREFERRED: "rack"}, hard(2)),
        (2, {REQUIRED: "auto"}, hard(1)),
        (3, {REQUIRED: "auto"}, hard(2)),
        (5, {REQUIRED: "auto"}, soft(1)),
        (3, {PREFERRED: "auto"}, soft(2)),
        (2, {PREFERRED: "none"}, None),
        (2, {REQUIRED: "none", PREFERRED: "rack"}, soft(1)),
    ],
)
def test_annotations_become_a_network_topology(members, wishes, expected):
    assert topology(pod_group(members, EIGHT, wishes), *two_racks()) == expected


def test_auto_is_preferred_while_no_node_is_known():
    assert topology(pod_group(2, EIGHT, {REQUIRED: "auto"}), *rack_hyper_nodes()) == soft(1)


def test_auto_for_mixed_pods_needs_a_packing_and_not_only_a_bound():
    # Two nodes have 192 cpu for 60 + 60 + 40, but 40 fits beside neither 60.
    pods = runtime(stage(), stage("side", None, {"requests": {"cpu": "40", "memory": "1Gi"}}))
    job = train_job(2, {"limits": {"cpu": "60"}}, {REQUIRED: "auto"})
    assert record(reviewed(job, pods, *two_racks()), "topology")["required"] == "block"


def test_a_name_that_cannot_be_translated_warns_and_one_that_does_not_exist_denies():
    group = pod_group(2, EIGHT, {REQUIRED: "rak"})
    assert warnings(reviewed(group)) == ["topology-not-applied"]
    assert (
        finding(reviewed(group, *two_racks()), "topology-level-unknown").hint
        == 'Did you mean "rack"? Known levels: rack, block.'
    )


def test_a_scheduler_without_topology_warns():
    coscheduled = runtime(stage(scheduler="scheduler-plugins-scheduler"), gang={"coscheduling": {}})
    assert warnings(reviewed(train_job(annotations={REQUIRED: "rack"}), coscheduled)) == [
        "topology-not-applied"
    ]


@pytest.mark.parametrize(
    ("job", "cluster"),
    [
        (train_job(1), []),
        (train_job(resources={"limits": {"cpu": "1"}}), []),
        (train_job(), [runtime(stage(pod={"priorityClassName": "urgent"}))]),
        (train_job(), [NO_HYPER_NODES]),
        (train_job(), [hyper_node("a", 1, children=["a"])]),
        (train_job(), [policy(topology={"preferred": "none"})]),
    ],
)
def test_the_soft_default_is_left_out(job, cluster):
    def mode(job, *cluster):
        return (record(reviewed(job, runtime(), *cluster), "topology") or {}).get("mode")

    assert (mode(train_job()), mode(job, *cluster)) == ("soft", None)


def test_a_handmade_group_may_be_elastic_so_only_its_author_can_prefer_a_tier():
    assert topology(pod_group(2, EIGHT), *two_racks()) is None
    result = reviewed(pod_group(2, EIGHT), *two_racks(), policy(topology={"preferred": "rack"}))
    assert "networkTopology" not in result.object["spec"]
    assert warnings(result) == ["topology-not-applied"]


def test_topology_with_a_priority_class_warns():
    result = reviewed(pod_group(networkTopology=soft(1), priorityClassName="urgent"))
    assert warnings(result) == ["topology-disables-preemption"]


def test_the_default_tier_widens_only_on_proof_and_a_written_one_never():
    unwritten = pod_group(3, EIGHT, networkTopology={})
    assert topology(unwritten, *two_racks()) == hard(2)
    assert topology(
        pod_group(3, minResources={GPU: "24"}, networkTopology={}), *two_racks()
    ) == hard(2)
    assert topology(unwritten, *rack_nodes(), *rack_hyper_nodes()[:2]) == hard(
        2
    )  # The virtual root.
    assert topology(unwritten, *rack_hyper_nodes()) == hard(1)
    assert topology(unwritten, *two_racks(), policy(defaults={"widenToFit": False})) == hard(1)
    assert topology(unwritten, policy(defaults={"highestTierAllowed": 3})) == hard(3)
    assert topology(pod_group(3, EIGHT, networkTopology=hard(1)), *two_racks()) == hard(1)


def test_a_tier_that_an_old_crd_fills_in_counts_as_written():
    result = reviewed(
        pod_group(3, EIGHT, networkTopology={}), *two_racks(), *upstream_crds("volcano-v1.12.4")
    )
    assert result.object["spec"]["networkTopology"] == hard(1)
    assert warnings(result) == ["gang-does-not-fit"]


def test_defaults_never_make_a_subgroup_wider_than_its_group():
    result = reviewed(pod_group(networkTopology={}, subGroupPolicy=subgroups(2, 1, hard(2))))
    assert (result.allowed, result.object["spec"]["networkTopology"]) == (True, hard(2))
    result = reviewed(
        pod_group(3, EIGHT, networkTopology=hard(1), subGroupPolicy=subgroups(3, 1, {})),
        *two_racks(),
    )
    assert result.object["spec"]["subGroupPolicy"][0]["networkTopology"] == hard(1)


def test_a_choice_survives_a_replace_until_the_size_changes():
    written = pod_group(2, EIGHT, {REQUIRED: "auto"})
    stored = reviewed(written, *two_racks()).object
    shrunk = [*rack_nodes(size=1), *rack_hyper_nodes()]
    assert topology(written, *shrunk, old=stored) == hard(1)
    assert topology(put(written, ("spec", "minMember"), 3), *two_racks(), old=stored) == hard(2)


def test_a_group_older_than_gangkeeper_gets_no_topology_from_an_unrelated_update():
    old = pod_group(minResources={GPU: "16"})
    assert (
        reviewed(update(old, ("metadata", "labels"), {"a": "b"}), *two_racks(), old=old).patch == []
    )


def test_a_hard_tier_without_hyper_nodes_does_nothing_or_waits_for_ever():
    group = pod_group(networkTopology=hard(1))
    assert "does nothing" in finding(reviewed(group, NO_HYPER_NODES), "hypernodes-absent").message
    old = reviewed(group, NO_HYPER_NODES, *upstream_crds("volcano-v1.12.4"))
    assert "for ever" in finding(old, "hypernodes-absent").message


@pytest.mark.parametrize(
    ("selector", "nodes"),
    [
        ({"exactMatch": {"name": "a0"}}, 1),
        ({"regexMatch": {"pattern": "1"}}, 2),
        ({"regexMatch": {"pattern": "^a"}}, 2),
        ({"regexMatch": {"pattern": "^(x+x+)+y"}}, 0),
        (
            {
                "labelMatch": {
                    "matchExpressions": [{"key": "example.com/rack", "operator": "Exists"}]
                }
            },
            4,
        ),
        ({"labelMatch": {}}, 0),
    ],
)
def test_members_are_selected_as_volcano_selects_them(selector, nodes):
    cluster = [*rack_nodes(), node("x" * 200), hyper_node("leaf", 1, selectors=[selector])]
    (leaf,) = reviewed(pod_group(), *cluster).subject.gangs[0].topology.root.children
    assert len(leaf.nodes) == nodes


@pytest.mark.parametrize(
    ("broken", "word"),
    [
        ([hyper_node("x", 3, children=["y"]), hyper_node("y", 4, children=["x"])], "cycle"),
        ([hyper_node("x", 2, children=["rack-a"])], "two parents"),
        ([hyper_node("x", 1, selectors=[{"regexMatch": {"pattern": "(?=a)"}}])], "pattern"),
        ([hyper_node(f"x{i}", i, children=[f"x{i + 1}"]) for i in range(2000)], "deep"),
    ],
)
def test_a_broken_tree_warns_and_never_denies(broken, word):
    result = reviewed(pod_group(3, EIGHT, networkTopology=hard(1)), *two_racks(), *broken, FIXED)
    assert errors(result) == []
    assert word in finding(result, "topology-broken").message


def test_a_policys_node_labels_stand_in_for_unknown_hyper_nodes():
    levels = [
        {"name": "block", "nodeLabel": "example.com/block"},
        {"name": "rack", "nodeLabel": "example.com/rack"},
    ]
    cluster = [*rack_nodes(), policy(topology={"levels": levels})]
    assert topology(pod_group(3, EIGHT, {REQUIRED: "auto"}), *cluster) == hard(2)


def test_subgroups_are_fitted_inside_their_group():
    def fits(size, count):
        group = pod_group(
            size * count,
            {GPU: 4},
            networkTopology=hard(2),
            subGroupPolicy=subgroups(size, count, hard(1)),
        )
        return reviewed(group, *rack_nodes(size=3), *rack_hyper_nodes(), FIXED)

    assert fits(3, 4).allowed
    assert "room for 2 of 3 subgroups" in finding(fits(4, 3), "gang-does-not-fit").message
    assert 'subgroup "tp" needs 7 pods' in finding(fits(7, 1), "gang-does-not-fit").message


def test_a_subgroups_default_tier_holds_all_its_copies():
    group = pod_group(6, EIGHT, subGroupPolicy=subgroups(2, 3, {}))
    result = reviewed(group, *rack_nodes(size=3), *rack_hyper_nodes(), FIXED)
    assert result.object["spec"]["subGroupPolicy"][0]["networkTopology"] == hard(2)
    assert (errors(result), warnings(result)) == ([], ["tier-widened"])


def test_a_policys_level_gives_way_to_a_written_subgroup_and_caps_a_default_one():
    cluster = [*two_racks(), policy(topology={"required": "rack"})]
    result = reviewed(pod_group(2, EIGHT, subGroupPolicy=subgroups(2, 1, hard(2))), *cluster)
    assert (result.allowed, result.object["spec"]["networkTopology"]) == (True, hard(2))
    result = reviewed(pod_group(2, EIGHT, subGroupPolicy=subgroups(2, 1, {})), *cluster)
    assert result.object["spec"]["subGroupPolicy"][0]["networkTopology"] == hard(1)
    assert "tier-widened" not in warnings(result)
    too_large = reviewed(pod_group(3, EIGHT, subGroupPolicy=subgroups(3, 1, {})), *cluster).object
    assert too_large["spec"]["networkTopology"] == hard(2)
    assert too_large["spec"]["subGroupPolicy"][0]["networkTopology"] == hard(2)


def test_a_resize_gives_an_old_group_no_constraint():
    cluster = [*two_racks(), policy(topology={"required": "rack"}, fixedCapacity=True)]
    result = reviewed(pod_group(3, EIGHT), *cluster, old=pod_group(4, EIGHT))
    assert result.allowed
    assert "networkTopology" not in result.object["spec"]


def test_a_patch_of_the_size_or_the_annotation_chooses_again():
    stored = reviewed(pod_group(2, EIGHT, {REQUIRED: "auto"}), *two_racks()).object
    assert topology(put(stored, ("spec", "minMember"), 3), *two_racks(), old=stored) == hard(2)
    stored = reviewed(pod_group(2, EIGHT), *two_racks()).object
    asked = update(stored, ("metadata", "annotations"), {REQUIRED: "rack"})
    assert topology(asked, *two_racks(), old=stored) == hard(1)


def test_a_tier_below_all_hyper_nodes_is_widened_or_warned_about():
    only_tier_2 = hyper_node("block", 2, selectors=[{"regexMatch": {"pattern": "."}}])
    assert topology(pod_group(networkTopology={}), only_tier_2) == hard(2)
    assert warnings(reviewed(pod_group(networkTopology=hard(1)), only_tier_2)) == [
        "hypernodes-absent"
    ]


def test_a_misfit_is_worse_by_its_size_however_that_is_stated():
    cluster = [*two_racks(), FIXED]
    old = pod_group(8, EIGHT, networkTopology=hard(1))
    assert reviewed(
        pod_group(8, minResources={GPU: "40"}, networkTopology=hard(1)), *cluster, old=old
    ).allowed
    small_pods = pod_group(18, {GPU: 1}, networkTopology=hard(1))
    assert not reviewed(
        pod_group(4, EIGHT, networkTopology=hard(1)), *cluster, old=small_pods
    ).allowed
