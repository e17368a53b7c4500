"""Topology trees from node labels."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from webhook.cluster.core import NODE, nodes_in
from webhook.cluster.indexes import index
from webhook.cluster.state import Collection, Lookups
from webhook.kube.nodes import HOSTNAME, Node
from webhook.model.gang import Attempt, Group
from webhook.model.topology import CLUSTER, Domain, Level, Topology, TopologySupport


def label_levels(widest_first: Sequence[tuple[str, str]]) -> tuple[Level, ...]:
    """Levels from (name, node label) pairs, tightest first. A nameless one takes its label's end.

    Tiers count up from 1, as in Volcano, where a single host is not a tier.
    """
    first_tier = 0 if widest_first and widest_first[-1][1] == HOSTNAME else 1
    return tuple(
        Level(name or label.rpartition("/")[2], tier, label, tier, ("host",) * (label == HOSTNAME))
        for tier, (name, label) in enumerate(reversed(widest_first), first_tier)
    )


def label_topology(
    levels: tuple[Level, ...],
    cluster: Lookups,
    support: TopologySupport = TopologySupport(),  # noqa: B008 (immutable)
    *,
    name: str = "",
    known: bool = False,
) -> Topology:
    return Topology(label_tree(cluster[NODE], levels), levels, support, name, known)


@index(8)
def label_tree(nodes: Collection, levels: tuple[Level, ...]) -> Domain:
    """A node that lacks any of the labels is in the root only.

    A domain is named by its label values from the top, so racks of one name in two zones differ.
    """
    everything = nodes_in(nodes)
    if not all(level.label for level in levels):
        return Domain(CLUSTER.name, CLUSTER, everything)
    labelled = [node for node in everything if all(level.label in node.labels for level in levels)]
    return Domain(CLUSTER.name, CLUSTER, everything, _split(labelled, levels, ""))


def _split(nodes: Iterable[Node], levels: tuple[Level, ...], prefix: str) -> tuple[Domain, ...]:
    if not levels:
        return ()
    *tighter, level = levels
    by_name = defaultdict(list)
    for node in nodes:
        by_name[prefix + node.labels[level.label]].append(node)
    return tuple(
        Domain(name, level, tuple(members), _split(members, tuple(tighter), name + "."))
        for name, members in sorted(by_name.items())
    )


@index(8)
def value_tree(nodes: Collection, levels: tuple[Level, ...]) -> Domain:
    """As pod affinity sees nodes: a domain is all that have one value of one label.

    So racks of one name in two zones are one domain. It is in no zone, but under the root.
    """
    everything = nodes_in(nodes)
    loose: list[Domain] = []
    for level in levels:
        members, children = defaultdict(list), defaultdict(list)
        for node in everything:
            if level.label in node.labels:
                members[node.labels[level.label]].append(node)
        for domain in loose:
            values = {node.labels.get(level.label) for node in domain.nodes}
            children[values.pop() if len(values) == 1 else None].append(domain)
        loose = [
            Domain(value, level, tuple(members[value]), tuple(children[value]))
            for value in sorted(members)
        ] + children[None]
    return Domain(CLUSTER.name, CLUSTER, everything, tuple(loose))


def with_nodes(domain: Domain, substitute: Callable[[Node], Node | None]) -> Domain:
    """The same tree with other nodes in it."""
    return Domain(
        domain.name,
        domain.level,
        tuple(new for node in domain.nodes if (new := substitute(node))),
        tuple(with_nodes(child, substitute) for child in domain.children),
    )


@index(8)
def _without_loose(_: Collection, root: Domain, rank: int) -> Domain:
    kept = tuple(child for child in root.children if child.level.rank >= rank)
    is_same = len(kept) in (0, len(root.children))
    return root if is_same else Domain(root.name, root.level, root.nodes, kept)


def value_placer(nodes: Collection, root: Domain) -> Callable[[Group], list[Attempt]]:
    """In a `value_tree`, a rack that lies in two zones is of no use to a gang that requires one."""

    def attempts(group: Group) -> list[Attempt]:
        required = group.constraint.required
        return [Attempt(group, _without_loose(nodes, root, required.rank) if required else root)]

    return attempts
