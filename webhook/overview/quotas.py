"""Each queue's quota of GPUs beside its use, and quotas that the nodes cannot honour."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from webhook.cluster.core import NODE, allocatable_in, nodes_in
from webhook.contracts import Context
from webhook.kube.quantity import NANO
from webhook.model.waiting import Allotment
from webhook.overview.gpus import gpus_by_dra, gpus_in, is_accelerator
from webhook.overview.stalls import Stall
from webhook.questions.present import Change, Present
from webhook.structs import Struct


class QueueUse(Struct, frozen=True):
    """In GPUs. None is no quota, or no limit."""

    scheduler: str
    name: str
    parent: str
    quota: float | None
    limit: float | None
    used: float
    borrowed: float
    waiting: tuple[Stall, ...]

    @property
    def wanted(self) -> float:
        return sum(each.wanted for each in self.waiting)


class Overpromise(Struct, frozen=True):
    scheduler: str
    resource: str
    flavor: str
    promised: float
    on_nodes: float


Allotments = dict[str, list[Allotment]]  # By scheduler.


def allotments_of(present: Present, context: Context) -> Allotments:
    """KAI has one figure for the GPUs of every make, so only those that exist are kept."""
    holdings, on_nodes = present.free(Change()).holdings, allocatable_in(context.cluster[NODE])
    found = {}
    for each in context.registry.schedulers:
        of_all = each.waiting.allotments(holdings[each.name], context) if each.waiting else ()
        of_gpus = [allotment for allotment in of_all if is_accelerator(allotment.resource)]
        kinds = [a.resource for a in of_gpus if a.flavor or a.used or a.resource in on_nodes]
        kinds = kinds or [allotment.resource for allotment in of_gpus[:1]]
        found[each.name] = [allotment for allotment in of_gpus if allotment.resource in kinds]
    return found


def queue_uses(allotments: Allotments, stalls: Sequence[Stall]) -> list[QueueUse]:
    by_queue, waiting = defaultdict(list), defaultdict(list)
    for scheduler, of_scheduler in allotments.items():
        for each in of_scheduler:
            by_queue[scheduler, each.queue].append(each)
    for stall in stalls:
        if stall.queue and stall.is_in_line:
            waiting[stall.scheduler, stall.queue].append(stall)
    return [
        _use(scheduler, name, by_queue[scheduler, name], waiting[scheduler, name])
        for scheduler, name in sorted({*by_queue, *waiting})
    ]


def _use(scheduler: str, name: str, parts: list[Allotment], waiting: list[Stall]) -> QueueUse:
    quotas, limits = [each.quota for each in parts], [each.limit for each in parts]
    return QueueUse(
        scheduler,
        name,
        next((each.parent for each in parts), ""),
        sum(filter(None, quotas)) / NANO if any(each is not None for each in quotas) else None,
        sum(filter(None, limits)) / NANO if limits and None not in limits else None,
        sum(each.used for each in parts) / NANO,
        sum(max(each.used - each.quota, 0) for each in parts if each.quota is not None) / NANO,
        tuple(waiting),
    )


def overpromises(allotments: Allotments, context: Context) -> Iterator[Overpromise]:
    """Nothing is said of nodes that are not known, or that an autoscaler may add to."""
    nodes = () if context.supply.pools else nodes_in(context.cluster[NODE])
    devices = gpus_by_dra(context.cluster.state)
    by_dra = {node.name: devices[node.name] * NANO for node in nodes if not gpus_in(node.room)}
    for scheduler, of_scheduler in allotments.items() if nodes else ():
        promises = defaultdict(list)
        for each in of_scheduler:
            promises[each.resource, each.flavor].append(each)
        for (resource, flavor), parts in promises.items():
            labels = parts[0].node_labels.items()
            suited = (node for node in nodes if labels <= node.labels.items())
            has = sum(node.room.get(resource) or by_dra.get(node.name, 0) for node in suited)
            if (promised := _promised(parts)) > has:
                yield Overpromise(scheduler, resource, flavor, promised / NANO, has / NANO)


def _promised(parts: list[Allotment]) -> int:
    """A parent's quota is divided among its children, and either may promise the more."""
    names, parents = {each.queue for each in parts}, {each.parent for each in parts}
    tops = (each for each in parts if each.flavor or each.parent not in names)  # Cohorts are none.
    leaves = (each for each in parts if each.queue not in parents)
    return max(sum(each.quota or 0 for each in level) for level in (tops, leaves))
