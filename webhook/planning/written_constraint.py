"""A constraint as KAI and Grove spell it: a topology's name, a required and a preferred level."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from webhook.engine.interfaces import Context
from webhook.kube.fields import Field
from webhook.kube.kinds import Kind
from webhook.model.finding import Problem
from webhook.model.topology import Constraint, Source
from webhook.model.wording import quoted, suggestion
from webhook.planning.named_topology import NamedTopology
from webhook.rules.references import missing_reference
from webhook.rules.registry import Rule
from webhook.rules.topology import LevelChoice, unknown_level
from webhook.structs import Struct, replace


class WrittenConstraint(NamedTuple):
    """A constraint as it is written. An empty string counts as absent."""

    name: Field
    required: Field
    preferred: Field

    @property
    def levels(self) -> list[Field]:
        return [at for at in (self.required, self.preferred) if at.text()]

    def constraint(self, named: NamedTopology, source: Source = "native") -> Constraint:
        """Translate it, without the levels that the topology does not have."""
        if not self.levels:
            return Constraint()
        required, preferred = (named.spellings.get(at.text()) for at in self[1:])
        is_preferred_at_fault = required and preferred and preferred.rank > required.rank
        at = self.preferred if is_preferred_at_fault else self.levels[0]
        return Constraint(required, preferred, source, at)


class TopologyReference(Struct, frozen=True):
    kind: Kind
    name: Field


class NamelessConstraint(Struct, frozen=True):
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
    summary="A constraint names a KAI Topology or a Grove binding that does not exist.",
    remedy="Name an existing one, or create it first.",
    needs_job=True,
)


@TOPOLOGY_MISSING.on(TopologyReference)
def topology_missing(reference: TopologyReference, context: Context) -> Iterator[Problem]:
    return missing_reference(reference.kind, reference.name, context)


@Rule(
    "topology-name-missing",
    "error",
    summary="A constraint has a level but names no topology, so it cannot take effect.",
    remedy="Name the topology beside the level, or use gangkeeper.dev/topology-required.",
    needs_job=True,
).on(NamelessConstraint)
def topology_name_missing(nameless: NamelessConstraint, _: Context) -> Iterator[Problem]:
    name, level = nameless.written.name, nameless.written.levels[0]
    message = f"the level {quoted(level.value)} has no effect, because no topology is named"
    hint = f"Set {name.path[-1]} beside it."
    yield Problem(level, message, hint, certain=nameless.certain)
