"""What holds for every kind on every scheduler."""

import re

import pytest

from conformance.jobs import KINDS
from tests.pairs import FLAG, SCHEDULER_NAMES, WAYS, Pair, known_pairs, ways_of
from tests.support import PREFERRED, REQUIRED, TODAY, errors, paths, record, reviewed, warnings
from webhook import Request, environment_of, review
from webhook.kube.patch import changes, get, put, update
from webhook.model.annotations import RECORD
from webhook.registry import BUILT_IN
from webhook.workloads.appwrapper.kinds import APP_WRAPPER
from webhook.workloads.defined.hyperpod import HYPERPOD_JOB
from webhook.workloads.defined.torchelastic import ELASTIC_JOB

UNKNOWN = "example.com/unknown"
# Any key of these means something.
MAPS = ("labels", "annotations", "limits", "requests", "ReplicaSpecs", "rayStartParams")
# Each has the job's annotations, and its policy. Two workers fit a rack, and five do not.
REQUESTS = {
    "named": {"annotations": {REQUIRED: "block"}, "defaults": {"queue": "research"}},
    "auto": {"annotations": {REQUIRED: "auto"}, "has_leader": False},
    "policy": {"topology": {"required": "auto"}},
    "preference": {"annotations": {PREFERRED: "rack"}},
}
UNKNOWN_PAIRS = [
    Pair(kind, scheduler, way)
    for kind in KINDS
    for scheduler in (*SCHEDULER_NAMES, "some-other-scheduler")
    for way in (WAYS if scheduler in SCHEDULER_NAMES else WAYS[:1])
    if not ways_of(kind, scheduler)
    # Grove sends pods that name no scheduler to KAI.
    if kind != "PodCliqueSet" or SCHEDULER_NAMES.get(scheduler, scheduler)
]


def renamed(job):
    return put(job, ("metadata", "name"), "copy")


def edited_alike(completed, job, edited):
    """Make the edit that turned the job into another, but on its completed version."""
    for _, path, value in changes(job, edited):
        completed = put(completed, path, value)
    return completed


def with_unknown_fields(obj, job):
    for path in paths(job):
        if isinstance(get(job, path), dict) and not (path and str(path[-1]).endswith(MAPS)):
            obj = put(obj, (*path, UNKNOWN), {"kept": [1]})
    return obj


def meant(obj):
    """An empty mapping that a removed value leaves behind means nothing."""
    if isinstance(obj, dict):
        return {key: value for key, each in obj.items() if (value := meant(each)) != {}}
    return [meant(each) for each in obj] if isinstance(obj, list) else obj


def assert_same(actual, expected):
    assert list(changes(meant(expected), meant(actual))) == []


def test_every_kind_has_a_builder():
    jobs = (Pair(kind, "volcano").build()[0] for kind in KINDS)
    # These pair with Kueue at most, and have test files of their own.
    apart = {APP_WRAPPER, ELASTIC_JOB, HYPERPOD_JOB}
    assert set(map(BUILT_IN.kind_of, jobs)) == set(BUILT_IN.job_kinds) - apart


@pytest.mark.parametrize("asked", REQUESTS)
@pytest.mark.parametrize("pair", known_pairs(), ids=str)
def test_a_patch_is_idempotent_is_recomputed_on_a_copy_and_keeps_unknown_fields(pair, asked):
    job, cluster = pair.build(**REQUESTS[asked])
    environment = environment_of(cluster, namespace="team-a")

    def completed(obj, old=None):
        return review(Request(obj, old, "team-a"), environment, TODAY).object

    first = completed(job)
    assert completed(first) == first
    assert completed(first, old=first) == first
    assert_same(completed(job, old=first), first)  # As `kubectl replace` sends it.

    resized = pair.build(workers=5, **REQUESTS[asked])[0]
    for edited in (renamed(job), resized):
        assert_same(completed(edited_alike(first, job, edited)), completed(edited))

    # A pod with an unknown field gets only a level that was named, so the patch may differ.
    newer = completed(with_unknown_fields(job, job))
    assert newer == with_unknown_fields(newer, job)


