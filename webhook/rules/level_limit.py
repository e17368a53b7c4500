"""A policy's `limits.widestLevel`."""

from collections.abc import Iterator

from webhook.cluster.core import NODE
from webhook.contracts import Context, Subject, check
from webhook.kube.nodes import HOSTNAME
from webhook.model.annotations import TOPOLOGY_REQUIRED
from webhook.model.finding import Problem, Rule, Unknown
from webhook.model.gang import Gang
from webhook.model.topology import Level, LevelChoice, Topology
from webhook.model.wording import listed, quoted
from webhook.model.workload import Workload
from webhook.policy.consequences import is_enforced
from webhook.policy.model import Limits
from webhook.rules.confinement import (
    Apart,
    Component,
    LostLevel,
    OwnLevel,
    beyond_one_domain,
    confining_level,
    in_no_gang,
    pods_in,
    working_roles,
)
from webhook.rules.limits import by_name, limited, most_pods, stated_parts
from webhook.rules.pod_groups import MAY_REGROUP, STATE_THE_FLAG, MayRegroup
from webhook.structs import replace

LIMIT_LEVEL = Rule(
    "limit-level",
    "error",
    "runs-otherwise",
    summary="The job is not held to one domain at least as tight as a policy's widestLevel.",
    remedy="Set the annotation gangkeeper.dev/topology-required to that level or a tighter one.",
    is_limit=True,
)


LOST_OFFENDER = "lost level"
_UNCONFINED = 2**32  # As a number of levels, it is wider than any tier.


@check(LIMIT_LEVEL, Subject)
def limit_level(subject: Subject, context: Context) -> Iterator[Problem]:
    judged, skipped = set[str](), ""
    for policy, limits, _ in limited(subject, context):
        if limits.widest_level and policy not in judged:
            judged.add(policy)
            try:
                for problem in _problems(subject, policy, limits, context):
                    yield replace(problem, policy=policy)
            except Unknown as unknown:
                skipped = str(unknown)
    if skipped:
        raise Unknown(skipped)


def _problems(subject: Subject, policy: str, limits: Limits, context: Context) -> Iterator[Problem]:
    """One scheduler that keeps the job's working pods in one domain is enough."""
    if reason := subject.gangs[0].unknown_reason:
        if not all(map(_is_spared, by_name(subject))):
            raise Unknown(reason)
        return
    for lost in subject.parts_of(LostLevel):
        message = f"{lost.why.message}, and the widest allowed is {limits.widest_level}"
        yield Problem(lost.at, message, lost.why.hint, LOST_OFFENDER)
    jobs = (subject, *(each.subject for each in subject.parts_of(Component)))
    if hopeless := [problem for job in jobs for problem in _whatever_its_level(job, limits)]:
        yield from hopeless
        return
    working, scattered = _working(subject), _scattered(subject, limits)
    confining = [each for each in subject.gangs if _gang_too_wide(each, limits, context) == 0]
    confined = {s.name for gang in confining for group in gang.group.walk() for s in group.pod_sets}
    yield from _outside(subject, working, confined, limits, context)
    # A scheduler in front picks the nodes, whatever gangs the one behind it makes of the pods.
    in_front = {each.name for each in context.registry.schedulers if each.admits_upstream}
    is_in_front = any(gang.scheduler in in_front for gang in confining)
    loose = [
        gangs
        for gangs in by_name(subject)
        if not (_is_spared(gangs) or any(_gang_too_wide(g, limits, context) == 0 for g in gangs))
        if not (is_in_front and confined.issuperset(working.intersection(_names_in(gangs[0]))))
    ]
    for gangs in loose:
        yield _too_wide(gangs, subject, policy, limits, context)
    if scattered and not loose and all(each.scheduler in scattered for each in confining):
        yield next(iter(scattered.values()))


def _working(subject: Subject) -> set[str]:
    return {name for each in subject.parts_of(Workload)[:1] for name in working_roles(each)}


def _whatever_its_level(subject: Subject, limits: Limits) -> list[Problem]:
    scattered = _scattered(subject, limits)
    is_by_all = all(each.scheduler in scattered for each in subject.gangs)
    return list(scattered.values())[:1] if is_by_all else []


def _scattered(subject: Subject, limits: Limits) -> dict[str, Problem]:
    """Return the schedulers that would put more than a lone working pod in another domain."""
    stated = {each.scheduler: each for each in stated_parts(subject) if isinstance(each, Apart)}
    problems = {}
    for name, apart in stated.items():
        gang = subject.gangs[0]
        if (outside := beyond_one_domain(apart, gang, _working(subject))) > 1:
            message = f"{apart.why.message}, and the job must stay in one {limits.widest_level}"
            problems[name] = Problem(gang.at, message, apart.why.hint, "several domains", outside)
    return problems


