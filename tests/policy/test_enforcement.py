from datetime import date

import pytest

from tests.reference import objects_in
from tests.support import (
    EXAMPLES,
    GPU,
    PREFERRED,
    QUEUE_KEY,
    REQUIRED,
    errors,
    finding,
    make,
    pod_group,
    policy,
    queue,
    rack_hyper_nodes,
    record,
    reviewed,
    runtime,
    stage,
    train_job,
    two_racks,
    warnings,
)

ONE_POD = {"maxPods": 1}
PRODUCTION = {"matchLabels": {"tier": "production"}}


def job_under(*cluster, job=None, **options):
    return reviewed(job or train_job(), runtime(), *cluster, **options)


def namespace(**labels):
    return make("v1", "Namespace", "team-a", {"labels": labels})


@pytest.mark.parametrize(
    ("match", "cluster", "covered"),
    [
        ({"namespaces": ["team-*"]}, [], True),
        ({"namespaces": ["team"]}, [], False),
        ({"namespaceSelector": PRODUCTION}, [namespace(tier="production")], True),
        ({"namespaceSelector": PRODUCTION}, [namespace()], False),
        (
            {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "team-a"}}},
            [],
            True,
        ),
        ({"objectSelector": {"matchLabels": {"size": "large"}}}, [], True),
        ({"objectSelector": PRODUCTION}, [], False),
    ],
)
def test_match_decides_what_is_covered(match, cluster, covered):
    result = job_under(
        policy(match=match, limits=ONE_POD), *cluster, job=train_job(labels={"size": "large"})
    )
    assert result.allowed != covered


def test_a_selector_on_unknown_namespaces_is_reported_as_skipped():
    result = job_under(policy(match={"namespaceSelector": PRODUCTION}, limits=ONE_POD))
    assert result.allowed
    assert any(rule == "limit-pods" and "Namespaces" in reason for rule, reason in result.skipped)


def test_priority_and_then_name_win_each_setting_by_itself():
    policies = [
        policy("b", priority=1, defaults={"queue": "from-b"}),
        policy("a", priority=1, defaults={"queue": "from-a"}),
        policy("0", defaults={"queue": "from-0"}, topology={"required": 2}),
    ]
    result = job_under(*policies)
    assert result.subject.gangs[0].queue.name == "from-a"
    assert record(result, "topology")["highestTierAllowed"] == 2


def test_all_limits_apply_and_no_other_policy_can_soften_them():
    lenient = policy(
        "lenient",
        priority=9,
        limits={"maxPods": 9},
        mode="audit",
        builtinMode="audit",
        rules={"limit-pods": "ignore"},
        exceptions=[{"reason": "x"}],
    )
    found = finding(job_under(lenient, policy("strict", limits=ONE_POD)), "limit-pods")
    assert found.severity == "error"
    assert "(GangPolicy strict)" in found.sentence


@pytest.mark.parametrize(
    ("mode", "severity", "audited"),
    [("enforce", "error", False), ("warn", "warning", False), ("audit", "info", True)],
)
def test_modes_decide_the_consequence(mode, severity, audited):
    result = job_under(policy(mode=mode, builtinMode=mode, limits=ONE_POD), queue(state="Closed"))
    assert [(each.severity, each.audited) for each in result.findings] == [(severity, audited)] * 2


def test_a_rollout_changes_and_denies_nothing():
    observing = policy(builtinMode="audit", mutate=False)
    job = train_job(0, annotations={QUEUE_KEY: "missing"})
    for result in (
        job_under(observing, queue(), job=job),
        reviewed(pod_group(owner=job), job, runtime(), observing),
    ):
        assert (result.allowed, result.patch) == (True, [])


def test_rules_change_a_severity():
    closed = queue(state="Closed")
    assert warnings(job_under(closed, policy(rules={"queue-closed": "warning"}))) == [
        "queue-closed"
    ]
    assert job_under(closed, policy(rules={"queue-closed": "ignore"})).findings == ()
    raised = reviewed(
        train_job(),
        runtime(stage(scheduler=None)),
        policy(rules={"scheduler-name-missing": "error"}),
    )
    assert (errors(raised), raised.findings[0].policy) == (["scheduler-name-missing"], "policy")


@pytest.mark.parametrize(
    ("exception", "left"),
    [
        ({}, []),
        ({"names": ["tr*"], "namespaces": ["team-a"]}, []),
        ({"rules": ["limit-pods"]}, ["gang-does-not-fit"]),
        ({"names": ["other"]}, ["gang-does-not-fit", "limit-pods"]),
        ({"expires": "2027-03-31"}, []),
        ({"expires": "2027-03-30"}, ["gang-does-not-fit", "limit-pods"]),
    ],
)
def test_an_exception_waives_what_it_names_until_its_date(exception, left):
    waiving = policy(
        limits=ONE_POD, fixedCapacity=True, exceptions=[{"reason": "audit", **exception}]
    )
    assert (
        errors(job_under(waiving, *two_racks(), job=train_job(5), today=date(2027, 3, 31))) == left
    )


def test_a_label_cannot_buy_an_exception_from_a_built_in_rule():
    waiver = [{"reason": "x", "rules": ["queue-closed"]}]
    job, closed = train_job(labels={"tier": "production"}), queue(state="Closed")
    assert job_under(closed, policy(exceptions=waiver), job=job).allowed
    assert not job_under(
        closed, policy(match={"objectSelector": PRODUCTION}, exceptions=waiver), job=job
    ).allowed


