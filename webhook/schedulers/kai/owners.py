"""KAI takes a job's queue from its top owner, which gangkeeper may have no right to read."""

from collections.abc import Iterator

from webhook.contracts import Context
from webhook.kube.fields import ABSENT
from webhook.kube.kinds import group_and_kind
from webhook.model.queue import NO_QUEUES, QueueRef
from webhook.model.workload import Workload
from webhook.podgroups.owners import stored_owner
from webhook.schedulers.kai.keys import Keys
from webhook.schedulers.kai.kinds import QUEUE_LABEL
from webhook.schedulers.kai.queues import queue_ref
from webhook.structs import replace

# The pod-grouper reads these owners in place of the job. It passes over others, such as an Argo
# Workflow, and takes from them only the labels that the job lacks. It may not read the rest.
_READ_IN_PLACE_OF_JOB = {
    "": ("Pod",),
    "amlarc.azureml.com": ("AmlJob",),
    "apps": ("Deployment", "ReplicaSet", "StatefulSet"),
    "batch": ("Job",),
    "egx.nvidia.io": ("SPOTRequest",),
    "kubeflow.org": ("Notebook", "ScheduledWorkflow"),
    "kubevirt.io": ("VirtualMachine", "VirtualMachineInstance"),
    "machinelearning.seldon.io": ("SeldonDeployment",),
    "run.ai": ("RunaiJob",),
    "serving.knative.dev": ("Configuration", "Revision", "Service"),
    "tekton.dev": ("PipelineRun", "TaskRun"),
    "workspace.devfile.io": ("DevWorkspace",),
}
_PASSED_OVER = "TrainJob"  # Of the kinds that gangkeeper reviews.
_MOST_OWNERS = 5


def deciding_owners(workload: Workload) -> list[tuple[str, str]]:
    """Return the kinds of its owners. Any reference counts, but of a CronJob KAI reads the Job."""
    references = workload.obj["metadata", "ownerReferences"].each()
    owners = [group_and_kind(each.value) for each in references]
    is_scheduled = [group_and_kind(workload.obj.value), *owners] == [
        ("batch", "Job"),
        ("batch", "CronJob"),
    ]
    return [] if is_scheduled else owners


def to_settle_queue(keys: Keys) -> str:
    """Say how to keep an owner from choosing the queue, or nothing if none can."""
    owners = deciding_owners(keys.workload)
    for group, kind in owners:
        if kind in _READ_IN_PLACE_OF_JOB.get(group, ()):
            return f"KAI prefers a {kind}'s label to the job's, so remove that owner reference."
    is_open = owners and not keys.get("labels", QUEUE_LABEL)
    return f"Give the job itself the label {QUEUE_LABEL}." if is_open else ""


def queues_of_owners(keys: Keys, context: Context) -> Iterator[QueueRef]:
    """An owner's label wins, even if that owner sends no pod to KAI and so was never held to it."""
    obj, registry = keys.workload.obj, context.registry
    for _ in range(_MOST_OWNERS):
        reference = next(iter(obj["metadata", "ownerReferences"].each()), ABSENT)  # KAI follows it.
        kind = registry.kind_of(reference.value)
        if not (
            kind
            and kind in registry.job_kinds
            and (owner := stored_owner(reference, kind, context))
        ):
            return
        obj, at = owner.field, owner.field["metadata", "labels", QUEUE_LABEL]
        if at.text() and not (kind.name == _PASSED_OVER and keys.get("labels", QUEUE_LABEL)):
            yield queue_ref(at.text(), at, "native", context)
    too_deep = QueueRef("?", keys.workload.obj["metadata", "ownerReferences"], NO_QUEUES)
    yield replace(too_deep, to_settle="Give the job fewer owners above it.")
