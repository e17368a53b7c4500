"""Seeded random clusters, policies and pods, the same for every scheduler."""

from collections.abc import Sequence
from random import Random

from conformance.model import GPU, Draft
from webhook.kube.fields import Json
from webhook.kube.nodes import HOSTNAME
from webhook.kube.placement_validation import REQUIRED

OWNER = "example.com/scenario"  # Pods select this, so that scenarios can share a control plane.
_TAINT = {"key": "example.com/reserved", "value": "training", "effect": "NoSchedule"}


def make(api_version: str, kind: str, name: str, namespace: str = "", **fields: object) -> Json:
    metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def node_of(name: str, rack: int, index: int, gpus: int) -> Json:
    node = make("v1", "Node", f"{name}-{rack}-{index}", spec={})
    node["metadata"]["labels"] = {
        OWNER: name,
        HOSTNAME: node["metadata"]["name"],
        f"{name}.example.com/block": f"b{rack // 2}",
        f"{name}.example.com/rack": f"r{rack}",
    }
    room = {"cpu": "32", "memory": "256Gi", "pods": "110", GPU: str(gpus)}
    ready = [{"type": "Ready", "status": "True"}]
    node["status"] = {"allocatable": room, "capacity": room, "conditions": ready}
    return node


def _nodes(rng: Random, name: str) -> list[Json]:
    nodes, is_tainted = [], rng.random() < 0.15
    for rack in range(rng.randint(2, 3)):
        gpus = rng.choice([8, 8, 8, 4])
        for index in range(rng.randint(1, 3)):
            node = node_of(name, rack, index, gpus)
            node["spec"] |= {"taints": [_TAINT]} if is_tainted and rng.random() < 0.7 else {}
            nodes.append(node)
    return nodes


def pod_template(name: str, role: str, requests: Json, gpus: int) -> Json:
    resources = ({"requests": requests} if requests else {}) | (
        {"limits": {GPU: str(gpus)}} if gpus else {}
    )
    container = {"name": "node", "image": "example.com/train:1", "resources": resources}
    spec = {"containers": [container], "nodeSelector": {OWNER: name}}
    return {"metadata": {"labels": {"role": role}, "annotations": {}}, "spec": spec}


def _obstacles(draft: Draft) -> None:
    rng, spec = draft.rng, draft.worker["spec"]
    if any(node["spec"].get("taints") for node in draft.nodes) and rng.random() < 0.6:
        for template in draft.templates:
            template["spec"]["tolerations"] = [{"key": _TAINT["key"], "operator": "Exists"}]
    if (roll := rng.random()) < 0.08:
        spec["hostNetwork"] = True
        spec["containers"][0]["ports"] = [{"name": "ssh", "containerPort": 2222}]
    elif roll < 0.16:
        term = {"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {"role": "worker"}}}
        spec["affinity"] = {"podAntiAffinity": {REQUIRED: [term]}}
    if rng.random() < 0.15:
        agent = pod_template(draft.name, "agent", {"cpu": "2"}, 0)
        agent["spec"] |= {
            "tolerations": [{"operator": "Exists"}],
            "priorityClassName": "system-node-critical",
        }
        daemons = {"selector": {"matchLabels": {"role": "agent"}}, "template": agent}
        draft.objects.append(make("apps/v1", "DaemonSet", "agent", draft.name, spec=daemons))
    if rng.random() < 0.06:
        hard = {f"requests.{GPU}": str(rng.choice([8, 16, 32]))}
        draft.objects.append(make("v1", "ResourceQuota", "gpus", draft.name, spec={"hard": hard}))


def _ask_for_level(draft: Draft) -> None:
    rng = draft.rng
    word, side = (
        rng.choice(["rack", "rack", "block", "auto", "auto"]),
        rng.choice(["required"] * 3 + ["preferred"]),
    )
    if (roll := rng.random()) < 0.4:
        draft.annotations[f"gangkeeper.dev/topology-{side}"] = word
    elif roll < 0.8:
        draft.policy["topology"] = {side: word}


def draft_of(seed: str, name: str, kinds: Sequence[str], index: int) -> Draft:
    """The same seed gives the same draft under any name."""
    rng = Random(f"{seed}/{index}")
    nodes = _nodes(rng, name)
    gpus, cpu = rng.choice([8, 8, 4, 4, 2, 0]), rng.choice(["1", "4", "4", "8", "16", "32"])
    worker = pod_template(name, "worker", {"cpu": cpu, "memory": "8Gi"}, gpus)
    leaders = [
        None,
        None,
        pod_template(name, "leader", {"cpu": "1"}, 0),
        pod_template(name, "leader", {"cpu": cpu}, rng.choice([1, gpus])),
    ]
    leader = rng.choice([*leaders, pod_template(name, "leader", {}, 0)])
    draft = Draft(rng, name, kinds[index % len(kinds)], nodes, rng.randint(2, 5), worker, leader)
    draft.policy.update(match={"namespaces": [name]}, fixedCapacity=rng.random() < 0.6)
    _obstacles(draft)
    _ask_for_level(draft)
    return draft


def cluster_of(draft: Draft) -> list[Json]:
    policy = make("gangkeeper.dev/v1alpha1", "GangPolicy", draft.name, spec=draft.policy)
    return [make("v1", "Namespace", draft.name), *draft.nodes, *draft.objects, policy]
