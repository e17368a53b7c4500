"""A job as each of its schedulers sees it, and which of two gets the topology constraint.

A scheduler in front that is given a level picks the nodes itself. A hard constraint for the one
behind it must then follow from that pick, or the pods wait for ever on the nodes they were given.
"""

from collections.abc import Sequence

from webhook.contracts import Context, Pair, Scheduler, SchedulerView, UpstreamAdmission, View
from webhook.kube.fields import ABSENT
from webhook.model.finding import Problem
from webhook.model.gang import Gang, flattened
from webhook.model.topology import (
    CLUSTER,
    UNCONSTRAINED,
    Constraint,
    Domain,
    Level,
    LevelChoice,
    Objection,
)
from webhook.model.workload import DEFAULT_SCHEDULER, Injection, Pairing, Workload
from webhook.planning.gangs import at_most, plain_gang
from webhook.planning.level_choice import choose
from webhook.planning.needs import with_spacing
from webhook.planning.pairing import pairs_in_use
from webhook.planning.siblings import Siblings
from webhook.rules.minimums import awaited
from webhook.structs import replace

_NO_NODES = Domain(CLUSTER.name, CLUSTER, ())
# Reading a gang takes time for each of the others, so with more they are judged as one.
_MOST_GANGS = 128
_TAKEN_AS_ONE = (
    f"Each role is a gang of its own, but with over {_MOST_GANGS} they were judged as one."
)


def views_of(workload: Workload, context: Context) -> list[View]:
    """Return the views, with those of the schedulers that place the pods first."""
    pairs = list(pairs_in_use(workload, context))
    behind = [pair for pair in pairs if not pair.scheduler.admits_upstream]
    in_front = [pair for pair in pairs if pair.scheduler.admits_upstream]
    first = next(iter(_views(workload, in_front, context)), None)
    front = first.upstream_admission if first else None
    if first is None or front is None:
        views = _among_equals(_views(workload, behind or [None], context))
        if first:  # It does not manage this job, but has something to say about it.
            views[0] = replace(views[0], parts=(*views[0].parts, *first.parts))
        return views

    views = _among_equals(_views(workload, behind, context, front))
    if first.choice.constraint.is_set or front.picks_nodes:
        return [*(_behind(view, first, context) for view in views), first]
    return _pick_reporter(views, first)


def is_unknown_pair(views: Sequence[View]) -> bool:
    """Return whether the pods name a scheduler of which we do not know how it treats the kind."""
    workload = views[0].workload
    return not (workload.is_gang_by_kind or any(view.scheduler for view in views)) and any(
        role.scheduler_name.text() not in DEFAULT_SCHEDULER for role in workload.roles
    )


def seen_by(pair: Pair | None, workload: Workload, gang: Gang, context: Context) -> SchedulerView:
    if pair is None:
        return SchedulerView(gang)
    seen = (pair.read or pair.scheduler.read)(workload, gang, context)
    return _in_another_cluster(seen, pair.scheduler) if workload.runs_elsewhere else seen


def wanted_by_scheduler(view: View, context: Context) -> Injection:
    return (view.pair.inject or view.pair.scheduler.inject)(view, context) if view.pair else {}


def _views(
    workload: Workload,
    pairs: Sequence[Pair | None],
    context: Context,
    front: UpstreamAdmission | None = None,
) -> list[View]:
    """`front` has the roles with the nodes that a scheduler in front leaves them."""
    picked = {role.name: role for role in front.roles} if front else {}
    views = []
    for pair in pairs:
        scheduler = pair.scheduler if pair else None
        pairing = workload.pairings[scheduler.name] if scheduler else Pairing()
        roles = tuple(
            replace(role, node_filter=twin.node_filter, placement=twin.placement)
            if (twin := picked.get(role.name))
            else role
            for role in (workload.roles if pairing.roles is None else pairing.roles)
        )
        pairings = workload.pairings
        if scheduler and pairing.is_per_replica and len(roles) > _MOST_GANGS:
            pairing = replace(pairing, is_per_replica=False, doubt=_TAKEN_AS_ONE)
            pairings = {**pairings, scheduler.name: pairing}
        if not workload.gangs:
            roles = with_spacing(roles, workload.namespace, workload.name)
        if front and front.picks_nodes:
            roles = tuple(replace(role, needs=role.needs.once_pinned()) for role in roles)
        whole = replace(workload, pairings=pairings, roles=roles)
        siblings = Siblings(whole, pairing.is_per_replica, context)
        for seen in _per_replica(whole) if pairing.is_per_replica else [whole]:
            views.append(_view(seen, pair, pairing, siblings, context))
    return _with_largest_size(views, workload)


def _per_replica(workload: Workload) -> list[Workload]:
    """The replicas of a role are alike, so one stands for all of them."""
    return [
        replace(
            workload,
            name=f"{workload.name}-{role.name}",
            roles=(replace(role, replicas=1, waits=()),),
            size_at=role.at,
        )
        for role in workload.roles
        if role.pods > 0
    ] or [workload]


def _with_largest_size(views: list[View], workload: Workload) -> list[View]:
    """Limits count all the pods that the workload can have, however a scheduler groups them."""
    if workload.is_gang_by_kind or not views:
        return views
    growing = [role for role in workload.roles if role.maximum and role.most > role.pods]
    most = max(growing, key=lambda role: role.most, default=None)
    grows_at, pods = most.maximum.at if most and most.maximum else ABSENT, at_most(workload)
    return [replace(v, gang=replace(v.gang, at_most=pods, grows_at=grows_at)) for v in views]


