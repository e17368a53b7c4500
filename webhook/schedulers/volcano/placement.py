"""What a tier does to a gang on Volcano: which pods it binds, and when it must not be written."""

from collections.abc import Callable, Iterator, Sequence

from webhook.capacity.budget import OverBudget
from webhook.capacity.proof import holds_wherever_it_starts
from webhook.capacity.supply import pod_sets_in
from webhook.cluster.core import NODE
from webhook.cluster.indexes import index
from webhook.cluster.releases import VOLCANO_1_12
from webhook.cluster.state import Collection
from webhook.contracts import Context, Subject, check
from webhook.kube.fields import Field
from webhook.kube.resources import is_extended, total
from webhook.model.finding import Problem, Rule
from webhook.model.gang import Attempt, Gang, Group, PodSet
from webhook.model.topology import CLUSTER, UNCONSTRAINED, Constraint, Domain, Objection
from webhook.model.wording import listed
from webhook.planning.proving import NAME_IT, can_prove
from webhook.rules.topology import NOT_APPLIED
from webhook.schedulers.volcano.configuration import (
    TOPOLOGY_PLUGIN,
    configuration_of,
    ignores_tiers,
)
from webhook.schedulers.volcano.kinds import HYPER_NODE, NAME, is_before_1_14
from webhook.schedulers.volcano.preemption import preemption_at_stake
from webhook.structs import Part, replace

_NO_PLUGIN = Objection(
    f"Volcano ignores tiers, since its configuration lacks the plugin {TOPOLOGY_PLUGIN}",
    "Ask an operator to add that plugin, or ask for no level.",
)
_NO_FIELD = Objection(
    "Volcano has no tiers before 1.12, so the API server drops them",
    "Ask an operator to upgrade Volcano, or ask for no level.",
)
_MOVE_IN = "Give those pods schedulerName: volcano and let them start with the rest."


class PlacedElsewhere(Part, frozen=True):
    """The roles of a PodGroup that another scheduler places, and that run when the gang starts."""

    roles: tuple[str, ...]


def _why_ignored(context: Context) -> Objection:
    return _NO_FIELD if VOLCANO_1_12.is_ahead_of(context.cluster) else _NO_PLUGIN


def _lacks_hyper_nodes(context: Context) -> str:
    """Before 1.14, a gang with a hard tier waits for them instead."""
    hyper_nodes = context.cluster[HYPER_NODE]
    is_void = hyper_nodes.complete and not (hyper_nodes.objects or is_before_1_14(context.cluster))
    return "Volcano ignores tiers, since there are no HyperNodes" if is_void else ""


def requests_nothing(pod_set: PodSet) -> bool:
    """Such pods are left to the backfill action, which knows nothing of tiers."""
    return not any(pod_set.requests.values())


def _with_pods(group: Group, is_kept: Callable[[PodSet], bool]) -> Group:
    subgroups = group.subgroups and tuple(_with_pods(each, is_kept) for each in group.subgroups)
    return replace(group, pod_sets=tuple(filter(is_kept, group.pod_sets)), subgroups=subgroups)


def bound_by_tiers(group: Group) -> Group:
    """Return the group without the pods that no tier binds."""
    return _with_pods(group, lambda each: not requests_nothing(each))


def _is_confined(group: Group) -> bool:
    return any(each.constraint.required for each in group.walk())


def _beyond_minimum(gang: Gang, elsewhere: Sequence[str]) -> list[PodSet]:
    """Return the pods that are pending at first, if the gang would start with fewer of them.

    With any tier, even a soft one, Volcano wants room for all of these. Subgroups count apart.
    """
    apart = {*elsewhere, *(each.name for each in gang.group.subgroups)}
    pending = [s for s in gang.pod_sets if s.is_member and s.is_concurrent and s.name not in apart]
    needed = sum(each.pods for each in gang.group.pod_sets if each.name not in apart)
    return pending if gang.largest and sum(each.pods for each in pending) > needed else []


def _wants_room_for(pending: Sequence[PodSet]) -> str:
    pods = sum(each.pods for each in pending)
    return f"with any tier, Volcano wants room for all {pods} pods, and not only for the minimum"


def as_placed(gang: Gang, context: Context, elsewhere: Sequence[str] = ()) -> Gang:
    """Give the gang Volcano's own way of placing it, and its objections to a level."""
    root, is_ignored = gang.topology.root, ignores_tiers(context)
    pending = _beyond_minimum(gang, elsewhere)
    sums_pending = pending and not is_ignored and not is_before_1_14(context.cluster)

    def attempts(group: Group) -> list[Attempt]:
        note = ""
        if sums_pending and group.name == gang.group.name and group.constraint.is_set:
            group = replace(group, at_least=total(each.total for each in pending))
            note = _wants_room_for(pending)
        if not _is_confined(group):
            return [Attempt(group, root, note)]
        bound = bound_by_tiers(group)
        is_free = any(pod_sets_in(group)) and not any(pod_sets_in(bound))
        if is_ignored or is_free:
            return [Attempt(group, _without_tiers(context.cluster[NODE], root))]
        return [Attempt(bound, root, note)]

    to_preference = _why_ignored(context) if is_ignored else _objection_to_preference(gang, context)
    if pending and not is_ignored:
        to_preference = Objection(_wants_room_for(pending), NAME_IT)

    def objection_to(wanted: Constraint) -> Objection | None:
        if is_ignored or pending or not wanted.required:
            return to_preference
        return _objection_to_tier(gang, wanted, elsewhere, context)

    topology = gang.topology
    if why := _why_ignored(context).message if is_ignored else _lacks_hyper_nodes(context):
        topology = replace(topology, ignored=why)
    if to_preference:
        topology = replace(topology, support=replace(topology.support, preference_is_free=False))
    return replace(
        gang,
        topology=topology,
        placer=attempts,
        objection_to=objection_to,
    )


