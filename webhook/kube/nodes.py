"""Nodes, as far as fit is concerned."""

from collections.abc import Mapping
from dataclasses import dataclass

from webhook.kube.fields import Field, Json
from webhook.kube.resources import amount, is_extended, read_resources
from webhook.kube.selectors import Taint

HOSTNAME = "kubernetes.io/hostname"

# Taints that stand for a passing condition (not ready, cordoned, under pressure, starting).
_PASSING_TAINTS = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "node.cilium.io/agent-not-ready",
    "ToBeDeletedByClusterAutoscaler",
    "karpenter.sh/",
)


@dataclass(frozen=True, slots=True, eq=False)
class Node:
    name: str
    labels: Mapping[str, str]
    taints: tuple[Taint, ...]  # Those that keep pods off for good.
    room: Mapping[str, int]  # In nano-units.
    available: bool = True  # False while cordoned or not ready.


def is_passing(taint_key: str) -> bool:
    return taint_key.startswith(_PASSING_TAINTS)


def lost_devices(status: Field) -> Json:
    """Those that a node has, but offers none of while their plugin or driver is down."""
    offered = status["allocatable"].mapping()
    return {
        name: count
        for name, count in status["capacity"].mapping().items()
        if offered.get(name) in ("0", 0) and is_extended(name) and amount(count)
    }


def read_node(obj: Field) -> Node:
    taints = [
        Taint(taint["key"].text(), taint["value"].text(), taint["effect"].text())
        for taint in obj["spec", "taints"].each()
        if taint["effect"].value != "PreferNoSchedule"
    ]
    lasting = tuple(taint for taint in taints if not is_passing(taint.key))
    status = obj["status"]
    room = read_resources(status["allocatable"] or status["capacity"])
    lost = read_resources(Field(lost_devices(status)))
    unready = any(
        condition["type"].value == "Ready" and condition["status"].value != "True"
        for condition in status["conditions"].each()
    )
    return Node(
        name=obj["metadata", "name"].text(),
        labels=obj["metadata", "labels"].strings(),
        taints=lasting,
        room={name: quantity.nanos for name, quantity in (room | lost).items()},
        available=not (
            unready or lost or obj["spec", "unschedulable"].flag() or len(lasting) < len(taints)
        ),
    )
