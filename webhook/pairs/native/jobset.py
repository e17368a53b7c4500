"""A JobSet of whose Jobs the Job controller makes gangs."""

from webhook.contracts import Context, Pair
from webhook.model.workload import Pairing, Workload
from webhook.pairs.native.job import GANG, UnformedGang
from webhook.pairs.shared.jobsets import JobsAsGangs, each_job_apart, exclusive_in_each_job
from webhook.schedulers.native.integration import NATIVE
from webhook.schedulers.native.workloads import NativePairing
from webhook.structs import replace
from webhook.workloads.job.integration import is_native_gang
from webhook.workloads.jobset.integration import JOBSET
from webhook.workloads.jobset.reading import JobSet, job_spec_of


def _pairing(workload: Workload, context: Context) -> Pairing:
    """Only Kubernetes 1.36 does so. In 1.37, a Job that has an owner gets no group of its own."""
    roles = tuple(r for r in workload.roles if is_native_gang(job_spec_of(r), "Indexed", context))
    if not roles:
        return NativePairing()
    jobs = JobsAsGangs(workload.part(JobSet), NATIVE.name, roles)
    parts = (jobs, each_job_apart(NATIVE.name, roles))
    return NativePairing(is_selected=True, roles=roles, is_per_replica=True, parts=parts)


def _with_unformed_gangs(workload: Workload, _: Context) -> Workload:
    stated = (job_spec_of(role)[GANG] for role in workload.roles)
    unformed = [UnformedGang(at) for at in stated if at]
    return replace(workload, parts=(*workload.parts, *unformed)) if unformed else workload


PAIR = Pair(
    (JOBSET,), NATIVE, _pairing, checks=(exclusive_in_each_job,), amend=_with_unformed_gangs
)
