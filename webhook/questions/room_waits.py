"""A gang that waits for room, and where it comes closest."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from webhook.capacity.fit import Fit, Room
from webhook.capacity.supply import Supply, fit_of
from webhook.capacity.tree import label_tree
from webhook.cluster.core import NODE
from webhook.kube.fields import ABSENT, Field
from webhook.kube.selectors import ANY_NODE, NodeFilter, read_node_filter
from webhook.model.gang import Gang, Group, PodSet
from webhook.model.needs import PORT, Needs
from webhook.model.topology import CLUSTER, Domain, Level, Topology
from webhook.model.waiting import Obstacle
from webhook.model.wording import amount_text, counted
from webhook.questions.families import LivePod, requests_of
from webhook.rules.homeless_pods import spoken
from webhook.structs import Struct, replace

_WAIT = "Wait for other jobs to end, or make it smaller."
# The scheduler goes about it in a way that the counts do not show.
UNEXPLAINED = Obstacle(
    "fragmented",
    "It waits for room: the free nodes do not hold it as its scheduler places pods.",
    _WAIT,
)


class Placing(Struct, frozen=True):
    """One way in which the scheduler tries a gang."""

    gang: Gang
    fit: Fit
    level: Level
    tied_to: Domain | None  # Some of its pods are in this domain, so the others must be too.

    @property
    def domains(self) -> list[Domain]:
        return (
            [self.tied_to] if self.tied_to else list(self.fit.census.root.within(self.level.rank))
        )

    @property
    def holds(self) -> bool:
        return self.fit.holds(self.tied_to) if self.tied_to else self.fit.holds_at(self.level.rank)

    @property
    def best_room(self) -> Room | None:
        return self.fit.room(self.tied_to) if self.tied_to else self.fit.best_room(self.level.rank)


def placings(gang: Gang, supply: Supply, placed: Iterable[LivePod] = ()) -> Iterator[Placing]:
    taken = {pod.node for pod in placed}
    for attempt in gang.attempts(gang.group):
        if fit := fit_of(attempt.group, attempt.root, supply):
            level = (gang.constraint.required if attempt.root.children else None) or CLUSTER
            domains = fit.census.root.within(level.rank) if taken and level is not CLUSTER else ()
            homes = (each for each in domains if any(node.name in taken for node in each.nodes))
            yield Placing(gang, fit, level, next(homes, None))


def gang_of_pods(pods: Sequence[LivePod], supply: Supply) -> Gang:
    """Return pods that exist as a gang. They have all that admission has added to them."""
    # A pod that is on a node has lost its selector, and stands for a waiting one of its size.
    unbound = [
        (p.size, p.stored.read_if_sound(_node_filter) or ANY_NODE) for p in pods if not p.node
    ]
    like = dict(unbound)
    alike = Counter([*unbound, *((p.size, like.get(p.size, ANY_NODE)) for p in pods if p.node)])
    pod_sets = tuple(
        PodSet(str(index), count, size.requests, nodes, needs=Needs(size.ports))
        for index, ((size, nodes), count) in enumerate(alike.items())
    )
    topology = Topology(label_tree(supply.cluster[NODE], ()))
    return Gang(
        "", "", ABSENT, len(pods), requests_of(pods), pod_sets, Group("", pod_sets), topology
    )


def _node_filter(pod: Field) -> NodeFilter:
    return read_node_filter(pod["spec"])


def room_obstacle(tried: Sequence[Placing], note: str) -> Obstacle | None:
    """Return None if the gang fits. `note` says how its pods that are placed were counted."""
    if not tried or any(each.holds for each in tried):
        return None
    rooms = [(room, each) for each in tried if (room := each.best_room)]
    if not rooms:
        return UNEXPLAINED
    room, closest = max(rooms, key=lambda each: each[0].share)
    resource = room.resource or _scarcest(closest.fit)
    obstacle = _described(closest, room, resource)
    return replace(obstacle, summary=f"{obstacle.summary}{note}.", resource=resource)


def _scarcest(fit: Fit) -> str:
    return max(fit.demand.amounts, key=lambda name: ("/" in name, name == "cpu"), default="pods")


def _described(placing: Placing, room: Room, resource: str) -> Obstacle:
    gang, fit, level = placing.gang, placing.fit, placing.level
    need, loose = fit.demand.amounts.get(resource, 0), replace(fit.demand, parts=())
    is_confined = level is not CLUSTER or bool(fit.demand.parts)
    if is_confined and replace(fit, demand=loose).holds_at(CLUSTER.rank):
        name = "domain" if level is CLUSTER else gang.topology.describe(level)
        lack = f"no {name} has room now"
        if placing.tied_to:
            lack = f"its placed pods tie it to {room.domain.name}, which has room for {share(room)}"
        elif room.has < room.needs:
            lack += f": the best, {room.domain.name}, has room for {share(room)}"
        if level is CLUSTER and room.has < room.needs:
            lack = f"the free nodes have room for {share(room)}"
        return Obstacle("fragmented", f"It fits in total, but {lack}", _WAIT)
    free = fit.census.total_of(resource) if need else 0
    amounts = [f"{amount_text(each, resource)} {spoken(resource)}" for each in (need, free)]
    if need and free >= need:
        whole = fit.measured(fit.census.root)
        held = share(whole) if whole.has < whole.needs else "each size of pod, but not for all"
        return Obstacle(
            "fragmented",
            f"It fits in total, but the free {amounts[1]} are spread too thinly: the nodes have "
            f"room for {held}",
            "Wait for other jobs to end, or use smaller pods.",
        )
    lack = f"it needs {amounts[0]}, and the nodes that it may use have {amounts[1]} free"
    if not need:
        lack = f"the nodes have room for {share(room)}"
        lack += f", since {spoken(resource)} is taken" if resource.startswith(PORT) else ""
    return Obstacle("nodes-full", f"It waits for room: {lack}", _WAIT)


def share(room: Room) -> str:
    if room.unit in ("pods", "subgroups"):
        return f"{room.has} of its {counted(room.needs, room.unit[:-1])}"
    has, needs = (amount_text(each, room.unit) for each in (room.has, room.needs))
    return f"{has} of its {needs} {room.unit}"
