"""Kueue's line in the table of systems."""

from webhook.contracts import System
from webhook.systems.kueue.jobs import SCHEDULER
from webhook.systems.kueue.kinds import KINDS, NAME
from webhook.systems.kueue.queues import queue_trees
from webhook.systems.kueue.topology import level_names

KUEUE = System(
    NAME,
    kinds=KINDS,
    scheduler=SCHEDULER,
    controller_users=("system:serviceaccount:kueue-system:kueue-controller-manager",),
    level_names=level_names,
    queues=queue_trees,
)
