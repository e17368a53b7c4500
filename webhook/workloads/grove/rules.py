"""Rules about a PodCliqueSet. Those about any gang do the rest."""

from collections.abc import Iterator

from webhook.contracts import Context, check
from webhook.kube.fields import Field
from webhook.model.finding import Problem, Rule
from webhook.model.named_topology import NamedTopology
from webhook.model.wording import listed, quoted, suggestion
from webhook.rules.structure import (
    NAME_TOO_LONG,
    SUBGROUPS_INVALID,
)
from webhook.rules.topology import SUBGROUP_WIDER
from webhook.structs import Part
from webhook.workloads.grove.template import CliqueSet

_LONGEST_NAMES = 45  # Of a set, a scaling group and a clique together.


class Expanded(Part, frozen=True):
    """A set, and the topology that its domains are translated by."""

    clique_set: CliqueSet
    named: NamedTopology


def repeats(names: list[Field]) -> Iterator[Field]:
    seen = set()
    for at in names:
        if at.text() in seen:
            yield at
        seen.add(at.text())


@check(SUBGROUPS_INVALID, Expanded)
def parts_contradict(expanded: Expanded, _: Context) -> Iterator[Problem]:
    cliques, groups = expanded.clique_set.cliques, expanded.clique_set.groups
    if not cliques:
        yield Problem(expanded.clique_set.template["cliques"], "the set has no cliques", "Add one.")
    for noun, parts in (("cliques", cliques), ("scaling groups", groups)):
        for at in repeats([part.at["name"] for part in parts]):
            yield Problem(at, f"there are two {noun} named {quoted(at.value)}", "Rename one.")
    names = {clique.name for clique in cliques}
    members = [at for group in groups for at in group.at["cliqueNames"].each()]
    for count, at in enumerate(at for at in members if at.text() not in names):
        hint = "" if count else suggestion(at.text(), names)
        yield Problem(at, f"the set has no clique {quoted(at.value)}", hint, at.text())
    for at in repeats(members):
        message = f"clique {quoted(at.value)} is already in a scaling group"
        yield Problem(at, message, "List it once.", at.text())
    sizes = [(c.at["spec", "minAvailable"], c.min_available, c.replicas) for c in cliques]
    sizes += ((g.at["minAvailable"], g.min_available, g.replicas) for g in groups if g.replicas)
    for at, least, replicas in sizes:
        if least > replicas:
            message = f"minAvailable is {least}, but replicas is {replicas}"
            yield Problem(at, message, "Raise replicas.", excess=least - replicas)


CLIQUE_SET_CONFLICT = Rule(
    "clique-set-conflict",
    "error",
    "never-starts",
    summary="The parts of a PodCliqueSet name different queues or topologies, and it has one.",
    remedy="Name it once, at the top of the set.",
)


def conflict(noun: str, names: list[Field]) -> Iterator[Problem]:
    if other := next((at for at in names if at.value != names[0].value), None):
        message = f"the set names {noun} {quoted(names[0].value)} and {quoted(other.value)}"
        yield Problem(other, message, offender=other.text())


@check(CLIQUE_SET_CONFLICT, Expanded)
def topologies_conflict(expanded: Expanded, _: Context) -> Iterator[Problem]:
    names = (pack.written.name for pack in expanded.clique_set.packs)
    return conflict("topology", [at for at in names if at.text()])


@check(SUBGROUP_WIDER, Expanded)
def preference_wider(expanded: Expanded, _: Context) -> Iterator[Problem]:
    """Grove holds preferred levels to the same order as required ones."""
    spellings = expanded.named.spellings
    for pack, *above in expanded.clique_set.lineages():
        at = pack.written.preferred
        bounds = (spellings.get(each.written.preferred.text()) for each in above)
        level, bound = spellings.get(at.text()), next(filter(None, bounds), None)
        if level and bound and level.rank > bound.rank:
            message = f"the preferred level {level.name} is wider than its parent's {bound.name}"
            yield Problem(at, message, excess=level.rank - bound.rank)


SCALED_GANGS_LOSE_LEVEL = Rule(
    "scaled-gangs-lose-level",
    "warning",
    "runs-otherwise",
    summary="A scaling group's constraint has no required level, so scaled gangs lose the set's.",
    remedy="Repeat the set's required level in the group's constraint.",
)


@check(SCALED_GANGS_LOSE_LEVEL, Expanded)
def scaled_gangs_lose_level(expanded: Expanded, _: Context) -> Iterator[Problem]:
    owner = expanded.clique_set
    level = owner.pack.written.required.text()
    for group in owner.groups if level else ():
        if group.can_scale and not owner.scaled_pack(group).written.required.text():
            yield Problem(
                group.pack.at,
                f"the constraint of scaling group {group.name} replaces the set's in its scaled "
                f"gangs, so they are not held to one {level}",
                f"Add required: {level} to the group's pack.",
            )


@check(NAME_TOO_LONG, Expanded)
def names_too_long(expanded: Expanded, _: Context) -> Iterator[Problem]:
    owner = expanded.clique_set
    names = [(owner.name, clique.name) for clique in owner.standalone]
    lineages = [*names, *((owner.name, g.name, c.name) for g in owner.groups for c in g.cliques)]
    longest = max(lineages, key=lambda each: len("".join(each)), default=())
    if (excess := len("".join(longest)) - _LONGEST_NAMES) > 0:
        metadata = owner.obj["metadata"]
        message = (
            f"the names {listed(map(quoted, longest))} add up to {_LONGEST_NAMES + excess} "
            f"characters, and Grove allows {_LONGEST_NAMES}"
        )
        at = metadata["name"] or metadata["generateName"]
        yield Problem(at, message, "Shorten one of them.", excess=excess)
