"""Choosing a gang's topology constraint. The first source that is present decides:

the object's own native constraint, its annotations, its runtime's native constraint, the policy,
the scheduler's built-in default.
"""

from typing import NamedTuple

from webhook.capacity.fit import tightest_level
from webhook.capacity.tree import label_levels, label_topology
from webhook.cluster.core import NODE
from webhook.contracts import Context
from webhook.kube.fields import Field
from webhook.model.annotations import TOPOLOGY_PREFERRED, TOPOLOGY_REQUIRED, TOPOLOGY_WISHES
from webhook.model.finding import Problem
from webhook.model.gang import Gang
from webhook.model.job import Stage
from webhook.model.topology import UNCONSTRAINED, Constraint, Level, Source, Topology
from webhook.model.wording import quoted
from webhook.policy.validation import AUTO, NONE
from webhook.rules.topology import Choice, preferred_wider_in, unknown_level


class _Wish(NamedTuple):
    word: str
    at: Field
    policy: str = ""


class Front(NamedTuple):
    """Among the parts from a scheduler in front of another, for a job that it manages."""

    picks_nodes: bool  # Even if we give it no constraint.
    scope: str  # Where it looks for a level, since that depends on the job.
    stages: tuple[Stage, ...]  # With the node selectors and tolerations that it will add.


def policy_levels(context: Context) -> tuple[Level, ...]:
    """The levels that policy defines, tightest first, for schedulers that work with labels."""
    stated = context.policy.levels
    if not stated:
        return ()
    levels = label_levels([(level.name, level.label) for level in stated])
    return tuple(
        level if own.tier is None else level._replace(tier=own.tier)
        for level, own in zip(levels, reversed(stated), strict=True)
    )


def plain_topology(context: Context) -> Topology:
    """For a scheduler that can be given no constraint."""
    return label_topology(policy_levels(context), context.cluster)


def only_policy_prefers(obj: Field, context: Context) -> bool:
    """Whether no more is asked for than a policy's preference."""
    is_annotated = any(obj["metadata", "annotations", key] for key in TOPOLOGY_WISHES)
    return not is_annotated and context.policy.setting("topology.required", NONE).value == NONE


def choose(
    gang: Gang, obj: Field, context: Context, default: Constraint = UNCONSTRAINED, scope: str = ""
) -> Choice:
    """`gang` has the native constraint, if any; `obj` is what carries the annotations."""
    native = gang.constraint
    annotations = obj["metadata", "annotations"]
    required, preferred = (
        _Wish(at.text().strip(), at) if (at := annotations[key]) else None
        for key in (TOPOLOGY_REQUIRED, TOPOLOGY_PREFERRED)
    )
    source: Source = "annotation"
    if not required and not preferred:
        if native.source == "runtime":
            return Choice(native)
        source = "policy"
        required, preferred = (
            _Wish(setting.value, annotations[key], setting.policy) if setting.value else None
            for key, setting in (
                (TOPOLOGY_REQUIRED, context.policy.setting("topology.required")),
                (TOPOLOGY_PREFERRED, context.policy.setting("topology.preferred")),
            )
        )
    wish = required or preferred
    if wish is None:
        return Choice(native if native.source == "native" else default)
    choice = _grant(gang, required, preferred, source, context, scope)
    return _against_native(choice, native, wish) if native.source == "native" else choice


def _against_native(choice: Choice, native: Constraint, wish: _Wish) -> Choice:
    if native.is_set and choice.constraint.ranks == native.ranks:
        return choice  # It is what we wrote, on an earlier pass.
    if wish.policy or (wish.word == AUTO and not native.at.origin):
        return Choice(native)
    why = "the object has a constraint of its own"
    if native.at.origin:
        why = f"{native.at.origin} has a constraint that an override cannot remove"
    shadowed = Problem(wish.at, f"the annotation is ignored, because {why}", "Keep one of the two.")
    return Choice(native, choice.unknown_levels, unmet=(shadowed,))


