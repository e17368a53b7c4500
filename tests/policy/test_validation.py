import pytest

from sandbox.control_plane import USER
from tests.reference import objects_in
from tests.support import (
    EXAMPLES,
    GPU,
    errors,
    finding,
    gangkeeper,
    policy,
    reviewed,
    runtime,
    train_job,
    two_racks,
    warnings,
    write,
)
from webhook.engine.environment import policies_in, state_of

LEVELS = [{"name": "block", "tier": 2}, {"name": "rack", "tier": 1}]
BY_LABEL = {"objectSelector": {"matchLabels": {"a": "b"}}}


@pytest.mark.parametrize(
    ("spec", "field", "hint"),
    [
        ({"limit": {}}, "spec.limit", '"limits"'),
        ({"limits": {"maxpods": 1}}, "spec.limits.maxpods", '"maxPods"'),
        ({"mode": "Enforce"}, "spec.mode", '"enforce"'),
        ({"mutate": "no"}, "spec.mutate", "patches nothing"),
        ({"rules": {"queue-mising": "ignore"}}, "spec.rules.queue-mising", '"queue-missing"'),
        (
            {"exceptions": [{"reason": "x", "rules": ["limit-pod"]}]},
            "spec.exceptions[0].rules[0]",
            '"limit-pods"',
        ),
        ({"exceptions": [{"names": ["a"]}]}, "spec.exceptions[0]", "exception"),
        (
            {"exceptions": [{"reason": "x", "expires": "2027-02-30"}]},
            "spec.exceptions[0].expires",
            "YYYY",
        ),
        ({"topology": {"levels": LEVELS, "required": "rak"}}, "spec.topology.required", '"rack"'),
        ({"topology": {"levels": LEVELS[::-1]}}, "spec.topology.levels", "widest"),
        ({"limits": {"widestLevel": "blok"}}, "spec.limits.widestLevel", '"block"'),
        ({"limits": {"maxResources": {"gpu": 8}}}, "spec.limits.maxResources.gpu", GPU),
        ({"limits": {"maxResources": {"cpu": "-1"}}}, "spec.limits.maxResources.cpu", "quantity"),
        ({"match": BY_LABEL, "builtinMode": "warn"}, "spec.builtinMode", "namespace"),
        ({"match": BY_LABEL, "fixedCapacity": False}, "spec.fixedCapacity", "namespace"),
        (
            {"match": BY_LABEL, "rules": {"queue-closed": "warning"}},
            "spec.rules.queue-closed",
            "namespace",
        ),
    ],
)
def test_a_fault_is_an_error_at_its_field_with_a_hint(spec, field, hint):
    found = finding(reviewed(policy(**spec), *two_racks()), "policy-invalid")
    assert (found.severity, found.field) == ("error", field)
    assert hint in found.hint


def test_no_policy_relaxes_the_checks_on_policies():
    assert not reviewed(policy("new", limit={}), policy(builtinMode="audit")).allowed


def test_the_example_policies_are_valid():
    examples = objects_in(EXAMPLES / "policies")
    assert len(examples) >= 3
    assert [errors(reviewed(each)) for each in examples] == [[]] * len(examples)


def test_a_broken_policy_file_stops_the_check_at_its_line(tmp_path):
    file = tmp_path / "policy.yaml"
    header = "apiVersion: gangkeeper.dev/v1alpha1\nkind: GangPolicy\nmetadata: {name: p}\n"
    file.write_text(header + "spec:\n  limit: {}\n")
    done = gangkeeper("check", EXAMPLES / "good", "--policy", file)
    assert done.exit_code == 2
    assert f"{file}:5" in done.stderr
    assert 'Did you mean "limits"?' in done.stderr


def test_a_stored_policy_that_is_broken_keeps_its_valid_part_and_says_so():
    broken = policy(limits={"maxPods": 1, "maxGpus": 1}, rules={"from-a-later-release": "error"})
    result = reviewed(train_job(), runtime(), broken)
    assert (errors(result), warnings(result)) == (["limit-pods"], ["policy-unusable"])


def test_a_broken_match_never_widens_a_policy():
    result = reviewed(
        train_job(), runtime(), policy(match={"namespace": ["other"]}, limits={"maxPods": 1})
    )
    assert (errors(result), warnings(result)) == ([], ["policy-unusable"])


@pytest.mark.parametrize(("kinds", "denied"), [(["TrainJob", 7], ["limit-pods"]), ([7], [])])
def test_one_broken_name_in_match_leaves_the_others_in_force(kinds, denied):
    result = reviewed(train_job(), runtime(), policy(match={"kinds": kinds}, limits={"maxPods": 1}))
    assert (errors(result), warnings(result)) == (denied, ["policy-unusable"])


def test_a_policy_that_breaks_keeps_its_last_good_version():
    good = policies_in(state_of([policy(limits={"maxPods": 1})]))
    (kept,) = policies_in(state_of([policy(limits={"maxPods": "one"})]), good)
    assert kept.limits.max_pods == 1
    assert "maxPods" in kept.fault


def test_a_mistyped_key_reaches_the_webhook_and_is_refused(plane, serve):
    mistyped = policy(limits={"maxpods": 1})
    with serve():
        answer = plane.call("POST", plane.collection(mistyped) + "?dryRun=All", mistyped, USER)
    assert answer.status == 422
    assert 'Did you mean "maxPods"?' in answer.body["message"]


def test_a_policy_file_with_a_level_that_the_cluster_lacks_stops_the_check(tmp_path):
    file = write(tmp_path / "policy.yaml", policy(limits={"widestLevel": "rak"}))
    done = gangkeeper(
        "check", EXAMPLES / "good", "--policy", file, "--cluster", EXAMPLES / "cluster"
    )
    assert (done.exit_code, 'Did you mean "rack"?' in done.stderr) == (2, True)
