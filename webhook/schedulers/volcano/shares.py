"""What Volcano lets a queue have now, beyond its capability, and whom it evicts for a gang.

A group passes two gates. To be let into its queue, its minResources must fit beside those of the
groups that were let in before. To be placed, its pods must fit beside the queue's bound pods.
"""

import math
from collections.abc import Iterator, Mapping
from itertools import islice

from webhook.capacity.holdings import (
    Holdings,
    Sharer,
    above_share,
    in_use,
    nanos_of,
    requested,
    scarce_first,
    shared_out,
    summed,
)
from webhook.capacity.queues import path_to_root
from webhook.cluster.core import NODE, allocatable_in
from webhook.cluster.indexes import index
from webhook.cluster.priorities import priority_of
from webhook.cluster.state import Collection
from webhook.contracts import Context
from webhook.kube.fields import Field, Json
from webhook.kube.kinds import Ref
from webhook.kube.patch import get
from webhook.kube.quantity import NANO, ZERO, Quantity
from webhook.kube.resources import Resources, is_quota_key, largest, read_resources, total
from webhook.model.queue import QueueRef, QueueTree
from webhook.model.waiting import Allotment, Applicant, GroupStatus, Obstacle
from webhook.model.wording import amount_text, listed, quoted
from webhook.model.workload import Workload
from webhook.schedulers.volcano.configuration import configuration_of
from webhook.schedulers.volcano.guarantees import room_beside_guarantees
from webhook.schedulers.volcano.kinds import QUEUE
from webhook.schedulers.volcano.pairing import pairing_of
from webhook.schedulers.volcano.preemption import evicts_once_queued, preemption_at_stake
from webhook.schedulers.volcano.queues import ROOT, queue_tree
from webhook.schedulers.volcano.squatters import squatted_by
from webhook.structs import Struct, replace

_ROUNDING = NANO // 10_000  # Volcano takes amounts that are this close for equal.
_MOST_SQUATTERS = 16  # Each costs a fit, in every trial.
_HELP = "Wait for a holder to end, make the job smaller, or use another queue."


def min_resources(group: Json) -> Resources:
    stated = read_resources(Field(group)["spec", "minResources"])
    return {name: each for name, each in stated.items() if each and not is_quota_key(name)}


@index()
def allocated(holdings: Holdings, tree: QueueTree, queues: Collection) -> Mapping[str, Resources]:
    stated = queues.read_all(_read_allocated)[0]
    return in_use(holdings, tree, {ref.name: each for ref, each in stated})


def _read_allocated(queue: Field) -> Resources:
    return read_resources(queue["status", "allocated"])


def _reserved(group: GroupStatus) -> Resources:
    return {
        name: Quantity(max(each.nanos - group.held.get(name, ZERO).nanos, 0))
        for name, each in group.reserved.items()
    }


def _within_minimum(group: GroupStatus) -> Resources:
    """What a group holds beyond its minResources keeps no other out of the queue."""
    least = min_resources(group.obj) if group.held else {}
    return {name: min(each, least[name]) for name, each in group.held.items() if name in least}


@index()
def _all_reserved(holdings: Holdings) -> Resources:
    return total(map(_reserved, holdings.groups.values()))


class _Terms(Struct, frozen=True):
    """What a queue's spec gives it beside its capability."""

    weight: int
    guarantee: Resources
    deserved: Resources
    is_reclaimable: bool


def _read_terms(queue: Field) -> _Terms:
    spec = queue["spec"]
    return _Terms(
        max(spec["weight"].integer(1), 1),
        read_resources(spec["guarantee", "resource"]),
        read_resources(spec["deserved"]),
        spec["reclaimable"].value is not False,
    )


@index()
def _terms(queues: Collection) -> Mapping[str, _Terms]:
    return {ref.name: each for ref, each in queues.read_all(_read_terms)[0]}


def allotments(holdings: Holdings, context: Context) -> Iterator[Allotment]:
    """A share by weight is no promise, since it shrinks when other queues want more."""
    queues, tree = context.cluster[QUEUE], queue_tree(context)
    used, whole = allocated(holdings, tree, queues), allocatable_in(context.cluster[NODE])
    for name, terms in _terms(queues).items():
        if (queue := tree.queues.get(name)) and name != ROOT:
            promised, parent = largest([terms.guarantee, terms.deserved]), queue.parent
            for resource in sorted({*whole, *promised, *queue.limits, *used[name]}):
                quota, limit = promised.get(resource), queue.limits.get(resource)
                yield Allotment(
                    name,
                    "" if parent == ROOT else parent,
                    resource,
                    None if quota is None else quota.nanos,
                    None if limit is None else limit.nanos,
                    nanos_of(used, name, resource),
                )


