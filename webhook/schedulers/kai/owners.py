"""KAI takes a job's queue from its top owner, which gangkeeper may have no right to read."""

from webhook.kube.kinds import group_and_kind
from webhook.model.workload import Workload
from webhook.schedulers.kai.keys import Keys
from webhook.schedulers.kai.kinds import QUEUE_LABEL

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
