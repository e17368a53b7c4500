"""Trainer's kinds, the fields that we read of them, and which version is installed."""

from webhook.cluster.crds import spec_fields
from webhook.cluster.state import Lookups
from webhook.contracts import Context
from webhook.kube.fields import Field, Json
from webhook.kube.kinds import (
    Deadlines,
    Endings,
    Kind,
    Mask,
    SizeField,
    keeping,
    with_read_annotations,
)
from webhook.kube.pod_fields import trim_runtime_pod
from webhook.model.request import Settings
from webhook.workloads.trainer.program import kept_of_program

GROUP = "trainer.kubeflow.org"

_POD: Mask = {"metadata": True, "spec": trim_runtime_pod}
_JOBSET: Mask = {
    "metadata": True,
    "spec": {
        "startupPolicy": True,
        "volumeClaimPolicies": {"templates": {"metadata": {"name": True}}},
        "replicatedJobs": {
            **dict.fromkeys(("name", "replicas", "dependsOn"), True),
            "template": {
                "metadata": True,
                "spec": {"parallelism": True, "completionMode": True, "template": _POD},
            },
        },
    },
}
_runtime_fields = keeping(spec={"mlPolicy": True, "podGroupPolicy": True, "template": _JOBSET})
_job_fields = keeping(
    ("uid", "labels", "annotations", "creationTimestamp", "deletionTimestamp"),
    spec={
        **dict.fromkeys(("runtimeRef", "suspend", "managedBy", "labels", "annotations"), True),
        "activeDeadlineSeconds": True,
        "trainer": {
            **dict.fromkeys(("image", "numNodes", "numProcPerNode", "resourcesPerNode"), True),
            # An empty list says that there was one, so that no rule concludes that there is none.
            **dict.fromkeys(("command", "args", "env"), lambda items: items and []),
        },
        "runtimePatches": {"manager": True, "trainingRuntimeSpec": {"template": _JOBSET}},
        "podTemplateOverrides": {"targetJobs": True, **_POD},
    },
    status={"conditions": {"type": True, "status": True}},
)


def _trim_runtime(obj: Json) -> Json:
    return _runtime_fields(obj) | kept_of_program(obj)


def _trim_job(obj: Json) -> Json:
    return with_read_annotations(_job_fields(obj))


_URI: Mask = {"storageUri": {"x-kubernetes-validations": {"message": True}}}
_MARKS: Mask = {"initializer": {"properties": {"dataset": {"properties": _URI}}}}

TRAIN_JOB = Kind(
    GROUP,
    ("v1alpha1",),
    "TrainJob",
    "trainjobs",
    True,
    _trim_job,
    version_marks=_MARKS,
    size_fields=lambda _: [SizeField(("spec", "trainer", "numNodes"))],
    suspend_path=("spec", "suspend"),
    endings=Endings(("Complete", "Failed")),
    deadlines=Deadlines(("spec", "activeDeadlineSeconds")),
    children=(("JobSet", "{}"),),
)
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


def installed_version(cluster: Lookups, settings: Settings) -> Version | None:
    """Return the version that was stated, or else the one that the CRD shows."""
    if settings.trainer_version or not (fields := spec_fields(TRAIN_JOB, cluster)):
        return settings.trainer_version
    if fields["podTemplateOverrides"] or fields["podSpecOverrides"]:
        return OLDEST
    uri = fields["initializer", "properties", "dataset", "properties", "storageUri"]
    return RUNTIME_PATCHES if uri and not uri["x-kubernetes-validations"] else NEWEST


def trainer_version(job: Field, context: Context) -> Version:
    """Return the installed version, or else the newest that has the job's fields."""
    spec = job["spec"].mapping()
    is_old = not spec.keys().isdisjoint(("podTemplateOverrides", "labels", "annotations"))
    guess = OLDEST if is_old and "runtimePatches" not in spec else NEWEST
    return installed_version(context.cluster, context.settings) or guess
