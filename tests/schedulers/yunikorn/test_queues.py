import base64
import gzip
import json

import pytest

from tests.schedulers.yunikorn.builders import (
    FAIR,
    GROUP_NAME,
    GROUPS,
    config,
    config_map,
    group,
    groups,
    job_in,
    namespace,
    on_yunikorn,
    pods,
    queue,
    queues_yaml,
    skipped,
    submitted,
    with_groups,
)
from tests.support import GPU, TODAY, errors, finding, paths, policy, reviewed, train_job, warnings
from webhook import Request
from webhook.cluster.core import NAMESPACE
from webhook.engine.admission import review
from webhook.engine.environment import environment_of
from webhook.kube.patch import put
from webhook.structs import replace

PROVIDED = {"name": "provided"}
BY_NAMESPACE = {"name": "tag", "value": "namespace", "create": True}
SMALL = queue("a", most=8)
TOO_SMALL = ["queue-too-small"]


def fixed(value, **fields):
    return {"name": "fixed", "value": value, **fields}


def placed(name, *cluster):
    ref = submitted(job_in(name), *cluster).subject.gangs[0].queue
    return ref.name, ref.certain


def zipped(content, **options):
    encoded = base64.b64encode(gzip.compress(content, 1)).decode()
    return config_map(queues_yaml(queue("a")), **options) | {
        "binaryData": {"queues.yaml.gz": encoded}
    }


def test_an_ancestors_max_binds_and_equal_fits():
    tree = config(queue("research", queue("vision"), most=24))
    assert not submitted(job_in("root.research.vision", 3), tree).findings
    message = finding(submitted(job_in("root.Research.vision", 4), tree), "queue-too-small").message
    assert all(word in message for word in ("32", "24", '"root.research"'))


@pytest.mark.parametrize(
    ("most", "fits"),
    [
        ({"vcore": "4"}, True),
        ({"vcore": "3999m"}, False),
        ({"cpu": "1"}, True),
        ({"memory": "2 Gi"}, True),
        ({"memory": "2G"}, False),
        ({GPU: 0}, True),
        ({GPU: 0, "vcore": 100}, False),
        ({"pods": 2}, True),
        ({"pods": 1}, False),
    ],
)
def test_amounts_have_yunikorns_units_and_its_meaning_of_zero(most, fits):
    job = job_in("a", resources={"limits": {"cpu": "2", "memory": "1Gi", GPU: "1"}})
    assert errors(submitted(job, config(queue("a", most=most)))) == ([] if fits else TOO_SMALL)


def test_written_groups_are_measured_where_they_exceed_the_job():
    written = json.dumps([{"name": "node", "minMember": 3, "minResource": {GPU: "8"}}])
    runtime = on_yunikorn(pods(annotations={GROUPS: written, GROUP_NAME: "node"}))
    result = reviewed(job_in("a"), runtime, config(queue("a", most=16)))
    assert "reserve 24" in finding(result, "queue-too-small").message


@pytest.mark.parametrize(
    ("name", "tree", "rule"),
    [
        ("root.b", config(queue("a")), "queue-missing"),
        (None, config(queue("a")), "queue-missing"),
        ("root.a", config(queue("a", queue("b"))), "queue-not-leaf"),
        ("root.a", config(queue("a", parent=True)), "queue-not-leaf"),
        ("root.a", config(queue("a"), acl=""), "queue-placement-fails"),
        ("root.a..b", config(queue("a"), queue("default")), "queue-placement-fails"),
        (
            "root.a.b",
            config(queue("a"), rules=[PROVIDED | {"create": True}]),
            "queue-placement-fails",
        ),
    ],
)
def test_a_job_that_yunikorn_would_reject_is_denied(name, tree, rule):
    assert errors(submitted(job_in(name), tree)) == [rule]


