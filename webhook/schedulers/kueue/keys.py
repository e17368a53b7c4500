"""The labels and annotations by which a workload shows that it is meant for Kueue."""

from webhook.kube.fields import ABSENT, Field
from webhook.model.workload import Workload, annotation
from webhook.schedulers.kueue.kinds import GROUP, QUEUE_LABEL

REQUIRED = f"{GROUP}/podset-required-topology"
PREFERRED = f"{GROUP}/podset-preferred-topology"
UNCONSTRAINED = f"{GROUP}/podset-unconstrained-topology"
SLICE_LEVEL = f"{GROUP}/podset-slice-required-topology"
SLICE_SIZE = f"{GROUP}/podset-slice-size"
SLICE_LAYERS = f"{GROUP}/podset-slice-required-topology-constraints"
GROUP_NAME = f"{GROUP}/podset-group-name"
INDEX_OFFSET = f"{GROUP}/pod-index-offset"
MIN_PARALLELISM = f"{GROUP}/job-min-parallelism"

MODES = (REQUIRED, PREFERRED, UNCONSTRAINED)
SLICING = (SLICE_LEVEL, SLICE_SIZE, SLICE_LAYERS)
POD_SET_KEYS = (*MODES, *SLICING, GROUP_NAME)


def misplaced_queue(workload: Workload) -> Field:
    at = workload.misplaced(annotation(QUEUE_LABEL), annotation(QUEUE_LABEL, in_child=True))
    return at if workload.is_own(at) else ABSENT


def is_used_by(workload: Workload) -> bool:
    if not workload.roles:
        return False
    labels = (
        each.label(QUEUE_LABEL).text() for each in (workload.metadata, workload.child_metadata)
    )
    return (
        any(labels)
        or bool(misplaced_queue(workload))
        or any(
            key in role.pod_metadata.annotations for role in workload.roles for key in POD_SET_KEYS
        )
    )
