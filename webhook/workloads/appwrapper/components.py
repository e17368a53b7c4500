"""The objects inside an AppWrapper, and the pod sets that its controller finds in them."""

import re

from webhook.contracts import Adapter
from webhook.kube.fields import ABSENT, Field, Path
from webhook.kube.kinds import group_and_kind
from webhook.kube.patch import get
from webhook.structs import Struct
from webhook.workloads.defined.hyperpod import HYPERPOD
from webhook.workloads.job.integration import JOBS
from webhook.workloads.job.reading import pods_at_once
from webhook.workloads.jobset.integration import JOBSETS
from webhook.workloads.kubeflow.integration import MPI_OPERATOR, TRAINING_OPERATOR
from webhook.workloads.lws import LWS
from webhook.workloads.ray.integration import RAY
from webhook.workloads.trainer.integration import TRAINER
from webhook.workloads.volcano_job import VOLCANO_JOBS

_OPERATORS = (
    *(TRAINER, JOBSETS, JOBS, VOLCANO_JOBS, MPI_OPERATOR, TRAINING_OPERATOR),
    *(RAY, LWS, HYPERPOD),
)
_ADAPTERS = {
    (each.kind.group, each.kind.name): each for operator in _OPERATORS for each in operator.adapters
}
_PATH = re.compile(r"template(\.[^.\[]+|\[[0-9]{1,9}\])*")
_STEP = re.compile(r"\[([0-9]+)\]|([^.\[]+)")


class CountedTemplate(Struct, frozen=True):
    """One of the pod sets that Kueue is told of."""

    template: Field
    pods: int
    at: Field = ABSENT  # The number, as it is written.


def components_of(wrapper: Field) -> list[Field]:
    return wrapper["spec", "components"].each()


def adapter_for(component: Field) -> Adapter | None:
    return _ADAPTERS.get(group_and_kind(component["template"].value))


def declared_template(component: Field, pod_set: Field) -> Field:
    """Follow a path such as `template.spec.groups[0].pod`. The result is absent if it is wrong."""
    text = pod_set["path"].text()
    if not _PATH.fullmatch(text):
        return ABSENT
    steps: Path = tuple(key or int(index) for index, key in _STEP.findall(text))
    found = get(component.value, steps)
    return Field(found, (*component.path, *steps)) if get(found, ("spec",)) else ABSENT


def _replicated(parent: Field) -> CountedTemplate:
    return CountedTemplate(parent["template"], parent["replicas"].integer(1), parent["replicas"])


def _of_job(spec: Field, copies: int = 1) -> CountedTemplate:
    return CountedTemplate(spec["template"], copies * pods_at_once(spec), spec["parallelism"])


def _of_ray(cluster: Field) -> list[CountedTemplate]:
    """Neither `numOfHosts` nor a RayJob's submitter is counted."""
    workers = map(_replicated, cluster["workerGroupSpecs"].each())
    return [CountedTemplate(cluster["headGroupSpec", "template"], 1), *workers]


def _inferred(obj: Field) -> list[CountedTemplate]:
    match group_and_kind(obj.value):
        case "", "Pod":
            return [CountedTemplate(obj, 1)]
        case "apps", "Deployment" | "StatefulSet":
            return [_replicated(obj["spec"])]
        case "batch", "Job":
            return [_of_job(obj["spec"])]
        case "jobset.x-k8s.io", "JobSet":
            jobs = obj["spec", "replicatedJobs"].each()
            return [_of_job(each["template", "spec"], each["replicas"].integer(1)) for each in jobs]
        case "kubeflow.org", "PyTorchJob":
            return [
                _replicated(obj["spec", "pytorchReplicaSpecs", r]) for r in ("Master", "Worker")
            ]
        case "ray.io", "RayCluster":
            return _of_ray(obj["spec"])
        case "ray.io", "RayJob":
            return _of_ray(obj["spec", "rayClusterSpec"])
    return []


def pod_sets_of(component: Field) -> list[CountedTemplate]:
    """Where the controller can infer them, it refuses a declaration that says anything else."""
    declared = (
        CountedTemplate(
            declared_template(component, each), each["replicas"].integer(1), each["replicas"]
        )
        for each in component["podSets"].each()
    )
    return [each for each in _inferred(component["template"]) or declared if each.template]
