"""A gang that waits for room: where it comes closest, and which pods are in the way."""

import math
from collections import defaultdict
from collections.abc import Iterator

from webhook.capacity.budget import Budget
from webhook.capacity.fit import Fit, Room
from webhook.capacity.supply import Supply, fit_of
from webhook.cluster.core import DAEMON_SET
from webhook.engine.admission import Result
from webhook.engine.environment import Environment, context_of
from webhook.kube.kinds import Ref
from webhook.kube.quantity import NANO, ZERO
from webhook.model.gang import Gang
from webhook.model.request import Request
from webhook.model.topology import CLUSTER, Domain, Level
from webhook.model.wording import amount_text, counted, listed
from webhook.questions.answers import Case, Details, Reason, largest_holders
from webhook.questions.present import FIT_RULE
from webhook.structs import Struct, replace


class _Miss(Struct, frozen=True):
    gang: Gang
    fit: Fit
    level: Level
    room: Room


def _supply(case: Case, environment: Environment) -> Supply:
    request = Request(case.job.obj, namespace=case.job.ref.namespace)
    supply = context_of(request, environment, case.present.today).supply
    return replace(supply, budget=Budget(math.inf))


def _fits(gang: Gang, supply: Supply) -> Iterator[tuple[Fit, Level]]:
    for attempt in gang.attempts(gang.group):
        if fit := fit_of(attempt.group, attempt.root, supply):
            yield fit, (gang.constraint.required if attempt.root.children else None) or CLUSTER


def room_reasons(case: Case, on_busy: Result) -> Iterator[Reason]:
    if not any(finding.rule == FIT_RULE for finding in on_busy.findings):
        return
    supply = _supply(case, case.present.busy)
    misses = [
        _Miss(gang, fit, level, room)
        for gang in on_busy.subject.gangs
        for fit, level in _fits(gang, supply)
        if not fit.holds_at(level.rank) and (room := fit.best_room(level.rank))
    ]
    if not misses:  # The scheduler goes about it in a way that the counts do not show.
        summary = "It waits for room: the free nodes do not hold it as its scheduler places pods."
        yield Reason("fragmented", summary, "Wait for other jobs to end, or make it smaller.")
        return
    miss = max(misses, key=lambda each: each.room.share)
    yield _reason(case, miss, bool(_supply(case, case.present.empty).pools))


def _reason(case: Case, miss: _Miss, may_grow: bool) -> Reason:
    gang, fit, level, room = miss.gang, miss.fit, miss.level, miss.room
    resource, root = room.resource, fit.census.root
    need = fit.demand.amounts.get(resource, 0)
    loose = replace(fit, demand=replace(fit.demand, parts=()))
    grow = " An autoscaler may add nodes." if may_grow else ""

    def details() -> Details:
        return _in_the_way(case, miss)

    if (level is not CLUSTER or fit.demand.parts) and loose.holds_at(CLUSTER.rank):
        name = "domain" if level is CLUSTER else gang.topology.describe(level)
        wider = fit.lowest_level([each for each in gang.topology.levels if each.rank > level.rank])
        instead = f"require {gang.topology.describe(wider)}" if wider else "require no level"
        best = f": the best, {room.domain.name}, has room for {_share(room)}"
        return Reason(
            "fragmented",
            f"It fits in total, but no {name} has room now{best if room.has < room.needs else ''}.",
            f"Wait for the pods in the way to end, or create it again and {instead}.{grow}",
            details,
        )
    free = fit.census.total_of(resource) if need else 0
    # The pods of the job itself that are placed already need no more room.
    free += sum(pod.requests.get(resource, ZERO).nanos for pod in case.family.bound)
    amounts = [f"{amount_text(each, resource)} {resource}" for each in (need, free)]
    if need and free >= need:
        return Reason(
            "fragmented",
            f"It fits in total, but the free {amounts[1]} are spread too thinly: the nodes have "
            f"room for {_share(fit.measured(root))}.",
            f"Wait for the pods in the way to end, or use smaller pods.{grow}",
            details,
        )
    lack = f"it needs {amounts[0]}, and the nodes that it may use have {amounts[1]} free"
    return Reason(
        "nodes-full",
        f"It waits for room: {lack if need else f'the nodes have room for {_share(room)}'}.",
        f"Wait for other jobs to end, or make it smaller.{grow}",
        details,
    )


def _share(room: Room) -> str:
    if room.unit in ("pods", "subgroups"):
        return f"{room.has} of its {counted(room.needs, room.unit[:-1])}"
    has, needs = (amount_text(each, room.unit) for each in (room.has, room.needs))
    return f"{has} of its {needs} {room.unit}"


def _closest(case: Case, miss: _Miss) -> Domain:
    """An empty domain that is too small comes closest, and is no use to wait for."""
    supply = _supply(case, case.present.empty)
    missed = miss.gang.name, miss.gang.scheduler
    gangs = [g for g in case.on_empty.subject.gangs if (g.name, g.scheduler) == missed]
    large_enough = {
        domain.name
        for gang in gangs
        for fit, level in _fits(gang, supply)
        for domain in fit.census.root.within(level.rank)
        if fit.holds(domain)
    }
    domains = (d for d in miss.fit.census.root.within(miss.level.rank) if d.name in large_enough)
    return max(domains, key=lambda each: miss.fit.measured(each).share, default=miss.room.domain)


def _in_the_way(case: Case, miss: _Miss) -> Details:
    domain, families = _closest(case, miss), case.present.families
    resource = miss.fit.room(domain).resource or miss.room.resource
    filters = miss.fit.demand.filters
    nodes = [
        node
        for node in domain.nodes
        if any(f.admits(node.name, node.labels, node.taints) for f in filters) or not filters
    ]
    amounts, places = [], defaultdict[Ref, list[str]](list)
    for node in nodes:
        for pod in families.on_node.get(node.name, ()):
            top = families.top_of(pod.stored.ref)
            held = NANO if resource == "pods" else pod.requests.get(resource, ZERO).nanos
            if held and top != case.job.ref and top.kind is not DAEMON_SET:
                amounts.append((top, held))
                places[top].append(node.name)
    where = {top: f"on {listed(names)}" for top, names in places.items()}
    holders, more = largest_holders(amounts, resource, where)
    evidence = []
    if miss.level is not CLUSTER and domain.name != miss.room.domain.name:
        room = _share(miss.fit.room(domain))
        evidence.append(f"Of the domains that are large enough, {domain.name} has room for {room}.")
    if down := [node.name for node in nodes if node.name in case.present.unavailable]:
        evidence.append(f"Cordoned or not ready: {listed(down)}.")
    return Details((*evidence, *more), holders)
