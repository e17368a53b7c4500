"""A batch Job on each scheduler. The other kinds' tests use these builders too."""

import json
from copy import deepcopy

import pytest

from tests.schedulers.kai import builders as kai
from tests.schedulers.kueue import builders as kueue
from tests.schedulers.yunikorn import builders as yunikorn
from tests.support import (
    GPU,
    QUEUE_KEY,
    REQUIRED,
    errors,
    finding,
    make,
    pod_group,
    policy,
    queue,
    rack_nodes,
    record,
    reviewed,
    two_racks,
    warnings,
)

VOLCANO_MINIMUM = "scheduling.volcano.sh/group-min-member"
KAI_MINIMUM = "kai.scheduler/batch-min-member"
MODE, TIER = "volcano.sh/network-topology-mode", "volcano.sh/network-topology-highest-tier"
GROUP = "scheduling.k8s.io/group-name"
MIN_PARALLELISM = "kueue.x-k8s.io/job-min-parallelism"
IN_KUEUE = {kueue.LABEL: "research"}
FIXED = policy("fixed", fixedCapacity=True)


def template(scheduler=None, annotations=None, labels=None, gpus=8, **spec):
    container = {"name": "main", "image": "train:1", "resources": {"limits": {GPU: str(gpus)}}}
    spec |= {"containers": [container]} | ({"schedulerName": scheduler} if scheduler else {})
    metadata = {k: v for k, v in (("annotations", annotations), ("labels", labels)) if v}
    return {"spec": spec} | ({"metadata": metadata} if metadata else {})


def submitted(api_version, kind, annotations, labels, spec):
    metadata = {"namespace": "team-a", "annotations": annotations, "labels": labels}
    return make(api_version, kind, "train", metadata, spec=spec)


def job(pods=2, pod=None, annotations=None, labels=None, **spec):
    pod = pod or template()
    pod = {**pod, "spec": {"restartPolicy": "Never", **pod["spec"]}}
    spec = {"parallelism": pods, "completions": pods, "template": pod, **spec}
    return submitted("batch/v1", "Job", annotations, labels, spec)


def annotations_of(part):
    return part.get("metadata", {}).get("annotations", {})


def on_pods(result):
    return annotations_of(result.object["spec"]["template"])


def found(result):
    return errors(result), warnings(result)


def small_queue(gpus=16):
    return queue(capability={GPU: str(gpus)})


def small_kai_queue(gpus=16):
    return kai.kai_queue(gpu={"quota": gpus, "limit": gpus})


def cosched_group(members):
    metadata, spec = {"namespace": "team-a"}, {"minMember": members}
    return make("scheduling.x-k8s.io/v1alpha1", "PodGroup", "train", metadata, spec=spec)


@pytest.mark.parametrize("scheduler", [None, "default-scheduler", "bin-packer"])
def test_an_ordinary_job_is_untouched(scheduler):
    strict = policy(fixedCapacity=True, limits={"maxPods": 1})
    result = reviewed(job(50, template(scheduler)), *two_racks(), small_queue(), strict)
    assert (result.patch, result.findings) == ([], ())


@pytest.mark.parametrize("scheduler", ["volcano", "kai-scheduler", "yunikorn"])
def test_a_job_from_before_it_was_reviewed_keeps_its_template_and_its_size(scheduler):
    old = job(50, template(scheduler))
    strict = policy(defaults={"queue": "default"}, limits={"maxPods": 1})
    labelled = {**old, "metadata": old["metadata"] | {"labels": {"team": "a"}}}
    result = reviewed(labelled, *two_racks(), queue(), strict, old=old)
    assert (result.patch, errors(result)) == ([], [])


@pytest.mark.parametrize(("minimum", "denied"), [("2", []), ("3", ["queue-too-small"])])
def test_volcano_needs_room_for_the_stated_minimum_only(minimum, denied):
    result = reviewed(job(4, template("volcano"), {VOLCANO_MINIMUM: minimum}), small_queue())
    assert (found(result), record(result, "min-member")) == ((denied, []), int(minimum))


