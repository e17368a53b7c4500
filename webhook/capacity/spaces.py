"""A domain and a gang of mixed pods, reduced to the numbers that decide whether they pack.

Equal nodes and equal domains are kept once, with a count, so a large cluster is a small value.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from math import gcd

from webhook.capacity.budget import Budget
from webhook.capacity.census import Batch, Census, Rounding
from webhook.capacity.demand import PLENTY, POD_SLOTS, Demand, Shape, offered
from webhook.kube.quantity import NANO
from webhook.model.topology import Domain
from webhook.structs import Struct

NODE_RANK = -(2**63)  # It is tighter than any level.


class Space(Struct, frozen=True, order=True, cache_hash=True):
    """A node with what it has left, or a domain with what is in it."""

    rank: int
    inner: tuple[tuple["Space", int], ...] = ()
    left: tuple[int, ...] = ()
    admits: tuple[bool, ...] = ()  # For each shape of pod.


class Piece(Struct, frozen=True, cache_hash=True):
    """A pod, which goes on one node, or a subgroup, which goes into one domain of its rank."""

    rank: int
    inner: tuple[tuple["Piece", int], ...] = ()
    needs: tuple[int, ...] = ()
    shape: int = 0


Pieces = tuple[tuple[Piece, int], ...]


def domain_of(rank: int, inner: Mapping[Space, int]) -> Space:
    """The smallest come first, so that a greedy packing keeps the large ones whole."""
    return Space(rank, tuple(sorted([each for each in inner.items() if each[1] > 0])))


def reduced(
    demand: Demand, census: Census, domain: Domain, view: Rounding, budget: Budget
) -> tuple[Space, Pieces]:
    shapes = [shape for shape, _ in demand.shapes]
    asked = [{**dict(shape.requests), POD_SLOTS: NANO} for shape in shapes]
    # With devices first, a pod that needs none tries the nodes that have none before the others.
    names = sorted(set[str]().union(*asked), key=lambda name: ("/" not in name, name))
    # A remainder that no pod can use would only set equal nodes apart.
    units = {name: gcd(*[each.get(name, 0) for each in asked]) for name in names}
    pods = {
        shape: Piece(NODE_RANK, (), tuple([each.get(n, 0) // units[n] for n in names]), number)
        for number, (shape, each) in enumerate(zip(shapes, asked, strict=True))
    }

    def nodes(batches: Sequence[Batch]) -> Counter[Space]:
        budget.spend(1 + len(batches))
        found = Counter[Space]()
        for batch in batches:
            left = tuple([_has(batch.room, name) // unit for name, unit in units.items()])
            admits = tuple([shape.node_filter in batch.admits for shape in shapes])
            found[Space(NODE_RANK, (), left, admits)] += batch.nodes
        return found

    def space(outer: Domain) -> Space:
        """A node that is yet to come may be in any domain, so each one gets them all."""
        inner = nodes(census.batches(outer, view))
        rank = max([each for each in _ranks(demand) if each < outer.level.rank], default=None)
        for alike in census.alike(outer, rank, view) if rank is not None else ():
            inner[space(alike[0])] += len(alike)
            for node, count in nodes(census.batches(alike[0], view, with_spare=False)).items():
                inner[node] -= count * len(alike)
        return domain_of(outer.level.rank, inner)

    return space(domain), _pieces(demand, pods)


def _has(room: Mapping[str, int], name: str) -> int:
    return room.get(name, PLENTY * NANO) if name == POD_SLOTS else offered(room, name)


def _ranks(demand: Demand) -> Iterator[int]:
    for part, _ in demand.parts:
        assert part.rank is not None
        yield from (part.rank, *_ranks(part))


def _pieces(demand: Demand, pods: Mapping[Shape, Piece]) -> Pieces:
    loose, subgroups = dict(demand.shapes), []
    for part, copies in demand.parts:
        assert part.rank is not None
        subgroups.append((Piece(part.rank, _pieces(part, pods)), copies))
        for shape, count in part.shapes:
            loose[shape] -= count * copies
    return (*subgroups, *[(pods[shape], count) for shape, count in loose.items() if count])
