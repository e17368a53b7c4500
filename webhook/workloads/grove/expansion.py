"""The PodGangs that Grove's operator makes of a PodCliqueSet, by name and in node labels.

Counts come from users, so everything here is lazy.
"""

import re
from collections.abc import Iterator

from webhook.model.named_topology import NamedTopology
from webhook.structs import Struct, replace
from webhook.workloads.grove.template import Clique, CliqueSet, Pack, ScalingGroup

_SUFFIX = re.compile(r"(?P<replica>[0-9]{1,10})(?:-(?P<group>.+)-(?P<index>[0-9]{1,10}))?")

Packing = dict[str, str]  # A `packConstraint`: node labels under `required` and `preferred`.


class Member(Struct, frozen=True):
    """One of a PodGang's `podgroups`."""

    name: str
    min_replicas: int
    packing: Packing


class GroupConfig(Struct, frozen=True):
    """One of its `topologyConstraintGroupConfigs`."""

    name: str
    members: tuple[str, ...]
    packing: Packing


class Implied(Struct, frozen=True):
    """A base gang, or with a `group` the scaled gang of that `number`."""

    clique_set: CliqueSet
    named: NamedTopology
    replica: int
    group: ScalingGroup | None = None
    number: int = 0

    @property
    def name(self) -> str:
        # Scaled gangs count from 0, although their group replicas go on from minAvailable.
        return self._replica_name(self.group, self.number) if self.group else self._base_name

    @property
    def packing(self) -> Packing:
        owner = self.clique_set
        return self._packing(owner.scaled_pack(self.group) if self.group else owner.pack)

    def members(self) -> Iterator[Member]:
        if self.group:
            yield from self._members_of(self.group, self.group.min_available + self.number)
            return
        yield from (self._member(self._base_name, each) for each in self.clique_set.standalone)
        for group, replica in self._base_replicas(self.clique_set.groups):
            yield from self._members_of(group, replica)

    def configs(self) -> Iterator[GroupConfig]:
        """A scaled gang is one replica of its group, so it never has any."""
        constrained = tuple(g for g in self.clique_set.groups if g.pack.at and not self.group)
        for group, replica in self._base_replicas(constrained):
            members = tuple(member.name for member in self._members_of(group, replica))
            yield GroupConfig(
                self._replica_name(group, replica), members, self._packing(group.pack)
            )

    @property
    def _base_name(self) -> str:
        return f"{self.clique_set.name}-{self.replica}"

    def _replica_name(self, group: ScalingGroup, replica: int) -> str:
        return f"{self._base_name}-{group.name}-{replica}"

    @staticmethod
    def _base_replicas(groups: tuple[ScalingGroup, ...]) -> Iterator[tuple[ScalingGroup, int]]:
        return ((group, j) for group in groups if group.cliques for j in range(group.min_available))

    def _members_of(self, group: ScalingGroup, replica: int) -> Iterator[Member]:
        return (self._member(self._replica_name(group, replica), each) for each in group.cliques)

    def _member(self, prefix: str, clique: Clique) -> Member:
        return Member(f"{prefix}-{clique.name}", clique.min_available, self._packing(clique.pack))

    def _packing(self, pack: Pack) -> Packing:
        """A domain that the topology does not have is dropped."""
        constraint = pack.written.constraint(self.named)
        levels = {"required": constraint.required, "preferred": constraint.preferred}
        return {key: level.label for key, level in levels.items() if level}


def expand(clique_set: CliqueSet, named: NamedTopology) -> Iterator[Implied]:
    for replica in range(clique_set.replicas):
        yield Implied(clique_set, named, replica)
        for group in clique_set.groups:
            yield from (Implied(clique_set, named, replica, group, k) for k in range(group.scaled))


def gang_count(clique_set: CliqueSet) -> int:
    return clique_set.replicas * (1 + sum(group.scaled for group in clique_set.groups))


def implied_by_name(name: str, clique_set: CliqueSet, named: NamedTopology) -> Implied | None:
    """Any index will do, since sets and groups are scaled past what the template says."""
    prefix = f"{clique_set.name}-"
    match = _SUFFIX.fullmatch(name, len(prefix)) if name.startswith(prefix) else None
    if match is None:
        return None
    base = Implied(clique_set, named, int(match["replica"]))
    if match["group"] is None:
        return base
    group = next((each for each in clique_set.groups if each.name == match["group"]), None)
    return replace(base, group=group, number=int(match["index"])) if group else None


def described(packing: Packing) -> str:
    return " and ".join(f"{key} {label}" for key, label in packing.items()) or "no constraint"
