"""A JobSet of whose Jobs the Job controller makes gangs."""

from webhook.contracts import Context, Pair
from webhook.model.workload import Pairing, Workload
from webhook.pairs.shared.jobsets import JobsAsGangs, exclusive_in_each_job
from webhook.schedulers.native import NATIVE
from webhook.workloads.job.integration import is_native_gang
from webhook.workloads.jobset.integration import JOBSET
from webhook.workloads.jobset.reading import JobSet, job_spec_of


def _pairing(workload: Workload, context: Context) -> Pairing:
    roles = tuple(r for r in workload.roles if is_native_gang(job_spec_of(r), "Indexed", context))
    if not roles:
        return Pairing()
    jobs = JobsAsGangs(workload.part(JobSet), NATIVE.name, roles)
    return Pairing(is_selected=True, roles=roles, is_per_replica=True, parts=(jobs,))


PAIR = Pair((JOBSET,), NATIVE, _pairing, checks=(exclusive_in_each_job,))