@pytest.mark.parametrize(
    ("scheduler", "key"), [("volcano", VOLCANO_MINIMUM), ("kai-scheduler", KAI_MINIMUM)]
)
def test_a_minimum_above_the_completions_is_denied(scheduler, key):
    result = reviewed(job(4, template(scheduler), {key: "4"}, completions=3))
    assert errors(result) == ["minimum-above-pods"]
    assert "only 3 will exist" in finding(result, "minimum-above-pods").message


def test_an_unreadable_minimum_stops_a_job_on_kai_but_not_on_volcano():
    on_kai = reviewed(job(2, template("kai-scheduler"), {KAI_MINIMUM: "all"}))
    on_volcano = reviewed(job(2, template("volcano"), {VOLCANO_MINIMUM: "all"}))
    assert (found(on_kai), found(on_volcano)) == ((["count-invalid"], []), ([], ["count-invalid"]))


def test_a_minimum_without_its_scheduler_warns():
    result = reviewed(job(annotations={VOLCANO_MINIMUM: "2"}))
    assert found(result) == ([], ["scheduler-name-missing"])


def test_volcanos_queue_and_level_go_on_the_pods():
    asked = {VOLCANO_MINIMUM: "2", REQUIRED: "rack", QUEUE_KEY: "research"}
    result = reviewed(job(2, template("volcano"), asked), *two_racks(), queue("research"))
    assert on_pods(result) == {QUEUE_KEY: "research", MODE: "hard", TIER: "1"}
    assert found(result) == ([], [])
    assert reviewed(result.object, *two_racks(), queue("research")).patch == []


def test_a_limit_counts_the_pods_above_the_minimum():
    elastic = job(4, template("volcano"), {VOLCANO_MINIMUM: "2"})
    assert errors(reviewed(elastic, policy(limits={"maxPods": 3}))) == ["limit-pods"]


def test_kai_takes_the_level_on_the_job_itself():
    asking = job(2, template("kai-scheduler"), {KAI_MINIMUM: "2", REQUIRED: "rack"})
    result = reviewed(asking, *rack_nodes(), kai.kai_topology(), kai.kai_queue())
    assert annotations_of(result.object)[kai.HARD] == kai.RACK
    assert (on_pods(result), found(result)) == ({}, ([], []))


def test_kai_ignores_the_minimum_of_a_cron_jobs_job():
    made = job(4, template("kai-scheduler"), {KAI_MINIMUM: "4"})
    assert errors(reviewed(made, small_kai_queue())) == ["queue-too-small"]
    owner = {"apiVersion": "batch/v1", "kind": "CronJob", "name": "nightly", "controller": True}
    made["metadata"]["ownerReferences"] = [owner]
    assert found(reviewed(made, small_kai_queue())) == ([], [])


@pytest.mark.parametrize(
    ("account", "denied"),
    [
        ("kube-system:cronjob-controller", ["minimum-above-pods"]),
        ("jobset-system:jobset-controller-manager", []),
    ],
)
def test_only_a_job_with_an_earlier_verdict_is_trusted(account, denied):
    stuck = job(2, template("volcano"), {VOLCANO_MINIMUM: "3"})
    assert errors(reviewed(stuck, user=f"system:serviceaccount:{account}")) == denied


@pytest.mark.parametrize(("least", "is_allowed"), [(None, False), ("3", False), ("2", True)])
def test_kueue_needs_quota_for_the_least_parallelism(least, is_allowed):
    shrinking = job(4, None, least and {MIN_PARALLELISM: least}, IN_KUEUE)
    result = reviewed(shrinking, *kueue.without_topology(gpu=16), kueue.NO_COHORTS)
    assert errors(result) == ([] if is_allowed else ["queue-too-small"])


def test_kueue_may_shrink_a_job_that_was_given_a_level():
    asking = job(4, None, {MIN_PARALLELISM: "2", REQUIRED: "block"}, IN_KUEUE)
    cluster = (*rack_nodes(), *kueue.with_topology())
    created = reviewed(asking, *cluster)
    assert on_pods(created) == kueue.podset(required_topology=kueue.BLOCK)
    shrunk = deepcopy(created.object)
    shrunk["spec"] |= {"parallelism": 2, "suspend": False}
    result = reviewed(shrunk, *cluster, old=created.object, user=kueue.KUEUE_USER)
    assert (result.patch, result.findings) == ([], ())


