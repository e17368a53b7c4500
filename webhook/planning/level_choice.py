"""Choosing a gang's topology constraint.

The first source that is present decides: the object's own native constraint, its annotations, its
template's native constraint, the policy, the scheduler's built-in default.
"""

from webhook.cluster.core import NODE
from webhook.contracts import Context
from webhook.kube.fields import Field
from webhook.model.annotations import TOPOLOGY_PREFERRED
from webhook.model.finding import Problem
from webhook.model.gang import Gang
from webhook.model.topology import (
    UNCONSTRAINED,
    Constraint,
    Level,
    LevelChoice,
    Objection,
    Topology,
)
from webhook.model.wording import quoted
from webhook.planning.levels import policy_levels
from webhook.planning.proving import can_prove, doubt_about
from webhook.planning.topology_request import RequestedLevel, TopologyRequest, request_of
from webhook.policy.validation import AUTO, NONE
from webhook.rules.level_limit import widest_allowed
from webhook.rules.topology import preferred_wider_in, unknown_level
from webhook.structs import replace


def choose(
    gang: Gang, obj: Field, context: Context, default: Constraint = UNCONSTRAINED, scope: str = ""
) -> LevelChoice:
    """`gang` has the native constraint, if any, and `obj` carries the annotations."""
    native, request = gang.constraint, request_of(obj, context)
    if native.source == "runtime" and request.source == "policy":
        return LevelChoice(native)
    if not request.stated:
        return LevelChoice(native if native.source == "native" else default)
    choice = _grant(gang, request, context, scope)
    return (
        _against_native(choice, native, request.stated[0]) if native.source == "native" else choice
    )


def _against_native(choice: LevelChoice, native: Constraint, asked: RequestedLevel) -> LevelChoice:
    if native.is_set and choice.constraint.ranks == native.ranks:
        return choice  # It is what we wrote, on an earlier pass.
    if asked.policy or (asked.word == AUTO and not native.at.origin):
        return LevelChoice(native)
    why = "the object has a constraint of its own"
    if native.at.origin:
        why = f"{native.at.origin} has a constraint that an override cannot remove"
    shadowed = Problem(
        asked.at, f"the annotation is ignored, because {why}", "Keep one of the two."
    )
    return LevelChoice(native, choice.unknown_levels, unmet=(shadowed,))


def _grant(gang: Gang, request: TopologyRequest, context: Context, scope: str) -> LevelChoice:
    required, preferred, first = request.required, request.preferred, request.stated[0]
    nothing = Constraint(None, None, request.source, first.at, first.policy)
    topology, support = gang.topology, gang.topology.support
    if preferred and preferred.policy and not (support.preferred or support.obstacle):
        preferred = None  # The policy's preference is for other schedulers, so say nothing.
    requested = replace(request, preferred=preferred).levels
    if not requested:
        return LevelChoice(nothing)
    if not support.required and not support.preferred:
        who = gang.scheduler or "the pods' scheduler"
        objection = support.obstacle or Objection(
            f"{who} cannot be given a topology constraint",
            "Use a scheduler that knows about topology.",
        )
        unmet = _unmet(requested[0], objection.message, objection.hint)
        # A job that no gang scheduler handles is not warned about a cluster-wide default.
        return LevelChoice(nothing, unmet=() if first.policy and not gang.scheduler else (unmet,))
    if lost := [w for w in requested if w.word != AUTO and topology.level(w.word) is None]:
        if lost != [preferred] or not first.policy or not topology.known or not topology.levels:
            return _untranslatable(lost, topology, nothing, context, scope)
        # Topologies differ in their levels, and a policy's preference is no reason to refuse.
        rest = (
            _grant(gang, replace(request, preferred=None), context, scope)
            if required
            else LevelChoice(nothing)
        )
        message = f"{quoted(lost[0].word)} cannot be preferred: there is no such level{scope}"
        return replace(rest, unmet=(*rest.unmet, _unmet(lost[0], message)))

    if topology.faults and any(asked.word == AUTO for asked in requested):
        unmet = _unmet(
            requested[0], "auto cannot be applied while the cluster's topology is broken"
        )
        return LevelChoice(nothing, unmet=(unmet,), unknown=topology.faults[0])
    if not _tightest(topology) and not topology.levels:
        return _untranslatable(requested, topology, nothing, context, scope)
    return _safely(
        gang, replace(request, preferred=preferred), replace(nothing, at=requested[0].at), context
    )


