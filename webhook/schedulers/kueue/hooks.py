"""The code behind Kueue's line in the registry. It is imported when it is first called."""

from webhook.schedulers.kueue.queues import index_queues, queue_trees
from webhook.schedulers.kueue.topology import level_names
from webhook.schedulers.kueue.waiting import read_status, unused_quota
from webhook.schedulers.kueue.workloads import inject, read

__all__ = [
    "index_queues",
    "inject",
    "level_names",
    "queue_trees",
    "read",
    "read_status",
    "unused_quota",
]
