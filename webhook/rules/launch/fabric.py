"""Pods that take whole GPU nodes, and leave out the devices that connect those nodes."""

import re
from collections.abc import Iterator

from webhook.cluster.core import NODE, nodes_in
from webhook.cluster.indexes import index
from webhook.cluster.state import Collection
from webhook.contracts import Context, check
from webhook.kube.quantity import NANO
from webhook.kube.selectors import NodeFilter
from webhook.model.finding import Problem, Rule
from webhook.model.wording import listed
from webhook.model.workload import Role
from webhook.rules.launch.reading import Launch, gpus_in, is_gpu, mounts_of

_FABRIC = r"vpc\.amazonaws\.com/efa|.*(rdma|infiniband|roce\b|mlnx).*"
_NETWORKS = ("k8s.v1.cni.cncf.io/networks", "networking.gke.io/interfaces")
_MOST_REQUIREMENTS = 32  # Each is tried on every node.

FABRIC_NOT_REQUESTED = Rule(
    "fabric-not-requested",
    "warning",
    "runs-otherwise",
    summary="Pods take all GPUs of several nodes, and none of their EFA or RDMA devices.",
    remedy="Request the devices beside the GPUs.",
)


@index()
def _fabrics_in(nodes: Collection) -> frozenset[str]:
    names = set[str]().union(*(node.room for node in nodes_in(nodes)))
    return frozenset(name for name in names if re.fullmatch(_FABRIC, name))


@index(32)
def _left_out(nodes: Collection, allowed: NodeFilter, resource: str, nanos: int) -> dict[str, int]:
    """Return the devices that a pod leaves unused, whichever of its nodes it gets."""
    unused: dict[str, int] | None = None
    for node in nodes_in(nodes):
        room = node.room
        if room.get(resource, 0) >= nanos and allowed.admits(node.name, node.labels, node.taints):
            own = {name: room[name] for name in _fabrics_in(nodes) if room.get(name)}
            if room[resource] > nanos or not own:
                return {}
            unused = unused or own
    return unused or {}


@check(FABRIC_NOT_REQUESTED, Launch)
def fabric_not_requested(launch: Launch, context: Context) -> Iterator[Problem]:
    nodes = context.cluster[NODE]
    roles = [role for role in launch.whole_roles if gpus_in(role.requests)]
    if sum(role.pods for role in roles) < 2 or not (fabrics := _fabrics_in(nodes)):
        return
    role = max(roles, key=lambda role: role.pods)
    is_one_job = launch.wiring.has_rendezvous or launch.workload.needs_all_pods
    if not (is_one_job or any(each.launchers for each in launch.programs)):
        return
    if not fabrics.isdisjoint(role.requests) or _has_other_access(role):
        return
    if len(role.node_filter.on_labels) + len(role.node_filter.tolerations) > _MOST_REQUIREMENTS:
        return
    resource = next(filter(is_gpu, role.requests))
    if unused := _left_out(nodes, role.node_filter, resource, role.requests[resource].nanos):
        name = min(unused)
        message = (
            f"each pod of {role.name} takes all GPUs of a node and no {listed(sorted(unused))}, "
            "so traffic between the nodes falls back to TCP"
        )
        hint = f"Request {name} beside the GPUs. Such a node has {unused[name] // NANO}."
        asked = (each.resources.requests.get(resource) for each in role.pod.containers)
        yield Problem(next((each.at for each in asked if each), role.spec), message, hint)


def _has_other_access(role: Role) -> bool:
    pod = role.pod
    return (
        bool(pod.setting("resourceClaims"))
        or any(role.pod_metadata.annotation(key) for key in _NETWORKS)
        or any(each.at["securityContext", "privileged"].flag() for each in pod.containers)
        or any(path == "/dev" or "infiniband" in path for _, path in mounts_of(pod))
    )