@pytest.mark.parametrize(
    ("name", "rules", "expected"),
    [
        ("a", [], "root.a"),
        ("typo", [], "root.default"),
        ("root.p", [], "root.default"),
        ("b", [PROVIDED | {"parent": fixed("p")}], "root.p.b"),
        ("x.y", [PROVIDED | {"create": True}], "root.x_dot_y"),
        ("root.a", [fixed("p.b"), PROVIDED], "root.p.b"),
        (None, [PROVIDED, BY_NAMESPACE], "root.team-a"),
        (None, [BY_NAMESPACE | {"create": False}, fixed("a")], "root.a"),
        (
            None,
            [BY_NAMESPACE | {"parent": {"name": "tag", "value": "namespace.parentqueue"}}],
            "root.p.team-a",
        ),
        ("a", [PROVIDED | {"filter": {"type": "deny"}}], "root.default"),
    ],
)
def test_the_first_rule_that_gives_a_leaf_wins(name, rules, expected):
    tree = config(queue("a"), queue("p", queue("b"), parent=True), queue("default"), rules=rules)
    assert placed(name, tree, namespace(parentqueue="root.p")) == (expected, True)


def test_a_job_that_goes_elsewhere_than_it_says_is_warned_and_given_the_likely_name():
    result = submitted(job_in("root.reserch"), config(queue("research"), queue("default")))
    assert (errors(result), warnings(result)) == ([], ["queue-not-used"])
    assert "root.research" in finding(result, "queue-not-used").hint


@pytest.mark.parametrize(
    "tree",
    [
        config(SMALL, queue("b"), rules=[fixed("a", filter={"groups": ["x"]}), fixed("b")]),
        config(SMALL | {"submitacl": "alice"}, queue("default", submitacl="*"), acl=""),
        config(SMALL, queue("alice"), rules=[{"name": "user"}, PROVIDED]),
        config(
            SMALL, rules=[BY_NAMESPACE | {"create": False}, fixed("a"), PROVIDED | {"create": True}]
        ),
    ],
    ids=["filter", "acl", "user", "created-for-another-job"],
)
def test_a_queue_that_depends_on_what_we_cannot_see_only_warns(tree):
    result = submitted(job_in("root.a"), tree)
    assert (errors(result), warnings(result)) == ([], TOO_SMALL)


def test_a_queue_that_only_the_user_rule_can_give_is_skipped():
    result = submitted(job_in("a"), config(queue("alice"), rules=[{"name": "user"}]))
    assert not result.findings
    assert "queue-missing" in skipped(result)


def test_an_acl_is_no_way_out_where_the_other_outcome_is_rejection():
    assert errors(submitted(job_in("a"), config(SMALL, acl="alice admins"))) == TOO_SMALL


def test_a_created_leaf_takes_the_template_unless_its_namespace_has_amounts():
    template = {"childtemplate": {"resources": {"max": {GPU: 8}}}}
    tree = config(rules=[BY_NAMESPACE], root=template)
    quota = json.dumps({GPU: "16"})
    assert errors(submitted(train_job(), tree, namespace())) == TOO_SMALL
    assert not submitted(train_job(), tree, namespace(namespace_quota=quota)).findings
    assert not submitted(train_job(), tree, namespace(namespace_guaranteed=quota)).findings
    assert errors(submitted(train_job(), tree)) == TOO_SMALL


@pytest.mark.parametrize(("nodes", "allowed"), [(2, True), (3, False)])
def test_a_namespace_that_cannot_be_read_may_lift_the_template_but_no_ancestor(nodes, allowed):
    parent = queue("p", most=16, parent=True, childtemplate={"resources": {"max": {GPU: 8}}})
    tree = config(parent, rules=[BY_NAMESPACE | {"parent": fixed("p")}])
    known = environment_of([on_yunikorn(), tree])
    stale = replace(known, cluster=known.cluster.knowing([NAMESPACE], complete=False))
    result = review(Request(train_job(nodes)), stale, TODAY)
    assert ([each.rule for each in result.findings], result.allowed) == (TOO_SMALL, allowed)


