"""Which pod sets are given the job's level.

Any level, even a preferred one, rules out the flavors without it, and makes Kueue pick the nodes.
So one that the user did not require by name is written only if the job is shown to start with it.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from webhook.capacity.budget import OverBudget
from webhook.contracts import Context, check
from webhook.kube.resources import is_extended
from webhook.model.finding import Problem
from webhook.model.gang import Gang
from webhook.model.topology import Constraint, Objection
from webhook.model.wording import listed, quoted
from webhook.model.workload import Injection, annotation, stated_pods
from webhook.planning.proving import NAME_IT
from webhook.planning.topology_request import request_of
from webhook.rules.confinement import pods_in, working_roles
from webhook.rules.level_limit import widest_allowed
from webhook.rules.topology import NOT_APPLIED
from webhook.schedulers.kueue.assignments import Assignment, flavor_wants, tried_assignments
from webhook.schedulers.kueue.flavors import groups_of
from webhook.schedulers.kueue.forecast import Forecast, QueuedPodSets, forecast
from webhook.schedulers.kueue.keys import GROUP_NAME, INDEX_OFFSET, PREFERRED, REQUIRED
from webhook.schedulers.kueue.kinds import NAME
from webhook.schedulers.kueue.objects import Route
from webhook.schedulers.kueue.pairing import KueuePairing
from webhook.schedulers.kueue.podsets import PodSetRequest, sizings
from webhook.schedulers.kueue.preferences import cost_of
from webhook.schedulers.kueue.queues import cohorts_in
from webhook.schedulers.kueue.topology import level_of
from webhook.structs import Struct, replace

_PAIR = "gangkeeper"

Plan = Mapping[str, Mapping[str, str]]  # Annotations by role.


class _Plans(Struct, frozen=True):
    in_order: list[Plan]  # From the one that keeps most pods together.
    least: Plan  # It asks least, and is written where none would work.
    is_preference: bool


def injection(queued: QueuedPodSets, gang: Gang, context: Context) -> Injection:
    queued = _without_ours(queued)
    plans = _plans(queued, gang.constraint, context)
    if not plans:
        return {}
    plan = plans.least
    with suppress(OverBudget):
        plan = _best(plans, queued, context)
    levels = {annotation(k, role): value for role, its in plan.items() for k, value in its.items()}
    return {**_index_offset(plan, queued), **levels}


def _index_offset(plan: Plan, queued: QueuedPodSets) -> Injection:
    """In a group, Kueue takes 1 off each worker's index, and drops the order if one falls below 0.

    An offset that is there already, perhaps from Kueue's own webhook, says where the workers start.
    """
    first = queued.workload.pairing(NAME, KueuePairing).first_index
    roles = (each.role for each in queued.requests if GROUP_NAME in plan.get(each.role.name, {}))
    ordered = (r for r in roles if r.pods > 1 or r.pod_metadata.annotation(INDEX_OFFSET))
    workers = next(ordered, None)
    if workers is None or first is None:
        return {}
    stated = stated_pods(workers.pod_metadata.annotation(INDEX_OFFSET))
    offset = (stated.pods if stated else first) - 1
    return {annotation(INDEX_OFFSET, workers.name): str(offset)} if offset or stated else {}


def _without_ours(queued: QueuedPodSets) -> QueuedPodSets:
    """Validation sees what we wrote, and must come to the choice that mutation did."""

    def bare(request: PodSetRequest) -> PodSetRequest:
        own = {k: at for k, at in request.written.items() if not queued.workload.is_injected(at)}
        return replace(request, written=own)

    return replace(queued, main=bare(queued.main), requests=tuple(map(bare, queued.requests)))


def _plans(queued: QueuedPodSets, wanted: Constraint, context: Context) -> _Plans | None:
    main, route, level = queued.main, queued.route, wanted.required or wanted.preferred
    key = REQUIRED if wanted.required else PREFERRED
    if level is None or main.mode not in ("", key):  # No override can remove the other one.
        return None
    others = [
        each
        for each in queued.requests
        if each.role.name != main.role.name and each.role.has_template
        if queued.pod_sets[each.role.name].is_concurrent
    ]
    plain = [other for other in others if not other.written and _gets_a_flavor(other, route)]
    plans: list[Plan] = []
    if len(plain) == len(others) == 1 and _can_be_paired(main, plain[0], route):
        plans += [
            {each.role.name: {key: level.label, GROUP_NAME: _PAIR} for each in (main, *plain)}
        ]
    grouped = [o for o in others if main.group and o.group == main.group and o.mode in ("", key)]
    least = {each.role.name: {key: level.label} for each in (main, *grouped)}
    # A single pod is in one domain wherever it goes.
    if several := {other.role.name: {key: level.label} for other in plain if other.role.pods > 1}:
        plans.append(least | several)
    # A pod set that asks for no level may be left with no flavor that has its quota.
    rest = (each for each in queued.requests if each.role.has_template and not each.written)
    everyone = {each.role.name: {key: level.label} for each in rest if _gets_a_flavor(each, route)}
    last = [least | everyone] if everyone.keys() - least else []
    bound = {}
    if key == REQUIRED and widest_allowed(queued.topology, context):  # It denies these without one.
        bare = (
            each.role for each in queued.requests if each.role.has_template and not each.written
        )
        working = working_roles(queued.workload)
        bound = {role.name: {key: level.label} for role in bare if pods_in([role], working) > 1}
    in_order: list[Plan] = [{**bound, **each} for each in (*plans, least, *last)]
    return _Plans(in_order, bound | least, key == PREFERRED)


def _gets_a_flavor(request: PodSetRequest, route: Route) -> bool:
    """Kueue finds the topology through a flavor, and a flavor through a requested resource."""
    if route.queue is None:
        return bool(request.size)
    names = (name for group in groups_of(request, route) for name in group.flavors)
    return any(route.flavors[name].levels != () for name in names)


def _can_be_paired(main: PodSetRequest, other: PodSetRequest, route: Route) -> bool:
    """Kueue can keep a launcher with its workers. The two then share a flavor, and its nodes."""
    return (
        1 in (main.role.pods, other.role.pods)
        and main.written.keys() <= {REQUIRED, PREFERRED}
        and main.role.placement == other.role.placement
        and groups_of(main, route) == groups_of(other, route)
    )


def _planned(plan: Plan, queued: QueuedPodSets) -> list[Sequence[PodSetRequest]]:
    return sizings([each.asking(plan.get(each.role.name, {})) for each in queued.requests])


def _cost_beyond_least(
    plan: Plan, plans: _Plans, queued: QueuedPodSets, context: Context
) -> Objection | None:
    return cost_of(_planned(plan, queued)[-1], _planned(plans.least, queued)[-1], queued, context)


def _uses_devices(request: PodSetRequest) -> bool:
    return bool(request.role.needs.devices or any(map(is_extended, request.role.requests)))


def _best(plans: _Plans, queued: QueuedPodSets, context: Context) -> Plan:
    route = queued.route
    if route.queue is None or len(plans.in_order) == 1:
        return plans.in_order[0]
    ceilings = cohorts_in(context.cluster).likely(route.queue)
    for plan in plans.in_order:
        # A leader with devices is one of the ranks, and a required level is meant for all of them.
        members = [each for each in queued.requests if each.role.name in plan]
        is_needed = all(
            _uses_devices(m) and {REQUIRED, GROUP_NAME} <= {*plan[m.role.name]} for m in members
        )
        ways = _planned(plan, queued)
        if is_needed:
            if all(any(tried_assignments(flavor_wants(w, route), route, ceilings)) for w in ways):
                return plan
            continue
        if plans.is_preference and _cost_beyond_least(plan, plans, queued, context):
            continue
        outcomes = [forecast(queued, way, context, proves=True) for way in ways]
        if not any(each.trouble or _moved(plan, each, queued, context) for each in outcomes):
            return plan
    return plans.least


def _idle_devices(
    name: str, assignment: Assignment, queued: QueuedPodSets, context: Context
) -> set[str]:
    """Return the devices that a pod set's flavors have quota for."""
    assert queued.route.queue is not None
    flavors = {flavor.name for flavor in assignment.get(name, ())}
    ceilings = cohorts_in(context.cluster).likely(queued.route.queue)
    return {
        r for (flavor, r), most in ceilings.items() if most and flavor in flavors and is_extended(r)
    }


