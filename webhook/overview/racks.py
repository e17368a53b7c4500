"""Where the free GPUs are, in the domains of the cluster's topology."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Literal

from webhook.cluster.core import NODE
from webhook.contracts import Context
from webhook.kube.nodes import read_node
from webhook.model.topology import CLUSTER, Domain, Level, Topology
from webhook.overview.gpus import gpus_by_dra, gpus_in
from webhook.planning.levels import plain_topology
from webhook.questions.present import Change, Present
from webhook.structs import Struct

NodeState = Literal["free", "partly-used", "full", "down"]
_OUTSIDE = "(in no domain)"


class NodeUse(Struct, frozen=True):
    name: str
    gpus: float
    free: float
    is_down: bool  # It is cordoned or not ready, and so has none free.

    @property
    def state(self) -> NodeState:
        if self.is_down:
            return "down"
        return "free" if self.free == self.gpus else "partly-used" if self.free else "full"


class Rack(Struct, frozen=True):
    """A domain of any level, with those of its nodes that have GPUs."""

    name: str
    parent: str
    nodes: tuple[NodeUse, ...]

    @property
    def gpus(self) -> float:
        return sum(each.gpus for each in self.nodes)

    @property
    def free(self) -> float:
        return sum(each.free for each in self.nodes)

    @property
    def whole(self) -> list[NodeUse]:
        return [each for each in self.nodes if each.state == "free"]

    @property
    def on_whole_nodes(self) -> float:
        return sum(each.gpus for each in self.whole)


class Roomiest(Struct, frozen=True):
    """The domains of one level in which the largest gangs could start now."""

    level: str
    for_whole_nodes: Rack
    for_single_gpus: Rack


class Floor(Struct, frozen=True):
    level: str  # That of the racks: the tightest one that is wider than a host.
    racks: tuple[Rack, ...]
    everything: Rack
    roomiest: tuple[Roomiest, ...]

    @property
    def by_parent(self) -> dict[str, list[Rack]]:
        found = defaultdict(list)
        for rack in self.racks:
            found[rack.parent].append(rack)
        return found


def _node_uses(present: Present) -> Iterator[NodeUse]:
    """A node that offers its GPUs both as a resource and through DRA has them only once."""
    # What Kueue has set aside for a job is taken, even before its pods arrive.
    left = present.free(Change(counts_pins=True)).environment.cluster
    devices, free_devices = gpus_by_dra(present.state), gpus_by_dra(left)
    unused = {node.name: gpus_in(node.room) for _, node in left[NODE].read_all(read_node)[0]}
    for name, (_, node) in present.rooms.nodes.items():
        offered = gpus_in(node.room)
        taken = offered - unused[name] + devices[name] - free_devices[name]
        if gpus := devices[name] or offered:
            yield NodeUse(name, gpus, max(gpus - taken, 0) * node.available, not node.available)


def _in_order(name: str) -> list[str]:
    """Put b2 before b10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split("([0-9]+)", name)]


def floor_of(present: Present, context: Context) -> Floor:
    uses = {each.name: each for each in _node_uses(present)}
    everything, left = Rack(CLUSTER.name, "", tuple(uses.values())), dict(uses)
    racks, names, by_level = list[Rack](), list[str](), defaultdict[str, list[Rack]](list)
    # Each pool of nodes may have a topology of its own. A node is shown in the largest only.
    for topology in sorted(_topologies(context), key=lambda each: -len(_covered(each, uses))):
        if not (own := {name: left.pop(name) for name in _covered(topology, left)}):
            continue
        levels = [each for each in topology.levels if each is not topology.root.level]
        for level in levels:
            by_level[topology.describe(level)] += _racks(topology.root, level, own)
        level = next((each for each in levels if each.tier != 0), CLUSTER)
        racks += _racks(topology.root, level, own)
        names.append(topology.describe(level))
    racks += [Rack(_OUTSIDE if racks else CLUSTER.name, "", tuple(left.values()))] if left else []
    roomiest = (
        Roomiest(name, max(of, key=lambda r: r.on_whole_nodes), max(of, key=lambda r: r.free))
        for name, of in (by_level | {CLUSTER.name: [everything]}).items()
        if of
    )
    return Floor(next(iter(names), CLUSTER.name), tuple(racks), everything, tuple(roomiest))


def _topologies(context: Context) -> list[Topology]:
    known = (each for s in context.registry.schedulers for each in s.topologies(context))
    return [*known, plain_topology(context)]


def _covered(topology: Topology, uses: Mapping[str, NodeUse]) -> set[str]:
    return {node.name for child in topology.root.children for node in child.nodes} & uses.keys()


def _racks(
    domain: Domain, level: Level, uses: Mapping[str, NodeUse], parent: str = ""
) -> Iterator[Rack]:
    if domain.level.rank > level.rank:
        for child in sorted(domain.children, key=lambda each: _in_order(each.name)):
            yield from _racks(child, level, uses, "" if domain.level is CLUSTER else domain.name)
    elif nodes := tuple(uses[each.name] for each in domain.nodes if each.name in uses):
        yield Rack(domain.name, parent, tuple(sorted(nodes, key=lambda n: _in_order(n.name))))
