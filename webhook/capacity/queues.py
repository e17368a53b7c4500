"""Questions about a queue tree."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from webhook.kube.quantity import Quantity
from webhook.kube.resources import Resources, exceeding, total
from webhook.model.queue import Queue, QueueRef, QueueTree
from webhook.structs import Struct


def path_to_root(tree: QueueTree, name: str) -> list[Queue]:
    """The queue and its known ancestors. A cycle ends the path."""
    path: dict[str, Queue] = {}
    while name in tree.queues and name not in path:
        path[name] = tree.queues[name]
        name = path[name].parent
    return list(path.values())


def is_leaf(tree: QueueTree, queue: Queue) -> bool:
    return not queue.is_parent and queue.name not in tree.parents


def leaves_under(tree: QueueTree, ancestor: Queue) -> list[str]:
    return sorted(
        queue.name
        for queue in tree.queues.values()
        if is_leaf(tree, queue) and ancestor in path_to_root(tree, queue.parent)
    )


class Overrun(Struct, frozen=True):
    resource: str
    limit: Quantity
    queue: Queue


def overruns(tree: QueueTree, name: str, wanted: Resources) -> Iterator[Overrun]:
    """For each resource that does not fit, the queue on the path that binds hardest."""
    path = path_to_root(tree, name)
    for resource in sorted({over for queue in path for over in exceeding(wanted, queue.limits)}):
        limited = (queue for queue in path if resource in queue.limits)
        binding = min(limited, key=lambda queue: queue.limits[resource])
        yield Overrun(resource, binding.limits[resource], binding)


def would_strand(ref: QueueRef, wanted: Resources) -> bool:
    """Return whether the queue is known never to run such a gang."""
    tree, name = ref.tree, ref.name
    if (queue := tree.queues.get(name)) is None:
        return tree.complete
    return queue.closed or not is_leaf(tree, queue) or any(overruns(tree, name, wanted))


def held_under(tree: QueueTree, holdings: Iterable[tuple[str, Resources]]) -> dict[str, Resources]:
    """Sum up, for each queue, what is held in it and in those below it."""
    lists: dict[str, list[Resources]] = defaultdict(list)
    for name, held in holdings:
        for queue in path_to_root(tree, name) if held else ():
            lists[queue.name].append(held)
    return {name: total(each) for name, each in lists.items()}