def _safely(
    gang: Gang, request: TopologyRequest, nothing: Constraint, context: Context
) -> LevelChoice:
    """A level that a user requires is always written. Any other gives way if it could strand."""
    required, preferred, topology = request.required, request.preferred, gang.topology
    hard, doubt = _required(gang, required, nothing, context)
    unmet = (_unmet(required, doubt.message, doubt.hint),) if required and doubt else ()
    soft = topology.level(preferred.word) if preferred else None
    is_auto = required is not None and required.word == AUTO
    if preferred and preferred.word == AUTO:
        soft = _required(gang, preferred, nothing, context)[0] or hard or _tightest(topology)
    elif is_auto and not hard and topology.support.preferred:
        soft = soft or _tightest(topology)
    unknown = (
        "Nodes are not known, as auto needs"
        if is_auto and not context.cluster[NODE].complete
        else ""
    )
    if not hard and not soft:
        return LevelChoice(nothing, unmet=unmet, unknown=unknown)
    choice = _as_supported(replace(nothing, required=hard, preferred=soft), request.levels, gang)
    wanted = choice.constraint
    if wanted.preferred and (doubt := _doubt_about_preference(gang, wanted, context)):
        wanted = replace(wanted, preferred=None)
        if not unmet and not hard:
            unmet = (
                _unmet(request.levels[-1], f"no level is preferred: {doubt.message}", doubt.hint),
            )
    wanted = gang.respelt(wanted)
    return replace(choice, constraint=wanted, unmet=(*unmet, *choice.unmet), unknown=unknown)


def _doubt_about_preference(gang: Gang, wanted: Constraint, context: Context) -> Objection | None:
    """Beside a required level it rules out no further node, so only the scheduler can object."""
    return gang.objection_to(wanted) if wanted.required else doubt_about(gang, wanted, context)


def _required(
    gang: Gang, asked: RequestedLevel | None, nothing: Constraint, context: Context
) -> tuple[Level | None, Objection | None]:
    """Return the level to require, and why that is not what was asked for."""
    if asked is None or asked.word == NONE:
        return None, None
    topology, named = gang.topology, gang.topology.level(asked.word)
    if named and not asked.policy:
        return named, None
    widest = widest_allowed(topology, context)
    if not named and not can_prove(gang, context):
        return widest, None
    inner = (group.constraint.required for sub in gang.group.subgroups for group in sub.walk())
    least = max((level.rank for level in inner if level), default=0)
    levels = [
        each for each in topology.levels if each.rank >= max(least, named.rank + 1 if named else 0)
    ]
    levels = [each for each in levels if each is not topology.root.level or not named]
    levels = [each for each in levels if widest is None or each.rank <= widest.rank]
    doubts: list[Objection] = []
    for level in (named, *levels) if named else levels:
        if (doubt := doubt_about(gang, replace(nothing, required=level), context)) is None:
            return level, _instead(asked, level, doubts[0], topology) if named and doubts else None
        doubts.append(doubt)
    why = doubts[0 if named else -1] if doubts else Objection("there is no level that wide", "")
    return widest, _instead(asked, widest, why, topology)


def _instead(
    asked: RequestedLevel, given: Level | None, why: Objection, topology: Topology
) -> Objection:
    what = f"{topology.describe(given)} is required" if given else "no level is required"
    if given and given == topology.level(asked.word):
        return replace(why, message=f"{what}, as widestLevel allows no wider, but {why.message}")
    return replace(why, message=f"{what} in place of {asked.word}: {why.message}")


