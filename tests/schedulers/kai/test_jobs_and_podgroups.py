"""TrainJobs on KAI, and KAI's PodGroups."""

import pytest

from tests.releases import KAI_0_17
from tests.schedulers.kai.builders import (
    BLOCK,
    HARD,
    NAME,
    QUEUE,
    RACK,
    SOFT,
    kai_group,
    kai_queue,
    kai_runtime,
    kai_stage,
    kai_topology,
    leaf,
    placed,
    priority_class,
    seen_by_kai,
)
from tests.support import (
    GPU,
    PREFERRED,
    REQUIRED,
    errors,
    finding,
    node,
    none_of,
    policy,
    rack_nodes,
    record,
    reviewed,
    runtime,
    stage,
    train_job,
    warnings,
)

MIN_MEMBER = "kai.scheduler/batch-min-member"
LEVELS = [{"name": "hall", "nodeLabel": BLOCK}, {"name": "row", "nodeLabel": RACK}]
each_trainer = pytest.mark.parametrize("version", [(2, 1), (2, 3)])


def settled(job, *cluster, version=None):
    """The review, having checked that a second one and `kubectl replace` change nothing."""
    result = reviewed(job, *cluster, version=version)
    assert reviewed(result.object, *cluster, version=version).patch == []
    assert reviewed(job, *cluster, old=result.object, version=version).object == result.object
    return result


@each_trainer
@pytest.mark.parametrize(
    ("annotations", "settings", "expected"),
    [
        ({REQUIRED: "rack"}, {}, {HARD: RACK}),
        ({REQUIRED: "2", PREFERRED: RACK}, {}, {HARD: BLOCK, SOFT: RACK}),
        ({REQUIRED: "auto"}, {}, {HARD: RACK}),
        ({REQUIRED: "row"}, {"levels": LEVELS}, {HARD: RACK}),
        ({REQUIRED: "rack", NAME: "fabric"}, {"name": "other"}, {HARD: RACK}),
        ({NAME: "fabric", HARD: BLOCK}, {"required": "rack"}, {HARD: BLOCK}),
        (None, {"preferred": "block"}, {SOFT: BLOCK}),
    ],
)
def test_a_level_is_written_as_kai_spells_it(annotations, settings, expected, version):
    cluster = [kai_runtime(), kai_topology(), policy(topology=settings), *rack_nodes()]
    result = settled(train_job(annotations=annotations), *cluster, version=version)
    assert seen_by_kai(result.object) == {NAME: "fabric", **expected}
    assert not result.findings


@each_trainer
@pytest.mark.parametrize(
    ("annotations", "expected"),
    [
        (None, {NAME: "fabric", HARD: BLOCK}),
        ({REQUIRED: "rack"}, {NAME: "fabric", HARD: RACK}),
        ({REQUIRED: "block", PREFERRED: "rack"}, {NAME: "fabric", HARD: BLOCK, SOFT: RACK}),
        ({PREFERRED: "rack"}, {NAME: "fabric", SOFT: RACK}),
        ({REQUIRED: "none"}, {}),
        ({HARD: RACK}, {NAME: "fabric", HARD: RACK}),
    ],
)
def test_the_job_wins_over_its_runtime_and_that_over_policy(annotations, expected, version):
    its_runtime = kai_runtime(annotations={NAME: "fabric", HARD: BLOCK})
    cluster = [its_runtime, kai_topology(), policy(topology={"required": "rack"})]
    result = settled(train_job(annotations=annotations), *cluster, version=version)
    assert seen_by_kai(result.object, its_runtime) == expected
    assert not result.findings


@each_trainer
@pytest.mark.parametrize(
    ("job", "inherited", "expected"),
    [
        (train_job(), None, "by-policy"),
        (train_job(), "by-runtime", "by-runtime"),
        (train_job(labels={QUEUE: "mine"}), None, "mine"),
        (train_job(labels={QUEUE: "mine"}), "by-runtime", "mine"),
        (train_job(annotations={QUEUE: "mine"}), None, "mine"),
        (train_job(annotations={QUEUE: "mine"}), "by-runtime", "mine"),
    ],
)
def test_the_queue_ends_up_where_kai_reads_it(job, inherited, expected, version):
    its_runtime = kai_runtime(labels=inherited and {QUEUE: inherited})
    cluster = [its_runtime, policy(defaults={"queue": "by-policy"}), kai_queue(expected)]
    result = settled(job, *cluster, version=version)
    assert seen_by_kai(result.object, its_runtime) == {QUEUE: expected}
    assert not result.findings