def test_a_created_leaf_has_its_ancestors_max_and_none_of_their_properties():
    rules = [BY_NAMESPACE | {"parent": fixed("p")}]
    tree = config(queue("p", most=16, parent=True, properties=FAIR), rules=rules)
    assert not submitted(train_job(2), tree).findings
    assert errors(submitted(train_job(3), tree)) == TOO_SMALL


def test_without_queues_yaml_each_namespace_has_a_queue_with_its_quota():
    cluster = config_map("", "yunikorn-defaults"), namespace(namespace_quota=json.dumps({GPU: "8"}))
    result = submitted(job_in("root.a"), *cluster)
    assert (errors(result), warnings(result)) == (TOO_SMALL, ["queue-not-used"])


def test_our_groups_never_get_a_job_rejected_from_a_fair_queue():
    tree = config(queue("a", properties=FAIR))
    gang = submitted(job_in("a"), tree)
    single = submitted(job_in("a", 1), tree)
    assert (warnings(gang), groups(gang)) == (["queue-takes-no-gangs"], None)
    assert (single.findings, groups(single)) == ((), None)


def test_a_fair_queue_rejects_task_groups_that_a_person_wrote():
    tree = config(queue("p", queue("a"), properties=FAIR))
    result = reviewed(job_in("root.p.a"), with_groups([group()]), tree)
    assert errors(result) == ["queue-takes-no-gangs"]


def test_with_gangs_switched_off_a_fair_queue_rejects_nothing():
    off = {"service.disableGangScheduling": "true"}
    result = submitted(job_in("a"), config_map(queues_yaml(queue("a", properties=FAIR)), **off))
    assert (errors(result), warnings(result)) == ([], ["yunikorn-gangs-disabled"])


def test_a_policy_may_name_queues_without_the_root():
    limits = policy(defaults={"queue": "a"}, limits={"queues": ["a"]})
    tree = config(queue("a"), queue("b"))
    assert not submitted(train_job(), tree, limits).findings
    assert not submitted(job_in("root.a"), limits).findings
    assert errors(submitted(job_in("b"), tree, limits)) == ["limit-queue"]


def test_a_policy_does_not_deny_a_queue_that_unseen_rules_will_choose():
    result = submitted(train_job(), policy(limits={"queues": ["a"]}))
    assert result.allowed
    assert "limit-queue" in skipped(result)


def test_configs_override_defaults_and_the_zipped_form_the_plain_one():
    small, large = queues_yaml(SMALL), queues_yaml(queue("a"))
    defaults = config_map(small, "yunikorn-defaults")
    assert errors(submitted(job_in("a"), defaults, config_map(""))) == TOO_SMALL
    assert not errors(submitted(job_in("a"), defaults, config_map(large)))
    assert errors(submitted(job_in("a"), zipped(small.encode()))) == TOO_SMALL
    renamed = config_map(large, **{"service.policyGroup": "other", "other.yaml": small})
    assert errors(submitted(job_in("a"), renamed)) == TOO_SMALL


@pytest.mark.parametrize(
    "cluster",
    [
        [config(SMALL, namespace="team-b")],
        [config(SMALL, namespace="team-a")],
        [config(SMALL), config(SMALL, namespace="kube-system")],
        [config_map(queues_yaml(SMALL), "unrelated")],
    ],
)
def test_a_config_map_that_may_not_be_the_schedulers_decides_nothing(cluster):
    result = submitted(job_in("a"), *cluster)
    assert not result.findings
    assert "queue-too-small" in skipped(result)
    assert "yunikorn.namespace" in skipped(result)["queue-placement-fails"]


def test_a_tenants_copy_does_not_switch_the_checks_off():
    copy = config(queue("a"), namespace="team-a")
    assert errors(submitted(job_in("a"), config(SMALL), copy)) == TOO_SMALL


