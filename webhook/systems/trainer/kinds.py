"""Trainer's kinds, the fields that we read of them, and which version is installed."""

from webhook.cluster.crds import spec_fields
from webhook.contracts import Context
from webhook.kube.fields import Field
from webhook.kube.kinds import Kind, Mask, keeping

GROUP = "trainer.kubeflow.org"

# Commands, arguments and environment are left out: they hold users' code and secrets.
_CONTAINER: Mask = {"name": True, "resources": True, "restartPolicy": True}
_POD: Mask = {
    "metadata": True,
    "spec": {
        "containers": _CONTAINER,
        "initContainers": _CONTAINER,
        **dict.fromkeys(("resources", "overhead", "runtimeClassName", "schedulerName"), True),
        **dict.fromkeys(("priorityClassName", "nodeSelector", "affinity", "tolerations"), True),
    },
}
_JOBSET: Mask = {
    "metadata": True,
    "spec": {
        "startupPolicy": True,
        "replicatedJobs": {
            **dict.fromkeys(("name", "replicas", "dependsOn"), True),
            "template": {
                "metadata": True,
                "spec": {"parallelism": True, "completionMode": True, "template": _POD},
            },
        },
    },
}
_trim_runtime = keeping(spec={"mlPolicy": True, "podGroupPolicy": True, "template": _JOBSET})
_trim_job = keeping(
    ("uid", "labels", "annotations", "deletionTimestamp"),
    spec={
        **dict.fromkeys(("runtimeRef", "suspend", "managedBy", "labels", "annotations"), True),
        "trainer": dict.fromkeys(("numNodes", "numProcPerNode", "resourcesPerNode"), True),
        "runtimePatches": {"manager": True, "trainingRuntimeSpec": {"template": _JOBSET}},
        "podTemplateOverrides": {"targetJobs": True, **_POD},
    },
)

TRAIN_JOB = Kind(GROUP, ("v1alpha1",), "TrainJob", "trainjobs", True, _trim_job)
RUNTIME = Kind(GROUP, ("v1alpha1",), "TrainingRuntime", "trainingruntimes", True, _trim_runtime)
CLUSTER_RUNTIME = Kind(
    GROUP, ("v1alpha1",), "ClusterTrainingRuntime", "clustertrainingruntimes", False, _trim_runtime
)

Version = tuple[int, int]

# Every release serves v1alpha1. These are where the behaviour that we depend on changed.
OLDEST: Version = (2, 1)
RUNTIME_PATCHES: Version = (2, 2)  # Instead of podTemplateOverrides.
SNAPSHOTS: Version = (2, 3)  # Jobs keep the runtime as it was; resourcesPerNode merges per key.
NEWEST = SNAPSHOTS


def trainer_version(job: Field, context: Context) -> Version:
    """As stated, else as the CRD shows, else the newest that has the job's fields."""
    if context.settings.trainer_version:
        return context.settings.trainer_version
    if fields := spec_fields(TRAIN_JOB, context.cluster):
        return version_of_crd(fields)
    spec = job["spec"].mapping()
    is_old = not spec.keys().isdisjoint(("podTemplateOverrides", "labels", "annotations"))
    return OLDEST if is_old and "runtimePatches" not in spec else NEWEST


def version_of_crd(fields: Field) -> Version:
    if fields["podTemplateOverrides"] or fields["podSpecOverrides"]:
        return OLDEST
    uri = fields["initializer", "properties", "dataset", "properties", "storageUri"]
    return RUNTIME_PATCHES if uri and not uri["x-kubernetes-validations"] else NEWEST
