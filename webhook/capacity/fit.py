"""Does a group fit in a domain? "No" is always proved.

For equal pods the answer is exact: whole pods are counted per node and summed up the tree. Mixed
pods are bin packing, so there "yes" only means that no bound rules it out.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from webhook.capacity import packing
from webhook.capacity.census import Batch, Census, View, census_of, places_for
from webhook.capacity.demand import PLENTY, Demand, Shape, demand_of
from webhook.kube.quantity import NANO, Quantity
from webhook.model.gang import Group
from webhook.model.topology import Domain, Level, Topology


class Room(NamedTuple):
    """What one domain offers a group, in the measure by which it comes off worst."""

    domain: Domain
    has: int
    needs: int
    unit: str  # "pods", "subgroups", or the resource whose total it is, in nano-units.
    resource: str  # The one that runs out first.

    @property
    def share(self) -> float:
        return self.has / self.needs


def _supply(resource: str, demand: Demand, batches: Sequence[Batch]) -> int:
    """For mixed pods, only nodes that could take one that wants the resource contribute to it."""
    mixed = demand.shapes if len(demand.shapes) > 1 else ()
    takers = [shape for shape, _ in mixed if resource in dict(shape.requests)]
    return sum(
        batch.nodes * batch.room.get(resource, 0)
        for batch in batches
        if not takers
        or any(shape.node_filter in batch.admits and shape.count_in(batch.room) for shape in takers)
    )


class Fit(NamedTuple):
    """One group against one tree."""

    demand: Demand
    census: Census

    def holds(self, domain: Domain) -> bool:
        return bool(self._copies(self.demand, domain, "up")) and self._really_holds(domain)

    def holds_at(self, rank: int) -> bool:
        """Whether any domain of this rank, or tighter, holds the group."""
        for alike in self.census.alike(self.census.root, rank):
            if self._copies(self.demand, alike[0], "up") and any(map(self._really_holds, alike)):
                return True
        return False

    def _really_holds(self, domain: Domain) -> bool:
        """For a domain that would hold it if each node were the largest of its kind."""
        demand = self.demand
        if not (self._copies(demand, domain, "down") or self._copies(demand, domain, "exact")):
            return False
        return not demand.parts or packing.subgroups_can_be_arranged(demand, domain, self._places)

    def packs_at(self, rank: int) -> bool:
        """Like `holds_at`, but for mixed pods a packing must have been found."""
        return self.holds_at(rank) and (
            len(self.demand.shapes) < 2
            or any(
                packing.packs(self.demand, self.census.batches(alike[0], "down"))
                for alike in self.census.alike(self.census.root, rank)
            )
        )

    def lowest_level(self, levels: Sequence[Level]) -> Level | None:
        return next((level for level in levels if self.holds_at(level.rank)), None)

    def best_room(self, rank: int) -> Room | None:
        """The domain of this rank that comes closest to holding the group."""
        rooms = []
        for alike in self.census.alike(self.census.root, rank):
            up, down = self.room(alike[0], "up"), self.room(alike[0], "down")
            rooms += [up] if up == down else [self.room(domain) for domain in alike]
        return max(rooms, key=lambda room: room.share, default=None)

    def load_on(self, domain: Domain) -> int:
        """Its largest share of any of the domain's resources, in millionths.

        This compares two versions of a gang, even if only one of them describes its pods.
        """
        batches = self.census.batches(domain, "up")
        shares = (
            need * 10**6 // max(sum(each.nodes * each.room.get(name, 0) for each in batches), NANO)
            for name, need in self.demand.amounts.items()
        )
        return max(shares, default=self.demand.pods)

    def room(self, domain: Domain, view: View = "exact") -> Room:
        demand, batches = self.demand, self.census.batches(domain, view)
        rooms = [
            Room(domain, places_for(shape, batches), count, "pods", _scarcest(shape, batches))
            for shape, count in demand.places
        ]
        sums = [
            Room(domain, _supply(resource, demand, batches), need, resource, resource)
            for resource, need in demand.totals
        ]
        parts = [
            Room(domain, self._parts(part, domain, view), count, "subgroups", "")
            for part, count in demand.parts
        ]
        # Pods are the plainest measure, so the others speak only where they alone say no.
        short = [kind for kind in (rooms, sums, parts) if any(r.has < r.needs for r in kind)]
        return min(short[0] if short else rooms or sums, key=lambda room: room.share)

    def _copies(self, demand: Demand, domain: Domain, view: View) -> int:
        """At most this many of `demand` fit in the domain at once."""
        batches = self.census.batches(domain, view)
        copies = PLENTY
        for shape, count in demand.places:
            copies = min(copies, places_for(shape, batches) // count)
        for resource, need in demand.totals:
            copies = min(copies, _supply(resource, demand, batches) // need)
        for part, count in demand.parts:
            copies = copies and min(copies, self._parts(part, domain, view) // count)
        return copies

    def _parts(self, part: Demand, domain: Domain, view: View) -> int:
        assert part.rank is not None
        alikes = self.census.alike(domain, part.rank, view)
        return sum(len(alike) * self._copies(part, alike[0], view) for alike in alikes)

    def _places(self, domain: Domain) -> int:
        return places_for(self.demand.shapes[0][0], self.census.batches(domain, "exact"))


def _scarcest(shape: Shape, batches: Sequence[Batch]) -> str:
    votes: Counter[str] = Counter()
    for batch in batches:
        if shape.node_filter in batch.admits:
            votes[shape.scarcest_in(batch.room)] += batch.nodes
    return max(sorted(votes), key=lambda resource: votes[resource], default="")


def fit_of(group: Group, root: Domain) -> Fit | None:
    """None where nothing can be proved: the group asks for nothing, or no known node matches."""
    if not root.nodes:
        return None
    demand = demand_of(group)
    if not demand.shapes and not demand.totals:
        return None
    if demand.parts and not root.children:  # With no tree, a subgroup's level is unknown.
        demand = demand._replace(parts=())
    census = census_of(root, demand.filters)
    return Fit(demand, census) if census.every_pod_has_a_node else None


def tightest_level(group: Group, topology: Topology, at_least: int = 0) -> Level | None:
    """The tightest level that is known to hold the group."""
    fit = fit_of(group, topology.root) if topology.root.children else None
    if fit is None:
        return None
    levels = [level for level in topology.levels if level.rank >= at_least]
    return next((level for level in levels if fit.packs_at(level.rank)), None)


def amount_text(nanos: int, resource: str) -> str:
    in_bytes = resource in ("memory", "ephemeral-storage") or resource.startswith("hugepages-")
    return str(Quantity(nanos, "binary" if in_bytes else "decimal"))
