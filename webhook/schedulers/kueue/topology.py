"""The levels that a queue's flavors offer a pod set, and the tree of their nodes."""

from collections.abc import Iterable

from webhook.capacity.tree import label_tree
from webhook.cluster.core import NODE
from webhook.cluster.state import Lookups
from webhook.contracts import Context
from webhook.model.topology import Domain, Level, Topology, TopologySupport
from webhook.planning.levels import (
    LevelLabels,
    label_topologies,
    level_words,
    levels_of,
    policy_levels,
)
from webhook.schedulers.kueue.flavors import groups_of, node_objection
from webhook.schedulers.kueue.kinds import TOPOLOGY
from webhook.schedulers.kueue.objects import Flavor, Route, read_levels
from webhook.schedulers.kueue.podsets import PodSetRequest

SUPPORT = TopologySupport(required=True, preferred=True)

Labels = tuple[str, ...]  # The levels of one Topology, widest first.


def _all_topologies(cluster: Lookups) -> list[Labels]:
    return [labels for _, labels in cluster[TOPOLOGY].read_all(read_levels)[0]]


def level_names(cluster: Lookups) -> list[str]:
    return level_words(map(_nameless, _all_topologies(cluster)))


def topologies(context: Context) -> list[Topology]:
    return label_topologies(map(_nameless, _all_topologies(context.cluster)), context)


def _nameless(labels: Labels) -> LevelLabels:
    return tuple(("", label) for label in labels)


def level_of(label: str, topology: Topology) -> Level | None:
    return next((level for level in topology.levels if level.label == label), None)


def _merged(topologies: Iterable[Labels]) -> Labels:
    """One order for the levels of several topologies, which keeps that of each."""
    merged: list[str] = []
    for labels in topologies:
        place = len(merged)
        for label in reversed(labels):
            if label in merged:
                place = merged.index(label)
            else:
                merged.insert(place, label)
    return tuple(merged)


def _candidates(request: PodSetRequest, route: Route) -> list[Flavor]:
    """Where no flavor is left, something else is wrong, and the levels are not to blame."""
    names = [name for group in groups_of(request, route) for name in group.flavors]
    flavors = [route.flavors[name] for name in names or route.flavors]
    return [flavor for flavor in flavors if not node_objection(request, flavor)] or flavors


def topology_for(request: PodSetRequest, route: Route, context: Context) -> Topology:
    flavors, of_policy = _candidates(request, route), policy_levels(context)
    is_known = route.queue is not None and all(flavor.levels is not None for flavor in flavors)
    topologies = list(dict.fromkeys(flavor.levels for flavor in flavors if flavor.levels))
    if not is_known:
        stated = tuple(level.label for level in reversed(of_policy) if level.label)
        topologies += [stated] if stated else _all_topologies(context.cluster)
    levels = levels_of(_nameless(_merged(topologies)), of_policy)

    # With a choice of topologies there is no one tree, and only the cluster as a whole is checked.
    possible = {labels for labels in topologies if request.labels.keys() <= set(labels)}
    labels = possible.pop() if len(possible) == 1 else ()
    root = label_tree(context.cluster[NODE], tuple(each for each in levels if each.label in labels))
    return Topology(root, levels, SUPPORT, known=is_known, defined_by=TOPOLOGY)


def levels_in(flavor: Flavor, topology: Topology) -> tuple[Level, ...]:
    """Return a flavor's levels, as the job's topology ranks them if it has them all."""
    labels = flavor.levels or ()
    known = tuple(level for level in topology.levels if level.label in labels)
    return known if len(known) == len(labels) else levels_of(_nameless(labels))


def tree_of(flavor: Flavor, topology: Topology, context: Context) -> Domain:
    return label_tree(context.cluster[NODE], levels_in(flavor, topology))
