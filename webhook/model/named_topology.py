"""Topology objects that a constraint refers to by name. KAI has them, and so has Grove."""

from collections.abc import Mapping

from webhook.kube.fields import Field
from webhook.model.topology import Constraint, Level, Source, Topology
from webhook.structs import Struct


class NamedTopology(Struct, frozen=True):
    """One topology object, as far as it is known."""

    topology: Topology
    # The words that the scheduler itself accepts. Annotations may use more.
    spellings: Mapping[str, Level]


class WrittenConstraint(Struct, frozen=True):
    """A constraint as it is written. An empty string counts as absent."""

    name: Field
    required: Field
    preferred: Field

    @property
    def fields(self) -> tuple[Field, Field, Field]:
        return self.name, self.required, self.preferred

    @property
    def levels(self) -> list[Field]:
        return [at for at in (self.required, self.preferred) if at.text()]

    def constraint(self, named: NamedTopology, source: Source = "native") -> Constraint:
        """Translate it, without the levels that the topology does not have."""
        if not self.levels:
            return Constraint()
        required, preferred = (
            named.spellings.get(at.text()) for at in (self.required, self.preferred)
        )
        is_preferred_at_fault = required and preferred and preferred.rank > required.rank
        at = self.preferred if is_preferred_at_fault else self.levels[0]
        return Constraint(required, preferred, source, at)
