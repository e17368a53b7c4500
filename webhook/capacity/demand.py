"""A group of pods, reduced to what decides whether it fits."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from webhook.capacity.budget import Budget
from webhook.kube.quantity import NANO
from webhook.kube.resources import Resources
from webhook.kube.selectors import ANY_NODE, NodeFilter
from webhook.model.gang import Group, PodSet
from webhook.model.needs import DEVICES, SLOTS, Spacing
from webhook.structs import Struct

Amounts = tuple[tuple[str, int], ...]  # Resource and nano-units.

PLENTY = 10**12  # More pods than any gang has.
POD_SLOTS = "pods"
# A room that counts only what is certain has this before each resource of which there may be more.
UNSURE = "unsure:"


def offered(room: Mapping[str, int], resource: str) -> int:
    """A room may give one amount for all the resources whose names start alike."""
    if (has := room.get(resource)) is not None:
        return has
    for prefix in (*SLOTS, DEVICES, "hugepages-", ""):
        if prefix in room and resource.startswith(prefix):
            return room[prefix]
    return NANO if resource.startswith(SLOTS) else 0


class Shape(Struct, frozen=True, order=True):
    requests: Amounts
    node_filter: NodeFilter
    spacing: tuple[Spacing, ...] = ()

    def count_in(self, room: Mapping[str, int]) -> int:
        """How many whole pods one node holds."""
        count = room[POD_SLOTS] // NANO if POD_SLOTS in room else PLENTY
        for resource, need in self.requests:
            if (fits := (room.get(resource) or offered(room, resource)) // need) < count:
                count = fits
        return count

    def may_fit_in(self, room: Mapping[str, int]) -> bool:
        """Return whether one pod could land here, even if it cannot be counted on."""
        slot = ((POD_SLOTS, NANO),) if POD_SLOTS in room else ()
        return all(
            offered(room, resource) >= need or UNSURE + resource in room
            for resource, need in (*self.requests, *slot)
        )

    def scarcest_in(self, room: Mapping[str, int]) -> str:
        """The resource that limits `count_in`. Devices sort last, and win a tie."""
        count = self.count_in(room)
        limiting = (name for name, need in self.requests if offered(room, name) // need <= count)
        return max(
            limiting,
            key=lambda name: (not name.startswith(SLOTS), "/" in name, name),
            default=POD_SLOTS,
        )

    def covers(self, other: "Shape") -> bool:
        """Whether the other pod could stand wherever this one does."""
        mine = dict(self.requests)
        return set(other.node_filter.tolerations) >= set(self.node_filter.tolerations) and (
            set(other.node_filter.selector) <= set(self.node_filter.selector)
            and set(other.node_filter.volumes) <= set(self.node_filter.volumes)
            and set(other.spacing) <= set(self.spacing)
            and other.node_filter.terms in ((), self.node_filter.terms)
            and all(mine.get(resource, 0) >= need for resource, need in other.requests)
        )


class Demand(Struct, frozen=True):
    shapes: tuple[tuple[Shape, int], ...]  # All pods, those of the parts too.
    # For each shape, the pods that are at least as demanding: each takes a place of that shape.
    places: tuple[tuple[Shape, int], ...]
    totals: Amounts  # Empty for equal pods, where counting places says it all.
    parts: tuple[tuple["Demand", int], ...]  # Subgroups that require a level, and how many.
    rank: int | None

    @property
    def pods(self) -> int:
        return sum(count for _, count in self.shapes)

    @property
    def amounts(self) -> dict[str, int]:
        """The total of each resource."""
        equal = {name: need * n for shape, n in self.shapes[:1] for name, need in shape.requests}
        amounts = equal | dict(self.totals)
        return {name: need for name, need in amounts.items() if not name.startswith(SLOTS)}

    @property
    def filters(self) -> frozenset[NodeFilter]:
        return frozenset([shape.node_filter for shape, _ in self.shapes] or [ANY_NODE])


def _amounts(resources: Resources) -> Amounts:
    return tuple(sorted([(name, each.nanos) for name, each in resources.items() if each.nanos]))


def shape_of(pod_set: PodSet) -> Shape:
    needs, amounts = pod_set.needs, _amounts(pod_set.requests)
    if needs.slots or needs.devices:
        more = Counter(dict(amounts)) + Counter(dict.fromkeys(needs.slots, NANO))
        for request in needs.devices:
            first = request.choices[0]
            more[request.resource] += NANO * (first.devices if request.is_plain else 1)
            if request.is_plain and first.selectors:  # They are of the class's devices too.
                more[DEVICES + first.class_name] += NANO * first.devices
        amounts = tuple(sorted(more.items()))
    return Shape(amounts, pod_set.node_filter, needs.spacing)


def demand_of(group: Group, budget: Budget) -> Demand:
    shapes: dict[Shape, int] = defaultdict(int)
    for pod_set in group.pod_sets:
        if pod_set.pods > 0:
            shapes[shape_of(pod_set)] += pod_set.pods
    parts: dict[Demand, int] = defaultdict(int)
    for subgroup in group.subgroups:
        if subgroup.copies < 1:
            continue
        inner = demand_of(subgroup, budget)
        for shape, count in inner.shapes:
            shapes[shape] += count * subgroup.copies
        for part, copies in inner.parts if inner.rank is None else ((inner, 1),):
            if part.shapes:
                parts[part] += copies * subgroup.copies

    places = counted = tuple(sorted(shapes.items()))
    totals = _amounts(group.at_least) if group.at_least else ()
    budget.spend(2 + 3 * len(counted) ** 2)
    # Each resource is looked up on every node, and real pods have about five.
    budget.spend(max([len(shape.requests) for shape, _ in counted] + [len(totals)]) ** 3 // 16)
    if len(counted) > 1:
        places = tuple((a, sum(n for b, n in counted if b.covers(a))) for a, _ in counted)
        sums: Counter[str] = Counter()
        for shape, count in counted:
            sums.update({name: need * count for name, need in shape.requests})
        totals = tuple(sorted((sums | Counter(dict(totals))).items()))
    required = group.constraint.required
    return Demand(
        counted, places, totals, tuple(parts.items()), required.rank if required else None
    )