def test_without_mutation_a_hidden_queue_is_reported():
    cluster = [kai_runtime(labels={QUEUE: "theirs"}), policy(mutate=False), kai_queue("theirs")]
    assert warnings(reviewed(train_job(labels={QUEUE: "mine"}), *cluster)) == ["kai-key-ignored"]


def test_replace_gets_its_topology_back_after_a_second_one_was_added():
    job = train_job(annotations={REQUIRED: "rack"})
    stored = reviewed(job, kai_runtime(), kai_topology()).object
    later = reviewed(job, kai_runtime(), kai_topology(), kai_topology("new"), old=stored)
    assert later.object == stored


def test_of_several_topologies_only_policy_can_pick_one():
    job = train_job(annotations={REQUIRED: "rack"})
    cluster = [kai_runtime(), kai_topology("a"), kai_topology("b")]
    unpicked = reviewed(job, *cluster)
    assert "several Topology objects" in finding(unpicked, "topology-not-applied").message
    assert seen_by_kai(unpicked.object) == {}
    picked = reviewed(job, *cluster, policy(topology={"name": "b"}))
    assert seen_by_kai(picked.object) == {NAME: "b", HARD: RACK}
    assert record(picked, "topology")["required"] == "rack"


def test_a_policy_can_stand_in_for_the_topology_only_with_its_name():
    job, limits = train_job(annotations={REQUIRED: "row"}), {"widestLevel": "hall"}
    named = reviewed(job, kai_runtime(), policy(topology={"name": "fabric", "levels": LEVELS}))
    assert seen_by_kai(named.object) == {NAME: "fabric", HARD: RACK}
    unnamed = reviewed(job, kai_runtime(), policy(topology={"levels": LEVELS}, limits=limits))
    assert (errors(unnamed), warnings(unnamed)) == ([], ["topology-not-applied"])


def test_a_default_preference_does_not_keep_a_job_from_unlabelled_nodes():
    nodes = [node("labelled", {BLOCK: "one", RACK: "a"}), node("plain")]
    cluster = [kai_runtime(), kai_topology(), *nodes]
    by_policy = settled(train_job(), *cluster, policy(topology={"preferred": "rack"}))
    assert (seen_by_kai(by_policy.object), warnings(by_policy)) == ({}, ["topology-not-applied"])
    asked = reviewed(train_job(annotations={PREFERRED: "rack"}), *cluster)
    assert (seen_by_kai(asked.object), warnings(asked)) == ({}, ["topology-not-applied"])
    written = reviewed(train_job(annotations={NAME: "fabric", SOFT: RACK}), *cluster)
    assert "topology-excludes-nodes" in warnings(written)


@pytest.mark.parametrize(
    ("annotations", "rule", "words"),
    [
        ({NAME: "fabrik", HARD: RACK}, "topology-missing", '"fabric"?'),
        ({NAME: "fabric", HARD: "rack"}, "topology-level-unknown", f'"{RACK}"?'),
        ({REQUIRED: "rak"}, "topology-level-unknown", '"rack"?'),
        ({NAME: "fabric"}, "topology-level-missing", HARD),
        ({NAME: "fabric", HARD: RACK, SOFT: BLOCK}, "topology-preferred-wider", "block"),
        ({MIN_MEMBER: "0"}, "count-invalid", MIN_MEMBER),
    ],
)
def test_what_kai_would_only_log_is_denied(annotations, rule, words):
    result = reviewed(train_job(annotations=annotations), kai_runtime(), kai_topology())
    assert errors(result) == [rule]
    assert words in finding(result, rule).sentence


def test_an_alias_is_a_level_and_unknown_topologies_deny_nothing():
    job = train_job(annotations={NAME: "fabric", HARD: "row"})
    aliased = kai_topology(labels=[{"nodeLabel": RACK, "alias": "row"}])
    assert not reviewed(job, kai_runtime(), aliased).findings
    blind = reviewed(job, kai_runtime(), policy(limits={"widestLevel": "row"}))
    assert not blind.findings
    assert {"topology-missing", "limit-level"} <= {each.rule for each in blind.skipped}


def test_labels_that_end_alike_stay_apart():
    topology = kai_topology(labels=["a.example/zone", "b.example/zone"])
    job = train_job(annotations={REQUIRED: "a.example/zone"})
    assert seen_by_kai(settled(job, kai_runtime(), topology).object)[HARD] == "a.example/zone"