def _too_wide(
    gangs: list[Gang], subject: Subject, policy: str, limits: Limits, context: Context
) -> Problem:
    """`gangs` are one gang, as each of its schedulers sees it."""
    word = limits.widest_level
    excesses = [(_gang_too_wide(view, limits, context), view) for view in gangs]
    untold = [view for excess, view in excesses if excess is None]
    if any(_lacks_state(view, context) for view in gangs):
        if unsettled := [each.unknown for each in subject.parts_of(LevelChoice) if each.unknown]:
            raise Unknown(unsettled[0])
        if not all(view.topology.known for view in untold):
            raise Unknown(f"the level {quoted(word)} is not known")
    if untold:
        message = f"widestLevel cannot be checked: the gang's topology has no {quoted(word)}"
        hint = "Use a topology that has it, or ask an operator to list both in topology.levels."
        return Problem(gangs[0].at, message, hint, word)
    excess, gang = min(excesses, key=lambda item: item[0] or 0)
    required = confining_level(gang.group)
    has = f"requires {gang.topology.describe(required)}" if required else "requires no level"
    is_native = gang.constraint.source == "native"
    how = "Make this constraint require" if is_native else f"Set {TOPOLOGY_REQUIRED} to"
    why, hint = f"the gang {has}", f"{how} {word}, or a tighter level."
    if not any(view.topology.support.required for view in gangs):
        hint = f"This job cannot be given a level. Ask for an exception to {policy}."
    if all(view.topology.ignored for view in gangs):
        why, hint = gang.topology.ignored, f"Ask an operator, or for an exception to {policy}."
    at = gang.constraint.at if gang.constraint.at.path else gang.at
    return Problem(at, f"{why}, and the widest allowed is {word}", hint, excess=excess or 0)


def _lacks_state(gang: Gang, context: Context) -> bool:
    """Return whether the gang might get its level where more of the cluster is known."""
    if not gang.topology.defined_by:  # Only a policy names its levels.
        return False
    own = (k for s in context.registry.schedulers if s.name == gang.scheduler for k in s.kinds)
    kinds = (gang.topology.defined_by, NODE, *(each for each in own if each.trim))
    return not all(context.cluster[each].complete for each in kinds)


def _outside(
    subject: Subject, working: set[str], confined: set[str], limits: Limits, context: Context
) -> Iterator[Problem]:
    """Find the pods that do the job's work, and that the gang's own level would not bind."""
    at, allowed = subject.gangs[0].at, f"the widest allowed is {limits.widest_level}"
    if sum((stray := in_no_gang(subject, context)).values()) > 1:
        message = (
            f"the pods of {listed(stray)} go to another scheduler or join no group, so no level "
            f"confines them, and {allowed}"
        )
        hint = "Give them the schedulerName and the group of the gang's other pods."
        yield Problem(at, message, hint, "another scheduler", sum(stray.values()))
    # Where the gang itself lacks the level, one finding is enough.
    is_answered = confined or any(gang.is_stated_elsewhere for gang in subject.gangs)
    unconfined = working - confined
    for part in stated_parts(subject):
        if isinstance(part, OwnLevel) and is_answered and pods_in(part.roles, unconfined) > 1:
            topology = part.topology
            excess = _levels_too_wide(part.required, topology, limits, context)
            if excess or (excess is None and (topology.known or not topology.defined_by)):
                why = topology.ignored or f"{part.title} are not held to the level"
                message = f"{why}, and {allowed}"
                yield Problem(part.roles[0].at, message, part.hint, excess=excess or _UNCONFINED)
        elif isinstance(part, MayRegroup) and most_pods(list(subject.gangs)) > 1:
            yield Problem(at, f"{MAY_REGROUP}, and {allowed}", STATE_THE_FLAG, "operator")


def _names_in(gang: Gang) -> set[str]:
    return {each.name for each in gang.pod_sets}


def _is_spared(gangs: list[Gang]) -> bool:
    return _is_one_pod(gangs[0]) or any(each.is_stated_elsewhere for each in gangs)


def _is_one_pod(gang: Gang) -> bool:
    """A level confines a gang, so the pods of the job's other gangs do not count."""
    own = _names_in(gang)
    at_most = [each for each in gang.at_most if each.name in own] or gang.at_most
    return not gang.can_grow and sum(each.pods for each in at_most or gang.pod_sets) == 1


def _gang_too_wide(gang: Gang, limits: Limits, context: Context) -> int | None:
    return _levels_too_wide(confining_level(gang.group), gang.topology, limits, context)


def _levels_too_wide(
    required: Level | None, topology: Topology, limits: Limits, context: Context
) -> int | None:
    """None where it cannot be told."""
    if required is None or topology.ignored:
        return _UNCONFINED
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
