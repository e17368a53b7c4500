"""The code behind KAI's line in the registry. It is imported when it is first called."""

from webhook.capacity.tree import label_tree
from webhook.cluster.core import NODE
from webhook.cluster.state import Lookups
from webhook.engine.interfaces import Context
from webhook.model.queue import QueueTree
from webhook.planning.levels import level_words, levels_of, warm_trees
from webhook.schedulers.kai.common_domain import common_levels_by_pool
from webhook.schedulers.kai.gpu_sharing import gpu_memories
from webhook.schedulers.kai.limits import for_limits
from webhook.schedulers.kai.node_pools import pools_in
from webhook.schedulers.kai.podgroup import read_kai_group
from webhook.schedulers.kai.queues import queue_tree
from webhook.schedulers.kai.topology import all_levels
from webhook.schedulers.kai.waiting import read_status, unused_quota
from webhook.schedulers.kai.workloads import inject, read

__all__ = [
    "for_limits",
    "inject",
    "level_names",
    "queues",
    "read",
    "read_kai_group",
    "read_status",
    "unused_quota",
    "warm",
]


def level_names(cluster: Lookups) -> list[str]:
    return level_words(all_levels(cluster))


def queues(context: Context) -> list[QueueTree]:
    return [queue_tree(context)]


def warm(cluster: Lookups) -> None:
    warm_trees(all_levels(cluster), cluster)
    for pairs in all_levels(cluster):
        common_levels_by_pool(label_tree(cluster[NODE], levels_of(pairs)))
    pools_in(cluster[NODE])
    gpu_memories(cluster[NODE])