def test_a_policy_can_name_the_schedulers_namespace():
    cluster = config(SMALL, namespace="batch"), config(queue("a"))
    named = policy(yunikorn={"namespace": "batch"})
    assert errors(submitted(job_in("a"), *cluster, named)) == TOO_SMALL


def test_yaml_is_read_as_go_reads_it():
    text = """
partitions:
- queues:
  - &base {name: on, submitacl: "*", resources: {max: {nvidia.com/gpu: 010}}}
  - {<<: *base, name: 007}
"""
    for name in ("on", "007"):
        assert "is 10" in finding(submitted(job_in(name), config_map(text)), TOO_SMALL[0]).message


def limit(users, **fields):
    return {"limits": [{"users": users, **fields}]}


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40))
REFUSED = {
    "not valid YAML": config_map("partitions: ["),
    "must be a list": config_map("partitions: 3"),
    "no default partition": config_map("# nothing"),
    "repeated": config_map("partitions: []\npartitions: []"),
    "aliases expand to more than": config_map(LAUGHS),
    "no finished anchor": config_map("partitions: &self [*self]"),
    "nested more than 100 deep": config_map("- " * 100_000),
    "4 MiB": zipped(b" " * 5_000_000),
    "cannot be unzipped": config_map("") | {"binaryData": {"queues.yaml.gz": "AAAA"}},
    'unknown field "submitACL"': config(SMALL | {"submitACL": "*"}),
    "not a queue name": config(SMALL, queue("b.c")),
    "two queues of one name": config(SMALL, queue("A")),
    "whole number": config(SMALL, queue("b", most={"memory": "1.5Gi"})),
    "m for vcore": config(SMALL, queue("b", most={"memory": "5m"})),
    "too large": config(SMALL, queue("b", most={"memory": "8Ei"})),
    "root queue": config(SMALL, root={"resources": {"max": {GPU: 1}}}),
    "an ancestor's max": config(SMALL, queue("b", queue("c", most=2), most=1)),
    "the queue's max": config(queue("a", most=8, guaranteed=9)),
    "parent's guarantee": config(SMALL, queue("b", queue("c", guaranteed=2), guaranteed=1)),
    "more than one space": config(SMALL, acl="a b c"),
    "must be provided": config(SMALL, rules=[PROVIDED, {"name": "other"}]),
    "does not exist": config(SMALL, rules=[PROVIDED, fixed("b")]),
    "under a leaf": config(SMALL, rules=[PROVIDED, fixed("a.b", create=True)]),
    "regular expression": config(SMALL, rules=[PROVIDED | {"filter": {"users": ["("]}}]),
    "from 1 to 3": config(SMALL, root={"maxapplications": 3}),
    "above zero": config(SMALL | limit(["x"])),
    "after the wildcard": config(SMALL | limit(["*", "x"], maxapplications=1)),
    "further up": config(
        SMALL | limit(["x"], maxresources={GPU: 2}), **limit(["*"], maxresources={GPU: 1})
    ),
}


@pytest.mark.parametrize("words", REFUSED)
def test_a_configuration_that_yunikorn_would_refuse_denies_nothing(words):
    result = submitted(job_in("a"), REFUSED[words])
    assert result.allowed
    assert words not in finding(result, "yunikorn-config-invalid").message
    assert words in dict(result.skipped)["yunikorn-config-invalid"]
    assert groups(result)


def test_no_value_anywhere_in_the_configuration_crashes_a_review_or_is_blamed_on_the_job():
    rules = [PROVIDED | {"filter": {"users": ["a.*"]}}, BY_NAMESPACE | {"parent": fixed("p")}]
    parent = queue("p", parent=True, childtemplate={"properties": FAIR})
    whole = json.loads(queues_yaml(SMALL | limit(["x"], maxapplications=1), parent, rules=rules))
    for path in paths(whole):
        for odd in (None, "", "x", -1, [None], {"a": []}):
            result = submitted(job_in("a", 1), config_map(json.dumps(put(whole, path, odd))))
            assert "structure-invalid" not in errors(result), (path, odd)
