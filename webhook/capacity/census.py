"""Counting nodes by kind, so that fit costs about the same at 5,000 nodes as at 50.

Nodes come in few shapes, but two of one model report slightly different memory. So a domain can
be viewed three ways: with each node rounded down to the smallest of its kind, rounded up to the
largest, or as it is. The rounded views are tiny and nearly always agree, which settles the matter.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Literal

from webhook.capacity.demand import Shape, offered
from webhook.capacity.spare import Spare
from webhook.cluster.indexes import index
from webhook.cluster.state import Collection
from webhook.kube.nodes import Node
from webhook.kube.selectors import NodeFilter
from webhook.model.topology import Domain
from webhook.structs import Struct

Rounding = Literal["down", "up", "exact"]

_SAME_KIND_PERCENT = 5
_FEW_VALUES = 16
_FEW_FILTERS = 4


class Batch(Struct, frozen=True):
    """Nodes that are interchangeable in one view."""

    room: Mapping[str, int]
    admits: frozenset[NodeFilter]
    nodes: int
    selected: frozenset[NodeFilter] = frozenset()  # By their labels, whatever their taints.


def places_for(shape: Shape, batches: Iterable[Batch]) -> int:
    places = 0
    for batch in batches:
        if shape.node_filter in batch.admits:
            places += batch.nodes * shape.count_in(batch.room)
    return places


def may_land(shape: Shape, batches: Iterable[Batch]) -> bool:
    return any(shape.node_filter in each.admits and shape.may_fit_in(each.room) for each in batches)


class _Size(Struct, frozen=True):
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
    return {node: number for number, nodes in enumerate(alike.values()) for node in nodes}, sizes


class TreeIndex:
    """What is known of a tree's nodes, whoever asks."""

    def __init__(self, root: Domain) -> None:
        self.size_of, self.sizes = node_sizes(root.nodes)
        self.keys = set[str]().union(*(node.labels for node in root.nodes))
        self._nodes = root.nodes
        self._values: dict[str, set[str]] = {}

    def values(self, key: str) -> set[str]:
        """Few labels are ever selected by, and some have another value on every node."""
        if key not in self._values:
            self._values[key] = {node.labels[key] for node in self._nodes if key in node.labels}
        return self._values[key]


@index(12)
def index_of(_: Collection, root: Domain) -> TreeIndex:
    return TreeIndex(root)


class Looks(Struct, frozen=True):
    """What a set of filters can tell nodes apart by."""

    labels: frozenset[tuple[str, frozenset[str] | None]]  # Each key, and the values that matter.
    names: frozenset[str]
    spaced: frozenset[str]  # The labels by whose domains pods are spaced.


def looks_of(
    nodes: Collection, root: Domain, filters: Iterable[NodeFilter], spaced: frozenset[str]
) -> Looks:
    choosy = [each for each in filters if each.selector or each.terms or each.volumes]
    if not choosy:
        return Looks(frozenset(), frozenset(), spaced)
    tree, named = index_of(nodes, root), dict[str, set[str] | None]()
    names = {v for each in choosy for term in each.terms for r in term.fields for v in r.values}
    for requirement in (
        r for f in choosy for r in f.on_labels + f.of_volumes if r.key in tree.keys
    ):
        if len(tree.values(requirement.key)) <= _FEW_VALUES or requirement.operator in ("Gt", "Lt"):
            named[requirement.key] = None
        elif (so_far := named.setdefault(requirement.key, set())) is not None:
            so_far.update(tree.values(requirement.key).intersection(requirement.values))
    labels = ((key, None if values is None else frozenset(values)) for key, values in named.items())
    return Looks(frozenset(labels), frozenset(names), spaced)


_Tally = tuple[tuple[int, int], ...]  # Kinds of node, and how many there are of each.


class Survey:
    """A tree's nodes by their size and by how they look. It is filled in as it is asked."""

    def __init__(self, root: Domain, tree: TreeIndex, looks: Looks) -> None:
        self.samples: list[tuple[Node, _Size]] = []
        self.kind_of: dict[Node, int] = {}
        kinds: dict[Hashable, int] = {}
        for node in root.nodes:
            labels = node.labels
            seen = [
                value
                if (value := labels.get(key)) is None or named is None or value in named
                else 0
                for key, named in looks.labels
            ]
            look = (tree.size_of[node], node.taints, node.name in looks.names and node.name, *seen)
            if look not in kinds:
                kinds[look] = len(kinds)
                self.samples.append((node, tree.sizes[tree.size_of[node]]))
            self.kind_of[node] = kinds[look]
        self._spaced = sorted(looks.spaced)
        self._tallies: dict[Domain, _Tally] = {}
        self._splits: dict[tuple[Domain, str], Counter[tuple[bool, _Tally]]] = {}
        self._totals: dict[str, Counter[int]] = {}
        self._likenesses: dict[Domain, int] = {}
        self._numbers: dict[Hashable, int] = {}
        self._alike: dict[tuple[Domain, int], list[list[Domain]]] = {}

    def _count(self, nodes: Iterable[Node]) -> _Tally:
        return tuple(sorted(Counter(map(self.kind_of.__getitem__, nodes)).items()))

    def tally(self, domain: Domain) -> _Tally:
        if domain not in self._tallies:
            self._tallies[domain] = self._count(domain.nodes)
        return self._tallies[domain]

    def totals(self, resource: str) -> Counter[int]:
        """Add up a resource for each kind of node."""
        if resource not in self._totals:
            totals = self._totals[resource] = Counter()
            for node, kind in self.kind_of.items():
                totals[kind] += offered(node.room, resource)
        return self._totals[resource]

    def split(self, domain: Domain, key: str) -> Counter[tuple[bool, _Tally]]:
        """Count a domain's parts under a label, by whether they have it and by their nodes."""
        if (domain, key) not in self._splits:
            parts = by_label(domain, key).items()
            self._splits[domain, key] = Counter((v is not None, self._count(n)) for v, n in parts)
        return self._splits[domain, key]

    def alike(self, domain: Domain, rank: int) -> list[list[Domain]]:
        if (domain, rank) not in self._alike:
            gathered = defaultdict(list)
            for each in domain.within(rank):
                gathered[self._likeness(each)].append(each)
            self._alike[domain, rank] = list(gathered.values())
        return self._alike[domain, rank]

    def _likeness(self, domain: Domain) -> int:
        if domain not in self._likenesses:
            children = frozenset(Counter(map(self._likeness, domain.children)).items())
            splits = (frozenset(self.split(domain, key).items()) for key in self._spaced)
            likeness = (domain.level.rank, self.tally(domain), children, *splits)
            self._likenesses[domain] = self._numbers.setdefault(likeness, id(domain))
        return self._likenesses[domain]


