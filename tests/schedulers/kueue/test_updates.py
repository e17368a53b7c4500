"""Editing a job that waits in a queue, and one that Kueue puts there itself."""

from copy import deepcopy

import pytest

from tests.schedulers.kueue.builders import (
    BLOCK,
    LABEL,
    MANAGER,
    RACK,
    admitted,
    asked,
    cluster_queue,
    defaulted,
    flavor,
    gpus,
    local_queue,
    override,
    plain_runtime,
    podset,
    pool,
    queue_of,
    queued,
)
from tests.support import (
    TODAY,
    errors,
    finding,
    make,
    policy,
    record,
    reviewed,
)
from webhook import Request, environment_of
from webhook.engine.admission import validate

MAX_EXEC = "kueue.x-k8s.io/max-exec-time-seconds"
AUTO = policy(topology={"required": "auto"})
PLAIN_QUEUE = (
    flavor("plain"),
    cluster_queue("b", plain=64),
    local_queue("other", clusterQueue="b"),
)
CLUSTER = (plain_runtime(), *pool("a", 2, 2), *queue_of(a=64), *PLAIN_QUEUE)
OWN = [override("node", {"metadata": {"labels": {"team": "a"}}})]
IN_RACK, IN_BLOCK = (podset(required_topology=label) for label in (RACK, BLOCK))


def batch_job(pods=2, queue="research", **spec):
    template = {"spec": {"containers": [{"name": "main", "resources": gpus(8)}]}}
    metadata = {"namespace": "team-a", "labels": {LABEL: queue}}
    spec = {"parallelism": pods, "suspend": True, "template": template, **spec}
    return make("batch/v1", "Job", "train", metadata, spec=spec)


def on_pods(job):
    return job["spec"]["template"].get("metadata", {}).get("annotations", {})


def edited(job, queue=None, **spec):
    job = deepcopy(job)
    job["metadata"]["labels"] |= {LABEL: queue} if queue else {}
    job["spec"] |= spec
    return job


@pytest.mark.parametrize("is_running", [False, True])
@pytest.mark.parametrize("level", [None, "rack"])
def test_a_second_apply_keeps_kueues_entry_where_it_was(level, is_running):
    old = defaulted(reviewed(queued(2, level, runtimePatches=OWN), *CLUSTER).object)
    old = edited(admitted(old, nodeSelector={"pool": "a"}), suspend=False) if is_running else old
    result = reviewed(edited(old, runtimePatches=OWN), *CLUSTER, old=old)
    assert (result.object, result.findings) == (old, ())
    assert old["spec"]["runtimePatches"][-1]["manager"] == MANAGER


@pytest.mark.parametrize("side", ["required", "preferred"])
def test_a_policys_level_follows_a_job_from_queue_to_queue(side):
    cluster = (*CLUSTER, policy(topology={side: "rack"}))
    first = defaulted(reviewed(queued(), *cluster).object)
    moved = reviewed(edited(first, "other"), *cluster, old=first)
    assert (bool(asked(first)), asked(moved.object), moved.allowed) == (True, {}, True)
    assert record(moved, "topology")[side] is None
    back = reviewed(edited(moved.object, "research"), *cluster, old=moved.object)
    assert asked(back.object) == asked(first)
    assert [is_renewed(each) for each in (first, moved.object, back.object)] == [False, True, False]


def is_renewed(job):
    return "gangkeeper.dev/renewed" in str(job["spec"])


def test_the_toleration_that_renews_the_workload_stays_until_the_level_changes_again():
    cluster = (*CLUSTER, local_queue("third", clusterQueue="b"), AUTO)
    first = reviewed(batch_job(), *cluster).object
    moved = reviewed(edited(first, "other"), *cluster, old=first).object
    for queue in ("other", "third"):
        assert is_renewed(reviewed(batch_job(queue=queue), *cluster, old=moved).object)
    assert not is_renewed(reviewed(moved, *cluster).object)