@pytest.mark.parametrize("pair", [p for p in known_pairs() if p.kind != "PodCliqueSet"], ids=str)
def test_the_record_follows_the_size(pair):
    def members(workers):
        job, cluster = pair.build(workers, {REQUIRED: "block"}, has_leader=False)
        return record(reviewed(job, *cluster), "min-member")

    assert members(3) - members(2) == 1


@pytest.mark.parametrize("pair", UNKNOWN_PAIRS, ids=str)
def test_an_unknown_pair_is_never_patched(pair):
    for asked in REQUESTS.values():
        job, cluster = pair.build(**asked)
        result = reviewed(job, *cluster)
        written = {path[-1] for _, path, _ in changes(job, result.object)}
        # A TrainJob carries its size wherever it goes, which nothing but gangkeeper reads.
        assert written <= set(RECORD if pair.kind == "TrainJob" else ()), result.patch


@pytest.mark.parametrize("pair", [*known_pairs(), *UNKNOWN_PAIRS], ids=str)
def test_a_limit_binds_whatever_the_scheduler(pair):
    job, cluster = pair.build(5, {REQUIRED: "block"}, limits={"maxPods": 4})
    assert "limit-pods" in errors(reviewed(job, *cluster))


@pytest.mark.parametrize(
    ("pair", "path", "value"),
    [
        (Pair("JobSet", "volcano"), ("template", "spec", "schedulerName"), "default-scheduler"),
        (Pair("JobSet", "native", FLAG), ("completionMode",), "NonIndexed"),
    ],
)
def test_a_limit_binds_a_jobset_as_a_whole_where_its_jobs_are_gangs(pair, path, value):
    job, cluster = pair.build(limits={"maxPods": 4})
    (gang, _), at = job["spec"]["replicatedJobs"], ("spec", "replicatedJobs")
    others = put({**gang, "name": "others"}, ("template", "spec", *path), value)

    def denials(replicas, *rest):
        return errors(reviewed(put(job, at, [{**gang, "replicas": replicas}, *rest]), *cluster))

    assert denials(2) == denials(1, others) == []
    assert denials(3) == denials(1, {**others, "replicas": 2}) == ["limit-pods"]


@pytest.mark.parametrize(
    "pair", [p for p in known_pairs() if p.scheduler in ("coscheduling", "native")], ids=str
)
def test_a_scheduler_without_queues_is_no_way_round_a_limit_on_queues(pair):
    job, cluster = pair.build(limits={"queues": ["research"]})
    assert errors(reviewed(job, *cluster)) == ["limit-queue"]


def test_a_huge_number_in_place_of_a_value_of_ours_is_the_users():
    job, cluster = Pair("VolcanoJob", "volcano").build(annotations={REQUIRED: "rack"})
    edited = put(reviewed(job, *cluster).object, ("spec", "networkTopology", UNKNOWN), 2**70)
    assert reviewed(edited, *cluster).object["spec"] == edited["spec"]


@pytest.mark.parametrize(
    ("kind", "plugins", "has_port"),
    [
        *((kind, None, True) for kind in KINDS if re.match("Ray|PyTorch|TF|XGB|Paddle|JAX", kind)),
        *((kind, None, False) for kind in ("JobSet", "MPIJob", "LeaderWorkerSet", "VolcanoJob")),
        ("VolcanoJob", {"mpi": []}, True),
        ("VolcanoJob", {"pytorch": ["--master=leader", "--port", "29500"]}, True),
        ("VolcanoJob", {"pytorch": [], "svc": []}, False),
    ],
)
def test_a_port_that_the_operator_adds_allows_one_pod_a_node_on_its_network(
    kind, plugins, has_port
):
    job, cluster = Pair(kind, "volcano" if kind == "VolcanoJob" else "yunikorn").build(5)
    job = update(job, ("spec",), {"plugins": plugins})

    def fits(obj):
        return "gang-does-not-fit" not in warnings(reviewed(obj, *cluster))

    assert fits(job)
    for path in [path for path in paths(job) if path[-1:] == ("containers",)]:
        job = put(job, (*path[:-1], "hostNetwork"), True)
    assert fits(job) != has_port
