"""MultiKueue, in which a manager cluster admits a job and a worker cluster runs a copy of it."""

from webhook.contracts import Context
from webhook.kube.fields import Field
from webhook.schedulers.kueue.kinds import ADMISSION_CHECK, GROUP, QUEUE_LABEL
from webhook.schedulers.kueue.objects import route_of

_CONTROLLER = f"{GROUP}/multikueue"
_PREBUILT = f"{GROUP}/prebuilt-workload-name"


def is_dispatched(obj: Field, context: Context) -> bool:
    """Return whether the job's queue sends it to a worker.

    Kueue's webhook says so in `managedBy`, but a file lacks that field, as do some kinds.
    """
    name, cluster = obj["metadata", "labels", QUEUE_LABEL].text(), context.cluster
    queue = route_of(name, context.namespace, cluster).queue if name else None
    checks = (cluster.find(ADMISSION_CHECK, each) for each in (queue.checks if queue else ()))
    return any(each and each.read_if_sound(_controller) == _CONTROLLER for each in checks)


def _controller(check: Field) -> str:
    return check["spec", "controllerName"].text()


def has_prebuilt_workload(obj: Field) -> bool:
    """Such a Workload has its priority already, so Kueue does not look the job's class up."""
    return any(obj["metadata", side, _PREBUILT].text() for side in ("labels", "annotations"))
