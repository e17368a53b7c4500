"""A policy's `limits.widestLevel`."""

from collections.abc import Iterator

from webhook.contracts import Context, Subject, check
from webhook.kube.nodes import HOSTNAME
from webhook.kube.resources import is_extended
from webhook.model.annotations import TOPOLOGY_REQUIRED
from webhook.model.finding import Problem, Rule, Unknown
from webhook.model.gang import Gang, Group
from webhook.model.stages import roles_elsewhere
from webhook.model.topology import Level, LevelChoice, Topology
from webhook.model.wording import listed, quoted
from webhook.model.workload import Role, Workload
from webhook.policy.consequences import is_enforced
from webhook.policy.model import Limits
from webhook.rules.limits import limited, most_pods, stated_parts
from webhook.rules.pod_groups import MAY_REGROUP, STATE_THE_FLAG, MayRegroup
from webhook.structs import Part, replace

LIMIT_LEVEL = Rule(
    "limit-level",
    "error",
    "runs-otherwise",
    summary="The gang does not require a level at least as tight as a policy's widestLevel.",
    remedy="Set the annotation gangkeeper.dev/topology-required to that level or a tighter one.",
    is_limit=True,
)


class OwnLevel(Part, frozen=True):
    """A role whose level is stated apart from the gang's."""

    role: Role
    topology: Topology
    required: Level | None
    hint: str


@check(LIMIT_LEVEL, Subject)
def limit_level(subject: Subject, context: Context) -> Iterator[Problem]:
    unsettled = next((each.unknown for each in subject.parts_of(LevelChoice) if each.unknown), "")
    skipped, judged = "", set[str]()
    for policy, limits, gangs in limited(subject, context):
        word, gang = limits.widest_level, gangs[0]
        if not word:
            continue
        if policy not in judged and not gang.unknown_reason:
            judged.add(policy)
            yield from (replace(p, policy=policy) for p in _outside(subject, limits, context))
        if _is_one_pod(gang) or any(each.is_stated_elsewhere for each in gangs):
            continue
        excesses = [(_gang_too_wide(view, limits, context), view) for view in gangs]
        if any(excess == 0 for excess, _ in excesses):
            continue
        untold = [view for excess, view in excesses if excess is None]
        if gang.unknown_reason or unsettled or not all(view.topology.known for view in untold):
            skipped = gang.unknown_reason or unsettled or f"the level {quoted(word)} is not known"
        elif untold:
            message = f"widestLevel cannot be checked: the gang's topology has no {quoted(word)}"
            hint = "Use a topology that has it, or ask an operator to list both in topology.levels."
            yield Problem(gang.at, message, hint, word, policy=policy)
        else:
            excess, gang = min(excesses, key=lambda item: item[0] or 0)
            yield replace(_too_wide(gang, gangs, word, policy), excess=excess or 0)
    if skipped:
        raise Unknown(skipped)


def _too_wide(gang: Gang, views: list[Gang], word: str, policy: str) -> Problem:
    required = confining_level(gang.group)
    has = f"requires {gang.topology.describe(required)}" if required else "requires no level"
    is_native = gang.constraint.source == "native"
    how = "Make this constraint require" if is_native else f"Set {TOPOLOGY_REQUIRED} to"
    hint = f"{how} {word}, or a tighter level."
    if not any(view.topology.support.required for view in views):
        hint = f"This job cannot be given a level. Ask for an exception to {policy}."
    at = gang.constraint.at if gang.constraint.at.path else gang.at
    return Problem(at, f"the gang {has}, and the widest allowed is {word}", hint, policy=policy)


def _outside(subject: Subject, limits: Limits, context: Context) -> Iterator[Problem]:
    """Find the pods that do the job's work, and that the gang's own level would not bind."""
    at, allowed = subject.gangs[0].at, f"the widest allowed is {limits.widest_level}"
    if stray := _unconfined(subject, context):
        message = (
            f"the pods of {listed(stray)} go to another scheduler or join no group, so no level "
            f"confines them, and {allowed}"
        )
        hint = "Give them the schedulerName and the group of the gang's other pods."
        yield Problem(at, message, hint, "another scheduler", sum(stray.values()))
    confined = {
        pod_set.name
        for gang in subject.gangs
        if _gang_too_wide(gang, limits, context) == 0
        for group in gang.group.walk()
        for pod_set in group.pod_sets
    }
    # Where the gang itself lacks the level, one finding is enough.
    is_answered = confined or any(gang.is_stated_elsewhere for gang in subject.gangs)
    for part in stated_parts(subject):
        if isinstance(part, OwnLevel) and is_answered and part.role.name not in confined:
            role, is_known = part.role, part.topology.known or not part.required
            is_too_wide = (
                is_known and _levels_too_wide(part.required, part.topology, limits, context) != 0
            )
            if is_too_wide and needs_own_level(role):
                message = f"the pods of {role.name} are not held to the level, and {allowed}"
                yield Problem(role.at, message, part.hint, role.name, role.most)
        elif isinstance(part, MayRegroup) and most_pods(list(subject.gangs)) > 1:
            yield Problem(at, f"{MAY_REGROUP}, and {allowed}", STATE_THE_FLAG, "operator")


