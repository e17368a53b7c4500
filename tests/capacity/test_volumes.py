"""A bound volume keeps the pods that mount it on the nodes that can reach it."""

import pytest

from tests.capacity.builders import FIXED, MISFIT, RACK, doubt, job, judged, machine, template
from tests.schedulers.kueue.builders import pool, queue_of
from tests.support import GPU, TODAY, errors, finding, make, policy, warnings
from webhook import Request
from webhook.cluster.core import VOLUME, VOLUME_CLAIM
from webhook.engine.admission import review
from webhook.engine.environment import environment_of

NODES = [machine(f"{rack}{index}", rack) for rack in "ab" for index in range(2)]


def among(*values, key=RACK):
    return {"matchExpressions": [{"key": key, "operator": "In", "values": list(values)}]}


def volume(*terms, name="data"):
    spec = {"nodeAffinity": {"required": {"nodeSelectorTerms": list(terms)}}}
    return make("v1", "PersistentVolume", f"pv-{name}", spec=spec)


def claim(name="data", phase="Bound", **metadata):
    spec = {"accessModes": ["ReadWriteMany"], "volumeName": f"pv-{name}"}
    metadata = {"namespace": "team-a", **metadata}
    return make("v1", "PersistentVolumeClaim", name, metadata, spec=spec, status={"phase": phase})


def mounting(workers, claims=("data",), **fields):
    volumes = [{"name": each, "persistentVolumeClaim": {"claimName": each}} for each in claims]
    return job(workers, volumes=volumes, **fields)


@pytest.mark.parametrize(
    ("terms", "most"), [([among("a")], 2), ([among("a", "b")], 4), ([among("a"), among("b")], 4)]
)
def test_only_the_nodes_that_can_mount_it_count(terms, most):
    cluster = (*NODES, claim(), volume(*terms))
    assert judged(mounting(most), *cluster).allowed
    message = finding(judged(mounting(most + 1), *cluster), MISFIT).message
    assert ('can mount the volume of claim "data"' in message) == (most < len(NODES))
    assert "pv-data" not in message


@pytest.mark.parametrize(
    ("rack", "fields"), [("z", {}), ("a", {"nodeSelector": {RACK: "b"}})], ids=["none", "others"]
)
def test_a_volume_that_no_suitable_node_reaches_is_reported_on_the_claims_name(rack, fields):
    found = finding(judged(mounting(1, **fields), *NODES, claim(), volume(among(rack))), MISFIT)
    assert found.message == 'no node that suits the pods can mount the volume of claim "data"'
    assert found.path[-1] == "claimName"


def test_a_pod_needs_a_node_that_reaches_all_of_its_volumes():
    cluster = (claim(), volume(among("a")), claim("logs"), volume(among("b"), name="logs"))
    found = finding(judged(mounting(1, ("data", "logs")), *NODES, *cluster), MISFIT)
    assert 'the volumes of claims "data", "logs"' in found.message


def test_pods_that_do_not_mount_it_may_go_elsewhere():
    assert judged(mounting(2, master=template()), *NODES, claim(), volume(among("a"))).allowed


def test_a_pod_that_is_too_large_anywhere_is_told_that():
    result = judged(mounting(1, limits={GPU: "9"}), *NODES, claim(), volume(among("a")))
    assert "the largest node" in finding(result, MISFIT).message


def test_a_spread_still_counts_the_domains_that_the_volume_rules_out():
    spread = {"topologyKey": RACK, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    spread["labelSelector"] = {"matchLabels": {"app": "train"}}
    gang = mounting(2, topologySpreadConstraints=[spread])
    assert errors(judged(gang, *NODES, claim(), volume(among("a")))) == [MISFIT]


@pytest.mark.parametrize(
    "cluster",
    [
        [claim(phase="Pending"), volume(among("z"))],
        [claim(deletionTimestamp="2026-01-01T00:00:00Z"), volume(among("z"))],
        [claim(namespace="team-b"), volume(among("z"))],
        [claim()],
        [claim(), volume(among("z"), name="other")],
        [claim(), volume("malformed")],
        [claim(), volume({"matchFields": among("z", key="metadata.name")["matchExpressions"]})],
        [claim(), volume(among("z", key="failure-domain.beta.kubernetes.io/zone"))],
    ],
)
def test_what_is_not_known_to_bind_denies_nothing(cluster):
    assert judged(mounting(4), *NODES, *cluster).allowed


@pytest.mark.parametrize("kind", [VOLUME, VOLUME_CLAIM])
def test_a_denial_does_not_rest_on_a_copy(kind):
    environment = environment_of([FIXED, *NODES, claim(), volume(among("z"))])
    denied = review(Request(mounting(1)), environment, TODAY)
    assert not denied.allowed
    assert kind in {ref.kind for ref in denied.consulted}
    stale = environment.with_cluster(environment.cluster.knowing([kind], complete=False))
    assert review(Request(mounting(1)), stale, TODAY).allowed


@pytest.mark.parametrize(
    ("labels", "term", "helps"),
    [
        ({}, among("z"), True),
        ({}, among("z", key="topology.ebs.csi.aws.com/zone"), True),
        ({RACK: "z"}, among("z"), True),
        ({RACK: "y"}, among("z"), False),
    ],
)
def test_a_pool_helps_unless_its_labels_contradict_the_volume(labels, term, helps):
    more = {"name": "more", "labels": {"pool": "more", **labels}, "allocatable": {GPU: 8}}
    cluster = (*NODES, claim(), volume(term), policy(nodePools=[more]))
    assert judged(mounting(3), *cluster).allowed == helps


@pytest.mark.parametrize(("rack", "said"), [("r0", []), ("r1", [MISFIT])])
def test_kueue_may_pin_the_pods_where_the_volume_is_not(rack, said):
    gang = mounting(2)
    gang["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": "research"}
    result = judged(gang, *pool("gpu", 2, 2), *queue_of(gpu=64), claim(), volume(among(rack)))
    assert (errors(result), warnings(result)) == ([], said)
    assert all('the volume of claim "data"' in finding(result, each).message for each in said)


def test_it_still_withholds_the_proof():
    assert 'volume "data"' in doubt(mounting(1), *NODES, claim(), volume(among("a")))
