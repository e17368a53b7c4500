"""Every command on every kind, the kinds that are passed over, and `match.kinds`."""

import json
import re
from datetime import UTC, datetime

import pytest

from conformance.jobs import KINDS
from tests.pairs import Pair
from tests.support import GPU, REQUIRED, errors, gangkeeper, make, paths, policy, reviewed, write
from webhook.cli.snapshots import snapshot_documents
from webhook.engine.environment import state_of
from webhook.kube.patch import put, update
from webhook.registry import BUILT_IN

SECRET = "hunter2"
POD = {"spec": {"containers": [{"name": "main", "image": "train:1"}]}}
MARKED_POD = {**POD, "metadata": {"labels": {"scheduling.x-k8s.io/pod-group": "group"}}}
SPARK = make("sparkoperator.k8s.io/v1beta2", "SparkApplication", "etl", spec={})
DASK = make("kubernetes.dask.org/v1", "DaskCluster", "frames", spec={})

each_kind = pytest.mark.parametrize("kind", KINDS)


def job_and_cluster(kind, **spec):
    """Five workers of 4 GPUs each, which must be in one block."""
    scheduler = "volcano" if kind == "VolcanoJob" else "yunikorn" if kind == "PaddleJob" else "kai"
    return Pair(kind, scheduler).build(5, {REQUIRED: "block"}, has_leader=False, **spec)


@pytest.fixture
def run(tmp_path):
    def run(command, *objects, cluster=(), output="json"):
        files = [write(tmp_path / "job.yaml", *objects)] if objects else []
        state = write(tmp_path / "cluster.yaml", *cluster)
        return gangkeeper(command, *files, "--cluster", state, "-o", output)

    return run


def verdicts(done):
    results = json.loads(done.stdout)["results"]
    return [[f["rule"] for f in each["findings"] if f["severity"] == "error"] for each in results]


@each_kind
def test_explain_shows_the_gangs_total_and_its_level(run, kind):
    job, cluster = job_and_cluster(kind)
    done = run("explain", job, cluster=cluster, output="text")
    assert done.exit_code == 0, done.stderr
    assert re.search(r"minimum .* 20\b", done.stdout), done.stdout
    assert re.search(r"required .*block", done.stdout), done.stdout


@each_kind
@pytest.mark.parametrize(("most", "verdict"), [("20", []), ("16", ["limit-resources"])])
def test_audit_of_a_snapshot_gives_the_verdict_and_holds_no_command(run, kind, most, verdict):
    job, cluster = job_and_cluster(kind, limits={"maxResources": {GPU: most}}, mode="audit")
    for path in [path for path in paths(job) if path[-2:] == ("containers", 0)]:
        job = update(job, path, {"command": [SECRET], "env": [{"name": "A", "value": SECRET}]})
    for key in ("entrypoint", "serveConfigV2") if kind.startswith("Ray") else ():
        job = put(job, ("spec", key), SECRET)
    state = state_of([*cluster, reviewed(job, *cluster).object])
    snapshot = list(snapshot_documents(state, BUILT_IN.job_kinds, datetime.now(UTC)))
    assert SECRET not in json.dumps(snapshot)
    assert verdicts(run("audit", cluster=snapshot)) == [verdict]


def test_audit_passes_over_plain_jobs_and_children_but_not_a_cron_jobs_gang(run):
    def job(name, scheduler, api_version="", kind=""):
        owner = {"apiVersion": api_version, "kind": kind, "name": "a", "controller": True}
        metadata = {"name": name, "ownerReferences": [owner] if kind else None}
        return update(Pair("Job", scheduler).build()[0], ("metadata",), metadata)

    jobs = [
        update(job("plain", "default-scheduler"), ("spec",), {"completionMode": None}),
        job("child", "volcano", "jobset.x-k8s.io/v1alpha2", "JobSet"),
        job("nightly", "volcano", "batch/v1", "CronJob"),
    ]
    done = run("audit", cluster=[*jobs, policy(limits={"maxPods": 1})], output="text")
    assert "Job team-a/nightly would be denied" in done.stdout
    assert "0 would be admitted, 1 would be denied, 0 warnings, 2 passed over" in done.stdout


@pytest.mark.parametrize(
    ("obj", "is_named"),
    [
        (SPARK, True),
        (DASK, True),
        (make("example.com/v1", "Sweep", "a", spec={"replicas": 4, "template": POD}), True),
        (make("example.com/v1", "Sweep", "a", spec={"driver": POD, "worker": POD}), True),
        (make("apps/v1", "StatefulSet", "a", spec={"template": MARKED_POD}), True),
        (make("example.com/v1", "Notebook", "a", spec={"replicas": 1, "template": POD}), False),
        (make("example.com/v1", "Database", "a", spec={"replicas": 3}), False),
        (make("apps/v1", "Deployment", "a", spec={"replicas": 3, "template": POD}), False),
        (make("v1", "Service", "a", spec={}), False),
    ],
)
@pytest.mark.parametrize("command", ["check", "audit"])
def test_an_uncovered_kind_is_named_if_it_looks_like_a_gang(run, command, obj, is_named):
    job, cluster = job_and_cluster("JobSet")
    files, state = ([job, obj], cluster) if command == "check" else ([], [*cluster, job, obj])
    done = run(command, *files, cluster=state, output="text")
    assert done.exit_code == 0
    assert (f"1 of kind {obj['kind']}." in done.output) == is_named, done.output
    assert (obj["kind"] in run(command, *files, cluster=state).output) == is_named


@pytest.mark.parametrize(
    ("kinds", "bound"),
    [
        ([], set(KINDS)),
        (["JobSet", "RayJob"], {"JobSet", "RayJob"}),
        (["Job"], {"Job", "VolcanoJob"}),
        (["Job.batch"], {"Job"}),
        (["Job.batch.volcano.sh", "TrainJob"], {"VolcanoJob", "TrainJob"}),
    ],
)
def test_a_policy_binds_only_the_kinds_that_it_matches(kinds, bound):
    def is_bound(kind):
        job, cluster = job_and_cluster(kind, match={"kinds": kinds}, limits={"maxPods": 2})
        return "limit-pods" in errors(reviewed(job, *cluster))

    assert set(filter(is_bound, KINDS)) == bound


def test_a_policy_that_misspells_a_kind_is_refused():
    for spec in ({"match": {"kinds": ["RayJobs"]}}, {"operators": {"RayJobs": "volcano"}}):
        (finding,) = reviewed(policy(**spec)).findings
        assert finding.severity == "error"
        assert "RayJob" in finding.hint