def test_auto_picks_no_level_that_would_make_kueue_shrink_the_job():
    asking = job(4, None, {MIN_PARALLELISM: "2", REQUIRED: "auto"}, IN_KUEUE)
    result = reviewed(asking, *rack_nodes(), *kueue.with_topology())
    assert on_pods(result) == kueue.podset(required_topology=kueue.BLOCK)


def test_a_slice_may_be_larger_than_the_least_parallelism():
    sliced = template(None, kueue.podset(slice_required_topology=kueue.RACK, slice_size="2"))
    shrinking = job(4, sliced, {MIN_PARALLELISM: "1"}, IN_KUEUE)
    assert found(reviewed(shrinking, *rack_nodes(), *kueue.with_topology())) == ([], [])


def test_no_second_topology_annotation_is_written_for_kueue_to_refuse():
    own = kueue.podset(preferred_topology=kueue.BLOCK)
    asking = job(2, template(None, own), {REQUIRED: "rack"}, IN_KUEUE)
    assert on_pods(reviewed(asking, *rack_nodes(), *kueue.with_topology())) == own


@pytest.mark.parametrize("is_default", [False, True])
def test_an_elastic_job_gets_no_level_since_kueue_would_refuse_it(is_default):
    asked = {"kueue.x-k8s.io/elastic-job": "true"} | ({} if is_default else {REQUIRED: "rack"})
    defaults = [policy(topology={"required": "rack"})] * is_default
    result = reviewed(
        job(2, None, asked, IN_KUEUE), *rack_nodes(), *kueue.with_topology(), *defaults
    )
    assert (on_pods(result), found(result)) == ({}, ([], ["topology-not-applied"]))


def test_too_few_pods_for_a_handmade_group_only_warn_since_others_may_join():
    on_volcano = reviewed(job(2, template("volcano", {GROUP: "train"})), pod_group(3), queue())
    labelled = template(
        "scheduler-plugins-scheduler", None, {"scheduling.x-k8s.io/pod-group": "train"}
    )
    on_coscheduling = reviewed(job(2, labelled), cosched_group(3))
    assert found(on_volcano) == found(on_coscheduling) == ([], ["minimum-above-pods"])


def test_a_handmade_groups_queue_is_held_to_the_jobs_pods_and_nothing_is_written():
    joining = job(3, template("volcano", {GROUP: "train"}))
    result = reviewed(joining, pod_group(3), small_queue())
    assert (errors(result), result.object["spec"]) == (["queue-too-small"], joining["spec"])


def test_yunikorns_queue_must_hold_the_task_groups():
    groups = json.dumps([{"name": "pods", "minMember": 4, "minResource": {GPU: "8"}}])
    marks = {yunikorn.GROUPS: groups, yunikorn.GROUP_NAME: "pods"}
    pod = template("yunikorn", marks, {yunikorn.QUEUE: "root.research"})
    assert errors(reviewed(job(4, pod), yunikorn.config(yunikorn.queue("research", most=32)))) == []
    result = reviewed(job(4, pod), yunikorn.config(yunikorn.queue("research", most=16)))
    assert errors(result) == ["queue-too-small"]


@pytest.mark.parametrize(
    ("operator", "spec", "denied"),
    [
        ("native", {"completionMode": "Indexed"}, ["gang-does-not-fit"]),
        ("native", {"completionMode": "Indexed", "completions": 9}, []),
        ("native", {}, []),
        ("none", {"completionMode": "Indexed"}, []),
    ],
)
def test_an_indexed_job_is_a_native_gang_where_policy_says_so(operator, spec, denied):
    result = reviewed(job(5, **spec), *rack_nodes(), FIXED, policy(operators={"Job": operator}))
    assert (errors(result), bool(result.patch)) == (denied, bool(denied))
