"""Nodes, as far as fit is concerned."""

from collections.abc import Mapping

from webhook.kube.fields import Field, Json
from webhook.kube.resources import amount, is_extended, read_resources
from webhook.kube.selectors import Taint, read_taints
from webhook.structs import Struct

HOSTNAME = "kubernetes.io/hostname"
# HAMi's scheduler extender counts these resources from this annotation, and no node lists them.
HAMI_REGISTER = "hami.io/node-nvidia-register"
HAMI_RESOURCES = tuple(
    f"nvidia.com/{name}" for name in ("gpumem", "gpucores", "gpumem-percentage", "priority")
)

# Taints that stand for a passing condition (not ready, cordoned, under pressure, starting).
_PASSING_TAINTS = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "node.cilium.io/agent-not-ready",
    "ToBeDeletedByClusterAutoscaler",
    "karpenter.sh/",
    "readiness.k8s.io/",
    *(
        f"{word}-taint.cluster-autoscaler.kubernetes.io/"
        for word in ("startup", "status", "ignore")
    ),
)


class Node(Struct, frozen=True, eq=False):
    name: str
    labels: Mapping[str, str]
    taints: tuple[Taint, ...]  # Those that keep pods off for good.
    room: Mapping[str, int]  # In nano-units.
    available: bool = True  # False while cordoned or not ready.
    uncounted: tuple[str, ...] = ()  # Resources that it has, in amounts that we do not know.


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


def is_available(node: Field) -> bool:
    """Return whether the node could take a pod today."""
    status, taints = node["status"], node["spec", "taints"].each()
    conditions = {each["type"].text(): each["status"].value for each in status["conditions"].each()}
    return not (
        conditions.get("Ready", "True") != "True"
        or lost_devices(status)
        or node["spec", "unschedulable"].flag()
        or any(
            is_passing(t["key"].text()) and t["effect"].value != "PreferNoSchedule" for t in taints
        )
    )


def read_node(obj: Field) -> Node:
    taints = read_taints(obj["spec", "taints"])
    lasting = tuple(taint for taint in taints if not is_passing(taint.key))
    status = obj["status"]
    room = read_resources(status["allocatable"] or status["capacity"])
    lost = read_resources(Field(lost_devices(status)))
    return Node(
        name=obj["metadata", "name"].text(),
        labels=obj["metadata", "labels"].strings(),
        taints=lasting,
        room={name: quantity.nanos for name, quantity in (room | lost).items()},
        available=is_available(obj),
        uncounted=HAMI_RESOURCES if obj["metadata", "annotations", HAMI_REGISTER] else (),
    )