def _unconfined(subject: Subject, context: Context) -> dict[str, int]:
    """Count by role the pods that are in no scheduler's gang.

    A helper with no devices, or a lone pod, does no harm outside the domain. A scheduler in front
    picks the nodes, whichever one binds the pods.
    """
    gangs = [*subject.gangs, *(each for each in stated_parts(subject) if isinstance(each, Gang))]
    used = [s for s in context.registry.schedulers if s.name in {each.scheduler for each in gangs}]
    workload = next(iter(subject.parts_of(Workload)), None)
    if not (workload and used) or workload.gangs or any(s.admits_upstream for s in used):
        return {}
    names = frozenset(name for each in used for name in each.scheduler_names)
    grouped = {pod_set.name for gang in gangs if gang.scheduler for pod_set in gang.pod_sets}
    grouped -= roles_elsewhere(workload, names)
    stray = {
        role.name: role.most
        for role in workload.roles
        if role.name not in grouped and role.most and (role.is_main or has_devices(role))
    }
    return stray if sum(stray.values()) > 1 else {}


def needs_own_level(role: Role) -> bool:
    return role.most > 1 and has_devices(role)


def has_devices(role: Role) -> bool:
    requested = (name for name, amount in role.requests.items() if amount)
    return any(map(is_extended, requested)) or bool(role.pod.setting("resourceClaims").each())


def _is_one_pod(gang: Gang) -> bool:
    """A level confines a gang, so the pods of the job's other gangs do not count."""
    own = {each.name for each in gang.pod_sets}
    at_most = [each for each in gang.at_most if each.name in own] or gang.at_most
    return not gang.can_grow and sum(each.pods for each in at_most or gang.pod_sets) == 1


def confining_level(group: Group) -> Level | None:
    """The group's required level, or that of a subgroup which is the whole of it."""
    levels = [group.constraint.required]
    if group.is_one_subgroup:
        levels.append(confining_level(group.subgroups[0]))
    return min(filter(None, levels), key=lambda level: level.rank, default=None)


def _gang_too_wide(gang: Gang, limits: Limits, context: Context) -> int | None:
    return _levels_too_wide(confining_level(gang.group), gang.topology, limits, context)


def _levels_too_wide(
    required: Level | None, topology: Topology, limits: Limits, context: Context
) -> int | None:
    """None where it cannot be told."""
    if required is None:
        return 2**32  # Wider than any tier.
    if required.label == HOSTNAME:  # No level is tighter than one node.
        return 0
    widest = _widest_level(limits, topology)
    if widest:
        return max(required.rank - widest.rank, 0)
    by_policy = _by_order_of_policy(required, topology, limits)
    return _by_other_topologies(required, limits, context) if by_policy is None else by_policy


def _by_other_topologies(required: Level, limits: Limits, context: Context) -> int | None:
    """Another of the cluster's topologies may have both levels."""
    for other in (t for each in context.registry.schedulers for t in each.topologies(context)):
        same = other.level(required.label) or other.level(required.name)
        is_same = same and (same.label == required.label or not (same.label and required.label))
        if same and is_same and (widest := _widest_level(limits, other)):
            return max(same.rank - widest.rank, 0)
    return None


def _by_order_of_policy(required: Level, topology: Topology, limits: Limits) -> int | None:
    """The topology lacks the widest level, but may have others that the policy lists around it."""
    stated = limits.levels  # Widest first.
    names = ((level.name, level.label) for level in stated)
    bound = next((i for i, words in enumerate(names) if limits.widest_level in words), None)
    if bound is None:
        return None
    for place, own in enumerate(stated):
        level = topology.level(own.label or own.name)
        if level and place < bound and required.rank >= level.rank:
            return bound - place
        if level and place >= bound and required.rank <= level.rank:
            return 0
    return None


def widest_allowed(topology: Topology, context: Context) -> Level | None:
    """Return the tightest widestLevel that a job would be denied for."""
    levels = (
        _widest_level(each.limits, topology)
        for each in context.policy.policies
        if each.limits.widest_level and is_enforced(LIMIT_LEVEL.id, each.name, context.policy)
    )
    return min(filter(None, levels), key=lambda level: level.rank, default=None)


def _widest_level(limits: Limits, topology: Topology) -> Level | None:
    word = limits.widest_level
    own = next((level for level in limits.levels if level.name == word), None)
    if own and own.tier is not None and topology.support.tiers:
        return topology.tier(own.tier)
    return (topology.level(own.label) if own else None) or topology.level(word)
