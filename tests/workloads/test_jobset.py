"""A JobSet that a person submits, on each scheduler."""

import pytest

from tests.schedulers.kai import builders as kai
from tests.schedulers.kueue import builders as kueue
from tests.schedulers.yunikorn import builders as yunikorn
from tests.support import (
    REQUIRED,
    TRAINER_USER,
    errors,
    finding,
    pod_group,
    policy,
    queue,
    rack_nodes,
    record,
    reviewed,
    two_racks,
)
from tests.workloads.test_job import (
    FIXED,
    GROUP,
    IN_KUEUE,
    KAI_MINIMUM,
    MODE,
    TIER,
    VOLCANO_MINIMUM,
    annotations_of,
    cosched_group,
    found,
    small_kai_queue,
    small_queue,
    submitted,
    template,
)

EXCLUSIVE = {"alpha.jobset.sigs.k8s.io/exclusive-topology": kai.RACK}
ON_KAI, ON_VOLCANO = template("kai-scheduler"), template("volcano")
AFTER_DRIVER = [{"name": "driver", "status": "Ready"}]


def jobs(name="workers", pods=2, pod=None, annotations=None, completions=None, **fields):
    spec = {"parallelism": pods, "completions": completions or pods, "template": pod or template()}
    metadata = {"metadata": {"annotations": annotations}} if annotations else {}
    return {"name": name, "template": {**metadata, "spec": spec}, **fields}


def jobset(*replicated, annotations=None, labels=None, **spec):
    spec = {"replicatedJobs": list(replicated), **spec}
    return submitted("jobset.x-k8s.io/v1alpha2", "JobSet", annotations, labels, spec)


def on_pods(result):
    replicated = result.object["spec"]["replicatedJobs"]
    return [annotations_of(each["template"]["spec"]["template"]) for each in replicated]


def test_with_no_gang_scheduler_too_many_pods_only_warn():
    result = reviewed(jobset(jobs(pods=5)), *rack_nodes(), FIXED)
    assert (found(result), result.object["spec"]) == (
        ([], ["gang-does-not-fit"]),
        jobset(jobs(pods=5))["spec"],
    )


def test_a_trainjobs_jobset_is_not_judged_again():
    result = reviewed(jobset(jobs(pods=4, pod=ON_KAI)), small_kai_queue(), user=TRAINER_USER)
    assert (result.patch, result.findings) == ([], ())


@pytest.mark.parametrize(
    ("pods", "replicas", "said"),
    [(2, 1, ([], [])), (2, 4, ([], ["queue-too-small"])), (3, 4, (["queue-too-small"], []))],
)
def test_on_volcano_each_job_is_a_gang_and_the_queue_should_hold_them_all(pods, replicas, said):
    minimum = {VOLCANO_MINIMUM: str(pods)}
    each = jobs(pods=pods, pod=ON_VOLCANO, annotations=minimum, replicas=replicas)
    result = reviewed(jobset(each), small_queue())
    assert (found(result), record(result, "min-member")) == (said, pods)


def test_a_jobs_minimum_is_not_met_by_the_other_jobs():
    each = jobs(pod=ON_VOLCANO, annotations={VOLCANO_MINIMUM: "4"}, replicas=2)
    assert errors(reviewed(jobset(each))) == ["minimum-above-pods"]


def test_volcanos_level_binds_each_job_and_the_user_is_told():
    each = jobs(pod=ON_VOLCANO, annotations={VOLCANO_MINIMUM: "2"}, replicas=2)
    result = reviewed(jobset(each, annotations={REQUIRED: "rack"}), *two_racks(), queue())
    assert on_pods(result) == [{MODE: "hard", TIER: "1"}]
    assert found(result) == ([], ["topology-not-applied"])


@pytest.mark.parametrize(
    ("minimum", "more", "denied"),
    [
        ("2", {}, ["exclusive-topology-deadlock"]),
        ("1", {}, []),
        ("2", {"alpha.jobset.sigs.k8s.io/node-selector": "true"}, []),
    ],
)
def test_exclusive_topology_allows_a_minimum_of_one_pod_a_job(minimum, more, denied):
    each = jobs(pod=ON_VOLCANO, annotations={VOLCANO_MINIMUM: minimum})
    assert found(reviewed(jobset(each, annotations=EXCLUSIVE | more))) == (denied, [])


def test_on_kai_all_jobs_are_one_gang():
    result = reviewed(jobset(jobs(pod=ON_KAI, replicas=2)), small_kai_queue())
    assert "needs 32" in finding(result, "queue-too-small").message
    least = jobs(pod=ON_KAI, annotations={KAI_MINIMUM: "1"}, replicas=2)
    assert found(reviewed(jobset(least), small_kai_queue())) == ([], [])


