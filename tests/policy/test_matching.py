"""Policies that match by size or by queue, required labels, and exceptions for people."""

import pytest

from tests.policy.builders import (
    KUEUE,
    MAX_EXEC,
    jobset,
    on_kueue,
    pytorch_job,
    resized,
    volcano_job,
)
from tests.schedulers.kueue.builders import LABEL, cluster_queue, local_queue
from tests.support import (
    GPU,
    TODAY,
    TRAINER_USER,
    errors,
    finding,
    gangkeeper,
    make,
    none_of,
    owned_by,
    pod_group,
    policy,
    queue,
    record,
    reviewed,
    runtime,
    train_job,
    two_racks,
    warnings,
    write,
)
from tests.workloads.test_job import job as batch_job
from tests.workloads.test_job import template
from webhook import Request, environment_of, review
from webhook.kube.patch import put
from webhook.server.scaling import validate_scale

PAID = {"requiredLabels": ["cost-center"]}


def is_matched(job, match, *cluster):
    return "limit-labels" in errors(on_kueue(job, policy(match=match, limits=PAID), *cluster))


@pytest.mark.parametrize(
    ("match", "expected"),
    [
        ({"minPods": 4}, True),
        ({"minPods": 5}, False),
        ({"minResources": {GPU: 32}}, True),
        ({"minResources": {GPU: 33}}, False),
        ({"minResources": {"amd.com/gpu": 1, GPU: 32}}, True),
        ({"queues": ["deb*"]}, True),
        ({"queues": ["research", "shared"]}, False),
        ({"queues": ["debug"], "minPods": 5}, False),
    ],
)
def test_a_job_must_meet_every_condition(match, expected):
    assert is_matched(pytorch_job(4, "debug"), match) == expected


def test_an_elastic_job_has_the_size_that_it_can_reach():
    elastic = {"minReplicas": 1, "maxReplicas": 8, "metrics": [{"type": "Resource"}]}
    assert is_matched(pytorch_job(2, elasticPolicy=elastic), {"minPods": 8})


def test_a_job_that_names_no_queue_is_in_its_schedulers_default_or_in_none():
    assert is_matched(volcano_job(), {"queues": ["default"]})
    assert not is_matched(pytorch_job(), {"queues": ["*"]})


DEBUG = policy(match={"queues": ["debug*"]}, defaults={"maxRunTime": "30m"}, limits={"maxPods": 2})
WORKFLOW = make("argoproj.io/v1alpha1", "Workflow", "w")


def on_kai(pods, queue=None):
    labels = queue and {"kai.scheduler/queue": queue}
    return batch_job(pods, template("kai-scheduler"), labels=labels)


@pytest.mark.parametrize(
    "hidden",
    [lambda n: owned_by(on_kai(n), WORKFLOW), lambda n: batch_job(n, template("yunikorn"))],
)
def test_a_queue_that_cannot_be_told_brings_the_limits_of_any_and_no_default(hidden):
    cluster = DEBUG, none_of("v1", "ConfigMap")
    assert "Name the queue" in finding(reviewed(hidden(4), *cluster), "limit-pods").hint
    within = reviewed(hidden(2), *cluster)
    assert (errors(within), "activeDeadlineSeconds" in str(within.object)) == ([], False)
    timed = put(DEBUG, ("spec", "limits"), {"maxRunTime": "1h"})
    assert "activeDeadlineSeconds" not in str(reviewed(hidden(2), timed, cluster[1]).object)


def test_a_default_queue_settles_it():
    cluster = DEBUG, policy("usual", defaults={"queue": "debug"}), none_of("v1", "ConfigMap")
    result = reviewed(batch_job(2, template("yunikorn")), *cluster)
    assert result.object["spec"]["template"]["spec"]["activeDeadlineSeconds"] == 1800


def test_a_queue_that_the_job_or_a_reviewed_owner_names_can_be_told():
    assert errors(reviewed(owned_by(on_kai(4, "prod"), WORKFLOW), DEBUG)) == []
    owner = put(on_kai(4, "prod"), ("metadata", "name"), "owner")
    assert errors(reviewed(owned_by(on_kai(4), owner), owner, DEBUG)) == []


