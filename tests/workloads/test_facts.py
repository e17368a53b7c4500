"""What each kind states about itself: how it ends, how it is suspended, what a snapshot keeps."""

import json
from datetime import UTC, datetime

import pytest

from conformance.jobs import KINDS
from tests import acceptance
from tests.pairs import Pair
from tests.support import make, paths, reviewed
from webhook.cli.snapshots import snapshot_documents
from webhook.engine.environment import state_of
from webhook.kube.kinds import Kind
from webhook.kube.patch import get, put
from webhook.registry import BUILT_IN
from webhook.structs import replace

SECRET = "hunter2"
# Below these, users choose the keys, and the rules read all of them.
OPEN = {
    "metadata",
    "labels",
    "annotations",
    "resources",
    "resourcesPerNode",
    "containers",
    "runPolicy",
    "topologyConstraint",
}
GANG_CASES = [
    f
    for f in acceptance.FILES
    if BUILT_IN.kind_of(acceptance.load(f).subject) in BUILT_IN.gang_kinds
]


def in_snapshot(job):
    documents = snapshot_documents(
        state_of([job], "team-a"), BUILT_IN.gang_kinds, datetime.now(UTC)
    )
    return next(each for each in documents if each["kind"] == job["kind"])


@pytest.mark.parametrize("kind", KINDS)
def test_a_snapshot_keeps_no_field_that_a_later_release_may_add(kind):
    job, _ = Pair(kind, "kai").build()
    mappings = [path for path in paths(job) if isinstance(get(job, path), dict)]
    for path in (each for each in mappings if each[:1] == ("spec",) and OPEN.isdisjoint(each)):
        if path[-1] != "runtimeRef":
            job = put(job, (*path, "credentials"), {"token": SECRET})
    assert SECRET in json.dumps(job)
    assert SECRET not in json.dumps(in_snapshot(job))


def test_a_snapshot_leaves_out_the_metadata_that_a_ray_job_passes_to_its_program():
    job = put(Pair("RayJob", "kai").build()[0], ("spec", "metadata"), {"token": SECRET})
    assert SECRET not in json.dumps(in_snapshot(job))


def test_a_snapshot_keeps_nothing_of_the_spec_of_a_kind_that_lists_nothing():
    kind = Kind("example.com", ("v1",), "Sweep", "sweeps", namespaced=True)
    sweep = make("example.com/v1", "Sweep", "tune", spec={"token": SECRET})
    registry = replace(BUILT_IN, kinds={(kind.group, kind.name): kind})
    _, kept = snapshot_documents(state_of([sweep], "team-a", registry), [kind], datetime.now(UTC))
    assert kept["spec"] == {}


@pytest.mark.parametrize("file", GANG_CASES, ids=acceptance.case_id)
def test_a_job_from_a_snapshot_gets_the_findings_of_the_job_itself(file):
    case = acceptance.load(file)
    whole, kept = (
        reviewed(job, *case.cluster, short_pods=case.short_pods)
        for job in (case.subject, in_snapshot(case.subject))
    )
    if case.short_pods:
        assert kept.findings == whole.findings
    else:  # A snapshot holds no commands or mounts, so it shows fewer faults, and never another.
        assert set(kept.findings) <= set(whole.findings)


def condition(name, status="True"):
    return {"conditions": [{"type": name, "status": status}]}


@pytest.mark.parametrize(
    ("kind", "status", "ending"),
    [
        ("TrainJob", condition("Complete"), "Complete"),
        ("TrainJob", condition("Failed", "False"), ""),
        ("Job", condition("Failed"), "Failed"),
        ("JobSet", condition("Completed"), "Completed"),
        ("MPIJob", condition("Succeeded"), "Succeeded"),
        ("VolcanoJob", {"state": {"phase": "Aborted"}}, "Aborted"),
        ("VolcanoJob", {"state": {"phase": "Restarting"}}, ""),
        ("RayJob", {"jobDeploymentStatus": "Complete"}, "Complete"),
        ("RayService", condition("Failed"), ""),  # A server never ends.
    ],
)
def test_a_kind_says_when_it_has_ended(kind, status, ending):
    job = {**Pair(kind, "kai").build()[0], "status": status}
    endings = BUILT_IN.kind_of(job).endings
    assert endings.of(job) == endings.of(in_snapshot(job)) == ending
