"""Kueue's line in the table of systems."""

from webhook.cluster.state import Lookups
from webhook.contracts import System
from webhook.systems.kueue.jobs import SCHEDULER
from webhook.systems.kueue.kinds import KINDS, NAME
from webhook.systems.kueue.queues import index_queues, queue_trees
from webhook.systems.kueue.topology import level_names


def _level_names(cluster: Lookups) -> list[str]:
    index_queues(cluster)  # The server calls this after each change, so that no review has to.
    return level_names(cluster)


KUEUE = System(
    NAME,
    kinds=KINDS,
    scheduler=SCHEDULER,
    controller_users=("system:serviceaccount:kueue-system:kueue-controller-manager",),
    level_names=_level_names,
    queues=queue_trees,
)
