"""The levels that a queue's flavors offer a pod set, and the tree of their nodes."""

from collections.abc import Iterable

from webhook.capacity.tree import label_levels, label_tree
from webhook.cluster.core import NODE
from webhook.cluster.state import Lookups
from webhook.contracts import Context
from webhook.model.topology import Dialect, Level, Topology
from webhook.systems.choosing import policy_levels
from webhook.systems.kueue.flavors import groups_of, node_objection
from webhook.systems.kueue.kinds import TOPOLOGY
from webhook.systems.kueue.objects import Flavor, Route, read_levels
from webhook.systems.kueue.podsets import Request

DIALECT = Dialect(required=True, preferred=True)

Labels = tuple[str, ...]  # The levels of one Topology, widest first.


def _all_topologies(cluster: Lookups) -> list[Labels]:
    return [labels for _, labels in cluster[TOPOLOGY].read_all(read_levels)[0]]


def level_names(cluster: Lookups) -> list[str]:
    levels = (level for labels in _all_topologies(cluster) for level in _levels(labels, ()))
    return [name for level in levels for name in (level.name, level.label, *level.aliases)]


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


def _levels(labels: Labels, of_policy: tuple[Level, ...]) -> tuple[Level, ...]:
    """Kueue's levels have no names, so a policy's come first, and then the ends of the labels."""
    stated = {level.label: level for level in of_policy if level.label}
    levels = []
    for level in label_levels([("", label) for label in labels]):
        if own := stated.get(level.label):
            aliases = (level.name, *level.aliases)
            level = level._replace(name=own.name, tier=own.tier, aliases=aliases)
        elif stated and level.tier:  # The numbers are the policy's to give.
            level = level._replace(tier=None)
        levels.append(level)
    return tuple(levels)


def _candidates(request: Request, route: Route) -> list[Flavor]:
    """Where no flavor is left, something else is wrong, and the levels are not to blame."""
    names = [name for group in groups_of(request.stage, route) for name in group.flavors]
    flavors = [route.flavors[name] for name in names or route.flavors]
    return [flavor for flavor in flavors if not node_objection(request.stage, flavor)] or flavors


def topology_for(request: Request, route: Route, context: Context) -> Topology:
    flavors, of_policy = _candidates(request, route), policy_levels(context)
    is_known = route.queue is not None and all(flavor.levels is not None for flavor in flavors)
    topologies = list(dict.fromkeys(flavor.levels for flavor in flavors if flavor.levels))
    if not is_known:
        stated = tuple(level.label for level in reversed(of_policy) if level.label)
        topologies += [stated] if stated else _all_topologies(context.cluster)
    levels = _levels(_merged(topologies), of_policy)

    # With a choice of topologies there is no one tree, and only the cluster as a whole is checked.
    possible = {labels for labels in topologies if request.labels.keys() <= set(labels)}
    labels = possible.pop() if len(possible) == 1 else ()
    root = label_tree(context.cluster[NODE], tuple(each for each in levels if each.label in labels))
    return Topology(root, levels, DIALECT, known=is_known, defined_by=TOPOLOGY)