def test_devices_that_are_claimed_count_under_their_extended_name():
    api = "resource.k8s.io/v1"
    devices = {"requests": [{"name": "a", "exactly": {"deviceClassName": "gpu", "count": 8}}]}
    cluster = (
        make(api, "DeviceClass", "gpu", spec={"extendedResourceName": GPU}),
        make(api, "ResourceClaimTemplate", "gpus", spec={"spec": {"devices": devices}}),
    )
    claims = [{"name": "gpus", "resourceClaimTemplateName": "gpus"}]
    job = pytorch_job(4, pod={"spec": {"containers": [{"name": "a"}], "resourceClaims": claims}})
    assert is_matched(job, {"minResources": {GPU: 32}}, *cluster)
    assert not is_matched(job, {"minResources": {GPU: 33}}, *cluster)
    assert is_matched(job, {"minResources": {GPU: 33}}, cluster[0])


@pytest.mark.parametrize("job", [pod_group(1), train_job(1), pytorch_job("many")])
def test_a_gang_that_cannot_be_measured_matches(job):
    large = policy("large", match={"minResources": {GPU: 64}}, limits=PAID)
    assert errors(reviewed(job, large, policy(builtinMode="warn"))) == ["limit-labels"]


def test_a_gang_that_grows_is_matched_afresh_on_an_update_and_on_scale():
    large, small = policy(match={"minPods": 4}, limits=PAID), pytorch_job(2)
    assert errors(reviewed(resized(small, 4), large, old=small)) == ["limit-labels"]
    assert reviewed(resized(small, 3), large, old=small).allowed
    scaled = validate_scale(
        Request({**small, "sizes": [2, 4]}), environment_of([large, small]), TODAY
    )
    assert errors(scaled) == ["limit-labels"]


def test_only_a_large_gang_gets_a_large_gangs_defaults_and_so_does_its_pod_group():
    large = policy(match={"minPods": 3}, topology={"required": "block"})
    cluster = (runtime(), *two_racks(), large)
    for nodes, tier in ((2, None), (3, 2)):
        job = train_job(nodes)
        group = reviewed(pod_group(nodes, owner=job), job, *cluster, user=TRAINER_USER).object
        written = group["spec"].get("networkTopology", {})
        assert (
            written.get("highestTierAllowed") if written.get("mode") == "hard" else None
        ) == tier
        assert bool(record(reviewed(job, *cluster), "topology")["required"]) == bool(tier)


def test_a_job_is_matched_by_the_queue_that_another_policy_gives_it():
    policies = (
        policy("large", match={"minPods": 4}, defaults={"queue": "big"}),
        policy("big", match={"queues": ["big"]}, limits={"maxRunTime": "2h"}),
        policy("rest", match={"queues": ["default"]}, limits={"maxRunTime": "1h"}),
    )
    for pods, seconds in ((2, 3600), (4, 7200)):
        result = reviewed(volcano_job(pods), queue(), queue("big"), *policies)
        pod = result.object["spec"]["tasks"][0]["template"]["spec"]
        assert (result.allowed, pod["activeDeadlineSeconds"]) == (True, seconds)


def test_a_waiting_job_that_moves_gets_the_run_time_of_its_new_queue():
    debug = policy(match={"queues": ["debug"]}, limits={"maxRunTime": "1h"})
    old = on_kueue(pytorch_job(2, "research", run={"suspend": True}), debug).object
    moved = on_kueue(pytorch_job(2, "debug", run={"suspend": True}), debug, old=old)
    assert (moved.allowed, moved.object["metadata"]["labels"][MAX_EXEC]) == (True, "3600")


SOFTENING = [
    {"builtinMode": "warn"},
    {"fixedCapacity": False},
    {"mutate": False},
    {"rules": {"queue-missing": "ignore"}},
    {"operators": {"RayJob": "none"}},
    {"nodePools": [{"name": "any"}]},
    {"volcano": {"namespace": "mine"}},
]


@pytest.mark.parametrize("match", [{"minPods": 1}, {"minResources": {GPU: 1}}, {"queues": ["*"]}])
def test_such_a_policy_cannot_soften_anything(match):
    for keys in SOFTENING:
        soft = policy(match=match, **keys)
        assert errors(reviewed(soft)) == ["policy-invalid"], keys
        assert environment_of([soft]).policies[0].settings == {}, keys
    waiving = policy(match=match, exceptions=[{"rules": ["queue-missing"], "reason": "no"}])
    assert errors(on_kueue(pytorch_job(2, "absent"), waiving)) == ["queue-missing"]


