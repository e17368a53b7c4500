"""The room that nodes have for a gang: less their DaemonSets, and with their devices."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby

from webhook.capacity.demand import PLENTY, POD_SLOTS, UNSURE, offered
from webhook.capacity.devices import Offer, offer_for
from webhook.capacity.tree import with_nodes
from webhook.cluster.daemons import Daemon
from webhook.cluster.dra import classes_in
from webhook.cluster.indexes import Indexed, index
from webhook.cluster.state import Collection
from webhook.kube.nodes import HOSTNAME, Node
from webhook.kube.quantity import NANO
from webhook.kube.selectors import Taint
from webhook.model.needs import APART, DeviceChoice, DeviceRequest
from webhook.model.topology import Domain
from webhook.structs import Struct

_NO_ROOM = {POD_SLOTS: 0}


class Site(Indexed, frozen=True, eq=True, cache_hash=True):
    """All that decides a node's room, beside the node. Trees are cached by it."""

    daemons: tuple[Daemon, ...]
    classes: Collection
    slices: Collection | None  # None: the gang asks for no device that a class could serve.
    requests: frozenset[DeviceRequest]  # Those that are more than a number of one class.
    startup_taints: frozenset[str]
    is_sure: bool  # Count only what is certain to be there, and not all that may be.


def without_daemons(
    room: Mapping[str, int], daemons: Iterable[Daemon], is_sure: bool
) -> dict[str, int]:
    """Return the least that can be left, or without `is_sure` the most.

    Where the pods of one priority do not all fit, it is open which of them stay pending.
    """

    def fits(takes: Iterable[tuple[str, int]]) -> bool:
        return all(offered(room, n) >= need for n, need in takes if n != POD_SLOTS or n in room)

    left, wanted = dict(room), Counter[str]()
    for _, tier in groupby((d for d in daemons if fits(d.takes)), key=lambda each: each.priority):
        equals = list(tier)
        for daemon in equals:
            wanted.update(dict(daemon.takes))
        for daemon in equals:
            if is_sure or (daemon.is_certain and fits((n, wanted[n]) for n, _ in daemon.takes)):
                left |= {
                    name: max(offered(left, name) - need, 0)
                    for name, need in daemon.takes
                    if name != POD_SLOTS or name in room
                }
    return left


class _Served(Struct, frozen=True):
    """A request that fit counts like a resource."""

    offer: Offer
    alias: str  # The extended resource that its class serves too.
    is_alias_sure: bool
    rivals: Mapping[str, int]  # By DaemonSet: how many of the same devices its pod may take.


def _served(site: Site, listed: frozenset[str]) -> Iterator[_Served]:
    if (slices := site.slices) is None:
        return
    classes = classes_in(site.classes)
    claimed = [
        (daemon.name, offer_for(request, site.classes, slices))
        for daemon in (site.daemons if site.is_sure else ())
        for request in daemon.devices
    ]
    for request in (*(DeviceRequest((DeviceChoice(name),)) for name in classes), *site.requests):
        is_whole_class = request not in site.requests
        alias = classes[request.choices[0].class_name].extended_name if is_whole_class else ""
        offer, rivals = offer_for(request, site.classes, slices), Counter[str]()
        for name, other in claimed:
            rivals[name] += other.most_taken if other.drivers & offer.drivers else 0
        # A class serves its name only behind a gate. If no node lists it, the gate is on.
        yield _Served(offer, alias, alias not in listed, +rivals)


class _Rooms:
    def __init__(self, site: Site, listed: frozenset[str]) -> None:
        self._site = site
        self._keys = sorted({r.key for daemon in site.daemons for r in daemon.nodes.on_labels})
        self._is_by_name = any(t.fields for daemon in site.daemons for t in daemon.nodes.terms)
        self._left: dict[object, tuple[Mapping[str, int], list[Daemon]]] = {}
        self._served = [(each.offer.request.resource, each) for each in _served(site, listed)]

    def of(self, node: Node) -> Node:
        site = self._site
        taints = tuple(each for each in node.taints if each.key not in site.startup_taints)
        if site.is_sure and (not node.available or taints != node.taints):
            return Node(node.name, node.labels, taints, _NO_ROOM, False)
        room, daemons = self._beside_daemons(node, taints) if site.daemons else (node.room, [])
        more = self._devices(node, daemons)
        for name in (each for each in node.uncounted if each not in room):
            more |= {UNSURE + name: 0} if site.is_sure else {name: PLENTY * NANO}
        if HOSTNAME not in node.labels:
            more[APART] = PLENTY * NANO
        return Node(
            node.name, node.labels, taints, {**room, **more} if more else room, node.available
        )

    def _devices(self, node: Node, daemons: list[Daemon]) -> dict[str, int]:
        devices: dict[str, int] = {}
        for resource, served in self._served:
            count = most = served.offer.on(node, False)
            if not most:
                continue
            if self._site.is_sure:
                taken = (
                    sum(served.rivals.get(each.name, 0) for each in daemons) if served.rivals else 0
                )
                count = served.offer.on(node, True, taken)
            counts = {resource: count}
            if served.alias and not node.room.get(served.alias):
                counts[served.alias] = count if served.is_alias_sure else 0
            for name, counted in counts.items():
                devices[name] = devices.get(name, 0) + counted * NANO
                if counted < most:
                    devices[UNSURE + name] = 0
        return devices

    def _beside_daemons(
        self, node: Node, taints: tuple[Taint, ...]
    ) -> tuple[Mapping[str, int], list[Daemon]]:
        """Most nodes have the same size and the same daemons as many others."""
        name, labels = self._is_by_name and node.name, map(node.labels.get, self._keys)
        look = (name, taints, *labels, *node.room.items())
        if look not in self._left:
            here = [
                daemon.on_node_with(taints)
                for daemon in self._site.daemons
                if daemon.nodes.admits(node.name, node.labels, taints)
            ]
            left = most = without_daemons(node.room, here, False)
            if self._site.is_sure:
                left = without_daemons(node.room, here, True)
                left |= {UNSURE + each: 0 for each in left if left[each] < offered(most, each)}
            self._left[look] = left, here
        return self._left[look]


@index(2)
def _last_made(_site: Site, _listed: frozenset[str]) -> dict[Node, Node]:
    """Trees share their nodes, with each other and from one change of the cluster to the next."""
    return {}


@index(12)
def usable(_: Collection, root: Domain, site: Site) -> Domain:
    """Return the tree with the room that each node has at this site."""
    listed = frozenset(name for node in root.nodes for name in node.room if site.is_sure)
    rooms, last = _Rooms(site, listed), _last_made(site, listed)
    made = {node: last.get(node) or rooms.of(node) for node in root.nodes}
    if 2 * len(made) > len(last):  # A small part of the cluster does not displace the whole.
        last.clear()
        last.update(made)
    return with_nodes(root, made.get)