def _moved(plan: Plan, outcome: Forecast, queued: QueuedPodSets, context: Context) -> str:
    """Say which pods that use no device the plan would move onto a flavor that has some."""
    is_pair = any(GROUP_NAME in each for each in plan.values())
    if is_pair and any(map(_uses_devices, queued.requests)):  # A leader follows its workers.
        return ""
    for name in (each.role.name for each in queued.requests if not _uses_devices(each)):
        given = outcome.assignment or {}
        if name in plan and (devices := _idle_devices(name, given, queued, context)):
            before = forecast(queued, queued.requests, context, proves=False)
            if before.trouble:  # It would not run where it is.
                return ""
            if devices := devices - _idle_devices(name, before.assignment or {}, queued, context):
                flavors = listed(quoted(flavor.name) for flavor in given[name])
                return (
                    f"a level would move the pods of {name}, which use no "
                    f"{listed(sorted(devices))}, to flavor {flavors}"
                )
    return ""


def objection_to(queued: QueuedPodSets, context: Context, wanted: Constraint) -> Objection | None:
    """Object unless Kueue admits the job with this level, and its pods then start."""
    bare = _without_ours(queued)
    plans = _plans(bare, wanted, context)
    if not plans or queued.route.queue is None:
        return None
    try:
        plan = _best(plans, bare, context)
        objection = next(_objections(plan, bare, bool(queued.main.mode), context), None)
        if objection or not plans.is_preference:
            return objection
        return cost_of(_planned(plan, bare)[-1], bare.requests, bare, context)
    except OverBudget as too_large:
        return Objection(str(too_large), NAME_IT)


