"""Which pods YuniKorn may preempt, and in which order. It names candidates, never the final set."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Literal

from webhook.structs import Struct, field

Amounts = Mapping[str, int]  # In any one unit for each resource.

_HOUR = 3600


class QueueState(Struct, frozen=True):
    name: str  # The whole path, with dots.
    is_leaf: bool
    maximum: Amounts = field(default_factory=dict)  # Its own. The root's is the cluster's size.
    guaranteed: Amounts = field(default_factory=dict)
    allocated: Amounts = field(default_factory=dict)
    leaving: Amounts = field(default_factory=dict)  # The part of that which is being preempted.
    policy: str = "default"  # Or fence, or disabled.
    is_priority_fence: bool = False
    offset: int = 0

    @property
    def parent(self) -> str:
        return self.name.rpartition(".")[0]

    def staying(self, resource: str) -> int:
        return self.allocated.get(resource, 0) - self.leaving.get(resource, 0)


class Allocation(Struct, frozen=True):
    """A pod that holds resources."""

    name: str
    queue: str
    resources: Amounts
    priority: int = 0
    created: float = 0  # In seconds since 1970.
    is_opted_out: bool = False  # Which only moves it back in the order.
    is_originator: bool = False
    is_pinned: bool = False
    is_leaving: bool = False
    node: str = ""

    def can_free(self, wanted: Amounts) -> bool:
        shares_a_resource = not self.resources.keys().isdisjoint(wanted)
        return shares_a_resource and not self.is_pinned and not self.is_leaving


class Ask(Struct, frozen=True):
    """One pending pod. Each pod of a gang preempts by itself."""

    queue: str
    resources: Amounts
    priority: int = 0


class Partition(Struct, frozen=True, eq=False, dict=True):
    queues: Mapping[str, QueueState]
    allocations: Sequence[Allocation]

    @cached_property
    def _children(self) -> Mapping[str, list[QueueState]]:
        children: dict[str, list[QueueState]] = {}
        for name in sorted(self.queues):
            children.setdefault(self.queues[name].parent, []).append(self.queues[name])
        return children

    def children(self, queue: QueueState) -> list[QueueState]:
        return self._children.get(queue.name, [])

    def path(self, name: str) -> list[QueueState]:
        """From the queue up to the root."""
        return [self.queues[name], *self.path(self.queues[name].parent)] if name else []


class Breach(Struct, frozen=True):
    resource: str
    projected: int  # Usage plus the ask.
    maximum: int
    set_by: str


class Fence(Struct, frozen=True):
    """The queue outside which nothing is preempted."""

    queue: QueueState
    reason: Literal["root", "policy", "max"]
    priorities: Mapping[str, int]  # What the ask's priority counts as, on the way up to here.
    breaches: tuple[Breach, ...] = ()


def covers(limit: Amounts, used: Amounts) -> bool:
    """On the resources that both name. Equal is covered; an empty limit covers nothing."""
    if not limit or not used:
        return bool(limit) and all(amount > 0 for amount in limit.values())
    return all(used[name] <= limit[name] for name in limit.keys() & used.keys())


def find_fence(partition: Partition, ask: Ask) -> Fence:
    path = partition.path(ask.queue)
    priorities, priority = {}, ask.priority
    for depth, queue in enumerate(path):
        priority = queue.offset + (0 if queue.is_priority_fence else priority)
        priorities[queue.name] = priority
        if queue.parent and queue.policy == "fence":
            return Fence(queue, "policy", priorities)
        if queue.parent and (breaches := _breaches(path[depth:], ask)):
            return Fence(queue, "max", priorities, breaches)
    return Fence(path[-1], "root", priorities)


def _breaches(path: Sequence[QueueState], ask: Ask) -> tuple[Breach, ...]:
    """The first queue's own usage, against the smallest max on its path."""
    projected = Counter(path[0].allocated)
    projected.update(ask.resources)
    breaches = []
    for name in sorted(projected):
        bounds = [(queue.maximum[name], queue.name) for queue in path if name in queue.maximum]
        if bounds and projected[name] > (bound := min(bounds, key=lambda each: each[0]))[0]:
            breaches.append(Breach(name, projected[name], *bound))
    return tuple(breaches)