def test_a_jobs_own_time_limit_and_tolerations_are_kept_as_it_is_renewed():
    job, own = batch_job(), [{"key": "example.com/reserved", "operator": "Exists"}]
    job["metadata"]["labels"][MAX_EXEC] = "60"
    job["spec"]["template"]["spec"]["tolerations"] = own
    job = reviewed(job, *CLUSTER, AUTO).object
    for queue, count in (("other", 2), ("research", 1)):
        result = reviewed(edited(job, queue), *CLUSTER, AUTO, old=job)
        job = result.object
        tolerations = job["spec"]["template"]["spec"]["tolerations"]
        assert (tolerations[:1], len(tolerations)) == (own, count)
        assert job["metadata"]["labels"][MAX_EXEC] == "60"
        assert "Workload" not in " ".join(each.hint for each in result.findings)


def test_a_job_that_kueue_will_not_read_again_must_be_renewed_by_hand():
    def moved(start, end):
        old = reviewed(batch_job(queue=start, suspend=False), *CLUSTER, AUTO).object
        result = reviewed(edited(old, end), *CLUSTER, AUTO, old=old)
        assert (is_renewed(result.object), on_pods(result.object)) == (False, {})
        return " ".join(each.hint for each in result.findings)

    assert "Delete the job's Workload" in moved("research", "other")
    assert "Workload" not in moved("other", "research")


def test_the_annotation_may_change_only_together_with_the_queue():
    old = reviewed(queued(2, "rack", suspend=True), *CLUSTER).object
    assert not reviewed(queued(2, None, "other", suspend=True), *CLUSTER, old=old).findings
    assert errors(reviewed(queued(2), *CLUSTER, old=old)) == ["topology-annotation-changed"]


def test_a_level_in_the_template_itself_is_taken_off_when_the_job_moves():
    old = reviewed(batch_job(), *CLUSTER, AUTO).object
    moved = reviewed(edited(old, "other"), *CLUSTER, AUTO, old=old)
    assert (on_pods(old), on_pods(moved.object), moved.allowed) == (IN_RACK, {}, True)


@pytest.mark.parametrize(("is_waiting", "level"), [(True, IN_BLOCK), (False, IN_RACK)])
def test_a_job_that_grows_gets_a_wider_level_only_while_its_template_can_change(is_waiting, level):
    old = reviewed(batch_job(suspend=is_waiting), *CLUSTER, AUTO).object
    result = reviewed(edited(old, parallelism=4), *CLUSTER, AUTO, old=old)
    assert (on_pods(result.object), record(result, "min-member")) == (level, 4)
    assert not is_renewed(result.object)


def test_a_level_that_has_come_to_strand_a_waiting_job_is_not_put_back():
    old = defaulted(reviewed(queued(runtimePatches=OWN), *CLUSTER, AUTO).object)
    shrunk = (plain_runtime(), *pool("a", 1, 1), *queue_of(a=64), AUTO)
    result = reviewed(edited(old, runtimePatches=OWN), *shrunk, old=old)
    assert (asked(old), asked(result.object)) == ({"node": IN_RACK}, {"node": IN_BLOCK})


def test_a_job_that_got_its_queue_after_mutation_is_told_that_it_has_no_level():
    cluster, job = (*CLUSTER, local_queue("default"), AUTO), batch_job(queue="default")
    result = validate(Request(job, namespace="team-a"), environment_of(cluster), TODAY)
    assert LABEL in finding(result, "topology-not-applied").hint
    assert not reviewed(job, *cluster).findings


def test_kueue_checks_no_group_on_a_batch_job():
    job = batch_job()
    job["spec"]["template"]["metadata"] = {"annotations": IN_RACK | podset(group_name="alone")}
    said = [(f.rule, f.severity, f.effect) for f in reviewed(job, *CLUSTER).findings]
    assert ("podset-annotation-invalid", "warning", "runs-otherwise") in said
