"""The scheduler's queues and allocations, as far as the Kubernetes API shows them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import cache

from webhook.capacity.preemption import Allocation, Amounts, Partition, QueueState
from webhook.cluster.core import NODE, POD, PRIORITY_CLASS, nodes_in
from webhook.cluster.state import Lookups
from webhook.kube.fields import Field, Malformed
from webhook.kube.kinds import Ref, controller_of
from webhook.kube.patch import get
from webhook.kube.pods import defaulted, effective_request, read_pod
from webhook.kube.resources import Resources
from webhook.kube.selectors import read_node_filter
from webhook.model.gang import read_metadata
from webhook.schedulers.yunikorn import kinds
from webhook.schedulers.yunikorn.config import (
    PREEMPTION_POLICY,
    PRIORITY_OFFSET,
    PRIORITY_POLICY,
    ROOT,
    Config,
    QueueConfig,
)
from webhook.schedulers.yunikorn.placement import applicant, lineage, place
from webhook.schedulers.yunikorn.pod_keys import APP_ID, QUEUE
from webhook.schedulers.yunikorn.task_groups import POD_SLOT
from webhook.structs import Struct, replace


class Usage(Struct, frozen=True):
    partition: Partition
    unplaced: int  # Running pods whose queue the rules do not tell. They count at the root only.


class _Pod(Struct, frozen=True):
    allocation: Allocation  # With what the pod tells by itself.
    app_id: str
    queue: str
    is_running: bool
    is_placeholder: bool
    owners: tuple[str, ...]
    allows_preemption: str
    priority_class: str


def in_nanos(resources: Resources) -> dict[str, int]:
    return {name: quantity.nanos for name, quantity in resources.items()}


def _read_pod(obj: Field) -> _Pod | None:
    metadata, spec = read_metadata(obj["metadata"]), obj["spec"]
    if spec["schedulerName"].text() != kinds.NAME:
        return None
    owner = controller_of(obj)
    names_its_node = any(term.fields for term in read_node_filter(spec).terms)
    allocation = Allocation(
        name="",
        queue="",
        resources=in_nanos({**effective_request(defaulted(read_pod(spec), ())), **POD_SLOT}),
        priority=spec["priority"].integer(0),
        created=_seconds(obj["metadata", "creationTimestamp"]),
        is_pinned=bool(owner and owner["kind"].value == "DaemonSet" and names_its_node),
        is_leaving=bool(obj["metadata", "deletionTimestamp"]),
        node=spec["nodeName"].text(),
    )
    has_ended = POD.endings.of(obj.value)
    return _Pod(
        allocation,
        APP_ID.on_pod(metadata).text(),
        QUEUE.on_pod(metadata).text(),
        is_running=bool(allocation.node) and not has_ended,
        is_placeholder=metadata.annotation(kinds.PLACEHOLDER).text().lower() == "true",
        owners=tuple(each["name"].text() for each in obj["metadata", "ownerReferences"].each()),
        allows_preemption=metadata.annotation(kinds.ALLOW_PREEMPTION).text(),
        priority_class=spec["priorityClassName"].text(),
    )


def _seconds(at: Field) -> float:
    try:
        return datetime.fromisoformat(at.text()).timestamp() if at else 0
    except ValueError:
        raise Malformed(at, "a time") from None


def usage_of(
    config: Config, cluster: Lookups, also: Iterable[QueueConfig] = (), without_app: str = ""
) -> Usage:
    """`also` are queues that a rule is about to create."""
    applications: dict[str, dict[Ref, _Pod]] = defaultdict(dict)
    for ref, pod in cluster[POD].read_all(_read_pod)[0]:
        if pod:
            applications[pod.app_id or f"yunikorn-{ref.namespace}-autogen"][ref] = pod
    applications.pop(without_app, None)

    @cache
    def queue_for(name: str, namespace: str) -> QueueConfig:
        queues = place(config, applicant(name, namespace, cluster)).queues
        return queues[0] if queues else config.queues[ROOT]

    leaves = list(also)
    allocations: list[Allocation] = []
    for pods in applications.values():
        first = _originator(pods)
        queue = queue_for(pods[first].queue, first.namespace)
        leaves.append(queue)
        allocations += (
            replace(
                pod.allocation,
                name=f"{ref.namespace}/{ref.name}",
                queue=queue.name,
                is_opted_out=_is_opted_out(pod, cluster),
                is_originator=ref == first and not pod.is_placeholder,
            )
            for ref, pod in pods.items()
            if pod.is_running
        )
    created = {each.name: each for leaf in leaves for each in lineage(config, leaf)}
    partition = _partition({**created, **config.queues}, allocations, cluster)
    return Usage(partition, sum(each.queue == ROOT for each in allocations))


def _originator(pods: Mapping[Ref, _Pod]) -> Ref:
    """The pod that owns the application's placeholders, or else its oldest real one."""
    owners = {name for pod in pods.values() if pod.is_placeholder for name in pod.owners}
    return min(
        pods,
        key=lambda ref: (
            pods[ref].is_placeholder,
            ref.name not in owners,
            pods[ref].allocation.created,
        ),
    )


def _is_opted_out(pod: _Pod, cluster: Lookups) -> bool:
    if pod.allows_preemption in ("true", "false") or not pod.priority_class:
        return pod.allows_preemption == "false"
    found = cluster.find(PRIORITY_CLASS, pod.priority_class)
    at = ("metadata", "annotations", kinds.ALLOW_PREEMPTION)
    return found is not None and get(found.obj, at) == "false"


def _partition(
    queues: Mapping[str, QueueConfig], allocations: Sequence[Allocation], cluster: Lookups
) -> Partition:
    allocated: dict[str, Counter[str]] = defaultdict(Counter)
    leaving: dict[str, Counter[str]] = defaultdict(Counter)
    for each in allocations:
        name = each.queue
        while name:
            allocated[name].update(each.resources)
            leaving[name].update(each.resources if each.is_leaving else {})
            name = queues[name].parent
    size: Counter[str] = Counter()
    for node in nodes_in(cluster[NODE]):
        size.update(node.room)
    states = {
        name: _state(queue, size, allocated[name], leaving[name]) for name, queue in queues.items()
    }
    return Partition(states, allocations)


def _state(queue: QueueConfig, size: Amounts, allocated: Amounts, leaving: Amounts) -> QueueState:
    properties = queue.terms.properties
    offset = properties.get(PRIORITY_OFFSET, "")
    is_int32 = re.fullmatch(r"[+-]?[0-9]{1,10}", offset) and -(2**31) <= int(offset) < 2**31
    return QueueState(
        queue.name,
        is_leaf=not queue.is_parent,
        maximum=size if queue.name == ROOT else in_nanos(queue.terms.maximum),
        guaranteed=in_nanos(queue.terms.guaranteed),
        allocated=allocated,
        leaving=leaving,
        policy=properties.get(PREEMPTION_POLICY, "default").lower(),
        is_priority_fence=properties.get(PRIORITY_POLICY, "").lower() == "fence",
        offset=int(offset) if is_int32 else 0,
    )
