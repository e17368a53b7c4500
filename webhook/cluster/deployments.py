"""The Deployments of gangkeeper and of the projects that it works with, read by their names."""

from collections.abc import Collection

from webhook.cluster.state import ClusterState
from webhook.kube.fields import Field
from webhook.kube.kinds import Kind, keeping
from webhook.structs import Struct

DEPLOYMENT = Kind("apps", ("v1",), "Deployment", "deployments", namespaced=True)
WEBHOOK, REPORTER = "gangkeeper", "gangkeeper-reporter"
# As each project's manifests and chart name the one whose image has its version.
OF_PROJECTS = {
    "Volcano": ("volcano-scheduler",),
    "Kueue": ("kueue-controller-manager",),
    "KAI": ("kai-operator",),
    "Coscheduling": ("scheduler-plugins-scheduler",),
    "YuniKorn": ("yunikorn-scheduler",),
    "Grove": ("grove-operator",),
    "Kubeflow Trainer": ("kubeflow-trainer-controller-manager",),
    "KubeRay": ("kuberay-operator",),
    "JobSet": ("jobset-controller-manager", "jobset-controller"),
    "LeaderWorkerSet": ("lws-controller-manager",),
    "MPI Operator": ("mpi-operator",),
    "Training Operator": ("training-operator",),
}
NAMES = (WEBHOOK, REPORTER, *(name for names in OF_PROJECTS.values() for name in names))

kept_of_deployment = keeping(
    spec={"replicas": True, "template": {"spec": {"containers": {"image": True}}}},
    status={"availableReplicas": True},
)


class Deployment(Struct, frozen=True):
    place: str  # Its namespace and name.
    tag: str  # Of its first container's image.
    replicas: int
    available: int


def _read(obj: Field) -> Deployment:
    images = [each["image"].text() for each in obj["spec", "template", "spec", "containers"].each()]
    name = next(iter(images), "").partition("@")[0].rpartition("/")[2]
    return Deployment(
        f"{obj['metadata', 'namespace'].text()}/{obj['metadata', 'name'].text()}",
        name.partition(":")[2],
        obj["spec", "replicas"].integer(1),
        obj["status", "availableReplicas"].integer(0),
    )


def deployments_named(names: Collection[str], state: ClusterState) -> list[Deployment]:
    return [each for ref, each in state[DEPLOYMENT].read_all(_read)[0] if ref.name in names]