def remaining_guarantee(
    partition: Partition, name: str, ask: Ask, freed: Mapping[str, Amounts] | None = None
) -> Amounts:
    """Negative where the queue is over it, and empty where it has none. `freed` is by queue."""
    if not name:
        return {}
    queue, gone = partition.queues[name], (freed or {}).get(name, {})
    above = remaining_guarantee(partition, queue.parent, ask, freed)
    own = {r: has - queue.staying(r) + gone.get(r, 0) for r, has in queue.guaranteed.items()}
    if own and name == ask.queue:
        return {**above, **own}
    # By prefix of the text, as YuniKorn has it: root.a counts as above root.ab.
    if own and ask.queue.startswith(name) and partition.queues[ask.queue].guaranteed:
        return {}
    return {r: min(each[r] for each in (own, above) if r in each) for r in {**above, **own}}


def eligible(partition: Partition, ask: Ask, fence: Fence) -> list[Allocation]:
    """In the order for a pending pod: regular, originator, opted out, both; then the newest."""
    ceilings = dict(
        _open_leaves(partition, ask, fence, fence.queue, fence.priorities[fence.queue.name])
    )
    found = (
        each
        for each in partition.allocations
        if each.queue in ceilings and each.can_free(ask.resources)
        if (ceiling := ceilings[each.queue]) is None or each.priority <= ceiling
    )
    return sorted(found, key=lambda a: (a.is_opted_out, a.is_originator, -a.created, a.name))


def _open_leaves(
    partition: Partition,
    ask: Ask,
    fence: Fence,
    queue: QueueState,
    priority: int,
    takes_any: bool = False,
) -> Iterator[tuple[str, int | None]]:
    """The leaves that can lose pods, each with the highest priority that it can lose, if any."""
    if queue.is_leaf and queue.name != ask.queue and queue.policy != "disabled":
        remaining = remaining_guarantee(partition, queue.name, ask)
        if not remaining or min(remaining.values()) < 0:
            yield queue.name, None if takes_any else priority
    for child in partition.children(queue):
        if child.name in fence.priorities:
            below, is_open = fence.priorities[child.name], takes_any
        elif not child.is_priority_fence:
            below, is_open = priority - child.offset, takes_any
        elif child.offset <= priority:
            below, is_open = priority, True
        else:
            continue
        yield from _open_leaves(partition, ask, fence, child, below, is_open)


def is_within_guarantee(partition: Partition, ask: Ask, victims: Iterable[Allocation]) -> bool:
    """Whether the ask's queue would be, with all of the victims gone. Only then may it preempt."""
    freed: dict[str, Counter[str]] = {}
    for victim in victims:
        for queue in partition.path(victim.queue):
            freed.setdefault(queue.name, Counter()).update(victim.resources)
    remaining = remaining_guarantee(partition, ask.queue, ask, freed)
    shared = remaining.keys() & ask.resources.keys()
    return bool(remaining) and all(ask.resources[name] <= remaining[name] for name in shared)


def excess_of(queue: QueueState) -> Amounts:
    over = {name: queue.staying(name) - most for name, most in sorted(queue.maximum.items())}
    return {name: amount for name, amount in over.items() if amount > 0}


def shedding_leaves(partition: Partition, queue: QueueState) -> Iterator[QueueState]:
    """A parent's excess is shared among the branches that are not within a guarantee."""
    if queue.is_leaf:
        yield queue
    for child in partition.children(queue):
        if child.allocated and not covers(child.guaranteed, child.allocated):
            yield from shedding_leaves(partition, child)


def shedding_order(
    allocations: Iterable[Allocation], maximum: Amounts, excess: Amounts
) -> list[Allocation]:
    """For quota preemption: regular, opted out, originator, both; then the best match."""

    def rank(each: Allocation) -> tuple[object, ...]:
        shared = each.resources.keys() & excess.keys()
        shares = sorted((each.resources[r] / (maximum.get(r) or 1) for r in shared), reverse=True)
        return (
            each.is_originator,
            each.is_opted_out,
            -(100 * len(shared) // len(each.resources)),
            each.priority,
            -(each.created // _HOUR),
            shares + [0.0] * (len(excess) - len(shares)),
            each.name,
        )

    return sorted((each for each in allocations if each.can_free(excess)), key=rank)
