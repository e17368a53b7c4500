"""How many pods of one shape each domain of a flavor holds, as Kueue counts them."""

from collections import Counter
from collections.abc import Iterator, Mapping

from webhook.capacity.demand import POD_SLOTS, Shape, offered
from webhook.cluster.indexes import Indexed, index
from webhook.cluster.state import Collection
from webhook.kube.nodes import Node
from webhook.kube.quantity import NANO
from webhook.kube.selectors import Selector, matches
from webhook.model.topology import Domain
from webhook.structs import Struct

Allocatable = Mapping[str, int]
Shares = dict[Domain, int]  # Pods, by domain.
Slices = tuple[tuple[str, int], ...]  # Each level's label, and the pods of one slice.


def admits(shape: Shape, node: Node) -> bool:
    return shape.node_filter.admits(node.name, node.labels, node.taints)


def less(room: Allocatable, shape: Shape, pods: int) -> Allocatable:
    taken = (*shape.requests, *([(POD_SLOTS, NANO)] if POD_SLOTS in room else []))
    return {**room, **{name: max(offered(room, name) - need * pods, 0) for name, need in taken}}


class Leaf(Struct, frozen=True):
    """A domain of the lowest level, whose nodes Kueue adds up as if they were one."""

    nodes: tuple[Node, ...]
    room: Allocatable
    path: tuple[Domain, ...]  # From the domain itself up to the root.

    @property
    def key(self) -> str:
        """Return what names it in every flavor, since flavors can share nodes."""
        return self.nodes[0].name


class FlavorNodes(Indexed, frozen=True, eq=False):
    """The ready nodes of a tree that have a flavor's labels."""

    root: Domain
    picks_nodes: bool
    leaves: Mapping[Domain, Leaf]
    by_key: Mapping[str, Leaf]


@index(8)
def flavor_nodes(_: Collection, root: Domain, labels: Selector, picks_nodes: bool) -> FlavorNodes:
    leaves = {leaf.path[0]: leaf for leaf in _leaves(labels, (root,))}
    return FlavorNodes(root, picks_nodes, leaves, {leaf.key: leaf for leaf in leaves.values()})


def _leaves(labels: Selector, above: tuple[Domain, ...]) -> Iterator[Leaf]:
    for domain in above[0].children:
        path = (domain, *above)
        if domain.children:
            yield from _leaves(labels, path)
        elif nodes := tuple(n for n in domain.nodes if n.available and matches(labels, n.labels)):
            rooms = (Counter(node.room) for node in nodes)
            yield Leaf(nodes, sum(rooms, Counter[str]()) if nodes[1:] else nodes[0].room, path)


@index(16)
def idle_places(nodes: FlavorNodes, shape: Shape) -> Shares:
    """Return the places in each leaf that Kueue would consider for the pods."""
    return {
        domain: shape.count_in(leaf.room)
        for domain, leaf in nodes.leaves.items()
        if not nodes.picks_nodes or admits(shape, leaf.nodes[0])
    }


@index(16)
def _idle_totals(nodes: FlavorNodes, shape: Shape, slices: Slices) -> Shares:
    totals, places, sizes = Shares(), idle_places(nodes, shape), dict(slices)

    def total(domain: Domain) -> int:
        pods = sum(map(total, domain.children)) if domain.children else places.get(domain, 0)
        totals[domain] = pods - pods % sizes.get(domain.level.label, 1)
        return totals[domain]

    total(nodes.root)
    return totals


def totals_of(
    nodes: FlavorNodes, shape: Shape, slices: Slices, left: Mapping[str, Allocatable]
) -> Shares:
    """Return the places in every domain. One at the level of a slice offers only whole slices.

    `left` has the room in the leaves that earlier pod sets were given.
    """
    totals, places, sizes = (
        dict(_idle_totals(nodes, shape, slices)),
        idle_places(nodes, shape),
        dict(slices),
    )
    used = (leaf for key in left if (leaf := nodes.by_key.get(key)) and leaf.path[0] in places)
    # All leaves are at one depth, so this goes up one level at a time.
    for domains in zip(*(leaf.path for leaf in used), strict=True):
        for domain in set(domains):
            if domain.children:
                pods = sum(map(totals.__getitem__, domain.children))
            else:
                pods = shape.count_in(left[nodes.leaves[domain].key])
            totals[domain] = pods - pods % sizes.get(domain.level.label, 1)
    return totals


@index(16)
def fewest_overcounted(nodes: FlavorNodes, counted: Shape, real: Shape) -> int | None:
    """Of the leaves that run fewer pods than Kueue counts, return the least that one runs."""
    running = (
        (places, sum(real.count_in(n.room) for n in nodes.leaves[domain].nodes if admits(real, n)))
        for domain, places in idle_places(nodes, counted).items()
    )
    return min((runs for places, runs in running if runs < places), default=None)


@index(16)
def fewest_overcounted_beside(
    nodes: FlavorNodes, own: tuple[Shape, Shape], other: tuple[Shape, Shape]
) -> int | None:
    """The same beside one `other` pod. Each pair is a pod as Kueue counts it, and as it is."""
    shared = idle_places(nodes, own[0]).keys() & idle_places(nodes, other[0]).keys()
    rooms = (nodes.leaves[domain].room for domain in shared)
    counts = (
        [mine.count_in(less(room, theirs, 1)) for mine, theirs in zip(own, other, strict=True)]
        for room in rooms
        if other[0].count_in(room)
    )
    return min((runs for places, runs in counts if runs < places), default=None)
