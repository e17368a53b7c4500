"""The job of Amazon SageMaker HyperPod's training operator, whose definition is built in."""

from functools import partial

from webhook.contracts import Operator
from webhook.definitions.model import Definition, RolePaths
from webhook.kube.fields import Field
from webhook.kube.kinds import Deadlines, Endings, Kind, whole
from webhook.kube.pod_fields import KEPT_OF_TEMPLATE
from webhook.model.workload import Bound, Role
from webhook.structs import replace
from webhook.workloads.defined.kinds import size_fields_in
from webhook.workloads.defined.reading import adapter_of, kind_unusable

_ELASTIC = ("spec", "elasticPolicy")
_DEFINITION = Definition(
    "sagemaker.amazonaws.com",
    ("v1",),
    "HyperPodPyTorchJob",
    "hyperpodpytorchjobs",
    roles=(
        RolePaths(
            each=("spec", "replicaSpecs"),
            name_at=("name",),
            template=("template",),
            count=("replicas",),
            max_count=("maxReplicas",),
        ),
    ),
    suspend=("spec", "runPolicy", "suspend"),
)
HYPERPOD_JOB = Kind(
    _DEFINITION.group,
    _DEFINITION.versions,
    _DEFINITION.kind,
    _DEFINITION.resource,
    namespaced=True,
    size_fields=partial(size_fields_in, _DEFINITION),
    suspend_path=_DEFINITION.suspend,
    endings=Endings(("Completed", "Failed")),
    deadlines=Deadlines(of_job=("spec", "runPolicy", "activeDeadlineSeconds")),
    snapshot_spec={
        "replicaSpecs": {**whole("name replicas maxReplicas spares"), "template": KEPT_OF_TEMPLATE},
        "elasticPolicy": whole("minReplicas maxReplicas"),
        "runPolicy": whole("suspend activeDeadlineSeconds"),
    },
)


def _with_spares_and_scaling(job: Field, role: Role) -> Role:
    """Kueue reserves for spares as for any pod. An elastic job runs with as few as its minimum."""
    spares, pods, maximum = max(role.at["spares"].integer(0), 0), role.pods, role.maximum
    if job[_ELASTIC] and len(job["spec", "replicaSpecs"].each()) == 1:
        least, most = job[_ELASTIC]["minReplicas"], job[_ELASTIC]["maxReplicas"]
        bounds = (maximum, Bound(pods, role.at["replicas"]), Bound(most.integer(0), most))
        maximum = max(filter(None, bounds), key=lambda bound: bound.pods)
        pods = min(pods, max(least.integer(pods), 1))
    maximum = maximum and replace(maximum, pods=maximum.pods + spares)
    return replace(role, parallelism=pods + spares, maximum=maximum)


HYPERPOD = Operator(
    name="hyperpod",
    kinds=(HYPERPOD_JOB,),
    adapters=(
        replace(adapter_of(HYPERPOD_JOB, _DEFINITION, _with_spares_and_scaling), pod_label="HPJob"),
    ),
    checks=(kind_unusable,),
)
