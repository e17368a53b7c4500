"""Volcano's queues, in the shared form."""

from webhook.cluster.indexes import index
from webhook.cluster.state import Collection
from webhook.contracts import Context
from webhook.kube.fields import Field
from webhook.kube.resources import is_quota_key, read_resources
from webhook.model.queue import Queue, QueueRef, QueueTree
from webhook.schedulers.volcano.configuration import Configuration, configuration_of
from webhook.schedulers.volcano.kinds import QUEUE
from webhook.structs import replace

DEFAULT_QUEUE = "default"

HIERARCHY_DOUBT = (
    "This holds if Volcano's capacity plugin has enableHierarchy, and its ConfigMap is not known."
)
ROOT = "root"


def _read_queue(obj: Field) -> Queue:
    name = obj["metadata", "name"].text()
    limits = {
        resource: quantity
        for resource, quantity in read_resources(obj["spec", "capability"]).items()
        # To Volcano, 0 cpu or memory is no limit, while 0 of a device is none at all.
        if (quantity or resource not in ("cpu", "memory")) and not is_quota_key(resource)
    }
    parent = obj["spec", "parent"].text() or ("" if name == ROOT else ROOT)
    return Queue(name, parent, limits, obj["status", "state"].text() in ("Closed", "Closing"))


def queue_tree(context: Context) -> QueueTree:
    return _tree(context.cluster[QUEUE], configuration_of(context))


@index(4)
def _tree(queues: Collection, known: Configuration | None) -> QueueTree:
    """Leave out what the scheduler is known to ignore."""
    readings, complete = queues.read_all(_read_queue)
    enforced = [queue for _, queue in readings]
    if known and not known.has_hierarchy:
        enforced = [replace(queue, parent="") for queue in enforced]
    if known and not known.limits_queues:
        enforced = [replace(queue, limits={}) for queue in enforced]
    return QueueTree(
        {queue.name: queue for queue in enforced},
        complete,
        limit_noun="capability",
        hierarchy_doubt="" if known else HIERARCHY_DOUBT,
    )


def queue_ref(
    name: str, at: Field, source: str, context: Context, certain: bool = True
) -> QueueRef:
    context.cluster.find(QUEUE, name)  # So that a miss is confirmed by a live read.
    return QueueRef(name, at, queue_tree(context), source, certain)
