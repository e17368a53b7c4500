"""Volcano's line in the table of systems."""

from webhook.cluster.state import Lookups
from webhook.contracts import Handler, System
from webhook.systems.volcano.completing import complete_volcano_group
from webhook.systems.volcano.jobs import SCHEDULER
from webhook.systems.volcano.kinds import HYPER_NODE, NAME, POD_GROUP, QUEUE
from webhook.systems.volcano.podgroup import read_volcano_group
from webhook.systems.volcano.queues import queue_tree
from webhook.systems.volcano.topology import fabric


def _level_names(cluster: Lookups) -> list[str]:
    return list(fabric(cluster).tiers_by_name) if cluster[HYPER_NODE].complete else []


VOLCANO = System(
    NAME,
    kinds=(POD_GROUP, QUEUE, HYPER_NODE),
    handlers=(Handler(POD_GROUP, read_volcano_group, complete_volcano_group, order=3),),
    scheduler=SCHEDULER,
    controller_users=(
        "system:serviceaccount:volcano-system:volcano-controllers",
        "system:serviceaccount:volcano-system:volcano-scheduler",
    ),
    level_names=_level_names,
    queues=lambda context: [queue_tree(context.cluster[QUEUE])],
)
