"""What one scheduler's groups hold now, and how queues divide what they share."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from webhook.capacity.queues import held_under
from webhook.cluster.indexes import Indexed, index
from webhook.kube.kinds import Ref
from webhook.kube.quantity import ZERO, Quantity
from webhook.kube.resources import Resources, total
from webhook.model.queue import QueueTree
from webhook.model.waiting import GroupStatus
from webhook.structs import Struct

Measure = Callable[[GroupStatus], Resources]


class Holdings(Indexed, frozen=True, eq=False):
    """A trial supposes that some groups have ended. The queues' status still counts those."""

    groups: Mapping[Ref, GroupStatus]
    ended: tuple[GroupStatus, ...] = ()
    on_nodes: Mapping[str, int] = {}  # What all pods take, whoever placed them, in nano-units.
    idle: Mapping[str, int] = {}  # What they leave of the nodes that are ready.
    gaps: Sequence[Mapping[str, int]] = ()  # What they leave of each of those now.

    @cached_property
    def by_queue(self) -> Mapping[str, list[tuple[Ref, GroupStatus]]]:
        """Each list starts with the group that a scheduler would evict first."""
        found = defaultdict(list)
        for ref, group in sorted(self.groups.items(), key=lambda e: e[1].turn, reverse=True):
            found[group.queue].append((ref, group))
        return dict(found)


def held(group: GroupStatus) -> Resources:
    return group.held


def requested(group: GroupStatus) -> Resources:
    return group.requested


@index(8)
def summed(holdings: Holdings, tree: QueueTree, measure: Measure) -> Mapping[str, Resources]:
    """Return, for each queue, the sum over the groups in it and below it."""
    queues = holdings.by_queue.items()
    return held_under(tree, ((name, total(measure(g) for _, g in each)) for name, each in queues))


def in_use(
    holdings: Holdings, tree: QueueTree, stated: Mapping[str, Resources], measure: Measure = held
) -> dict[str, Resources]:
    """`stated` is each queue's own figure, which also knows of the groups that we cannot see."""
    seen = summed(holdings, tree, measure)
    gone = held_under(tree, ((each.queue, measure(each)) for each in holdings.ended))
    return {
        name: {
            resource: Quantity(
                max(
                    nanos_of(seen, name, resource),
                    nanos_of(stated, name, resource) - nanos_of(gone, name, resource),
                )
            )
            for resource in {*seen.get(name, ()), *stated.get(name, ())}
        }
        for name in tree.queues
    }


def nanos_of(sums: Mapping[str, Resources], queue: str, resource: str) -> int:
    return sums.get(queue, {}).get(resource, ZERO).nanos


def scarce_first(resources: Iterable[str]) -> list[str]:
    """A job is short of GPUs long before anybody cares that it is short of memory too."""
    return sorted(resources, key=lambda name: ("/" not in name, name))


class Sharer(Struct, frozen=True):
    """A queue's part in a division."""

    least: float  # It starts with this.
    most: float
    weight: float


def shared_out(whole: float, sharers: Mapping[str, Sharer]) -> dict[str, float]:
    """Divide what is left after each has its least, by weight, among those that want more."""
    shares = {name: each.least for name, each in sharers.items()}
    wanting = {name: s for name, s in sharers.items() if s.most > s.least and s.weight > 0}
    left, weights = whole - sum(shares.values()), sum(each.weight for each in wanting.values())
    for name, each in sorted(wanting.items(), key=lambda e: (e[1].most - e[1].least) / e[1].weight):
        more = min(each.most - each.least, max(left, 0) * each.weight / weights)
        shares[name] += more
        left, weights = left - more, weights - each.weight
    return shares


def above_share(
    groups: Iterable[tuple[Ref, GroupStatus]], resource: str, excess: float
) -> Iterator[Ref]:
    """Return the groups that are evicted, one after another, while their queue has too much."""
    for ref, group in groups:
        if excess > 0 and (amount := group.held.get(resource)):
            excess -= amount.nanos
            yield ref
