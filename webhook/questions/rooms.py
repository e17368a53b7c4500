"""The room that is free on each node: less its pods, and less what Kueue has set aside."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Set
from functools import cache, cached_property

from webhook.cluster.state import Collection
from webhook.kube.fields import Field, Json
from webhook.kube.kinds import Ref
from webhook.kube.nodes import Node, is_available, is_passing, read_node
from webhook.kube.patch import get, update
from webhook.kube.quantity import Quantity
from webhook.model.needs import PORT
from webhook.questions.families import Families, Family, LivePod, taken_by

_CORDON_TAINT = "node.kubernetes.io/unschedulable"


def _uncordoned(node: Json) -> Json:
    taints = [t for t in get(node, ("spec", "taints")) or () if t.get("key") != _CORDON_TAINT]
    return update(node, ("spec",), {"unschedulable": None, "taints": taints})


def all_up(nodes: Collection) -> dict[Ref, Json]:
    """Return those that are cordoned or not ready, as they are once that has passed."""
    changed = {}
    for ref, node in nodes.read_all(read_node)[0]:
        if not node.available:
            obj = nodes.objects[ref].obj
            taints = [
                t for t in get(obj, ("spec", "taints")) or () if not is_passing(t.get("key", ""))
            ]
            changed[ref] = _with_room({**obj, "spec": {"taints": taints}}, node, Counter(), True)
    return changed


class Rooms:
    def __init__(self, nodes: Collection, families: Families) -> None:
        self._stored, self._families = nodes.objects, families
        self.nodes = {node.name: (ref, node) for ref, node in nodes.read_all(read_node)[0]}
        self.down = {name for name, (_, node) in self.nodes.items() if not node.available}
        self._domains = cache(self._by_labels)

    @cached_property
    def cordoned(self) -> set[str]:
        """Return the nodes that only a cordon keeps pods off."""
        objects = ((name, self._stored[self.nodes[name][0]].obj) for name in self.down)
        return {name for name, obj in objects if is_available(Field(_uncordoned(obj)))}

    @cached_property
    def gaps(self) -> list[Counter[str]]:
        """Return what the pods leave of each node that is ready."""
        ready = (node for _, node in self.nodes.values() if node.available)
        return [Counter(n.room) - taken_by(self._families.on_node.get(n.name, ())) for n in ready]

    @cached_property
    def idle(self) -> Counter[str]:
        idle = Counter[str]()
        for each in self.gaps:
            idle.update(each)
        return idle

    @cached_property
    def pins(self) -> Mapping[str, dict[Ref, Counter[str]]]:
        """Return, by node and by job, what is set aside beyond the pods that the job has there."""
        found: dict[str, dict[Ref, Counter[str]]] = defaultdict(dict)
        for top, family in self._families.by_top.items():
            for domain, lacking in self._unused_pins(family):
                # Kueue counts a domain as a whole, so any of its nodes may stand for it.
                for node in domain:
                    here = lacking
                    if node is not domain[-1]:
                        used = taken_by(self._families.on_node.get(node.name, ()))
                        here = lacking & (Counter(node.room) - sum(found[node.name].values(), used))
                    found[node.name][top] = found[node.name].get(top, Counter()) + here
                    lacking = lacking - here
        return {name: each for name, each in found.items() if any(each.values())}

    def _unused_pins(self, family: Family) -> Iterator[tuple[list[Node], Counter[str]]]:
        pinned: dict[tuple[tuple[str, str], ...], Counter[str]] = defaultdict(Counter)
        for pin in (pin for group in family.groups for pin in group.status.pins):
            pinned[tuple(pin.labels.items())].update(pin.amounts)
        own: dict[str, list[LivePod]] = defaultdict(list)
        for pod in family.bound if pinned else ():
            own[pod.node].append(pod)
        for labels, amounts in pinned.items():
            domains = self._domains(tuple(key for key, _ in labels))
            nodes = domains.get(tuple(value for _, value in labels), [])
            if lacking := amounts - taken_by(pod for node in nodes for pod in own[node.name]):
                yield nodes, lacking

    def _by_labels(self, keys: tuple[str, ...]) -> Mapping[tuple[str, ...], list[Node]]:
        found = defaultdict(list)
        for _, node in self.nodes.values():
            found[tuple(node.labels.get(key, "") for key in keys)].append(node)
        return found

    def taken_on(self, node: str, counts_pins: bool) -> dict[Ref, Counter[str]]:
        """Return what each job takes of the node."""
        taken: dict[Ref, Counter[str]] = defaultdict(Counter)
        for pod in self._families.on_node.get(node, ()):
            taken[self._families.top_of(pod.stored.ref)].update(pod.size.takes)
        for top, amounts in self.pins.get(node, {}).items() if counts_pins else ():
            taken[top].update(amounts)
        return taken

    def now(self, counts_pins: bool) -> dict[Ref, Json]:
        """Return the nodes that have less than all their room."""
        changed = {}
        for name, (ref, node) in self.nodes.items():
            used = taken_by(self._families.on_node.get(name, ()))
            used = sum(self.pins.get(name, {}).values(), used) if counts_pins else used
            if used or not node.available:
                changed[ref] = _with_room(self._stored[ref].obj, node, used, node.available)
        return changed

    def after(
        self, gone: Set[Ref], own: Ref | None, uncordoned: Set[str], counts_pins: bool
    ) -> dict[Ref, Json]:
        """Return the nodes that would have more room than now."""
        names = {pod.node for top in gone for pod in self._families.of(top).bound} | set(uncordoned)
        if counts_pins and gone:
            names.update(name for name, each in self.pins.items() if not gone.isdisjoint(each))
        changed = {}
        for name in names & self.nodes.keys():
            (ref, node), taken = self.nodes[name], self.taken_on(name, counts_pins)
            used = sum((each for top, each in taken.items() if top not in gone), Counter[str]())
            obj, is_open = self._stored[ref].obj, node.available or name in uncordoned
            if is_open:
                changed[ref] = _with_room(_uncordoned(obj), node, used, True)
            elif own in taken:  # Its pods stay where they are, and no others can come.
                used = Counter(node.room) - taken[own]
                changed[ref] = _with_room(_uncordoned(obj), node, used, True)
        return changed


def _with_room(obj: Json, node: Node, used: Counter[str], is_open: bool) -> Json:
    room = {name: _text(max(has - used[name], 0) * is_open) for name, has in node.room.items()}
    room |= {name: "0" for name in used if name.startswith(PORT)}
    return {**obj, "status": {"allocatable": room if is_open else room | {"pods": "0"}}}


def _text(nanos: int) -> str:
    return str(Quantity(nanos))