@index(4)
def _without_tiers(_: Collection, root: Domain) -> Domain:
    """A new tree for each review would have to be indexed anew."""
    return Domain(CLUSTER.name, CLUSTER, root.nodes)


def _objection_to_preference(gang: Gang, context: Context) -> Objection | None:
    if configuration_of(context) and (whom := preemption_at_stake(gang, context)):
        message = f"with a networkTopology, Volcano would not preempt for {whom}"
        return Objection(message, "Require a level if placement matters more than preemption.")
    return None


def _objection_to_tier(
    gang: Gang, wanted: Constraint, elsewhere: Sequence[str], context: Context
) -> Objection | None:
    root, whole = gang.topology.root, gang.largest or gang.group
    assert wanted.required
    if wanted.required.rank >= root.level.rank:
        return None
    if elsewhere:
        return Objection(_pinned_by(elsewhere), _MOVE_IN)
    if any(pod_sets_in(whole)) and not any(pod_sets_in(bound_by_tiers(whole))):
        return Objection(_unbound(pod_sets_in(whole)), "Give them a request for cpu.")
    first = _with_pods(gang.group, lambda each: each.is_member)
    if first == whole or not can_prove(gang, context):
        return None
    # The later pods of a gang that only starts with some of them must follow the first.
    try:
        if holds_wherever_it_starts(
            bound_by_tiers(whole), bound_by_tiers(first), root, wanted.required, context.supply
        ):
            return None
    except OverBudget as too_large:
        return Objection(str(too_large), "")
    return Objection(
        f"Volcano picks a {gang.topology.describe(wanted.required)} domain for the pods that "
        "start first, and some such domains are not shown to hold the later ones too",
        "Let all pods start together, or name the level yourself.",
    )


def soft_default(gang: Gang, context: Context) -> Constraint:
    """Pack a TrainJob's GPU gang without confining it."""
    pods = sum(each.pods for each in gang.pod_sets if each.is_concurrent)
    hyper_nodes = context.cluster[HYPER_NODE]
    if (
        pods < 2
        or not any(is_extended(resource) for resource in gang.min_resources)
        or gang.topology.faults  # Volcano skips a gang with any topology while its tree is broken.
        or (hyper_nodes.complete and not hyper_nodes.objects)
        or ignores_tiers(context)
        or preemption_at_stake(gang, context)
        # A lower class may be added later, and the gang must then be able to preempt.
        or (gang.priority_classes and not configuration_of(context))
    ):
        return UNCONSTRAINED
    return Constraint(None, gang.topology.tier(1), "default", gang.at)


def _pinned_by(roles: Sequence[str]) -> str:
    return (
        f"another scheduler places the pods of {listed(roles)}, and Volcano then looks only in "
        "the domain where they run"
    )


def _unbound(pod_sets: Sequence[PodSet]) -> str:
    names = listed(dict.fromkeys(each.name for each in pod_sets))
    return f"the pods of {names} request nothing, and Volcano places such pods outside any tier"


def _where(constraint: Constraint, gang: Gang) -> Field:
    return constraint.at if constraint.at.path else gang.at


@check(NOT_APPLIED, Gang)
def tier_does_nothing(gang: Gang, context: Context) -> Iterator[Problem]:
    if gang.scheduler != NAME or gang.is_stated_elsewhere:
        return
    for group in (each for each in gang.group.walk() if each.constraint.is_set):
        at, pod_sets = _where(group.constraint, gang), list(pod_sets_in(gang.largest or group))
        if ignores_tiers(context):
            why = _why_ignored(context)
            yield Problem(at, why.message, why.hint)
            return
        # A lone launcher does no harm outside the domain.
        free = [each for each in pod_sets if requests_nothing(each) and each.pods > 1]
        if free and group.constraint.required:
            yield Problem(at, _unbound(free), "Give them a request for cpu.")


LEVEL_PINNED_ELSEWHERE = Rule(
    "level-pinned-elsewhere",
    "warning",
    "never-starts",
    summary="Another scheduler places a pod of the gang, which ties a hard tier to its domain.",
    remedy=_MOVE_IN,
)


@check(LEVEL_PINNED_ELSEWHERE, Subject)
def level_pinned_elsewhere(subject: Subject, context: Context) -> Iterator[Problem]:
    elsewhere = next(iter(subject.parts_of(PlacedElsewhere)), None)
    if elsewhere is None or ignores_tiers(context):
        return
    for gang in (each for each in subject.gangs if each.scheduler == NAME):
        level = gang.constraint.required
        if level and level.rank < gang.topology.root.level.rank:
            message = f"{_pinned_by(elsewhere.roles)}, so the gang may never start"
            yield Problem(_where(gang.constraint, gang), message)
