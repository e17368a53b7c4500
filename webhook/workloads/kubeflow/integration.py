"""The lines of MPI Operator and Training Operator in the registry."""

from webhook.engine.interfaces import Adapter, Context, Operator
from webhook.kube.fields import Field
from webhook.model.workload import Pairing, Workload
from webhook.rules.priority import PriorityClassName
from webhook.rules.values import Count
from webhook.structs import replace
from webhook.workloads.kubeflow import kinds, rules  # noqa: F401 (importing registers the rules)
from webhook.workloads.kubeflow.kai import on_kai
from webhook.workloads.kubeflow.pod_groups import on_coscheduling, on_either, on_volcano
from webhook.workloads.kubeflow.reading import Job, read_job
from webhook.workloads.kubeflow.schema import SCHEMAS
from webhook.workloads.kubeflow.totals import MIN_RESOURCES, inject_total

_KUEUE_PRIORITY = "kueue.x-k8s.io/priority-class"


def _on_kueue(job: Job) -> Pairing:
    """Kueue reserves quota for all pods of the roles that it knows, whatever the minimum."""
    roles = tuple(role for role in job.full_roles if role.name in job.framework.roles)
    has_own_class = job.workload.metadata.label(_KUEUE_PRIORITY).text()
    parts = () if has_own_class else (PriorityClassName(job.policy["priorityClass"]),)
    is_mpi = job.framework is kinds.MPI
    return Pairing(roles=roles or job.full_roles, parts=parts, checks_groups=is_mpi)


def _paired(job: Job, context: Context) -> Workload:
    pairings = {
        "volcano": on_volcano(job, context),
        "coscheduling": on_coscheduling(job, context),
        "yunikorn": Pairing(),
        "native": Pairing(),
    }
    if job.framework is not kinds.PADDLE:
        pairings["kai"] = on_kai(job)
    if job.framework is not kinds.MPI_V1:
        pairings["kueue"] = _on_kueue(job)
    parts: list[object] = [job, *(Count(role.at["replicas"], 0) for role in job.workload.roles)]
    parts.append(PriorityClassName(job.policy["priorityClass"], is_read=False))
    if not pairings["volcano"].is_selected:
        parts += on_either(job, context)
    return replace(job.workload, pairings=pairings, parts=tuple(parts))


def _adapter(framework: kinds.Framework) -> Adapter:
    def read(obj: Field, context: Context) -> Workload:
        served = kinds.mpi_framework(obj) if framework is kinds.MPI else framework
        return _paired(read_job(obj, served, context), context)

    kind = framework.kind
    return Adapter(kind, SCHEMAS[kind], read, inject_total, follows_size=(MIN_RESOURCES,))


MPI_OPERATOR = Operator(
    name="mpi-operator",
    kinds=(kinds.MPI_JOB,),
    adapters=(_adapter(kinds.MPI),),  # It reads Training Operator's v1 too.
    controller_users=("system:serviceaccount:mpi-operator:mpi-operator",),
)
TRAINING_OPERATOR = Operator(
    name="training-operator",
    kinds=kinds.TRAINING_KINDS,
    adapters=tuple(
        map(_adapter, (kinds.PYTORCH, kinds.TENSORFLOW, kinds.XGBOOST, kinds.PADDLE, kinds.JAX))
    ),
    controller_users=("system:serviceaccount:kubeflow:training-operator",),
)
