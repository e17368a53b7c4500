"""Kubeflow's jobs on Kueue."""

from collections.abc import Iterator

from webhook.contracts import Context, Pair, check
from webhook.model.finding import Problem
from webhook.model.workload import Workload
from webhook.rules.priority import PriorityClassName
from webhook.rules.structure import GANG_NOT_FORMED
from webhook.schedulers.kueue.integration import KUEUE
from webhook.schedulers.kueue.kinds import PRIORITY_LABEL, QUEUE_LABEL
from webhook.schedulers.kueue.multikueue import has_prebuilt_workload
from webhook.schedulers.kueue.pairing import KueuePairing
from webhook.workloads.kubeflow.kinds import KUBEFLOW_KINDS, MPI, MPI_V1
from webhook.workloads.kubeflow.reading import KubeflowJob


def _pairing(workload: Workload, _: Context) -> KueuePairing | None:
    """Kueue reserves quota for all pods of the roles that it knows, whatever the minimum."""
    job = workload.part(KubeflowJob)
    if job.framework is MPI_V1:
        return None
    roles = tuple(role for role in job.full_roles if role.name in job.framework.roles)
    has_own_class = workload.metadata.label(PRIORITY_LABEL).text()
    is_settled = has_own_class or has_prebuilt_workload(workload.obj)
    return KueuePairing(
        roles=roles or job.full_roles,
        parts=() if is_settled else (PriorityClassName(job.policy["priorityClass"]),),
        checks_groups=job.framework is MPI,
        first_index=1 if job.spec["runLauncherAsWorker"].flag() else 0,
    )


@check(GANG_NOT_FORMED, KubeflowJob)
def mpi_job_not_managed(job: KubeflowJob, _: Context) -> Iterator[Problem]:
    if job.framework is MPI_V1 and (at := job.workload.metadata.label(QUEUE_LABEL)).text():
        message = "Kueue does not manage an MPIJob of v1, so the job will not wait in its queue"
        hint = "Use kubeflow.org/v2beta1 and MPI Operator."
        yield Problem(at, message, hint, certain=False, effect="runs-otherwise")


PAIR = Pair(KUBEFLOW_KINDS, KUEUE, _pairing, checks=(mpi_job_not_managed,))