def test_kai_takes_a_level_for_the_whole_and_one_for_each_job():
    cluster = (*rack_nodes(), kai.kai_topology(), kai.kai_queue(), FIXED)
    in_rack = {kai.NAME: "fabric", kai.HARD: kai.RACK}
    each = jobs(pod=ON_KAI, annotations=in_rack, replicas=2)
    result = reviewed(jobset(each, annotations={REQUIRED: "block"}), *cluster)
    assert (found(result), annotations_of(result.object)[kai.HARD]) == (([], []), kai.BLOCK)
    too_large = jobset(jobs(pods=3, pod=ON_KAI, annotations=in_rack))
    assert errors(reviewed(too_large, *cluster)) == ["gang-does-not-fit"]


@pytest.mark.parametrize(
    ("stuck", "rule"),
    [
        (jobset(jobs(pods=4, pod=ON_KAI, completions=2)), "minimum-above-pods"),
        (jobset(jobs(pod=ON_KAI), annotations=EXCLUSIVE), "exclusive-topology-deadlock"),
        (
            jobset(jobs("driver", 1, ON_KAI), jobs(pod=ON_KAI, dependsOn=AFTER_DRIVER)),
            "stages-deadlock",
        ),
    ],
)
def test_what_depends_on_kais_version_only_warns(stuck, rule):
    assert found(reviewed(stuck)) == ([], [rule])


def test_kai_starts_jobs_in_order():
    in_order = {"startupPolicyOrder": "InOrder"}
    ordered = jobset(jobs("driver", 1, ON_KAI), jobs(pod=ON_KAI), startupPolicy=in_order)
    assert found(reviewed(ordered)) == ([], [])


def test_kueue_needs_quota_for_every_job_whatever_the_order():
    later = jobs(dependsOn=[{"name": "driver", "status": "Complete"}])
    staged = jobset(jobs("driver", 1), later, labels=IN_KUEUE)
    assert errors(reviewed(staged, *kueue.without_topology(gpu=24), kueue.NO_COHORTS)) == []
    result = reviewed(staged, *kueue.without_topology(gpu=16), kueue.NO_COHORTS)
    assert errors(result) == ["queue-too-small"]


def test_kueue_keeps_a_driver_with_its_workers():
    asking = jobset(jobs("driver", 1), jobs(), annotations={REQUIRED: "block"}, labels=IN_KUEUE)
    result = reviewed(asking, *rack_nodes(), *kueue.with_topology())
    joined = kueue.podset(required_topology=kueue.BLOCK, group_name="gangkeeper")
    shifted = joined | {"kueue.x-k8s.io/pod-index-offset": "-1"}
    assert (on_pods(result), found(result)) == ([joined, shifted], ([], []))


HANDMADE = pytest.mark.parametrize(
    ("pod", "group"),
    [
        (template("volcano", {GROUP: "train"}), pod_group),
        (template("other", None, {"scheduling.x-k8s.io/pod-group": "train"}), cosched_group),
    ],
    ids=["volcano", "coscheduling"],
)


@HANDMADE
def test_a_handmade_group_must_not_count_pods_that_come_later(pod, group):
    staged = jobset(jobs("driver", 1, pod), jobs(pod=pod, dependsOn=AFTER_DRIVER))
    assert found(reviewed(staged, group(3))) == ([], ["stages-deadlock"])
    assert found(reviewed(staged, group(1))) == ([], [])


@HANDMADE
def test_a_handmade_group_must_not_count_pods_that_exclusive_topology_holds_back(pod, group):
    exclusive = jobset(jobs(pod=pod, replicas=2), annotations=EXCLUSIVE)
    assert found(reviewed(exclusive, group(4))) == ([], ["exclusive-topology-deadlock"])
    assert found(reviewed(exclusive, group(2))) == ([], [])


def test_on_yunikorn_a_jobset_becomes_a_gang_only_if_it_asks_for_a_level():
    each, cluster = jobs(pod=template("yunikorn")), (*rack_nodes(), yunikorn.levels())
    assert yunikorn.GROUPS not in on_pods(reviewed(jobset(each), *cluster))[0]
    result = reviewed(jobset(each, annotations={REQUIRED: "rack"}), *cluster)
    assert on_pods(result)[0][yunikorn.GROUP_NAME] == "workers"


@pytest.mark.parametrize(("pods", "denied"), [(4, []), (5, ["gang-does-not-fit"])])
def test_each_job_is_a_native_gang_where_policy_says_so(pods, denied):
    native = policy(operators={"Job": "native"})
    result = reviewed(jobset(jobs(pods=pods, replicas=3)), *rack_nodes(), FIXED, native)
    assert found(result) == (denied, [])


def test_an_unknown_scheduler_is_held_to_limits_and_never_patched():
    other = jobset(jobs(pod=template("other"), replicas=2))
    result = reviewed(other, policy(limits={"maxPods": 3}))
    assert (errors(result), result.patch) == (["limit-pods"], [])
