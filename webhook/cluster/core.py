"""Kubernetes' own kinds, and the indexes over them."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from sys import intern

from webhook.cluster.indexes import index
from webhook.cluster.state import Collection, Lookups, Stored
from webhook.kube.fields import Field, Json
from webhook.kube.kinds import Endings, Kind, keeping
from webhook.kube.nodes import (
    HAMI_REGISTER,
    Node,
    is_available,
    is_passing,
    lost_devices,
    read_node,
)
from webhook.kube.patch import get
from webhook.kube.pod_fields import trim_pod_spec
from webhook.kube.pods import LimitRangeItem, Pod, defaulted, effective_request, read_limit_range
from webhook.kube.resources import Resources, is_extended, read_resources
from webhook.kube.selectors import NodeFilter, Toleration, pinned, read_node_filter
from webhook.kube.updates import is_being_deleted
from webhook.structs import Struct


def _trim_node(obj: Json) -> Json:
    """Whatever keeps pods off for a while reads as a cordon, so most updates change nothing."""
    taints = [
        {key: taint[key] for key in ("key", "value", "effect") if key in taint}
        for taint in get(obj, ("spec", "taints")) or ()
        if not is_passing(taint["key"])
    ]
    status = Field(obj)["status"]
    spec: Json = {"taints": taints} if taints else {}
    spec |= {} if is_available(Field(obj)) else {"unschedulable": True}
    has_hami = get(obj, ("metadata", "annotations", HAMI_REGISTER)) is not None
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {
            "name": obj["metadata"]["name"],
            "labels": _interned(obj["metadata"].get("labels")),
            **({"annotations": {HAMI_REGISTER: ""}} if has_hami else {}),
        },
        **({"spec": spec} if spec else {}),
        "status": {
            "allocatable": _interned(status["allocatable"].mapping() | lost_devices(status))
        },
    }


def _interned(strings: Mapping[str, str] | None) -> dict[str, str]:
    """Thousands of nodes repeat the same few keys and values."""
    return {intern(key): intern(value) for key, value in (strings or {}).items()}


NODE = Kind("", ("v1",), "Node", "nodes", trim=_trim_node)
POD = Kind(
    "",
    ("v1",),
    "Pod",
    "pods",
    namespaced=True,
    endings=Endings(phases=("Succeeded", "Failed")),
    snapshot_spec=trim_pod_spec,
)
EVENT = Kind("", ("v1",), "Event", "events", namespaced=True)
NAMESPACE_NAME = "kubernetes.io/metadata.name"
NAMESPACE = Kind("", ("v1",), "Namespace", "namespaces", trim=keeping(("labels", "annotations")))
LIMIT_RANGE = Kind("", ("v1",), "LimitRange", "limitranges", True, keeping(spec=True))
PRIORITY_CLASS = Kind(
    "scheduling.k8s.io",
    ("v1",),
    "PriorityClass",
    "priorityclasses",
    trim=keeping(("annotations",), value=True, globalDefault=True, preemptionPolicy=True),
)
RUNTIME_CLASS = Kind(
    "node.k8s.io",
    ("v1",),
    "RuntimeClass",
    "runtimeclasses",
    trim=keeping(handler=True, overhead=True, scheduling=True),
)

DAEMON_SET = Kind(
    "apps",
    ("v1",),
    "DaemonSet",
    "daemonsets",
    True,
    keeping(spec={"template": {"spec": trim_pod_spec}}),
)
RESOURCE_QUOTA = Kind("", ("v1",), "ResourceQuota", "resourcequotas", True, keeping(spec=True))
SERVICE_ACCOUNT = Kind("", ("v1",), "ServiceAccount", "serviceaccounts", True, keeping())
VOLUME_CLAIM = Kind(
    "",
    ("v1",),
    "PersistentVolumeClaim",
    "persistentvolumeclaims",
    True,
    keeping(
        ("deletionTimestamp",),
        spec={"accessModes": True, "volumeName": True},
        status={"phase": True},
    ),
)
VOLUME = Kind(
    "", ("v1",), "PersistentVolume", "persistentvolumes", trim=keeping(spec={"nodeAffinity": True})
)
KINDS = (
    *(NODE, POD, NAMESPACE, LIMIT_RANGE, PRIORITY_CLASS, RUNTIME_CLASS, DAEMON_SET),
    *(RESOURCE_QUOTA, SERVICE_ACCOUNT, VOLUME_CLAIM, VOLUME, EVENT),
)


@index()
def nodes_in(collection: Collection) -> tuple[Node, ...]:
    """All nodes with a known size, or none: a part of them proves nothing."""
    readings, complete = collection.read_all(read_node)
    return tuple(node for _, node in readings if node.room) if complete else ()


@index()
def allocatable_in(nodes: Collection) -> Mapping[str, int]:
    """Return what all nodes have together, in nano-units."""
    total = Counter[str]()
    for node in nodes_in(nodes):
        total.update(node.room)
    return total


@index()
def limit_ranges_in(collection: Collection) -> Mapping[str, tuple[LimitRangeItem, ...]]:
    by_namespace: dict[str, tuple[LimitRangeItem, ...]] = defaultdict(tuple)
    for ref, items in collection.read_all(read_limit_range)[0]:
        by_namespace[ref.namespace] += items
    return dict(by_namespace)


class RuntimeClass(Struct, frozen=True):
    overhead: Resources
    scheduling: NodeFilter


def _read_runtime_class(obj: Field) -> RuntimeClass:
    overhead = read_resources(obj["overhead", "podFixed"])
    return RuntimeClass(overhead, read_node_filter(obj["scheduling"]))


def runtime_class_of(pod: Pod, cluster: Lookups) -> RuntimeClass | None:
    name = pod.runtime_class.text()
    stored = cluster.find(RUNTIME_CLASS, name) if name else None
    return stored.read(_read_runtime_class) if stored else None


class AdmittedPod(Struct, frozen=True):
    pod: Pod
    requests: Resources
    node_filter: NodeFilter
    assumed: tuple[Toleration, ...]


def admitted(pod: Pod, nodes: NodeFilter, namespace: str, cluster: Lookups) -> AdmittedPod:
    """A pod template after the API server's own admission plugins have had it."""
    ranges = limit_ranges_in(cluster[LIMIT_RANGE]).get(namespace, ()) if pod.complete else ()
    pod = defaulted(pod, ranges)
    overhead = None
    if runtime_class := runtime_class_of(pod, cluster):
        overhead, added = runtime_class.overhead, runtime_class.scheduling
        nodes = NodeFilter(
            nodes.selector + added.selector, nodes.terms, nodes.tolerations + added.tolerations
        )
    requests = effective_request(pod, overhead)
    # The ExtendedResourceToleration plugin may add these. We cannot see whether it is on,
    # and assuming that it is never produces a false "cannot fit".
    devices = (Toleration(resource) for resource in sorted(requests) if is_extended(resource))
    stated = set(nodes.tolerations)
    assumed = tuple(each for each in devices if each not in stated)
    nodes = NodeFilter(nodes.selector, nodes.terms, nodes.tolerations + assumed)
    if name := pod.setting("nodeName").text():
        nodes = pinned(nodes, name)
    return AdmittedPod(pod, requests, nodes, assumed)


def holds_room(pod: Json) -> bool:
    """Return False for a pod that has ended. A terminating pod's room is as good as free too."""
    return not (POD.endings.of(pod) or is_being_deleted(pod))


def has_not_started(status: Json) -> bool:
    """A pod whose containers all keep crashing is in the phase Running, and does no work."""
    containers = status.get("containerStatuses") or ()
    is_crashing = containers and all(get(each, ("state", "waiting")) for each in containers)
    return status.get("phase") == "Pending" or bool(is_crashing)


def namespace_labels(name: str, stored: Stored | None) -> dict[str, str]:
    """The API server gives every namespace its name as a label, which a file may lack."""
    return {
        NAMESPACE_NAME: name,
        **(stored.field["metadata", "labels"].strings() if stored else {}),
    }
