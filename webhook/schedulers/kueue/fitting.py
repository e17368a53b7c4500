"""Fit on Kueue. A pod set gets one flavor, so the nodes of several flavors do not add up."""

from collections.abc import Iterator, Mapping

from webhook.capacity.supply import pod_sets_in
from webhook.contracts import Context, check
from webhook.kube.selectors import NodeFilter
from webhook.model.finding import Problem
from webhook.model.gang import Attempt, Gang, Group, PodSet, mapped
from webhook.model.topology import UNCONSTRAINED
from webhook.model.wording import listed, quoted
from webhook.rules.fit import GANG_DOES_NOT_FIT, is_misfit
from webhook.schedulers.kueue.assignments import (
    Assignment,
    allowed_assignments,
    flavor_wants,
    reasons_against,
    topology_fault,
)
from webhook.schedulers.kueue.flavors import is_admitted, node_filter
from webhook.schedulers.kueue.forecast import QueuedPodSets, forecast
from webhook.schedulers.kueue.objects import Flavor
from webhook.schedulers.kueue.podsets import PodSetRequest, sizings
from webhook.schedulers.kueue.queues import cohorts_in, older_sizing
from webhook.schedulers.kueue.topology import levels_in, tree_of
from webhook.structs import Part, replace

_MOST_ATTEMPTS = 16


def _possible(queued: QueuedPodSets, context: Context) -> list[Assignment] | None:
    """Return every assignment that Kueue could ever make, or None if there are too many."""
    route, found = queued.route, list[Assignment]()
    assert route.queue is not None
    ceilings = cohorts_in(context.cluster).certain(route.queue)
    for requests in sizings([each for each in queued.requests if each.role.pods > 0]):
        allowed = allowed_assignments(flavor_wants(requests, route), route, ceilings)
        if allowed is None:
            return None
        found += (a for a in allowed if not any(topology_fault(r, a, route) for r in requests))
    return found


def attempts(queued: QueuedPodSets, context: Context, group: Group) -> list[Attempt]:
    """Return the group on the nodes of each choice of flavors that has the quota."""
    route = queued.route
    may_pin = route.always_places or any(each.written for each in queued.requests)
    if may_pin:
        group = mapped(group, lambda each: replace(each, needs=each.needs.once_pinned()))
    anywhere = Attempt(group if may_pin else mapped(group, queued.unpinned), queued.topology.root)
    if not route.is_known:
        return [anywhere]
    names = list(dict.fromkeys(each.name for each in pod_sets_in(group)))
    distinct = {
        tuple(flavor.name for name in names for flavor in assignment.get(name, ())): assignment
        for assignment in _possible(queued, context) or ()
    }
    if not 0 < len(distinct) <= _MOST_ATTEMPTS:  # Its pods have the nodes of all flavors.
        return [anywhere]
    return [_attempt(queued, context, group, assignment) for assignment in distinct.values()]


def _attempt(queued: QueuedPodSets, context: Context, group: Group, given: Assignment) -> Attempt:
    may_grow, filters = bool(context.supply.pools), {}
    for request in queued.requests:
        choices = [[flavor] for flavor in given.get(request.role.name, ())]
        filters[request.role.name] = node_filter(request, choices, queued.route, may_grow)
    placing = {name: flavor for name, each in given.items() for flavor in each if flavor.topology}
    names = sorted((s.name for s in pod_sets_in(group)), key=lambda n: n != queued.main.role.name)
    first = next((placing[name] for name in names if name in placing), None)
    root = tree_of(first, queued.topology, context) if first else queued.topology.root
    in_tree = {name for name, each in placing.items() if first and each.levels == first.levels}
    if first and not set(levels_in(first, queued.topology)) <= set(queued.topology.levels):
        in_tree = set()  # Its levels are ranked in another order than the group's.
    note = _note(queued, context, names[0], given.get(names[0], ())) if names else ""
    group = mapped(group, lambda each: each if each.name in placing else queued.unpinned(each))
    return Attempt(_narrowed(group, filters, in_tree, placing), root, note)


def _narrowed(
    group: Group,
    filters: Mapping[str, NodeFilter],
    in_tree: set[str],
    placing: Mapping[str, Flavor],
) -> Group:
    def pod_sets() -> Iterator[PodSet]:
        for each in group.pod_sets:
            # Kueue counts every DaemonSet's pod, whatever its priority.
            needs = replace(each.needs, priority=None) if each.name in placing else each.needs
            yield replace(each, node_filter=filters[each.name], needs=needs)

    is_bound = all(each.name in in_tree for each in pod_sets_in(group))
    return replace(
        group,
        pod_sets=tuple(pod_sets()),
        constraint=group.constraint if is_bound else UNCONSTRAINED,
        subgroups=tuple(_narrowed(each, filters, in_tree, placing) for each in group.subgroups),
    )


def _note(queued: QueuedPodSets, context: Context, role: str, flavors: tuple[Flavor, ...]) -> str:
    """Name the pods' flavor, and say why each of the others is out."""
    route, names = queued.route, [flavor.name for flavor in flavors]
    if route.queue is None or not names:
        return ""
    ceilings = cohorts_in(context.cluster).certain(route.queue)
    clauses = [f"in flavor {listed(map(quoted, names))}"]
    for want in flavor_wants(queued.requests, route):
        for name in names if role in want.charges else ():
            if name in want.objections:
                clauses += reasons_against(want, ceilings, "does no better", but=name)
    return "; ".join(clauses)


class OnIdleQueue(Part, frozen=True):
    """A queued job, with the gangs that the general rule fits."""

    queued: QueuedPodSets
    gangs: tuple[Gang, ...]


@check(GANG_DOES_NOT_FIT, OnIdleQueue)
def placed_badly(idle: OnIdleQueue, context: Context) -> Iterator[Problem]:
    """The nodes could hold the pods, but not as Kueue goes about it. A busy queue may differ."""
    queued = idle.queued
    workload, requests = queued.workload, queued.requests
    if not queued.sees_nodes(context) or not queued.topology.root.nodes or workload.is_estimate:
        return
    if any(is_admitted(each.role) for each in requests) or any(map(_has_remainder, requests)):
        return
    outcomes = [forecast(queued, each, context, proves=False) for each in sizings(requests)]
    # Nodes that are yet to come may make room for a job that has not been admitted.
    troubled = [f for f in outcomes if f.trouble and (f.assignment or not context.supply.pools)]
    if not troubled or _possible(queued, context) == []:
        return
    if any(is_misfit(gang, context) for gang in idle.gangs):
        return
    trouble, hint = troubled[0].trouble, troubled[0].hint
    if troubled[0].assignment is None:
        trouble = f"Kueue would not admit the job even to an idle queue: {trouble}"
        hint = "It places all pod sets at once and in order. Make them smaller, or add nodes."
    hint += f" {older_sizing(workload)}" if len(troubled) < len(outcomes) else ""
    yield Problem(workload.size_at, trouble, hint, certain=False)


def _has_remainder(request: PodSetRequest) -> bool:
    """That is reported with the annotations."""
    return any(request.role.pods % each.size for each in request.slices)