@index(16)
def survey_of(nodes: Collection, root: Domain, looks: Looks) -> Survey:
    return Survey(root, index_of(nodes, root), looks)


def by_label(domain: Domain, key: str) -> dict[str | None, list[Node]]:
    parts = defaultdict(list)
    for node in domain.nodes:
        parts[node.labels.get(key)].append(node)
    return parts


class Census:
    """The nodes of a tree, and those that may come, as pods with the given filters see them."""

    def __init__(
        self, root: Domain, survey: Survey, filters: frozenset[NodeFilter], spare: Sequence[Spare]
    ) -> None:
        self.root, self.survey = root, survey
        self._rounded: dict[tuple[_Tally, Rounding], list[Batch]] = {}
        self._selected = [
            frozenset(each for each in filters if each.selects(node.name, node.labels))
            for node, _ in survey.samples
        ]
        self._admits = [
            frozenset(each for each in selected if each.can_use(node.labels, node.taints))
            for selected, (node, _) in zip(self._selected, survey.samples, strict=True)
        ]
        coming = (
            Batch(
                more.room,
                frozenset(f for f in filters if more.pool.may_admit(f, more.open_keys)),
                more.nodes,
            )
            for more in spare
        )
        self.spare = [batch for batch in coming if batch.admits]
        self.admitted = frozenset().union(*self._admits, *(batch.admits for batch in self.spare))

    def of_tally(self, tally: _Tally, view: Rounding) -> list[Batch]:
        samples = self.survey.samples
        return [
            Batch(getattr(samples[kind][1], view), self._admits[kind], count, self._selected[kind])
            for kind, count in tally
            if self._selected[kind]
        ]

    def of_nodes(self, nodes: Iterable[Node]) -> list[Batch]:
        kinds = ((node, self.survey.kind_of[node]) for node in nodes)
        return [
            Batch(n.room, self._admits[k], 1, self._selected[k])
            for n, k in kinds
            if self._selected[k]
        ]

    def nodes_for(self, filters: frozenset[NodeFilter], domain: Domain) -> Iterator[Node]:
        """Return those of today's nodes that admit any of the filters."""
        kinds = {kind for kind, admits in enumerate(self._admits) if admits & filters}
        return (node for node in domain.nodes if self.survey.kind_of[node] in kinds)

    def total_of(self, resource: str) -> int:
        """Return how much of it there is on today's nodes that admit any of the filters."""
        totals = self.survey.totals(resource)
        return sum(totals[kind] for kind, admits in enumerate(self._admits) if admits)

    def batches(self, domain: Domain, view: Rounding, with_spare: bool = True) -> list[Batch]:
        """A node that is yet to come may be in any domain."""
        spare = self.spare if with_spare else []
        if view == "exact":
            return self.of_nodes(domain.nodes) + spare
        key = self.survey.tally(domain), view
        if key not in self._rounded:
            self._rounded[key] = self.of_tally(*key)
        return self._rounded[key] + spare

    def alike(self, domain: Domain, rank: int, view: Rounding = "up") -> list[list[Domain]]:
        """Return the domains `within` a rank, gathered where the view cannot tell them apart."""
        if view == "exact":
            return [[each] for each in domain.within(rank)]
        return self.survey.alike(domain, rank)


@index(16)
def _remembered_census(
    _: Collection, root: Domain, survey: Survey, filters: frozenset[NodeFilter]
) -> Census:
    return Census(root, survey, filters, ())


def census_of(
    nodes: Collection,
    root: Domain,
    survey: Survey,
    filters: frozenset[NodeFilter],
    spare: Sequence[Spare],
) -> Census:
    """Most jobs have the same few filters, so those are matched against the nodes once."""
    if spare or len(filters) > _FEW_FILTERS:
        return Census(root, survey, filters, spare)
    return _remembered_census(nodes, root, survey, filters)