@pytest.mark.parametrize(
    ("resources", "fits"),
    [
        ({"gpu": {"limit": 16}}, True),
        ({"gpu": {"limit": 15.5}}, False),
        ({"gpu": {"quota": 64}}, False),
        ({"cpu": {"limit": 4000}}, True),
        ({"cpu": {"limit": 3999}}, False),
        ({"memory": {"limit": 2148}}, True),
        ({"memory": {"limit": 2147}}, False),
    ],
)
def test_limits_are_in_kais_units_and_unset_is_zero(resources, fits):
    job = train_job(resources={"limits": {GPU: 8, "cpu": 2, "memory": "1Gi"}})
    result = reviewed(job, kai_runtime(), kai_queue(parent="top"), kai_queue("top", **resources))
    assert errors(result) == ([] if fits else ["queue-too-small"])


@pytest.mark.parametrize(
    ("labels", "queues", "expected"),
    [
        (None, [kai_queue("research")], ["queue-missing"]),
        ({"project": "research"}, [kai_queue("research")], []),
        (None, [kai_queue(parent="gone")], ["queue-missing"]),
        (None, [kai_queue(), kai_queue("child", "default-queue")], ["queue-not-leaf"]),
        (None, [kai_queue(gpu={"limit": "many"})], []),
    ],
)
def test_a_job_runs_only_in_a_leaf_whose_ancestors_exist(labels, queues, expected):
    assert errors(reviewed(train_job(labels=labels), kai_runtime(), *queues)) == expected


@pytest.mark.parametrize(
    ("labels", "is_denied"),
    [
        (None, False),
        ({"kai.scheduler/preemptibility": "non-preemptible"}, True),
        ({"priorityClassName": "build"}, True),
        ({"priorityClassName": "train"}, False),
        ({"priorityClassName": "build", "kai.scheduler/preemptibility": "preemptible"}, False),
    ],
)
def test_only_a_preemptible_gang_may_go_over_quota(labels, is_denied):
    classes = [priority_class("build", 100), priority_class("train", 99)]
    queue = kai_queue(gpu={"quota": 8, "limit": -1})
    result = reviewed(train_job(labels=labels), kai_runtime(), queue, *classes)
    assert errors(result) == ["queue-quota-too-small"] * is_denied


def test_a_class_in_a_label_is_held_to_policy():
    job = train_job(labels={"priorityClassName": "inference"})
    result = reviewed(job, kai_runtime(), policy(limits={"priorityClasses": ["train"]}))
    assert errors(result) == ["limit-priority-class"]


def test_a_smaller_minimum_fits_a_queue_but_does_not_get_round_policy():
    elastic = kai_runtime(kai_stage(annotations={MIN_MEMBER: "2"}))
    cluster = [elastic, kai_queue(gpu={"limit": 16})]
    assert not reviewed(train_job(4), *cluster).findings
    limited = policy(limits={"maxResources": {GPU: 16}})
    assert errors(reviewed(train_job(4), *cluster, limited)) == ["limit-resources"]
    assert errors(reviewed(train_job(1), *cluster)) == ["subgroups-invalid"]


def test_a_minimum_whose_meaning_depends_on_the_version_makes_the_limit_a_warning():
    job = train_job(4, annotations={MIN_MEMBER: "2"})
    result = reviewed(job, kai_runtime(), kai_queue(gpu={"limit": 16}))
    assert (errors(result), warnings(result)) == ([], ["queue-too-small"])
    assert errors(reviewed(job, kai_runtime(), kai_queue("other"))) == ["queue-missing"]


def test_a_job_template_constrains_each_replica():
    cluster = [kai_runtime(kai_stage(annotations={NAME: "fabric", HARD: RACK})), kai_topology()]
    assert not reviewed(train_job(2), *cluster, *rack_nodes()).findings
    too_large = reviewed(train_job(3), *cluster, *rack_nodes())
    assert "subgroup node needs 3 pods" in finding(too_large, "gang-does-not-fit").message


def test_a_policys_level_gives_way_to_a_wider_one_of_a_stage():
    wide = kai_runtime(kai_stage(annotations={NAME: "fabric", HARD: BLOCK}))
    result = settled(train_job(), wide, kai_topology(), policy(topology={"required": "rack"}))
    assert (errors(result), warnings(result)) == ([], ["topology-not-applied"])