class _Asking(Struct, frozen=True):
    applicant: Applicant
    ref: QueueRef
    holdings: Holdings
    context: Context

    def used(self, queue: str, resource: str) -> int:
        sums = allocated(self.holdings, self.ref.tree, self.context.cluster[QUEUE])
        return nanos_of(sums, queue, resource)

    def room(self, queue: str, resource: str) -> tuple[float, set[str]]:
        """Return the most that the queue may hold, and those whose guarantees make it less."""
        left, others = room_beside_guarantees(replace(self.ref, name=queue), resource, self.context)
        return math.inf if left is None else left, others

    def whole(self, resource: str) -> int:
        return allocatable_in(self.context.cluster[NODE]).get(resource, 0)

    def shares(self, resource: str) -> Mapping[str, float]:
        """Return what each queue deserves. `proportion` counts the pods that wait, too."""
        terms, known = _terms(self.context.cluster[QUEUE]), configuration_of(self.context)
        if not (known and known.shares_by_weight):
            return {name: each.deserved.get(resource, ZERO).nanos for name, each in terms.items()}
        sums, own = summed(self.holdings, self.ref.tree, requested), self.ref.name
        wants = {q: nanos_of(sums, q, resource) for q in self.holdings.by_queue if q in terms}
        wants[own] = wants.get(own, 0) + self._not_yet_requested(resource)
        whole, weights = self.whole(resource), sum(terms[name].weight for name in wants)
        sharers = {}
        for name, wanted in wants.items():
            each, most = terms[name], min(wanted, self.room(name, resource)[0])
            first = min(whole * each.weight / weights, most)
            least = max(first, each.guarantee.get(resource, ZERO).nanos)
            sharers[name] = Sharer(least, most, each.weight)
        return shared_out(whole, sharers)

    def _not_yet_requested(self, resource: str) -> int:
        gang, groups = self.applicant.gang, self.applicant.groups
        pods = total(each.total for each in gang.pod_sets if each.is_concurrent)
        counted = total(
            each.requested for ref, each in groups.items() if ref in self.holdings.groups
        )
        wanted = max(pods.get(resource, ZERO), gang.min_resources[resource])
        return max(wanted.nanos - counted.get(resource, ZERO).nanos, 0)


def _asking(applicant: Applicant, holdings: Holdings, context: Context) -> _Asking | None:
    ref = applicant.gang.queue
    if ref is None or ref.name not in _terms(context.cluster[QUEUE]):
        return None
    ref = replace(ref, tree=queue_tree(context))
    return _Asking(applicant, ref, holdings, context) if ref.name in ref.tree.queues else None


