"""A policy's `limits.widestLevel`."""

from collections.abc import Iterator

from webhook.contracts import Context, Subject, check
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
from webhook.rules.limits import limited

LIMIT_LEVEL = Rule(
    "limit-level",
    "error",
    "runs-otherwise",
    summary="The gang does not require a level at least as tight as a policy's widestLevel.",
    remedy="Set the annotation gangkeeper.dev/topology-required to that level or a tighter one.",
    is_limit=True,
)


@check(LIMIT_LEVEL, Subject)
def limit_level(subject: Subject, context: Context) -> Iterator[Problem]:
    unsettled = next((each.unknown for each in subject.parts_of(LevelChoice) if each.unknown), "")
    skipped = ""
    for policy, limits, gangs in limited(subject, context):
        word, gang = limits.widest_level, gangs[0]
        if not word or _is_one_pod(gang) or any(each.is_stated_elsewhere for each in gangs):
            continue
        if stray := _unconfined(subject, gangs, context):
            message = (
                f"the pods of {listed(stray)} go to another scheduler, so no level confines "
                f"them, and the widest allowed is {word}"
            )
            hint = "Give them the schedulerName of the gang's other pods."
            pods = sum(stray.values())
            yield Problem(gang.at, message, hint, "another scheduler", pods, policy=policy)
        excesses = [(_levels_too_wide(view, limits), view) for view in gangs]
        if any(excess == 0 for excess, _ in excesses):
            continue
        if not (gang.unknown_reason or unsettled) and any(
            excess is None and view.topology.known for excess, view in excesses
        ):
            message = f"widestLevel cannot be checked: there is no level {quoted(word)}"
            hint = "Ask an operator to correct the policy."
            yield Problem(gang.at, message, hint, certain=False, policy=policy)
        if gang.unknown_reason or unsettled or any(excess is None for excess, _ in excesses):
            skipped = gang.unknown_reason or unsettled or f"the level {quoted(word)} is not known"
            continue
        excess, gang = min(excesses, key=lambda item: item[0] or 0)
        required = confining_level(gang.group)
        has = f"requires {gang.topology.describe(required)}" if required else "requires no level"
        is_native = gang.constraint.source == "native"
        how = "Make this constraint require" if is_native else f"Set {TOPOLOGY_REQUIRED} to"
        hint = f"{how} {word}, or a tighter level."
        if not any(view.topology.support.required for view in gangs):
            hint = f"This job cannot be given a level. Ask for an exception to {policy}."
        yield Problem(
            gang.constraint.at if gang.constraint.at.path else gang.at,
            f"the gang {has}, and the widest allowed is {word}",
            hint,
            excess=excess or 0,
            policy=policy,
        )
    if skipped:
        raise Unknown(skipped)


def _unconfined(subject: Subject, gangs: list[Gang], context: Context) -> dict[str, int]:
    """Count by role the pods that do the job's work, and that its scheduler never sees.

    A helper with no devices, or a lone pod, does no harm outside the domain. A scheduler in front
    picks the nodes, whichever one binds the pods.
    """
    used = [s for s in context.registry.schedulers if s.name in {each.scheduler for each in gangs}]
    if any(s.admits_upstream for s in used) or not (workloads := subject.parts_of(Workload)):
        return {}
    workload, own = workloads[0], {each.name for each in gangs[0].pod_sets}
    names = frozenset(name for each in used for name in each.scheduler_names)
    elsewhere = roles_elsewhere(workload, names) & own
    stray = {
        role.name: role.most
        for role in workload.roles
        if role.name in elsewhere and role.most and (role.is_main or _has_devices(role))
    }
    return stray if sum(stray.values()) > 1 else {}


def _has_devices(role: Role) -> bool:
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


def _levels_too_wide(gang: Gang, limits: Limits) -> int | None:
    """None where it cannot be told."""
    required = confining_level(gang.group)
    if required is None:
        return 2**32  # Wider than any tier.
    widest = _widest_level(limits, gang.topology)
    if widest is None:
        return _by_order_of_policy(required, gang.topology, limits)
    return max(required.rank - widest.rank, 0)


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
