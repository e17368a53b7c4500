"""The tier of a `networkTopology` that names none. It never strands what a wider one would hold."""

from collections.abc import Iterator

from webhook.capacity.budget import OverBudget
from webhook.capacity.supply import fit_of
from webhook.contracts import Context
from webhook.kube.fields import Field, Json
from webhook.kube.patch import get
from webhook.model.annotations import POD_RESOURCES
from webhook.model.finding import Note, Problem, Rule
from webhook.model.gang import Gang, Group
from webhook.model.topology import CLUSTER, Constraint, Topology
from webhook.planning.proving import doubt_about
from webhook.schedulers.volcano import topology as network
from webhook.schedulers.volcano.kinds import NAME
from webhook.schedulers.volcano.placement import bound_by_tiers
from webhook.schedulers.volcano.podgroup import crd_tier
from webhook.structs import Struct, replace

TIER_WIDENED = Rule(
    "tier-widened",
    "warning",
    "runs-otherwise",
    summary="The default tier cannot hold the gang, so a wider one was filled in.",
    remedy=f"Write {network.TIER} to choose for yourself.",
)


TIER_UNPROVED = Rule(
    "tier-unproved",
    "warning",
    "runs-otherwise",
    summary="A default tier was filled in, and the nodes are not shown to hold the group there.",
    remedy=f"Write {network.TIER} yourself. On a PodGroup, {POD_RESOURCES} lets it be checked.",
)


class Filling(Struct, frozen=True):
    at: Field
    tier: int | None = None  # None: nothing to fill in.
    is_free: bool = False  # A hard default, which may move either way.
    doubt: str = ""  # Why it is not shown to hold the group.

    def within(self, least: int, most: int | None) -> "Filling":
        if self.tier is None or not self.is_free:
            return self
        tier = max(self.tier, least)
        return replace(self, tier=tier if most is None else min(tier, most))


class Defaults(Struct, frozen=True):
    topology: Topology
    before: Json | None  # The old object, if what was chosen for it still applies.
    context: Context

    @property
    def usual(self) -> int:
        return int(self.context.policy.value("defaults.highestTierAllowed", 1))

    @property
    def widens(self) -> bool:
        allowed = self.context.policy.value("defaults.widenToFit", True)
        return bool(allowed and self.topology.root.children)

    def of_group(self, at: Field, group: Group) -> Filling:
        if not at or network.has_tier(at):
            return Filling(at)
        if (filled := crd_tier(self.context)) is not None:
            return Filling(at, filled)
        is_hard = network.is_hard(at)
        was = Field(get(self.before, at.path))
        if was and network.is_hard(was) == is_hard and not was[network.TIER_NAME]:
            return Filling(at, was[network.TIER].integer())
        if not is_hard:
            return Filling(at, self.usual)
        tier = max(self.usual, widest_subgroup(group))
        return self._hard(at, tier, group)

    def of_subgroups(self, written: list[Field], group: Group) -> list[Filling]:
        """Each must fit by itself, and all of them together."""
        most = group.constraint.ranks[0]
        alone = [self.of_group(*each) for each in zip(written, group.subgroups, strict=True)]
        if self.widens and any(each.is_free for each in alone):
            for least in (0, *(level.rank for level in self.topology.levels)):
                fillings = [each.within(least, most) for each in alone]
                if self._may_hold(
                    self.applied(fillings, group), CLUSTER.rank if most is None else most
                ):
                    return fillings
        return [each.within(0, most) for each in alone]

    def applied(self, fillings: list[Filling], group: Group) -> Group:
        def filled(subgroup: Group, at: Field, tier: int | None) -> Group:
            if tier is None or not network.is_hard(at):
                return subgroup
            level = self.topology.tier(tier)
            return replace(subgroup, constraint=replace(subgroup.constraint, required=level))

        pairs = zip(group.subgroups, fillings, strict=True)
        return replace(group, subgroups=tuple(filled(sub, f.at, f.tier) for sub, f in pairs))

    def notes(self, fillings: list[Filling]) -> Iterator[Note]:
        for filling in fillings:
            at, tier, is_free, doubt = filling.at, filling.tier, filling.is_free, filling.doubt
            if doubt:
                yield Note(TIER_UNPROVED, Problem(at, f"tier {tier} was filled in, but {doubt}"))
            if is_free and tier is not None and tier > self.usual:
                message = f"tier {self.usual} is too tight, so the default here is tier {tier}"
                yield Note(TIER_WIDENED, Problem(at, message))

    def _may_hold(self, group: Group, rank: int) -> bool:
        root = self.topology.root
        try:
            fit = fit_of(bound_by_tiers(group), root, self.context.supply)
            # With no node for the pods, a wider tier is no more use than this one.
            if fit and fit.census.admitted >= fit.demand.filters:
                return fit.holds_at(rank)
        except OverBudget:
            pass
        return any(root.within(rank))  # Whatever its size, a tier with no domain cannot hold it.

    def _hard(self, at: Field, tier: int, group: Group) -> Filling:
        """Take the first tier that is shown to hold the group, or else the first that may."""
        topology = self.topology
        wider = [each.rank for each in topology.levels if each.rank > tier] if self.widens else []
        gang, doubts = Gang(group.name, NAME, at, 0, {}, (), bound_by_tiers(group), topology), {}
        for rank in (tier, *wider):
            doubt = doubt_about(gang, Constraint(topology.tier(rank)), self.context)
            if doubt is None and (not wider or any(topology.root.within(rank))):
                return Filling(at, rank, is_free=True)
            doubts[rank] = doubt.message if doubt else ""
        open_to = next((each for each in doubts if self._may_hold(group, each)), None)
        # If no tier can hold it, keep the default, and leave the finding to the rule about fit.
        return (
            Filling(at, tier, True)
            if open_to is None
            else Filling(at, open_to, True, doubts[open_to])
        )


def widest_subgroup(group: Group) -> int:
    return max([subgroup.constraint.ranks[0] or 0 for subgroup in group.subgroups], default=0)
