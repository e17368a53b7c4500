"""Does a group fit in a domain? "No" is always proved.

For equal pods the answer is exact: whole pods are counted per node and summed up the tree. Mixed
pods must pass such counts too, and are then packed, which may leave the answer open.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from webhook.capacity.budget import Budget
from webhook.capacity.census import Batch, Census, Rounding, places_for
from webhook.capacity.demand import PLENTY, Demand, Shape, offered
from webhook.capacity.leaders import has_room_beside_leader
from webhook.capacity.mixed import can_be_packed, is_packed_greedily
from webhook.capacity.packing import subgroups_can_be_arranged
from webhook.capacity.spaces import Pieces, Space, reduced
from webhook.capacity.spacing import spaced_places
from webhook.kube.quantity import NANO
from webhook.model.needs import Spacing
from webhook.model.topology import Domain, Level
from webhook.structs import Struct


class Room(Struct, frozen=True):
    """What one domain offers a group, in the measure by which it comes off worst."""

    domain: Domain
    has: int
    needs: int
    unit: str  # "pods", "subgroups", or the resource whose total it is, in nano-units.
    resource: str  # The one that runs out first.
    spacing: Spacing | None = None  # The rule that keeps pods out before that.

    @property
    def share(self) -> float:
        return self.has / self.needs


def _supply(resource: str, demand: Demand, batches: Sequence[Batch]) -> int:
    """For mixed pods, only nodes that could take one that wants the resource contribute to it."""
    mixed = demand.shapes if len(demand.shapes) > 1 else ()
    takers = [shape for shape, _ in mixed if resource in dict(shape.requests)]
    return sum(
        batch.nodes * offered(batch.room, resource)
        for batch in batches
        if not takers
        or any(shape.node_filter in batch.admits and shape.count_in(batch.room) for shape in takers)
    )


class Fit(Struct, frozen=True):
    """One group against one tree."""

    demand: Demand
    census: Census
    budget: Budget
    is_sure: bool = False  # The census has only what is certain, for a proof that the group fits.

    def holds(self, domain: Domain) -> bool:
        """Return False only if the domain is proved not to hold the group."""
        return any(each is not False for each in self._verdicts([domain]))

    def holds_at(self, rank: int) -> bool:
        """Whether any domain of this rank, or tighter, may hold the group."""
        return any(each is not False for each in self._verdicts_at(rank))

    def verdict_at(self, rank: int) -> bool | None:
        """Like `holds_at`, but return None if the pods were neither packed nor ruled out."""
        verdict: bool | None = False
        for each in self._verdicts_at(rank):
            if each:
                return True
            verdict = None if each is None else verdict
        return verdict

    def _verdicts_at(self, rank: int) -> Iterator[bool | None]:
        for alike in self.census.alike(self.census.root, rank):
            yield from self._verdicts(alike)

    def _verdicts(self, alike: list[Domain]) -> Iterator[bool | None]:
        """Yield one for each domain, unless the rounded views rule them all out."""
        demand, first = self.demand, alike[0]
        if not self.copies(demand, first, "up"):
            return
        is_roomy = self.copies(demand, first, "down")
        counted = (each for each in alike if is_roomy or self.copies(demand, each, "exact"))
        if len(demand.shapes) < 2:
            yield from (not demand.parts or self._is_arranged(each) for each in counted)
        elif is_roomy and self._is_easily_packed(first):
            yield True
        elif self._packs(can_be_packed, first, "up") is not False:
            yield from (self._packs(can_be_packed, each, "exact") for each in counted)

    def _is_arranged(self, domain: Domain) -> bool | None:
        """Subgroups that are too many for the search are mostly easy to pack."""
        verdict = self.arranges(domain)
        return (
            (self._packs(is_packed_greedily, domain, "exact") or None)
            if verdict is None
            else verdict
        )

    def _is_easily_packed(self, domain: Domain) -> bool:
        """Return True only if the pods pack with each node as the smallest of its kind."""
        return has_room_beside_leader(self.demand, self.census.batches(domain, "down")) or bool(
            self._packs(is_packed_greedily, domain, "down")
        )

    def _packs(
        self, method: Callable[[Space, Pieces, Budget], bool], domain: Domain, view: Rounding
    ) -> bool | None:
        problem = self.budget.attempt(partial(reduced, self.demand, self.census, domain, view))
        return problem and self.budget.attempt_once((method, problem), partial(method, *problem))

    def arranges(self, domain: Domain) -> bool | None:
        """Return whether each subgroup can be given a domain at once, or None if that is open."""

        def places(inner: Domain) -> int:
            return self.places(self.demand.shapes[0][0], inner, "exact")

        return subgroups_can_be_arranged(self.demand, domain, places, self.budget)

    def batches(self, domain: Domain, view: Rounding, passes: int = 1) -> list[Batch]:
        batches = self.census.batches(domain, view)
        self.budget.spend((1 + len(batches)) * passes)
        return batches

    def places(self, shape: Shape, domain: Domain, view: Rounding) -> int:
        return self._bound(shape, domain, view, self.batches(domain, view))[0]

    def _bound(
        self, shape: Shape, domain: Domain, view: Rounding, batches: list[Batch]
    ) -> tuple[int, Spacing | None]:
        """Return the places for a shape, and the rule that limits them if one does."""
        places, limiting = places_for(shape, batches), None
        for spacing in shape.spacing:
            size = len(self.census.root.nodes if view == "exact" else self.census.survey.samples)
            self.budget.spend(size)
            if (
                fewer := spaced_places(shape, spacing, self.census, domain, view, self.is_sure)
            ) < places:
                places, limiting = fewer, spacing
        return places, limiting

    def lowest_level(self, levels: Sequence[Level]) -> Level | None:
        return next((level for level in levels if self.holds_at(level.rank)), None)

    def best_room(self, rank: int) -> Room | None:
        """The domain of this rank that comes closest to holding the group."""
        best: tuple[Room, Rounding] | None = None
        # With one measure, rounding up gives a bound, and most domains need no closer look.
        has_bound = len(self.demand.places) == 1 and not (self.demand.totals or self.demand.parts)
        for alike in self.census.alike(self.census.root, rank):
            up = self.measured(alike[0], "up")
            if best and has_bound and up.share <= best[0].share:
                continue
            view: Rounding = "up" if up == self.measured(alike[0], "down") else "exact"
            for room in [up] if view == "up" else map(self.measured, alike):
                best = (room, view) if best is None or room.share > best[0].share else best
        return self.room(best[0].domain, best[1]) if best else None

    def load_on(self, domain: Domain) -> int:
        """Its largest share of any of the domain's resources, in millionths.

        This compares two versions of a gang, even if only one of them describes its pods.
        """
        batches = self.census.batches(domain, "up")
        shares = (
            need
            * 10**6
            // max(sum(each.nodes * offered(each.room, name) for each in batches), NANO)
            for name, need in self.demand.amounts.items()
        )
        return max(shares, default=self.demand.pods)

    def room(self, domain: Domain, view: Rounding = "exact") -> Room:
        return self.measured(domain, view, names_resource=True)

    def measured(
        self, domain: Domain, view: Rounding = "exact", *, names_resource: bool = False
    ) -> Room:
        """Finding the resource that keeps pods out costs more than all the rest."""
        demand, rooms = self.demand, []
        batches = self.batches(domain, view, _passes(demand))
        for shape, count in demand.places:
            places, spacing = self._bound(shape, domain, view, batches)
            resource = _scarcest(shape, batches) if names_resource else ""
            rooms.append(Room(domain, places, count, "pods", resource, spacing))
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

    def copies(self, demand: Demand, domain: Domain, view: Rounding) -> int:
        """At most this many of `demand` fit in the domain at once."""
        batches = self.batches(domain, view, _passes(demand))
        copies = PLENTY
        for shape, count in demand.places:
            copies = min(copies, self._bound(shape, domain, view, batches)[0] // count)
        for resource, need in demand.totals:
            copies = min(copies, _supply(resource, demand, batches) // need)
        for part, count in demand.parts:
            copies = copies and min(copies, self._parts(part, domain, view) // count)
        return copies

    def _parts(self, part: Demand, domain: Domain, view: Rounding) -> int:
        assert part.rank is not None
        alikes = self.census.alike(domain, part.rank, view)
        return sum(len(alike) * self.copies(part, alike[0], view) for alike in alikes)


def _passes(demand: Demand) -> int:
    return len(demand.places) * (1 + len(demand.totals)) or 1


def _scarcest(shape: Shape, batches: Sequence[Batch]) -> str:
    votes: Counter[str] = Counter()
    for batch in batches:
        if shape.node_filter in batch.admits:
            votes[shape.scarcest_in(batch.room)] += batch.nodes
    return max(sorted(votes), key=lambda resource: votes[resource], default="")