@check(NOT_APPLIED, QueuedPodSets)
def leader_left_out(queued: QueuedPodSets, context: Context) -> Iterator[Problem]:
    """Say why the preference that we wrote on the workers does not take their leader along."""
    at, asked = queued.main.at(PREFERRED), request_of(queued.workload.obj, context).levels
    if not (asked and at and queued.workload.is_injected(at)) or queued.main.group:
        return
    bare, level = _without_ours(queued), level_of(at.text(), queued.topology)
    plans = _plans(bare, Constraint(preferred=level), context) if queued.route.queue else None
    if not plans or GROUP_NAME not in plans.in_order[0][bare.main.role.name]:
        return
    if cost := _cost_beyond_least(plans.in_order[0], plans, bare, context):
        message = (
            f"the level is preferred for {queued.main.role.name} alone, since in a group of "
            f"pod sets {cost.message}"
        )
        hint = "Require the level, if all the pods must be close."
        yield Problem(asked[-1].at, message, hint, policy=asked[-1].policy)


def _objections(
    plan: Plan, queued: QueuedPodSets, has_level: bool, context: Context
) -> Iterator[Objection]:
    for requests in _planned(plan, queued):
        outcome = forecast(queued, requests, context, proves=True)
        if outcome.assignment is None:
            why = f"Kueue would not admit the job with a level, since {outcome.trouble}"
            yield Objection(why, "Use another queue, or make the job smaller.")
        elif outcome.trouble:
            yield Objection(outcome.trouble, outcome.hint)
        elif outcome.doubt:
            why = f"it cannot be shown that the gang would start, since {outcome.doubt}"
            yield Objection(why, NAME_IT)
        elif not has_level and (why := _moved(plan, outcome, queued, context)):
            yield Objection(why, NAME_IT)