@pytest.mark.parametrize(
    ("wishes", "allowed"),
    [
        ({REQUIRED: "rack"}, True),
        ({REQUIRED: "auto"}, True),
        ({REQUIRED: "block"}, False),
        ({REQUIRED: "99"}, False),
        ({REQUIRED: "none"}, False),
        ({PREFERRED: "rack"}, False),
        ({}, False),
        (
            {
                "gangkeeper.dev/topology": '{"scheduler":"volcano","highestTierAllowed":1}',
                "gangkeeper.dev/runtime": "x",
            },
            False,
        ),
    ],
)
def test_widest_level_cannot_be_got_round(wishes, allowed):
    cluster = [policy(limits={"widestLevel": "rack"}), *two_racks()]
    assert errors(job_under(*cluster, job=train_job(annotations=wishes))) == (
        [] if allowed else ["limit-level"]
    )
    assert reviewed(pod_group(2, {GPU: 8}, wishes), *cluster).allowed == allowed


def test_a_job_that_can_take_no_level_is_not_told_to_ask_for_one():
    cluster = [policy(limits={"widestLevel": "rack"}), *objects_in(EXAMPLES / "cluster")]
    (job,) = objects_in(EXAMPLES / "kinds/good/pytorchjob.yaml")
    assert "cannot be given a level" in finding(reviewed(job, *cluster), "limit-level").hint


def test_widest_level_is_skipped_while_the_answer_depends_on_what_is_not_known():
    limited = policy(limits={"widestLevel": "rack"})
    by_name = pod_group(networkTopology={"highestTierName": "rack"})
    result = reviewed(by_name, limited)
    assert result.allowed
    assert "limit-level" in dict(result.skipped)


def test_auto_takes_the_widest_allowed_level_while_nodes_are_not_known():
    job = train_job(annotations={REQUIRED: "auto"})
    result = job_under(policy(limits={"widestLevel": "rack"}), *rack_hyper_nodes(), job=job)
    assert (result.allowed, record(result, "topology")["required"]) == (True, "rack")


def test_leaving_out_the_queue_does_not_get_round_the_list_of_queues():
    limited = policy(limits={"queues": ["research"], "priorityClasses": ["normal"]})
    assert errors(job_under(limited)) == ["limit-queue"]
    assert errors(reviewed(train_job(), runtime(gang={}), limited)) == ["limit-queue"]
    assert reviewed(pod_group(queue="research"), limited).allowed
    assert errors(reviewed(pod_group(queue="research", priorityClassName="top"), limited)) == [
        "limit-priority-class"
    ]


def test_limits_do_not_bind_a_runtime():
    assert reviewed(runtime(ml={"numNodes": 8}), policy(limits=ONE_POD)).findings == ()


def test_subgroups_count_where_min_member_is_left_out():
    group = pod_group(
        None,
        {GPU: 8},
        subGroupPolicy=[{"subGroupSize": 2, "minSubGroups": 2, "matchLabelKeys": ["a"]}],
    )
    limited = policy(limits={"maxPods": 2, "maxResources": {GPU: 8}})
    assert errors(reviewed(group, limited)) == ["limit-pods", "limit-resources"]


def test_stages_that_run_together_after_the_trainer_are_added_up():
    waits = {"dependsOn": [{"name": "node", "status": "Complete"}], "scheduler": None}
    later = [stage(name, None, {"limits": {GPU: "8"}}, **waits) for name in "abc"]
    limited = policy(limits={"maxPods": 2, "maxResources": {GPU: 16}})
    result = reviewed(train_job(1), runtime(stage(scheduler=None), *later, gang={}), limited)
    assert errors(result) == ["limit-pods", "limit-resources"]


def test_another_policy_can_neither_redefine_a_limits_level_nor_waive_a_severity():
    base = policy(
        "base",
        fixedCapacity=True,
        topology={"levels": [{"name": "row", "tier": 1}]},
        limits={"widestLevel": "row"},
    )
    other = policy(
        "other",
        priority=1,
        fixedCapacity=True,
        topology={"levels": [{"name": "row", "tier": 2}]},
        exceptions=[{"reason": "x"}],
    )
    result = job_under(base, other, *two_racks(), job=train_job(5, annotations={REQUIRED: "2"}))
    assert [(f.rule, f.severity, f.policy) for f in result.findings] == [
        ("gang-does-not-fit", "error", "base"),
        ("limit-level", "error", "base"),
    ]


def test_a_widest_level_that_does_not_exist_is_not_silent():
    result = job_under(
        policy(limits={"widestLevel": "rak"}),
        *two_racks(),
        job=train_job(annotations={REQUIRED: "rack"}),
    )
    assert errors(result) == ["limit-level"]


@pytest.mark.parametrize("name", ["team-b", "team-b2", "leaf"])
def test_nothing_else_is_said_of_a_queue_that_is_not_allowed(name):
    asked = pod_group(2, {GPU: 8}, queue=name)
    small = {"capability": {GPU: "7"}}
    cluster = (
        queue("research"),
        queue("team-b2", **small),
        queue("org", **small),
        queue("leaf", parent="org"),
    )
    assert reviewed(asked, *cluster).findings
    result = reviewed(asked, *cluster, policy(limits={"queues": ["research"]}))
    assert [each.rule for each in result.findings] == ["limit-queue"]
