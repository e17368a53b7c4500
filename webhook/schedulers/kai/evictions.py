"""Whom KAI evicts for a gang: lower priorities, queues above their share, and pods it can move."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress

from webhook.capacity.holdings import (
    Holdings,
    Sharer,
    above_share,
    held,
    nanos_of,
    requested,
    scarce_first,
    shared_out,
    summed,
)
from webhook.capacity.queues import path_to_root
from webhook.cluster.priorities import priority_of
from webhook.contracts import Context
from webhook.kube.fields import Field
from webhook.kube.kinds import Ref
from webhook.kube.patch import get
from webhook.kube.quantity import ZERO
from webhook.model.finding import Unknown
from webhook.model.waiting import Applicant, GroupStatus
from webhook.schedulers.kai.kinds import QUEUE
from webhook.schedulers.kai.preemptibility import Standing, why_non_preemptible
from webhook.schedulers.kai.queues import UNITS, QueuedGang, queue_tree
from webhook.structs import Struct

_USUAL_CLASS = "train"  # The pod-grouper gives it to a job that names none.


def stays(group: GroupStatus, context: Context) -> bool:
    spec = Field(group.obj)["spec"]
    with suppress(Unknown):
        standing = Standing(spec["preemptibility"].text(), spec["priorityClassName"].text())
        return bool(why_non_preemptible(standing, context))
    return False


def _standings(applicant: Applicant) -> list[Standing]:
    return [s for each in applicant.parts if isinstance(each, QueuedGang) for s in each.standings]


def _priority(applicant: Applicant, context: Context) -> int:
    if applicant.groups:
        return max(group.priority for group in applicant.groups.values())
    names = (*(each.class_name for each in _standings(applicant)), "", _USUAL_CLASS)
    found = (priority_of(name, context.cluster) for name in names)
    return next((each.value for each in found if each and each.class_name), 0)


class _Contest(Struct, frozen=True):
    """A gang, and the one resource that it is most likely to lack."""

    applicant: Applicant
    path: list[str]  # From its queue up.
    resource: str
    holdings: Holdings
    context: Context

    @property
    def need(self) -> int:
        return self.applicant.gang.min_resources[self.resource].nanos

    def used(self, queue: str) -> int:
        return nanos_of(summed(self.holdings, queue_tree(self.context), held), queue, self.resource)

    def stated(self, queue: str, field: str) -> float:
        """To KAI, -1 is unlimited and what is left out is zero."""
        (key, unit), stored = UNITS[self.resource], self.context.cluster.find(QUEUE, queue)
        value = get(stored and stored.obj, ("spec", "resources", key, field))
        return 0 if type(value) not in (int, float) else math.inf if value < 0 else value * unit

    def fair_shares(self) -> Mapping[str, float]:
        """Each queue gets its quota first, and then by weight some of what its parent has left."""
        tree, groups = queue_tree(self.context), self.holdings.groups
        sums = summed(self.holdings, tree, requested)
        more = 0 if any(ref in groups for ref in self.applicant.groups) else self.need
        # KAI divides the ready nodes, less what the pods of other schedulers take.
        own = sum(each.held.get(self.resource, ZERO).nanos for each in groups.values())
        shares: dict[str, float] = {"": self.holdings.idle.get(self.resource, 0) + own}
        for parent in (parents := [""]):
            sharers = {}
            for name in (
                n for n, q in tree.queues.items() if q.parent == parent and n not in shares
            ):
                wanted = nanos_of(sums, name, self.resource) + more * (name in self.path)
                most, weight = (
                    min(wanted, self.stated(name, "limit")),
                    self.stated(name, "overQuotaWeight"),
                )
                quota = self.stated(name, "quota")
                least = min(most, shares[parent] if quota == math.inf else quota)
                sharers[name] = Sharer(least, most, weight if weight < math.inf else 0)
            shares |= shared_out(shares[parent], sharers)
            parents += sharers.keys() & tree.parents
        return shares

    def reclaimed(self) -> Iterator[Ref]:
        """It takes from queues above their share, or within its quota from any above theirs."""
        shares, tree = self.fair_shares(), queue_tree(self.context)
        if self.used(self.path[0]) + self.need > shares.get(self.path[0], 0):
            return
        for other in self.holdings.by_queue:
            # Two queues are compared where their branches part.
            theirs = [each.name for each in path_to_root(tree, other)]
            parted = zip(reversed(self.path), reversed(theirs), strict=False)
            for own, rival in [pair for pair in parted if pair[0] != pair[1]][:1]:
                keeps = shares.get(rival, 0)
                if self.used(own) + self.need <= self.stated(own, "quota"):
                    keeps = min(keeps, self.stated(rival, "quota"))
                groups = _preemptible(other, self.holdings, self.context)
                yield from above_share(groups, self.resource, self.used(rival) - keeps)

    def moved(self) -> Iterator[Ref]:
        """Where enough is free in total, it packs smaller pods together for a preemptible gang."""
        is_allowed = all(self.used(q) + self.need <= self.stated(q, "limit") for q in self.path)
        if not is_allowed or self.need > self.holdings.idle.get(self.resource, 0):
            return
        with suppress(Unknown):
            if any(why_non_preemptible(each, self.context) for each in _standings(self.applicant)):
                return
        sizes = (each.requests.get(self.resource, ZERO) for each in self.applicant.gang.pod_sets)
        size = max(sizes, default=ZERO)
        is_swap = self._can_swap(size.nanos)
        for queue in self.holdings.by_queue:
            for ref, group in _preemptible(queue, self.holdings, self.context):
                pod, holds = (
                    each.get(self.resource, ZERO) for each in (group.largest_pod, group.held)
                )
                # Several pods with a level go back to the domain that they came from.
                is_tied = holds > pod and get(group.obj, ("spec", "topologyConstraint"))
                if pod and (pod < size or is_swap) and not is_tied:
                    yield ref

    def _can_swap(self, size: int) -> bool:
        """Return whether it can empty a domain, into the room that the gang's pods have elsewhere.

        It passes over a gang that is no easier than one which it has just failed to place.
        """
        if not (size and self.applicant.gang.constraint.required):
            return False
        others = (g for ref, g in self.holdings.groups.items() if ref not in self.applicant.groups)
        if any(g.requested and not g.held and not stays(g, self.context) for g in others):
            return False
        places = sum(each.get(self.resource, 0) // size for each in self.holdings.gaps)
        return places * size >= self.need


def _preemptible(queue: str, holdings: Holdings, context: Context) -> list[tuple[Ref, GroupStatus]]:
    groups = holdings.by_queue.get(queue, ())
    return [(ref, group) for ref, group in groups if group.held and not stays(group, context)]


def victims(applicant: Applicant, holdings: Holdings, context: Context) -> Iterator[Ref]:
    gang, priority = applicant.gang, _priority(applicant, context)
    queues = path_to_root(queue_tree(context), gang.queue.name if gang.queue else "")
    if not (path := [queue.name for queue in queues]):
        return
    yield from (
        r for r, group in _preemptible(path[0], holdings, context) if group.priority < priority
    )
    for resource in scarce_first(gang.min_resources.keys() & UNITS.keys())[:1]:
        contest = _Contest(applicant, path, resource, holdings, context)
        yield from (*contest.reclaimed(), *contest.moved())