def test_a_policy_that_matches_by_queue_cannot_choose_it():
    circular = policy(match={"queues": ["a"]}, defaults={"queue": "b"})
    assert finding(reviewed(circular), "policy-invalid").field == "spec.defaults.queue"


def test_a_required_label_needs_a_value_and_cannot_be_taken_off():
    paid, rules = pytorch_job(labels={"cost-center": "a"}), policy(limits=PAID)
    assert reviewed(paid, rules).allowed
    assert not reviewed(pytorch_job(labels={"cost-center": ""}), rules).allowed
    missing = finding(reviewed(pytorch_job(), rules, old=paid), "limit-labels")
    assert (missing.severity, missing.field) == ("error", "metadata.labels.cost-center")
    assert errors(reviewed(policy(limits={"requiredLabels": ["a=b"]}))) == ["policy-invalid"]


def test_what_a_controller_makes_of_a_job_needs_no_labels_of_its_own():
    job = train_job(labels={"cost-center": "a"})
    cluster = (job, runtime(), policy(limits=PAID))
    assert not reviewed(pod_group(owner=job), *cluster, user=TRAINER_USER).findings


@pytest.mark.parametrize(
    ("who", "user", "groups", "is_waived"),
    [
        ({"users": ["ada"]}, "ada", (), True),
        ({"users": ["ada"]}, "adam", ("ada",), False),
        ({"users": ["ada"], "groups": ["leads"]}, "bob", ("staff", "leads"), True),
        ({"groups": ["leads"]}, "leads", (), False),
        ({"users": ["system:serviceaccount:ci:*"]}, "system:serviceaccount:ci:a", (), True),
        ({"users": ["ada"], "namespaces": ["team-b"]}, "ada", (), False),
        ({"users": ["*"]}, "", (), False),
        ({"users": [], "groups": []}, "ada", ("leads",), False),
    ],
)
def test_an_exception_for_people_follows_who_sends_the_request(who, user, groups, is_waived):
    rules = policy(limits={"maxPods": 1}, exceptions=[{**who, "reason": "agreed"}])
    job = pytorch_job()
    job["metadata"]["name"] = "ada"
    result = review(Request(job, user=user, groups=groups), environment_of([rules]), TODAY)
    assert result.allowed == is_waived


def test_check_reviews_as_a_member_of_a_group(tmp_path):
    rules = policy(limits={"maxPods": 1}, exceptions=[{"groups": ["leads"], "reason": "agreed"}])
    files = write(tmp_path / "job.yaml", pytorch_job()), write(tmp_path / "policy.yaml", rules)
    command = ("check", files[0], "--policy", files[1], "--as-group")
    assert [gangkeeper(*command, group).exit_code for group in ("leads", "staff")] == [0, 1]


def test_kueues_priority_label_is_bound_when_it_is_set_and_when_it_is_changed():
    def job(name):
        made = jobset()
        made["metadata"]["labels"] = {LABEL: "research", "kueue.x-k8s.io/priority-class": name}
        return made

    rules = policy(limits={"priorityClasses": ["normal"]})
    assert not on_kueue(job("normal"), rules).findings
    for old in (None, job("normal")):
        assert errors(on_kueue(job("urgent"), rules, old=old)) == ["limit-priority-class"]


@pytest.mark.parametrize("key", ["limits", "match"])
def test_a_policy_is_told_to_name_local_queues(key):
    def checked(name, *cluster):
        return reviewed(policy(**{key: {"queues": [name]}}), *cluster)

    cluster = (*KUEUE, local_queue("theirs", "team-b"))
    assert not warnings(checked("theirs", *cluster))
    assert not warnings(checked("research", cluster_queue()))
    slip = finding(checked("shared", *cluster), "policy-reference-missing")
    assert "is a ClusterQueue" in slip.message
    assert "research" in slip.hint
    assert "shared" not in finding(checked("sharde", *cluster), "policy-reference-missing").hint
