"""Can the gang ever fit, on nodes that hold nothing but their DaemonSets?"""

from collections import Counter
from collections.abc import Iterator

from webhook.capacity.budget import OverBudget
from webhook.capacity.demand import Demand, demand_of
from webhook.capacity.fit import Fit, Room
from webhook.capacity.supply import Supply, fit_of, pod_sets_in
from webhook.cluster.core import DAEMON_SET, NODE
from webhook.cluster.dra import DEVICE_CLASS
from webhook.cluster.karpenter import NODE_POOL
from webhook.contracts import Context, check
from webhook.kube.resources import largest, total
from webhook.model.finding import Problem, Rule, Unknown
from webhook.model.gang import Gang, Group, PodSet, flattened, mapped
from webhook.model.needs import DEVICES, SLOTS
from webhook.model.topology import CLUSTER, Level, Topology
from webhook.model.wording import amount_text, counted, listed
from webhook.rules.homeless_pods import (
    barring_volumes,
    daemons_clause,
    homeless_pod,
    is_pinned,
    spoken,
    volumes_text,
)
from webhook.rules.references import not_known
from webhook.structs import Struct, replace

_MOST_SUBGROUPS = 8
_PINNED = ", on the nodes that the pods' nodeSelector or affinity allows"
_RULES = {
    "affinity": "need to share one value of",
    "anti-affinity": "anti-affinity on",
    "spread": "spread constraint on",
    "exclusive": "exclusive placement on",
}


GANG_DOES_NOT_FIT = Rule(
    "gang-does-not-fit",
    "warning",
    "never-starts",
    summary="No node takes the pods, or no domain of the required level could ever hold the gang.",
    remedy="Make the job smaller, or allow a wider level.",
    needs_job=True,
    raised_by="fixedCapacity",
)


@check(GANG_DOES_NOT_FIT, Gang)
def gang_does_not_fit(gang: Gang, context: Context) -> Iterator[Problem]:
    state = context.cluster.state
    if reason := gang.unknown_reason or gang.topology.unknown_reason:
        raise Unknown(reason)
    if not state[NODE].complete:
        raise not_known(NODE)
    unread = [kind for kind in (NODE_POOL, DEVICE_CLASS) if state.is_unread(kind)]
    for problem in _problems_or_bounds(gang, context.supply):
        if unread:  # Either could bring more room.
            hint = f"{problem.hint} The cluster's {unread[0].name} objects could not be read."
            problem = replace(problem, certain=False, hint=hint)
        yield problem
    if not state[DAEMON_SET].complete:
        raise Unknown("DaemonSets are not known, so their pods were left out")


def is_misfit(gang: Gang, context: Context) -> bool:
    """Return whether the rule above reports the gang."""
    try:
        return any(True for _ in gang_does_not_fit(gang, context))
    except Unknown:
        return False


def _problems_or_bounds(gang: Gang, supply: Supply) -> Iterator[Problem]:
    """Where a gang is too dear to fit, its totals or its largest pods may still rule it out."""
    try:
        yield from _problems(gang, supply)
    except OverBudget:
        with supply.budget.on_reserve():
            found = _over_in_total(gang, supply) or _largest_homeless(gang, supply)
        if not found:
            raise
        yield from found


def _over_in_total(gang: Gang, supply: Supply) -> list[Problem]:
    pod_sets = list(flattened(gang.group))
    needs = largest([total(each.total for each in pod_sets), gang.group.at_least])
    totals = replace(gang.group, pod_sets=(), subgroups=(), at_least=needs)
    problem = _misfit(replace(gang, group=totals), totals, supply)
    # A total has no priority, with which its pods could preempt a DaemonSet's.
    is_sure = supply.site(pod_sets, False).daemons == supply.site([], False).daemons
    return [replace(problem, certain=is_sure)] if problem else []


def _largest_homeless(gang: Gang, supply: Supply) -> list[Problem]:
    by_resource: dict[str, PodSet] = {}
    for each in pod_sets_in(gang.group):
        for name, need in each.requests.items():
            if name not in by_resource or by_resource[name].requests[name] < need:
                by_resource[name] = each
    tried = [*{each.name: each for each in by_resource.values()}.values()][:_MOST_SUBGROUPS]
    pods = fit_of(Group(gang.name, tuple(tried)), gang.topology.root, supply)
    return [found for each in tried if pods and (found := homeless_pod(each, gang, pods, supply))]


