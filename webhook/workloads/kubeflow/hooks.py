"""The code behind Kubeflow's lines in the registry. It is imported when it is first called."""

from webhook.engine.interfaces import Context
from webhook.kube.fields import Field
from webhook.model.workload import Pairing, Workload
from webhook.rules.priority import PriorityClassName
from webhook.rules.values import Count
from webhook.structs import replace
from webhook.workloads.kubeflow import kinds, rules  # noqa: F401 (importing registers the rules)
from webhook.workloads.kubeflow.kai import on_kai
from webhook.workloads.kubeflow.pod_groups import on_coscheduling, on_either, on_volcano
from webhook.workloads.kubeflow.reading import Job, read_job
from webhook.workloads.kubeflow.totals import inject_total

__all__ = ["inject_total", "read"]

_KUEUE_PRIORITY = "kueue.x-k8s.io/priority-class"


def _on_kueue(job: Job) -> Pairing:
    """Kueue reserves quota for all pods of the roles that it knows, whatever the minimum."""
    roles = tuple(role for role in job.full_roles if role.name in job.framework.roles)
    has_own_class = job.workload.metadata.label(_KUEUE_PRIORITY).text()
    parts = () if has_own_class else (PriorityClassName(job.policy["priorityClass"]),)
    is_mpi = job.framework is kinds.MPI
    return Pairing(roles=roles or job.full_roles, parts=parts, checks_groups=is_mpi)


def read(framework: kinds.Framework, obj: Field, context: Context) -> Workload:
    served = kinds.mpi_framework(obj) if framework is kinds.MPI else framework
    return _paired(read_job(obj, served, context), context)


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