def _grant(
    gang: Gang,
    required: _Wish | None,
    preferred: _Wish | None,
    source: Source,
    context: Context,
    scope: str,
) -> Choice:
    first = required or preferred
    assert first is not None
    nothing = Constraint(None, None, source, first.at, first.policy)
    topology, dialect = gang.topology, gang.topology.dialect
    if preferred and preferred.policy and not (dialect.preferred or dialect.obstacle):
        preferred = None  # It is meant for the schedulers that can prefer, and is no news here.
    wishes = [wish for wish in (required, preferred) if wish and wish.word != NONE]
    if not wishes:
        return Choice(nothing)
    if not dialect.required and not dialect.preferred:
        who = gang.scheduler or "the pods' scheduler"
        message, hint = dialect.obstacle or (
            f"{who} cannot be given a topology constraint",
            "Use a runtime whose scheduler knows about topology.",
        )
        unmet = _unmet(wishes[0], message, hint)
        # A cluster-wide default is not news to a job that no gang scheduler handles.
        return Choice(nothing, unmet=() if first.policy and not gang.scheduler else (unmet,))
    if lost := [w for w in wishes if w.word != AUTO and topology.level(w.word) is None]:
        if lost != [preferred] or not first.policy or not topology.known or not topology.levels:
            return _untranslatable(lost, topology, nothing, context, scope)
        # Topologies differ in their levels, and a policy's preference is no reason to refuse.
        rest = _grant(gang, required, None, source, context, scope) if required else Choice(nothing)
        message = f"{quoted(lost[0].word)} cannot be preferred: there is no such level{scope}"
        return rest._replace(unmet=(*rest.unmet, _unmet(lost[0], message)))

    if topology.faults and any(wish.word == AUTO for wish in wishes):
        unmet = _unmet(wishes[0], "auto cannot be applied while the cluster's topology is broken")
        return Choice(nothing, unmet=(unmet,), unknown=topology.faults[0])
    hard = _level(required, gang)
    soft = _level(preferred, gang)
    unknown = ""
    if hard is None and required and required.word == AUTO:
        # No level is known to hold it, and a guess could strand it.
        soft = soft or _tightest(topology)
        unknown = "" if context.cluster[NODE].complete else "Nodes are not known, as auto needs"
    elif soft is None and preferred and preferred.word == AUTO:
        soft = hard or _tightest(topology)
    if not hard and not soft:
        return _untranslatable(wishes, topology, nothing, context, scope)
    wanted = nothing._replace(required=hard, preferred=soft, at=wishes[0].at)
    return _in_dialect(wanted, wishes, gang)._replace(unknown=unknown)


def _level(wish: _Wish | None, gang: Gang) -> Level | None:
    if wish is None or wish.word == NONE:
        return None
    if wish.word != AUTO:
        return gang.topology.level(wish.word)
    inner = (group.constraint.required for sub in gang.group.subgroups for group in sub.walk())
    widest_inner = max((level.rank for level in inner if level), default=0)
    return tightest_level(gang.group, gang.topology, widest_inner)


def _tightest(topology: Topology) -> Level | None:
    """Above a single host, which no multi-node gang could have."""
    return next((level for level in topology.levels if level.tier != 0), topology.tier(1))


def _in_dialect(wanted: Constraint, wishes: list[_Wish], gang: Gang) -> Choice:
    dialect = gang.topology.dialect
    is_spelt_out = not wanted.policy and all(wish.word != AUTO for wish in wishes)
    contradictions = tuple(preferred_wider_in(wanted))
    if contradictions:
        given = wanted._replace(preferred=None)
        contradictions = tuple(each._replace(at=wishes[-1].at) for each in contradictions)
        return Choice(given, contradictions=contradictions if is_spelt_out else ())
    if wanted.preferred and not dialect.preferred:
        why = f"{gang.scheduler} cannot prefer a level"
    elif wanted.required and wanted.preferred and not dialect.both:
        why = f"{gang.scheduler} takes one level, so the required one is used"
        if wanted.policy or wanted.required == wanted.preferred:
            why = ""
    else:
        return Choice(wanted)
    unmet = (_unmet(wishes[-1], why),) if why else ()
    return Choice(wanted._replace(preferred=None), unmet=unmet)


def _untranslatable(
    wishes: list[_Wish], topology: Topology, nothing: Constraint, context: Context, scope: str
) -> Choice:
    first = wishes[0]
    # A default must not refuse every job of a scheduler that simply has no topology.
    is_mistake = topology.known and first.word != AUTO and (topology.levels or not first.policy)
    if is_mistake:
        refused = wishes[:1] if first.policy else wishes  # Never a policy's preference.
        unknown = tuple(unknown_level(w.word, w.at, topology, context, w.policy) for w in refused)
        if scope:
            hint = (
                "" if topology.levels else "Use a queue that has a topology, or ask for no level."
            )
            unknown = tuple(
                p._replace(message=p.message + scope, hint=hint or p.hint) for p in unknown
            )
        return Choice(nothing, unknown_levels=unknown)
    why = f"there are no levels{scope}" if topology.known else "the cluster's levels are not known"
    hint = "Supply the cluster's topology objects, or list the levels in a GangPolicy."
    if scope and topology.known:
        hint = "Use a queue with a flavor that has a topologyName, or ask an operator to add one."
    unmet = _unmet(first, f"{quoted(first.word)} cannot be applied: {why}", hint)
    return Choice(nothing, unmet=(unmet,), unknown="" if topology.known else why)


def _unmet(wish: _Wish, message: str, hint: str = "") -> Problem:
    if wish.policy and not hint:  # The rule's own remedy speaks of an annotation.
        hint = "Ask an operator to make the policy and the cluster's topology agree."
    return Problem(wish.at, message, hint, policy=wish.policy)