def _problems(gang: Gang, supply: Supply) -> Iterator[Problem]:
    """Report the smallest thing that does not fit: one pod, else a subgroup, else the gang."""
    root = gang.topology.root
    needed = {each.name for each in pod_sets_in(gang.group)}
    others = [each for each in gang.pod_sets if each.name not in needed and each.pods > 0]
    single = [*{each.name: each for each in pod_sets_in(gang.group)}.values(), *others]
    if (
        pods := fit_of(Group(gang.name, tuple(single)), root, supply)
    ) is None and not gang.group.at_least:
        if root.nodes or supply.cluster[NODE].objects or not single:
            raise Unknown("no node is known, or the size of the pods is not stated")
        raise Unknown("the cluster has no nodes yet")
    # The gang starts without the pods that it wants beyond its minimum.
    homeless = [
        problem
        if each.name in needed or not each.is_concurrent or not each.is_member
        else replace(problem, certain=False, effect="runs-otherwise")
        for each in (single if pods else ())
        if pods and (problem := homeless_pod(each, gang, pods, supply))
    ]
    yield from homeless
    if any(problem.certain for problem in homeless):
        return
    failures = _failures(gang, gang.group, supply)
    if not all(each.is_proved for each in failures):  # It was neither packed nor ruled out.
        raise OverBudget
    whole = _explained(failures, gang, gang.group, supply)
    inner = _distinct(_bound_subgroups(gang.group), supply) if whole and root.children else []
    too_large = [problem for group in inner if (problem := _misfit(gang, group, supply))]
    yield from too_large or ([whole] if whole else [])


def _bound_subgroups(group: Group) -> Iterator[Group]:
    for subgroup in group.subgroups:
        if subgroup.copies > 0:
            yield from [subgroup] if subgroup.constraint.required else ()
            yield from _bound_subgroups(subgroup)


def _distinct(groups: Iterator[Group], supply: Supply) -> list[Group]:
    """Equal subgroups are fitted once, and only so many are worth a finding."""
    first: dict[Demand, Group] = {}
    for group in groups:
        first.setdefault(demand_of(group, supply.budget), group)
    return list(first.values())[:_MOST_SUBGROUPS]


class _Failure(Struct, frozen=True):
    """An attempt of the scheduler for which no packing was found."""

    fit: Fit
    level: Level
    note: str
    is_proved: bool


def _failures(gang: Gang, group: Group, supply: Supply) -> list[_Failure]:
    """Return none if any attempt succeeds."""
    failures = []
    for attempt in gang.attempts(group):
        fit = fit_of(attempt.group, attempt.root, supply)
        level = (group.constraint.required if attempt.root.children else None) or CLUSTER
        if fit is None or (verdict := fit.verdict_at(level.rank)):
            return []
        failures.append(_Failure(fit, level, attempt.note, verdict is False))
    return failures


def _misfit(gang: Gang, group: Group, supply: Supply) -> Problem | None:
    return _explained(_failures(gang, group, supply), gang, group, supply)


def _explained(
    failures: list[_Failure], gang: Gang, group: Group, supply: Supply
) -> Problem | None:
    if not failures or not all(each.is_proved for each in failures):
        return None
    rooms = [(each.fit.best_room(each.level.rank), each) for each in failures]
    room, closest = max(rooms, key=lambda each: each[0].share if each[0] else -1)
    fit, level, note = closest.fit, closest.level, closest.note
    topology, pod_sets = gang.topology, pod_sets_in(group)
    volumes = barring_volumes(pod_sets, fit.census)
    who = group.title or ("the gang" if group is gang.group else f"subgroup {group.name}")
    where = "" if level is CLUSTER else f" within one {topology.describe(level)}"
    where += " domain" if where and topology.support.tiers else ""
    return Problem(
        group.at if group.at.path else gang.at,
        f"{who} needs {_need(fit, room)}{where}, but {_offer(fit, room)}"
        + (_PINNED if any(map(is_pinned, pod_sets)) else "")
        + (f", on the nodes that can mount {volumes_text(volumes)}" if volumes else "")
        + (daemons_clause(room.resource, pod_sets, fit.census, room.domain, supply) if room else "")
        + (f" ({note})" if note else ""),
        _way_out(fit, level, topology),
        offender=group.title or ("" if group is gang.group else group.name),
        excess=fit.load_on(room.domain if room else fit.census.root),
        certain=not _rests_on_other_pods(gang, group, supply),
    )


