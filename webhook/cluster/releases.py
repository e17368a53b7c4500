"""The releases that gangkeeper supports, and what a cluster shows of its own.

A rule may rest on anything that the oldest supported release does. One that is true only from a
later release on denies only where the cluster shows that release.
"""

from collections.abc import Callable, Mapping

from webhook.cluster.crds import fields_of, served_versions
from webhook.cluster.state import Lookups
from webhook.model.finding import Problem
from webhook.structs import Struct, replace


class Release(Struct, frozen=True):
    """A release, and the fields by which its CRDs differ from all earlier ones."""

    name: str
    marks: Mapping[str, str]  # By CRD: dotted paths in the schema of its spec. Any one will do.

    def is_reached(self, cluster: Lookups) -> bool | None:
        """Return whether this release or a later one is installed, or None if that is not shown."""
        found = [
            bool(fields[tuple(path.split("."))])
            for crd, paths in self.marks.items()
            if (fields := fields_of(crd, cluster))
            for path in paths.split()
        ]
        return any(found) if found else None

    def is_ahead_of(self, cluster: Lookups) -> bool:
        return self.is_reached(cluster) is False

    def brings(self, problem: Problem, cluster: Lookups) -> list[Problem]:
        """Return a problem that earlier releases do not have, as certain as the cluster allows."""
        if (is_reached := self.is_reached(cluster)) is None:
            message = f"{problem.message} (from {self.name} on)"
            return [replace(problem, message=message, certain=False)]
        return [problem] if is_reached else []


_KAI_GROUPS = "podgroups.scheduling.run.ai"
_AUTOSCALER_VERSION = "autoscalerOptions.properties.version"

VOLCANO_1_12 = Release("Volcano 1.12", {"podgroups.scheduling.volcano.sh": "networkTopology"})
KAI_0_13 = Release("KAI 0.13", {_KAI_GROUPS: "preemptibility"})
KAI_0_15 = Release("KAI 0.15", {_KAI_GROUPS: "subGroups.items.properties.name.pattern"})
GROVE_ALPHA_4 = Release(
    "Grove 0.1.0-alpha.4", {"podcliquesets.grove.io": "template.properties.topologyConstraint"}
)
TRAINER_2_1 = Release(
    "Trainer 2.1", {"trainjobs.trainer.kubeflow.org": "podTemplateOverrides runtimePatches"}
)
KUBERAY_1_4 = Release(
    "KubeRay 1.4",
    {
        "rayclusters.ray.io": f"authOptions {_AUTOSCALER_VERSION}",
        "rayjobs.ray.io": f"deletionStrategy rayClusterSpec.properties.{_AUTOSCALER_VERSION}",
        "rayservices.ray.io": f"managedBy rayClusterConfig.properties.{_AUTOSCALER_VERSION}",
    },
)
KUBERAY_1_6 = Release(
    "KubeRay 1.6",
    {
        "rayclusters.ray.io": "upgradeStrategy",
        "rayjobs.ray.io": "preRunningDeadlineSeconds",
        "rayservices.ray.io": "managedBy",
    },
)


def _is_before_kueue_0_15(cluster: Lookups) -> bool:
    served = served_versions("clusterqueues.kueue.x-k8s.io", cluster)
    return bool(served) and served <= {"v1alpha1", "v1alpha2", "v1beta1"}


class Project(Struct, frozen=True):
    name: str
    releases: str  # Those that are supported.
    uses: str = ""  # What shows that a job uses it: its scheduler's name, or its API group.
    is_too_old: Callable[[Lookups], bool] | None = None  # None: nothing in a cluster tells.


SUPPORTED = (
    Project("Kubernetes", "1.30 to 1.37"),
    Project("Volcano", "1.12 to 1.15", "volcano", VOLCANO_1_12.is_ahead_of),
    Project("Kueue", "0.15 to 0.19", "kueue", _is_before_kueue_0_15),
    Project("KAI", "0.13 to 0.17", "kai", KAI_0_13.is_ahead_of),
    Project("Coscheduling", "0.30 to 0.35"),
    Project("YuniKorn", "1.9"),
    Project("Grove", "0.1.0-alpha.4 to alpha.12", "grove.io", GROVE_ALPHA_4.is_ahead_of),
    Project("Kubeflow Trainer", "2.1 to 2.3", "trainer.kubeflow.org", TRAINER_2_1.is_ahead_of),
    Project("KubeRay", "1.4 to 1.7", "ray.io", KUBERAY_1_4.is_ahead_of),
    Project("JobSet", "0.12"),
    Project("LeaderWorkerSet", "0.10"),
    Project("MPI Operator", "0.8"),
    Project("Training Operator", "1.9"),
)
_TOLD_APART = {each.uses: each for each in SUPPORTED if each.uses}


def unsupported(uses: str, cluster: Lookups) -> Project | None:
    """Return the project of this scheduler or API group, if the cluster shows it to be too old."""
    project = _TOLD_APART.get(uses)
    return project if project and project.is_too_old and project.is_too_old(cluster) else None
