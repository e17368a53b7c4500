"""The shape of a PodCliqueSet, with Grove's defaults: its cliques, groups and constraints."""

from collections.abc import Iterator

from webhook.kube.fields import ABSENT, Field
from webhook.kube.kinds import eventual_name
from webhook.model.named_topology import WrittenConstraint
from webhook.model.workload import Bound
from webhook.structs import Struct


class Pack(Struct, frozen=True):
    """A `topologyConstraint`, which may be absent."""

    at: Field
    written: WrittenConstraint


class Clique(Struct, frozen=True):
    name: str
    at: Field
    replicas: int
    min_available: int  # Pods.
    pack: Pack

    @property
    def most(self) -> Bound:
        """Return the size to which its autoscaler can take it, with no review."""
        bounds = (self.at["spec", "autoScalingConfig", k] for k in ("maxReplicas", "minReplicas"))
        sizes = [Bound(self.replicas, ABSENT), *(Bound(at.integer(0), at) for at in bounds)]
        return max(sizes, key=lambda size: size.pods)


class ScalingGroup(Struct, frozen=True):
    name: str
    at: Field
    cliques: tuple[Clique, ...]
    replicas: int
    min_available: int  # Replicas of the group, which are in the base gang.
    pack: Pack

    @property
    def scaled(self) -> int:
        """How many scaled gangs it has in each replica of the set."""
        return max(self.replicas - self.min_available, 0)

    @property
    def can_scale(self) -> bool:
        most = self.at["scaleConfig", "maxReplicas"].integer(0)
        return max(self.replicas, most) > self.min_available


class CliqueSet(Struct, frozen=True):
    obj: Field
    name: str
    replicas: int
    pack: Pack
    cliques: tuple[Clique, ...]
    standalone: tuple[Clique, ...]
    groups: tuple[ScalingGroup, ...]

    @property
    def template(self) -> Field:
        return self.obj["spec", "template"]

    @property
    def packs(self) -> list[Pack]:
        """Those that are present, from the top down."""
        return [lineage[0] for lineage in self.lineages() if lineage[0].at]

    def lineages(self) -> Iterator[tuple[Pack, ...]]:
        """Each place for a constraint, followed by those above it."""
        yield (self.pack,)
        for group in self.groups:
            yield group.pack, self.pack
            yield from ((clique.pack, group.pack, self.pack) for clique in group.cliques)
        yield from ((clique.pack, self.pack) for clique in self.standalone)

    def scaled_pack(self, group: ScalingGroup) -> Pack:
        """The group's constraint replaces the set's as a whole."""
        return group.pack if group.pack.at else self.pack


def _read_pack(parent: Field) -> Pack:
    at = parent["topologyConstraint"]
    required = at["pack", "required"] or at["packDomain"] or at["pack", "required"]
    written = WrittenConstraint(at["topologyName"], required, at["pack", "preferred"])
    for word in written.fields:
        word.text()  # Fail now, and not in the review of one of the set's PodGangs.
    return Pack(at, written)


def _read_clique(at: Field) -> Clique:
    replicas = max(at["spec", "replicas"].integer(1), 1)
    least = max(at["spec", "minAvailable"].integer(replicas), 0)
    return Clique(at["name"].text(), at, replicas, least, _read_pack(at))


def read_set(obj: Field) -> CliqueSet:
    template = obj["spec", "template"]
    cliques = tuple(_read_clique(at) for at in template["cliques"].each())
    free = {clique.name: clique for clique in reversed(cliques)}
    groups = tuple(
        ScalingGroup(
            at["name"].text(),
            at,
            tuple(free.pop(name) for name in at["cliqueNames"].texts() if name in free),
            max(at["replicas"].integer(1), 0),
            max(at["minAvailable"].integer(1), 0),
            _read_pack(at),
        )
        for at in template["podCliqueScalingGroups"].each()
    )
    return CliqueSet(
        obj,
        eventual_name(obj),
        max(obj["spec", "replicas"].integer(0), 0),
        _read_pack(template),
        cliques,
        tuple(clique for clique in cliques if free.get(clique.name) is clique),
        groups,
    )