def _objecting(gang: Gang, objection: Objection) -> Gang:
    def objection_to(wanted: Constraint) -> Objection | None:
        return objection if wanted.required and not wanted.preferred else gang.objection_to(wanted)

    return replace(gang, objection_to=objection_to)


def _view(
    workload: Workload,
    pair: Pair | None,
    pairing: Pairing,
    siblings: Siblings,
    context: Context,
) -> View:
    scheduler = pair.scheduler if pair else None
    if workload.gangs:
        plain = workload.gangs[0]
    else:
        plain = plain_gang(workload, scheduler, context, pairing.minimum)
    seen = seen_by(pair, workload, plain, context)
    gang, parts, upstream = seen.gang, seen.parts, seen.upstream_admission
    gang = _objecting(gang, pairing.objection) if pairing.objection else gang
    gang = siblings.around(gang)
    if workload.is_template or workload.is_estimate:  # A job or its runtime may add one.
        choice = LevelChoice(gang.constraint, unknown=workload.unknown_reason)
    else:
        default = UNCONSTRAINED
        if scheduler and pairing.completes_pod_group:
            default = scheduler.default_constraint(gang, context)
        choice = choose(gang, workload.obj, context, default, upstream.scope if upstream else "")
    if scheduler and not scheduler.admits_upstream and not pairing.joins_handmade_group:
        parts += tuple(awaited(workload, scheduler, pairing.minimum))
    together = tuple(flattened(plain.group))
    return View(pair, workload, gang, choice, (*parts, *seen.also_fitted), upstream, together)


def _in_another_cluster(seen: SchedulerView, scheduler: Scheduler) -> SchedulerView:
    """The pods run in another cluster, so of this one only the queue in front counts."""
    nowhere = replace(seen.gang.topology, root=_NO_NODES, faults=())
    gang = replace(seen.gang, topology=nowhere, placer=None)
    if scheduler.admits_upstream:
        return replace(seen, gang=gang, also_fitted=())
    queue = gang.queue and replace(gang.queue, certain=False)
    return SchedulerView(replace(gang, queue=queue, topology=replace(gang.topology, known=False)))


def _is_granted(choice: LevelChoice) -> bool:
    return choice.constraint.is_set and choice.constraint.source != "default"


def _silenced(view: View) -> View:
    """Drop a view's complaints about a request that is another scheduler's to answer."""
    choice = view.choice
    has_failed = not choice.constraint.is_set and (choice.unknown_levels or choice.unmet)
    parts = tuple(part for part in view.parts if not (isinstance(part, LevelChoice) and part.unmet))
    return replace(
        view, parts=parts, choice=LevelChoice(view.gang.constraint) if has_failed else choice
    )


def _among_equals(views: list[View]) -> list[View]:
    """If one scheduler can keep the gang together, the others need not report that they cannot."""
    is_granted = any(_is_granted(view.choice) for view in views)
    return [_silenced(v) if is_granted and not _is_granted(v.choice) else v for v in views]


def _behind(view: View, first: View, context: Context) -> View:
    """The scheduler in front picks the nodes, so it alone answers the request for a level."""
    view = _silenced(view)
    constraint, own = view.choice.constraint, view.gang.constraint
    if constraint.required and constraint.source in ("annotation", "policy"):
        is_one_pod_set = sum(pod_set.is_concurrent for pod_set in first.gang.pod_sets) == 1
        # Affinity ties the pods to placeholders, which know nothing of the nodes that were picked.
        written = wanted_by_scheduler(view, context)
        is_tied = any("affinity" in place.path for place in written)
        if is_one_pod_set and not is_tied and _follows(constraint.required, first):
            return view
        if own.is_set and view.pairing.completes_pod_group:
            # The request replaces the runtime's level.
            return replace(
                view, choice=LevelChoice(replace(constraint, required=None, preferred=None))
            )
        view = replace(view, choice=LevelChoice(own))
    if own.required and view.choice.constraint.required and not _follows(own.required, first):
        message = (
            f"{first.gang.scheduler} picks the nodes, and may not keep the gang in the "
            f"{view.gang.topology.describe(own.required)} that {view.gang.scheduler} requires"
        )
        hint = "Ask for the level only with the annotation gangkeeper.dev/topology-required."
        unmet = (*view.choice.unmet, Problem(own.at, message, hint))
        return replace(view, choice=replace(view.choice, unmet=unmet))
    return view


def _follows(level: Level, first: View) -> bool:
    """Return whether the nodes that the scheduler in front picks lie within this level."""
    gang, picked = first.gang, first.choice.constraint.required
    same = gang.topology.level(level.label or level.name)
    if same is None and not level.label and level.tier is not None:
        same = gang.topology.tier(level.tier)
    bound = {pod_set.name for group in gang.group.walk() for pod_set in group.pod_sets}
    binds_all = all(each.name in bound for each in gang.pod_sets if each.is_concurrent)
    return bool(picked and same and picked.rank <= same.rank and binds_all)


def _pick_reporter(views: list[View], first: View) -> list[View]:
    """Let only one view report a request that no scheduler can grant."""
    everyone = [*views, first]
    if any(_is_granted(view.choice) for view in views):
        return [*views, _silenced(first)]

    def standing(view: View) -> tuple[bool, ...]:
        topology = view.gang.topology
        can_constrain = topology.support.required or topology.support.preferred
        return bool(view.choice.unknown), can_constrain, bool(topology.levels)

    speaker = max(everyone, key=standing)
    return [view if view is speaker else _silenced(view) for view in everyone]
