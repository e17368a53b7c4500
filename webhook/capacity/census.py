"""Counting nodes by kind, so that fit costs about the same at 5,000 nodes as at 50.

Nodes come in few shapes, but two of one model report slightly different memory. So a domain can
be viewed three ways: with each node rounded down to the smallest of its kind, rounded up to the
largest, or as it is. The rounded views are tiny and nearly always agree, which settles the matter.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from functools import lru_cache
from typing import Literal, NamedTuple

from webhook.capacity.demand import Shape
from webhook.kube.nodes import Node
from webhook.kube.selectors import NodeFilter
from webhook.model.topology import Domain

View = Literal["down", "up", "exact"]

_SAME_KIND_PERCENT = 5


class Batch(NamedTuple):
    """Nodes that are interchangeable in one view."""

    room: Mapping[str, int]
    admits: frozenset[NodeFilter]
    nodes: int


def places_for(shape: Shape, batches: Iterable[Batch]) -> int:
    places = 0
    for room, admits, nodes in batches:
        if shape.node_filter in admits:
            places += nodes * shape.count_in(room)
    return places


class _Size(NamedTuple):
    down: Mapping[str, int]
    up: Mapping[str, int]


def _bands(values: Iterable[int]) -> dict[int, int]:
    """Map each value to the smallest of those that are close to it."""
    bands: dict[int, int] = {}
    start = -1
    for value in sorted(values):
        if value * 100 > start * (100 + _SAME_KIND_PERCENT):
            start = value
        bands[value] = start
    return bands


@lru_cache(maxsize=4)
def node_sizes(everything: tuple[Node, ...]) -> tuple[Mapping[Node, int], list[_Size]]:
    """The few sizes of node that there are, and each node's index among them."""
    values = defaultdict(set)
    for node in everything:
        for resource, value in node.room.items():
            values[resource].add(value)
    bands = {resource: _bands(seen) for resource, seen in values.items()}
    alike = defaultdict(list)
    for node in everything:
        alike[frozenset((name, bands[name][v]) for name, v in node.room.items())].append(node)
    sizes = [
        _Size(*({r: pick(n.room[r] for n in nodes) for r in nodes[0].room} for pick in (min, max)))
        for nodes in alike.values()
    ]
    return {node: index for index, nodes in enumerate(alike.values()) for node in nodes}, sizes


class Census:
    """The nodes of a tree as pods with the given filters see them. Filled in as it is asked."""

    def __init__(self, root: Domain, filters: frozenset[NodeFilter]) -> None:
        self.root = root
        size_of, self._sizes = node_sizes(root.nodes)
        kinds: dict[tuple[int, frozenset[NodeFilter]], int] = {}
        self._kind_of: dict[Node, int] = {}
        keys = sorted({key for each in filters for key in each.label_keys})
        is_by_name = any(term.fields for each in filters for term in each.terms)
        verdicts: dict[Hashable, frozenset[NodeFilter]] = {}
        for node in root.nodes:
            # Most nodes look the same to the filters.
            look = (node.taints, is_by_name and node.name, *map(node.labels.get, keys))
            if (admits := verdicts.get(look)) is None:
                passed = (f for f in filters if f.admits(node.name, node.labels, node.taints))
                admits = verdicts[look] = frozenset(passed)
            if admits:
                self._kind_of[node] = kinds.setdefault((size_of[node], admits), len(kinds))
        self._kinds = list(kinds)
        self.every_pod_has_a_node = all(any(f in admits for _, admits in kinds) for f in filters)
        self._batches: dict[tuple[Domain, View], list[Batch]] = {}
        self._alike: dict[tuple[Domain, int], list[list[Domain]]] = {}

    def batches(self, domain: Domain, view: View) -> list[Batch]:
        if view == "exact":
            nodes = (node for node in domain.nodes if node in self._kind_of)
            return [Batch(node.room, self._kinds[self._kind_of[node]][1], 1) for node in nodes]
        if (domain, view) not in self._batches:
            self._batches[domain, view] = [
                Batch(getattr(self._sizes[self._kinds[kind][0]], view), self._kinds[kind][1], count)
                for kind, count in self._tally(domain)
            ]
        return self._batches[domain, view]

    def alike(self, domain: Domain, rank: int, view: View = "up") -> list[list[Domain]]:
        """The domains `within` a rank, gathered where the view cannot tell them apart."""
        if view == "exact":
            return [[each] for each in domain.within(rank)]
        if (domain, rank) not in self._alike:
            gathered = defaultdict(list)
            for each in domain.within(rank):
                gathered[self._likeness(each)].append(each)
            self._alike[domain, rank] = list(gathered.values())
        return self._alike[domain, rank]

    def _tally(self, domain: Domain) -> list[tuple[int, int]]:
        kinds = Counter(map(self._kind_of.get, domain.nodes))
        return sorted((kind, count) for kind, count in kinds.items() if kind is not None)

    def _likeness(self, domain: Domain) -> Hashable:
        children = frozenset(Counter(map(self._likeness, domain.children)).items())
        return domain.level.rank, tuple(self._tally(domain)), children


census_of = lru_cache(maxsize=16)(Census)
