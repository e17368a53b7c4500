"""A policy's run time is written where waiting does not count, and a longer one is denied."""

import json

import pytest

from tests.pairs import Pair, known_pairs
from tests.policy.builders import (
    KUEUE,
    LABEL,
    MAX_EXEC,
    jobset,
    on_kueue,
    pytorch_job,
    template,
    volcano_job,
)
from tests.support import (
    TODAY,
    errors,
    finding,
    make,
    paths,
    policy,
    queue,
    reviewed,
    runtime,
    train_job,
    warnings,
)
from tests.workloads.defined import QUEUED, gang_kind, pool, sweep
from webhook import Request, environment_of
from webhook.engine.admission import validate
from webhook.kube.patch import get
from webhook.record.written import digest_of

LIMIT = {"maxRunTime": "72h"}
TIMED = policy(defaults={"maxRunTime": "24h"}, limits=LIMIT)
SERVERS = ("RayCluster", "RayService", "LeaderWorkerSet", "PodCliqueSet")
WEEK = 7 * 86400


def label_of(result):
    return result.object["metadata"]["labels"].get(MAX_EXEC)


@pytest.mark.parametrize("pair", known_pairs(), ids=str)
def test_each_pair_gets_it_only_where_waiting_does_not_count(pair):
    job, cluster = pair.build(defaults={"maxRunTime": "1h"}, limits=LIMIT)
    for key in (each for each in job["spec"] if each.endswith("ReplicaSpecs")):
        for role in job["spec"][key].values():
            role["restartPolicy"] = "Never"
    result = reviewed(job, *cluster)
    found = [path for path in paths(result.object) if path[-1:] == ("activeDeadlineSeconds",)]
    is_job, is_queued = pair.kind not in SERVERS, pair.scheduler == "kueue"
    has_no_place = is_job and not is_queued and pair.kind in ("TrainJob", "RayJob")
    assert "limit-run-time" not in errors(result)
    assert get(result.object, ("metadata", "labels", MAX_EXEC)) == (
        "3600" if is_job and is_queued else None
    )
    assert any(f.rule == "run-time-not-enforced" for f in result.findings) == has_no_place
    pods = [path for path in paths(job) if path[-1:] == ("containers",)]
    on_pods = is_job and not is_queued and not has_no_place
    assert {path[:-1] for path in found} == {path[:-1] for path in pods if on_pods}
    assert all(get(result.object, path) == 3600 for path in found)


@pytest.mark.parametrize(
    ("policies", "seconds"),
    [
        ([policy(limits=LIMIT)], "259200"),
        ([policy(defaults={"maxRunTime": "1d1h30m5s"})], "91805"),
        ([TIMED, policy("tight", limits={"maxRunTime": "1h"})], "3600"),
        ([policy(limits=LIMIT, mode="warn")], None),
        ([policy(limits=LIMIT, mode="audit")], None),
        ([policy(limits=LIMIT, exceptions=[{"reason": "agreed"}])], None),
    ],
)
def test_a_job_that_states_none_gets_the_default_or_a_limit_that_is_enforced(policies, seconds):
    result = on_kueue(pytorch_job(2, "research"), *policies)
    assert (label_of(result), result.allowed) == (seconds, True)


@pytest.mark.parametrize(
    "job",
    [
        *(
            pytorch_job(2, "research", {MAX_EXEC: value})
            for value in ("259201", "+259201", "99999999999", "0", "never")
        ),
        pytorch_job(run={"activeDeadlineSeconds": WEEK}),
        volcano_job(pod=template(activeDeadlineSeconds=WEEK)),
        jobset(activeDeadlineSeconds=WEEK),
        train_job(activeDeadlineSeconds=WEEK),
    ],
)
def test_more_than_the_limit_is_denied_whatever_the_builtin_mode(job):
    result = on_kueue(job, runtime(), TIMED, policy("soft", builtinMode="audit"))
    assert errors(result) == ["limit-run-time"]
    assert "the limit is 72h" in finding(result, "limit-run-time").message


@pytest.mark.parametrize("queue_name", [None, "research"])
def test_a_jobs_own_deadline_is_not_cut_short_by_the_default(queue_name):
    result = on_kueue(pytorch_job(2, queue_name, run={"activeDeadlineSeconds": 172800}), TIMED)
    assert result.allowed
    assert "86400" not in json.dumps(result.object)


@pytest.mark.parametrize("restart", [None, "OnFailure", "ExitCode"])
def test_pods_that_would_be_replaced_for_ever_get_no_deadline(restart):
    job = pytorch_job()
    job["spec"]["pytorchReplicaSpecs"]["Worker"]["restartPolicy"] = restart
    result = reviewed(job, TIMED)
    assert result.allowed
    assert "activeDeadlineSeconds" not in json.dumps(result.object)
    assert "restartPolicy: Never" in finding(result, "run-time-not-enforced").hint


def test_with_no_mutation_a_job_must_state_it():
    result = on_kueue(pytorch_job(2, "research"), policy(limits=LIMIT, mutate=False))
    denial = finding(result, "limit-run-time")
    assert (denial.severity, denial.path) == ("error", ("metadata", "labels", MAX_EXEC))


