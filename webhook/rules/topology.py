"""Rules about topology constraints, for any scheduler."""

from collections.abc import Iterator

from webhook.contracts import Context, check
from webhook.kube.fields import Field
from webhook.kube.kinds import Ref
from webhook.model.finding import Problem, Rule, Unknown
from webhook.model.gang import Gang, Group
from webhook.model.topology import Constraint, Level, LevelChoice, Topology
from webhook.model.wording import closest, listed, quoted


def unknown_level(
    word: str, at: Field, topology: Topology, context: Context, policy: str = ""
) -> Problem:
    if topology.defined_by:
        context.cluster.doubt(Ref(topology.defined_by, "", ""))
    names = [level.name for level in topology.levels if level is not topology.root.level]
    close = closest(word, names)
    hint = f'Did you mean "{close}"? ' if close else ""
    hint += f"Known levels: {listed(names)}." if names else "The cluster defines no levels."
    return Problem(at, f"there is no topology level {quoted(word)}", hint, word, policy=policy)


LEVEL_UNKNOWN = Rule(
    "topology-level-unknown",
    "error",
    "never-starts",
    summary="A topology level or tier name is not one of the cluster's.",
    remedy="Use a known level, a tier number, auto or none.",
    needs_job=True,
)
PREFERRED_WIDER = Rule(
    "topology-preferred-wider",
    "error",
    "never-starts",
    summary="The preferred level is wider than the required one.",
    remedy="Prefer the required level or a tighter one.",
)
SUBGROUP_WIDER = Rule(
    "subgroup-wider-than-group",
    "error",
    "never-starts",
    summary="A subgroup asks for a wider level than the group that it is in.",
    remedy="Tighten the subgroup's level, or widen the group's.",
)
ANNOTATION_CHANGED = Rule(
    "topology-annotation-changed",
    "error",
    "runs-otherwise",
    summary="A topology annotation was edited after the job's creation, when it was applied.",
    remedy="Undo the edit. For another level, delete the job and create it again.",
)


@check(LEVEL_UNKNOWN, LevelChoice)
def level_unknown(choice: LevelChoice, _: Context) -> Iterator[Problem]:
    yield from choice.unknown_levels
    if choice.unknown:
        raise Unknown(choice.unknown)


NOT_APPLIED = Rule(
    "topology-not-applied",
    "warning",
    "runs-otherwise",
    summary="A topology annotation or policy will have no effect, or only a part of it.",
    remedy="Ask for what this scheduler can do, or remove the annotation.",
)


@check(NOT_APPLIED, LevelChoice)
def not_applied(choice: LevelChoice, _: Context) -> tuple[Problem, ...]:
    return choice.unmet


@check(PREFERRED_WIDER, LevelChoice)
def requests_contradict(choice: LevelChoice, _: Context) -> tuple[Problem, ...]:
    return choice.contradictions


@check(PREFERRED_WIDER, Gang)
def preferred_wider(gang: Gang, _: Context) -> Iterator[Problem]:
    for group in gang.group.walk():
        yield from preferred_wider_in(group.constraint)


def preferred_wider_in(constraint: Constraint) -> Iterator[Problem]:
    required, preferred = constraint.required, constraint.preferred
    if required and preferred and preferred.rank > required.rank:
        message = f"the preferred level {preferred.name} is wider than the required {required.name}"
        yield Problem(constraint.at, message, excess=preferred.rank - required.rank)


@check(SUBGROUP_WIDER, Gang)
def subgroup_wider_than_group(gang: Gang, _: Context) -> Iterator[Problem]:
    return wider_subgroups(gang.group, gang.topology)


def wider_subgroups(
    group: Group, topology: Topology, bound: Level | None = None
) -> Iterator[Problem]:
    bound = group.constraint.required or bound
    for subgroup in group.subgroups:
        level = subgroup.constraint.required
        if level and bound and level.rank > bound.rank:
            message = (
                f"{subgroup.title or f'subgroup {subgroup.name}'} allows "
                f"{topology.describe(level)}, "
                f"which is wider than its group's {topology.describe(bound)}"
            )
            yield Problem(subgroup.constraint.at, message, excess=level.rank - bound.rank)
        yield from wider_subgroups(subgroup, topology, bound)


TOPOLOGY_BROKEN = Rule(
    "topology-broken",
    "warning",
    "never-starts",
    summary="The cluster's topology objects do not form a tree.",
    remedy="Ask an operator to repair them. Until then gangs with a topology may stay pending.",
)


@check(TOPOLOGY_BROKEN, Gang)
def topology_broken(gang: Gang, _: Context) -> Iterator[Problem]:
    if gang.topology.faults:
        message = f"the cluster's topology is broken: {gang.topology.faults[0]}"
        if gang.constraint.is_set:
            yield Problem(gang.constraint.at, message)
        else:
            yield Problem(gang.at, message, effect="runs-otherwise")
