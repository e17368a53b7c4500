"""KAI Scheduler's line in the table of systems."""

from webhook.contracts import Handler, System
from webhook.systems.kai.jobs import SCHEDULER
from webhook.systems.kai.kinds import NAME, POD_GROUP, QUEUE, TOPOLOGY
from webhook.systems.kai.podgroup import read_kai_group
from webhook.systems.kai.queues import queue_tree
from webhook.systems.kai.topology import level_names

KAI = System(
    NAME,
    kinds=(POD_GROUP, QUEUE, TOPOLOGY),
    handlers=(Handler(POD_GROUP, read_kai_group, order=3),),
    scheduler=SCHEDULER,
    controller_users=(
        "system:serviceaccount:kai-scheduler:pod-grouper",
        "system:serviceaccount:kai-scheduler:scheduler",
    ),
    level_names=level_names,
    queues=lambda context: [queue_tree(context)],
)
