"""Rules about a constraint that names a topology object, as those of KAI and Grove do."""

from collections.abc import Iterator, Sequence

from webhook.contracts import Context, check
from webhook.kube.fields import Field
from webhook.kube.kinds import Kind
from webhook.model.finding import Problem, Rule
from webhook.model.named_topology import NamedTopology, WrittenConstraint
from webhook.model.topology import LevelChoice
from webhook.model.wording import quoted, suggestion
from webhook.rules.references import missing_reference
from webhook.rules.topology import unknown_level
from webhook.structs import Part, replace


class TopologyReference(Part, frozen=True):
    kind: Kind
    name: Field


class NamelessConstraint(Part, frozen=True):
    """A level that is written with no topology."""

    written: WrittenConstraint
    certain: bool = True


def unknown_words(words: Sequence[Field], named: NamedTopology, context: Context) -> LevelChoice:
    """Report the words in the scheduler's own fields that name no level."""
    topology = named.topology
    lost = [at for at in words if at.text() not in named.spellings]
    if not lost:
        return LevelChoice()
    if not topology.known or not topology.levels:
        return LevelChoice(unknown=f"the levels of topology {quoted(topology.name)} are not known")
    problems = []
    for at in lost:
        meant = topology.level(at.text())
        spelt = next((word for word, level in named.spellings.items() if level is meant), "")
        hint = f'Did you mean "{spelt}"?' if spelt else suggestion(at.text(), named.spellings)
        problems.append(replace(unknown_level(at.text(), at, topology, context), hint=hint))
    return LevelChoice(unknown_levels=tuple(problems))


TOPOLOGY_MISSING = Rule(
    "topology-missing",
    "error",
    "never-starts",
    summary="A constraint names a KAI Topology or a Grove binding that does not exist.",
    remedy="Name an existing one, or create it first.",
    needs_job=True,
)


@check(TOPOLOGY_MISSING, TopologyReference)
def topology_missing(reference: TopologyReference, context: Context) -> Iterator[Problem]:
    return missing_reference(reference.kind, reference.name, context)


TOPOLOGY_NAME_MISSING = Rule(
    "topology-name-missing",
    "error",
    "runs-otherwise",
    summary="A constraint has a level but names no topology, so it cannot take effect.",
    remedy="Name the topology beside the level, or use gangkeeper.dev/topology-required.",
    needs_job=True,
)


@check(TOPOLOGY_NAME_MISSING, NamelessConstraint)
def topology_name_missing(nameless: NamelessConstraint, _: Context) -> Iterator[Problem]:
    name, level = nameless.written.name, nameless.written.levels[0]
    message = f"the level {quoted(level.value)} has no effect, because no topology is named"
    hint = f"Set {name.path[-1]} beside it."
    yield Problem(level, message, hint, certain=nameless.certain)
