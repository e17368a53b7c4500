"""A preferred level never costs a job a flavor, and a pair keeps its workers in order."""

import pytest

from tests.schedulers.kueue.builders import (
    HOSTNAME,
    LABEL,
    RACK,
    asked,
    flavor,
    plain_runtime,
    pods,
    podset,
    pool,
    queue_of,
    queued,
    sized,
    topology,
)
from tests.support import GPU, PREFERRED, REQUIRED, errors, finding, policy, reviewed, warnings
from tests.workloads.kubeflow.builders import KUEUE, usual
from tests.workloads.test_job import FIXED
from tests.workloads.test_jobset import jobs, jobset

NOT_APPLIED, FIT = "topology-not-applied", "gang-does-not-fit"
NEAR, OFFSET = podset(preferred_topology=RACK), "kueue.x-k8s.io/pod-index-offset"
PREFERRING = queued(annotations={PREFERRED: "rack"})


@pytest.mark.parametrize(
    ("job", "rules"), [(PREFERRING, []), (queued(), [policy(topology={"preferred": "rack"})])]
)
def test_a_preference_gives_way_to_a_plain_flavor_and_says_what_the_job_gives_up(job, rules):
    pools = (*pool("racked", 2), *pool("plain", 2, has_topology=False))
    result = reviewed(job, plain_runtime(), *pools, *queue_of(racked=16, plain=16), *rules)
    assert asked(result.object) == {}
    message = finding(result, NOT_APPLIED).message
    assert 'lose flavor "plain"' in message
    assert 'give up flavor "racked"' in message


@pytest.mark.parametrize(("nodes", "quota"), [(2, 8), (1, 16)])
def test_a_flavor_that_could_not_run_the_job_is_no_loss(nodes, quota):
    pools = (*pool("racked", 2), *pool("plain", nodes, has_topology=False))
    result = reviewed(PREFERRING, plain_runtime(), *pools, *queue_of(racked=16, plain=quota))
    assert (asked(result.object), result.findings) == ({"node": NEAR}, ())


def test_a_preference_gives_way_to_a_flavor_whose_topology_lacks_the_level():
    _, *nodes = pool("flat", 2)
    flat = (flavor("flat", nodeLabels={"pool": "flat"}, topologyName="hosts"), *nodes)
    cluster = (*pool("racked", 2), *flat, topology(HOSTNAME, name="hosts"))
    result = reviewed(PREFERRING, plain_runtime(), *cluster, *queue_of(racked=16, flat=16))
    assert asked(result.object) == {}
    assert 'lose flavor "flat"' in finding(result, NOT_APPLIED).message


@pytest.mark.parametrize("has_topology", [True, False])
def test_a_preference_ties_no_launcher_that_has_another_flavor(has_topology):
    led = plain_runtime(pods("launcher", None, resources=sized()), pods())
    job = queued(annotations={PREFERRED: "rack"}, resources=sized(1, 8))
    cpus = pool("cpu", 1, has_topology=has_topology, room={GPU: "0"})
    result = reviewed(job, led, *cpus, *pool("gpu", 2), *queue_of(cpu=0, gpu=16))
    assert asked(result.object) == {"node": NEAR}
    assert 'lose flavor "cpu"' in finding(result, NOT_APPLIED).message

    result = reviewed(job, led, *pool("gpu", 2), *queue_of(gpu=16))
    assert (set(asked(result.object)), result.findings) == ({"launcher", "node"}, ())


@pytest.mark.parametrize(
    ("kind", "spec", "stated", "offset"),
    [
        ("PyTorchJob", {}, None, "-1"),
        ("MPIJob", {}, None, "-1"),
        ("MPIJob", {"runLauncherAsWorker": True}, None, None),
        ("MPIJob", {"runLauncherAsWorker": True}, "1", "0"),  # Kueue's webhook came first.
    ],
)
def test_the_workers_of_a_pair_keep_their_ranks(kind, spec, stated, offset):
    job = usual(kind, metadata={"labels": KUEUE, "annotations": {REQUIRED: "rack"}}, **spec)
    key, cluster = next(iter(job["spec"])), (*pool("gpu", 4), *queue_of(gpu=32))
    if stated:
        job["spec"][key]["Worker"]["template"]["metadata"] = {"annotations": {OFFSET: stated}}
    stored = reviewed(job, *cluster).object
    offsets = [
        r["template"]["metadata"]["annotations"].get(OFFSET) for r in stored["spec"][key].values()
    ]
    assert offsets == [None, offset]
    assert reviewed(stored, *cluster).patch == []


@pytest.mark.parametrize(
    ("has_topology", "completions", "denied"),
    [(False, 60, []), (False, 6, [FIT]), (True, 60, [FIT])],
)
def test_a_sweep_needs_room_for_all_its_pods_only_where_kueue_pins_them(
    has_topology, completions, denied
):
    sweep = jobset(jobs(pods=6, completions=completions), labels={LABEL: "research"})
    cluster = (*pool("gpu", 4, has_topology=has_topology), *queue_of(gpu=64), FIXED)
    result = reviewed(sweep, *cluster)
    assert (errors(result), warnings(result)) == (denied, [])


@pytest.mark.parametrize(("racks", "rules"), [((2, 2), []), ((4, 4), [FIT])])
def test_pins_that_break_an_exclusive_topology_are_reported(racks, rules):
    exclusive = {"alpha.jobset.sigs.k8s.io/exclusive-topology": RACK}
    sliced = jobset(jobs(replicas=2), annotations=exclusive, labels={LABEL: "research"})
    assert warnings(reviewed(sliced, *pool("gpu", *racks), *queue_of(gpu=64))) == rules


def test_our_offset_goes_with_our_level_when_the_user_takes_the_annotations_over():
    job = usual("PyTorchJob", metadata={"labels": KUEUE, "annotations": {REQUIRED: "rack"}})
    cluster = (*pool("gpu", 4), *queue_of(gpu=32))
    stored = reviewed(job, *cluster).object
    job["spec"]["pytorchReplicaSpecs"]["Worker"]["template"]["metadata"] = {"annotations": NEAR}
    assert reviewed(job, *cluster, old=stored).object["spec"] == job["spec"]