@pytest.mark.parametrize("key", [HARD, SOFT])
def test_a_level_with_no_topology_is_ignored_and_gets_no_name_from_us(key):
    job, cluster = train_job(9, annotations={key: RACK}), [kai_runtime(), kai_topology()]
    result = reviewed(job, *cluster, policy(topology={"preferred": "block"}))
    assert (errors(result), warnings(result)) == ([], ["topology-name-missing"])
    assert seen_by_kai(result.object) == {key: RACK}
    limited = reviewed(job, *cluster, policy(limits={"widestLevel": "rack"}))
    assert errors(limited) == ["limit-level"]


def test_a_job_that_kai_does_not_group_is_left_alone():
    cluster = [kai_queue("other"), policy(defaults={"queue": "other"})]
    skipping = train_job(annotations={"kai.scheduler/skip-podgrouper": "true"})
    assert seen_by_kai(reviewed(skipping, kai_runtime(), *cluster).object) == {}
    elsewhere = reviewed(train_job(labels={QUEUE: "a"}), runtime(stage(scheduler=""), gang={}))
    assert warnings(elsewhere) == ["scheduler-name-missing"]


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"minMember": 3, "subGroups": [{"name": "a"}, leaf("b", "a"), leaf("c")]}, []),
        ({"subGroups": [leaf("a"), leaf("a")]}, ["subgroups-invalid"]),
        ({"subGroups": [leaf("a", "nobody")]}, ["subgroups-invalid"]),
        ({"subGroups": [leaf("a", "b"), leaf("b", "a")]}, ["subgroups-invalid"]),
        ({"subGroups": [leaf("a")], "minSubGroup": 2}, ["subgroups-invalid"]),
        ({"subGroups": [leaf("a")], "minSubGroup": 1, "minMember": 1}, ["subgroups-invalid"]),
        ({"subGroups": [{"name": "a", "minSubGroup": 0}]}, ["subgroups-invalid"]),
        ({"subGroups": [leaf("a.b")]}, ["subgroup-name-invalid"]),
        ({"minMember": -1}, ["count-invalid"]),
        ({"topologyConstraint": placed(RACK, RACK)}, []),
        (
            {
                "topologyConstraint": placed(BLOCK),
                "subGroups": [leaf("a", topologyConstraint=placed(RACK, name=None))],
            },
            [],
        ),
        (
            {"subGroups": [leaf("a", topologyConstraint=placed(RACK, BLOCK))]},
            ["topology-preferred-wider"],
        ),
    ],
)
def test_a_podgroup_is_judged_and_never_changed(spec, expected):
    result = reviewed(
        kai_group(**spec), KAI_0_17, kai_topology(), policy(topology={"required": "rack"})
    )
    assert (errors(result), result.patch) == (expected, [])


def test_a_podgroup_needs_only_its_smallest_subgroups_where_it_says_so():
    subgroups = [
        leaf(n, members=m, topologyConstraint=placed(RACK)) for n, m in (("a", 2), ("b", 3))
    ]
    cluster = [kai_topology(), kai_queue(gpu={"limit": 32}), *rack_nodes("abc")]
    either = kai_group({GPU: 8}, queue="default-queue", subGroups=subgroups, minSubGroup=1)
    assert not reviewed(either, *cluster).findings
    both = reviewed(kai_group({GPU: 8}, queue="default-queue", subGroups=subgroups), *cluster)
    assert (errors(both), warnings(both)) == (["queue-too-small"], ["gang-does-not-fit"])


def test_a_chain_of_thousands_of_subgroups_is_read():
    chain = [{"name": "s0"}, *({"name": f"s{i + 1}", "parent": f"s{i}"} for i in range(2000))]
    result = reviewed(kai_group({GPU: 8}, subGroups=[*chain, leaf("end", "s2000", 5)]))
    assert result.subject.gangs[0].min_member == 5


def test_the_pod_grouper_is_warned_and_never_denied():
    group, none = kai_group(queue="gone"), none_of("scheduling.run.ai/v2", "Queue")
    result = reviewed(group, none, user="system:serviceaccount:kai-scheduler:pod-grouper")
    assert (errors(result), warnings(result)) == ([], ["queue-missing"])


def test_a_wish_on_a_podgroup_is_said_to_have_no_effect():
    result = reviewed(kai_group(annotations={REQUIRED: "rack"}, minMember=2), kai_topology())
    assert warnings(result) == ["topology-not-applied"]