def _tightest(topology: Topology) -> Level | None:
    """Return the tightest level above a single host, which no multi-node gang could have."""
    return next((level for level in topology.levels if level.tier != 0), topology.tier(1))


def _as_supported(wanted: Constraint, requested: list[RequestedLevel], gang: Gang) -> LevelChoice:
    support = gang.topology.support
    is_spelt_out = not wanted.policy and all(asked.word != AUTO for asked in requested)
    contradictions = tuple(preferred_wider_in(wanted))
    if contradictions:
        given = replace(wanted, preferred=None)
        # The preference is left out, so the job would run without it.
        contradictions = tuple(
            replace(each, at=requested[-1].at, effect="runs-otherwise") for each in contradictions
        )
        return LevelChoice(given, contradictions=contradictions if is_spelt_out else ())
    if wanted.preferred and not support.preferred:
        why = f"{gang.scheduler} cannot prefer a level"
    elif wanted.required and wanted.preferred and not support.both:
        why = f"{gang.scheduler} takes one level, so the required one is used"
        if wanted.policy or wanted.required == wanted.preferred:
            why = ""
    else:
        return LevelChoice(wanted)
    unmet = (_unmet(requested[-1], why),) if why else ()
    return LevelChoice(replace(wanted, preferred=None), unmet=unmet)


def _untranslatable(
    requested: list[RequestedLevel],
    topology: Topology,
    nothing: Constraint,
    context: Context,
    scope: str,
) -> LevelChoice:
    first = requested[0]
    # A default must not refuse every job of a scheduler that simply has no topology.
    is_mistake = topology.known and first.word != AUTO and (topology.levels or not first.policy)
    if scope and all(_is_elsewhere(each, topology, context) for each in requested):
        is_mistake = False
    if is_mistake:
        refused = requested[:1] if first.policy else requested  # Never a policy's preference.
        problems = (unknown_level(w.word, w.at, topology, context, w.policy) for w in refused)
        # No scheduler reads our annotation or a policy, so the job would run with no level.
        unknown = tuple(replace(each, effect="runs-otherwise") for each in problems)
        if scope:
            hint = (
                "" if topology.levels else "Use a queue that has a topology, or ask for no level."
            )
            unknown = tuple(
                replace(p, message=p.message + scope, hint=hint or p.hint) for p in unknown
            )
        return LevelChoice(nothing, unknown_levels=unknown)
    why = f"there are no levels{scope}" if topology.known else "the cluster's levels are not known"
    why = f"there is no such level{scope}" if topology.known and topology.levels else why
    hint = "Supply the cluster's topology objects, or list the levels in a GangPolicy."
    if scope and topology.known:
        hint = "Use a queue with a flavor that has a topologyName, or ask an operator to add one."
    unmet = _unmet(first, f"{quoted(first.word)} cannot be applied: {why}", hint)
    return LevelChoice(nothing, unmet=(unmet,), unknown="" if topology.known else why)


def _is_elsewhere(asked: RequestedLevel, topology: Topology, context: Context) -> bool:
    """Return whether the cluster has the level, and the job runs in its queue without it.

    Where the queue has other levels, a required one was more likely chosen for another queue.
    """
    if topology.levels and asked.at.path[-1] != TOPOLOGY_PREFERRED:
        return False
    named = (
        name for each in context.registry.schedulers for name in each.level_names(context.cluster)
    )
    return asked.word in (*named, *(level.name for level in policy_levels(context)))


def _unmet(asked: RequestedLevel, message: str, hint: str = "") -> Problem:
    if asked.policy and not hint:  # The rule's own remedy speaks of an annotation.
        hint = "Ask an operator to make the policy and the cluster's topology agree."
    return Problem(asked.at, message, hint, policy=asked.policy)