def _rests_on_other_pods(gang: Gang, group: Group, supply: Supply) -> bool:
    """Return whether the group fits but for rules that another workload's pods can satisfy."""

    def loosened(pod_set: PodSet) -> PodSet:
        spacing = tuple(each for each in pod_set.needs.spacing if not each.is_open)
        return replace(pod_set, needs=replace(pod_set.needs, spacing=spacing))

    is_open = any(rule.is_open for each in pod_sets_in(group) for rule in each.needs.spacing)
    return is_open and _misfit(gang, mapped(group, loosened), supply) is None


def _need(fit: Fit, room: Room | None) -> str:
    demand = fit.demand
    totals = demand.amounts
    resource = room.resource if room and room.resource in totals else max(totals, default="")
    amount = f"{amount_text(totals[resource], resource)} {spoken(resource)}" if resource else ""
    if not demand.pods:
        return amount
    return counted(demand.pods, "pod") + (f" ({amount})" if amount else "")


def _offer(fit: Fit, room: Room | None) -> str:
    if room is None:
        return "there is no domain that tight"
    is_root = room.domain is fit.census.root
    best = "the whole cluster" if is_root else f"the largest, {room.domain.name},"
    best = f"{best.rstrip(',')}, with all that its pools can add," if fit.census.spare else best
    resource, holds = room.resource, f"{best} holds {counted(room.has, 'pod')}"
    if room.has >= room.needs and len(fit.demand.shapes) > 1:
        how = " with each subgroup in one domain" if fit.demand.parts else ""
        return f"{best} cannot hold their sizes together{how}{_sizes(fit.demand, resource)}"
    if room.unit == "subgroups":
        return f"{best} has room for {room.has} of {counted(room.needs, 'subgroup')}"
    if room.unit != "pods":
        return f"{best} has {amount_text(room.has, resource)} {spoken(resource)} that it can use"
    if room.has >= room.needs:
        return "its subgroups cannot all be given a domain at once"
    if not resource:
        return f"{best} has no node that the pods may use"
    if room.spacing:
        return f"{holds} under their {_RULES[room.spacing.rule]} {room.spacing.key}"
    if resource.startswith(SLOTS):
        return f"{holds}, one a node, because of {spoken(resource)}"
    runs_out = "pod slots run" if resource == "pods" else f"{spoken(resource)} runs"
    runs_out = runs_out.removesuffix("s") if resource.startswith(DEVICES) else runs_out
    if len(fit.demand.shapes) > 1:
        return f"{best} holds {room.has} of the {room.needs} largest before {runs_out} out"
    each = dict(fit.demand.shapes[0][0].requests).get(resource)
    held = f" ({amount_text(each * room.has, resource)} {spoken(resource)})" if each else ""
    return f"{holds}{held} before {runs_out} out"


def _sizes(demand: Demand, resource: str) -> str:
    """List what the pods need of the resource, if they differ in it."""
    pods = Counter[int]()
    for shape, count in demand.shapes:
        pods[dict(shape.requests).get(resource, 0)] += count
    sizes = [f"{pods[n]} of {amount_text(n, resource)}" for n in sorted(pods, reverse=True) if n]
    return f" ({listed(sizes)} {spoken(resource)})" if len(sizes) > 1 else ""


def _way_out(fit: Fit, level: Level, topology: Topology) -> str:
    wider = [each for each in topology.levels if each.rank > level.rank]
    if lowest := fit.lowest_level(wider):
        return f"It would fit in {topology.describe(lowest)}: allow that, or make the job smaller."
    if level is not CLUSTER and fit.holds_at(CLUSTER.rank):
        return "Only the whole cluster holds it: drop the required level, or make the job smaller."
    loose = replace(fit, demand=replace(fit.demand, parts=()))
    if fit.demand.parts and loose.holds_at(CLUSTER.rank):
        return "Allow its subgroups a wider level, or make the job smaller."
    return "No level would hold it: make the job smaller, or add nodes."
