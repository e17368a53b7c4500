"""KubeRay's three kinds, and the labels of its own that it reads on them."""

from collections.abc import Iterator

from webhook.kube.fields import Field
from webhook.kube.kinds import Deadlines, Endings, Kind, Mask, SizeField, whole
from webhook.kube.pod_fields import KEPT_OF_TEMPLATE
from webhook.structs import replace

_IN_CLUSTER, _IN_JOB, _IN_SERVICE = (
    ("spec",),
    ("spec", "rayClusterSpec"),
    ("spec", "rayClusterConfig"),
)
_SIDECAR = whole("image resources")
_CLUSTER: Mask = {
    **whole("enableInTreeAutoscaling managedBy suspend"),
    "autoscalerOptions": _SIDECAR,
    "historyServerOptions": {"collectorOptions": _SIDECAR},
    "headGroupSpec": {"template": KEPT_OF_TEMPLATE},
    "workerGroupSpecs": {
        **whole("groupName replicas minReplicas maxReplicas numOfHosts suspend"),
        "template": KEPT_OF_TEMPLATE,
    },
}
_JOB: Mask = {
    **whole("clusterSelector managedBy shutdownAfterJobFinishes submissionMode suspend"),
    "activeDeadlineSeconds": True,
    "submitterConfig": whole("backoffLimit"),
    "submitterPodTemplate": KEPT_OF_TEMPLATE,
    "rayClusterSpec": _CLUSTER,
}
_SERVICE: Mask = {**whole("managedBy suspend"), "rayClusterConfig": _CLUSTER}


def _kind(name: str, cluster: tuple[str, ...], kept: Mask) -> Kind:
    def size_fields(obj: Field) -> Iterator[SizeField]:
        for group in obj[cluster]["workerGroupSpecs"].each():
            bounds = (group["minReplicas"].path, group["maxReplicas"].path)
            yield SizeField(group["replicas"].path, bounds)

    return Kind(
        "ray.io",
        ("v1", "v1alpha1"),
        name,
        f"{name.lower()}s",
        namespaced=True,
        size_fields=size_fields,
        suspend_path=("spec", "suspend"),
        snapshot_spec=kept,
    )


RAY_CLUSTER = replace(
    _kind("RayCluster", _IN_CLUSTER, _CLUSTER),
    version_marks={"autoscalerOptions": {"properties": {"version": {"type": True}}}},
)
RAY_JOB = replace(
    _kind("RayJob", _IN_JOB, _JOB),
    endings=Endings(phases=("Complete", "Failed"), phase_path=("status", "jobDeploymentStatus")),
    deadlines=Deadlines(("spec", "activeDeadlineSeconds")),
    children=(("RayCluster", "*"), ("Job", "{}")),
)
RAY_SERVICE = replace(_kind("RayService", _IN_SERVICE, _SERVICE), children=(("RayCluster", "*"),))
RAY_KINDS = (RAY_CLUSTER, RAY_JOB, RAY_SERVICE)
CLUSTER_SPEC = {RAY_CLUSTER: _IN_CLUSTER, RAY_JOB: _IN_JOB, RAY_SERVICE: _IN_SERVICE}

GANG_LABEL = "ray.io/gang-scheduling-enabled"
PRIORITY_LABEL = "ray.io/priority-class-name"
# KubeRay gives the schedulers these names for the two roles.
HEAD, SUBMITTER = "headgroup", "submittergroup"