def test_an_update_can_neither_drop_nor_raise_it():
    old = on_kueue(pytorch_job(2, "research"), TIMED).object
    assert label_of(on_kueue(pytorch_job(2, "research"), TIMED, old=old)) == "86400"
    raised = pytorch_job(2, "research", {MAX_EXEC: str(WEEK)})
    assert errors(on_kueue(raised, TIMED, old=old)) == ["limit-run-time"]
    own = on_kueue(pytorch_job(2, "research", {MAX_EXEC: "60"}), TIMED).object
    assert errors(on_kueue(pytorch_job(2, "research"), TIMED, old=own)) == ["limit-run-time"]


def test_a_job_that_is_older_than_the_policy_can_still_be_edited():
    old = on_kueue(pytorch_job(4, "research")).object
    result = on_kueue(pytorch_job(2, "research"), TIMED, old=old)
    assert (result.allowed, label_of(result)) == (True, None)


def stored_by_0_2(suspend):
    job = on_kueue(pytorch_job(2, "research", run={"suspend": suspend})).object
    ours = [{"path": ["metadata", "labels", MAX_EXEC], "digest": digest_of("2147483647")}]
    job["metadata"]["labels"][MAX_EXEC] = "2147483647"
    job["metadata"]["annotations"]["gangkeeper.dev/written"] = json.dumps(ours)
    return job


def test_the_68_years_of_0_2_stay_on_a_running_job_and_state_no_run_time():
    old = stored_by_0_2(suspend=False)
    applied = on_kueue(
        pytorch_job(2, "research", {"a": "b"}, run={"suspend": False}), TIMED, old=old
    )
    assert (applied.allowed, label_of(applied)) == (True, "2147483647")
    assert "states no run time" in finding(applied, "limit-run-time").message
    assert label_of(on_kueue(old, TIMED)) == "86400"
    assert label_of(on_kueue(old)) is None


def test_a_waiting_job_loses_them_when_it_moves():
    moved, old = pytorch_job(2, "debug", run={"suspend": True}), stored_by_0_2(suspend=True)
    assert label_of(on_kueue(moved, old=old)) is None
    assert label_of(on_kueue(moved, TIMED, old=old)) == "86400"


@pytest.mark.parametrize("text", ["", "0s", "24", "1.5h", "-1h", "1w", "30m1h", "3651d", 24])
def test_a_run_time_that_is_no_duration_is_refused(text):
    refusal = finding(reviewed(policy(limits={"maxRunTime": text})), "policy-invalid")
    assert refusal.field == "spec.limits.maxRunTime"


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        ({"limits": LIMIT}, "RayJob"),
        ({"limits": LIMIT, "match": {"kinds": ["PyTorchJob"]}}, "unless restartPolicy is Never"),
        ({"limits": LIMIT | {"queues": ["default"]}}, "TrainJob"),
        ({"limits": LIMIT, "match": {"kinds": ["LeaderWorkerSet"]}}, "binds LeaderWorkerSet"),
        ({"limits": LIMIT | {"queues": ["research"]}}, None),
        ({"defaults": LIMIT, "match": {"queues": ["deb*"]}}, None),
        ({"limits": LIMIT, "match": {"kinds": ["JobSet", "RayService"]}}, None),
    ],
)
def test_whoever_writes_the_policy_is_told_where_it_cannot_hold(spec, said):
    result = reviewed(policy(**spec), *KUEUE, queue())
    assert warnings(result) == ["policy-run-time-partial"] * bool(said)
    assert not said or said in result.findings[0].message


def test_a_default_above_the_limit_is_a_slip():
    slip = policy(defaults={"maxRunTime": "4d"}, limits=LIMIT | {"queues": ["research"]})
    assert warnings(reviewed(slip)) == ["policy-contradicts-itself"]


@pytest.mark.parametrize(("asked", "seconds"), [(600, "86400"), (172800, "172800"), (WEEK, None)])
def test_on_kueue_the_default_does_not_cut_a_deadline_of_the_pods_short(asked, seconds):
    job = pytorch_job(2, "research", pod=template(activeDeadlineSeconds=asked))
    job["spec"]["pytorchReplicaSpecs"]["Worker"]["restartPolicy"] = "Never"
    result = on_kueue(job, TIMED)
    assert (label_of(result), errors(result)) == (seconds, [] if seconds else ["limit-run-time"])


@pytest.mark.parametrize(
    ("pods", "gpus", "severity"), [(1, 0, "warning"), (1, 1, "error"), (2, 0, "error")]
)
def test_a_chore_that_the_default_queue_took_in_after_mutation_is_not_denied(pods, gpus, severity):
    spec = {"parallelism": pods, "template": template(gpus, restartPolicy="Never")}
    job = make("batch/v1", "Job", "migrate", {"labels": {LABEL: "default"}}, spec=spec)
    result = validate(Request(job, None, "team-a"), environment_of([TIMED]), TODAY)
    assert finding(result, "limit-run-time").severity == severity


def test_one_queues_run_time_is_not_written_on_a_job_that_placement_rules_will_queue():
    job, cluster = Pair("JobSet", "yunikorn").build()
    debug = policy("debug", match={"queues": ["root.debug"]}, limits={"maxRunTime": "10m"})
    assert "activeDeadlineSeconds" not in json.dumps(reviewed(job, *cluster, debug).object)


def test_a_kind_that_cannot_be_suspended_is_told_that_kueue_will_not_end_it():
    kind = gang_kind()
    del kind["spec"]["suspend"]
    result = reviewed(sweep(pool(1), metadata=QUEUED), kind, TIMED)
    assert (label_of(result), result.allowed) == (None, True)
    assert finding(result, "run-time-not-enforced").severity == "info"