def _lack(need: int, resource: str, left: float, why: str, queue: str) -> Obstacle:
    has = amount_text(max(int(left + _ROUNDING) // _ROUNDING // 10 * _ROUNDING * 10, 0), resource)
    return Obstacle(
        "quota",
        f"It waits for quota: it needs {amount_text(need, resource)} {resource}, and queue "
        f"{quoted(queue)} can have only {has} more {why}.",
        _HELP,
        f"queue {queue}",
        resource,
    )


def obstacles(applicant: Applicant, holdings: Holdings, context: Context) -> Iterator[Obstacle]:
    if (asking := _asking(applicant, holdings, context)) is None:
        return
    name, known = asking.ref.name, configuration_of(context)
    if asking.ref.tree.queues[name].closed:
        yield Obstacle(
            "held",
            f"It is held: queue {quoted(name)} is closed.",
            "Ask an operator to open the queue, or use another.",
            f"queue {name}",
        )
    if not known or known.limits_queues:
        yield from _to_be_placed(asking)
    if not known or known.enqueues:
        yield from _to_be_let_in(asking)


def _to_be_placed(asking: _Asking) -> Iterator[Obstacle]:
    name, needs = asking.ref.name, asking.applicant.gang.min_resources
    known = configuration_of(asking.context)
    for resource in scarce_first(needs):
        need = needs[resource].nanos
        for queue in path_to_root(asking.ref.tree, name):
            room, others = asking.room(queue.name, resource)
            if others and need > (left := room - asking.used(queue.name, resource)):
                why = f"beside the guarantee of {listed(sorted(others))}"
                yield _lack(need, resource, left, why, queue.name)
        if known and known.shares_by_weight and asking.whole(resource):
            left = asking.shares(resource)[name] - asking.used(name, resource)
            if need > left + _ROUNDING:
                why = "of its share by weight, for which the waiting pods of other queues count too"
                yield replace(_lack(need, resource, left, why, name), is_derived=True)


def _is_squatted(asking: _Asking) -> bool:
    reserving = (each for each in asking.holdings.groups.values() if each.reserved)
    for each in islice(reserving, _MOST_SQUATTERS):
        group = Field(each.obj)
        context = replace(asking.context, namespace=group["metadata", "namespace"].text())
        if not squatted_by(group, context).isdisjoint(asking.applicant.gang.min_resources):
            return True
    return False


def _to_enter(asking: _Asking) -> Resources:
    """Return the minResources that have yet to be let in."""
    gang, groups = asking.applicant.gang, asking.applicant.groups.values()
    if not groups:  # gangkeeper adds no totals where they would keep a gang from evicting others.
        jobs = (each for each in asking.applicant.parts if isinstance(each, Workload))
        is_volcanos = any(pairing_of(each).is_per_replica for each in jobs)  # It adds them itself.
        is_spared = not is_volcanos and (
            evicts_once_queued(gang, asking.context) or _is_squatted(asking)
        )
        return {} if is_spared else gang.min_resources
    outside = (each for each in groups if get(each.obj, ("status", "phase")) in (None, "Pending"))
    return total(min_resources(each.obj) for each in outside)


def _to_be_let_in(asking: _Asking) -> Iterator[Obstacle]:
    holdings, tree, needs = asking.holdings, asking.ref.tree, _to_enter(asking)
    known = configuration_of(asking.context)
    for resource in scarce_first(needs):
        need = needs[resource].nanos
        for queue in (
            path_to_root(tree, asking.ref.name) if not known or known.limits_queues else ()
        ):
            kept = nanos_of(summed(holdings, tree, _reserved), queue.name, resource)
            used = nanos_of(summed(holdings, tree, _within_minimum), queue.name, resource)
            if kept and need > (left := asking.room(queue.name, resource)[0] - used - kept):
                why = f"beside the {amount_text(kept, resource)} reserved for jobs that wait in it"
                yield replace(
                    _lack(need, resource, left, why, queue.name), is_derived=True, is_at_entry=True
                )
        if known and known.overcommit and asking.whole(resource):
            kept = _all_reserved(holdings).get(resource, ZERO).nanos
            idle = asking.whole(resource) * known.overcommit - holdings.on_nodes.get(resource, 0)
            if need + kept > idle + _ROUNDING:
                yield _overused(need, kept, resource)


def _overused(need: int, kept: int, resource: str) -> Obstacle:
    reserved = f", where {amount_text(kept, resource)} are reserved for other jobs that wait"
    return Obstacle(
        "nodes-full",
        f"It waits to be let into its queue: its {amount_text(need, resource)} {resource} would "
        f"overcommit the cluster{reserved if kept else ''}.",
        "Wait for a holder to end, or make the job smaller.",
        "Volcano's reservations",
        resource,
        is_derived=True,
        is_at_entry=True,
    )


def victims(applicant: Applicant, holdings: Holdings, context: Context) -> Iterator[Ref]:
    known, gang = configuration_of(context), applicant.gang
    if not known or (asking := _asking(applicant, holdings, context)) is None:
        return
    if any(_to_be_let_in(asking)):
        return
    name = asking.ref.name
    has_level = any(each.constraint.is_set for each in gang.group.walk())
    # It evicts on one node at a time, which cannot bring a queue back under its capability.
    is_over = any(
        asking.used(name, each) > asking.room(name, each)[0] for each in gang.min_resources
    )
    if known.preempts and not (is_over or (has_level and preemption_at_stake(gang, context))):
        classes = (each.text() for each in reversed(gang.priority_classes))
        own = priority_of(next(classes, ""), context.cluster)
        for ref, group in holdings.by_queue.get(name, ()) if own and own.preempts else ():
            if own and group.held and group.priority < own.value:
                yield ref
    for resource in scarce_first(gang.min_resources)[:1] if known.reclaims else ():
        shares = asking.shares(resource)
        if asking.used(name, resource) + gang.min_resources[resource].nanos > shares[name]:
            return
        for other, terms in _terms(context.cluster[QUEUE]).items():
            if other != name and terms.is_reclaimable:
                excess = asking.used(other, resource) - shares.get(other, 0)
                yield from above_share(holdings.by_queue.get(other, ()), resource, excess)
