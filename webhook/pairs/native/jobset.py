"""A JobSet of whose Jobs the Job controller makes gangs."""

from webhook.contracts import Context, Pair
from webhook.model.workload import Pairing, Workload
from webhook.pairs.native.job import jobs_as_gangs
from webhook.pairs.shared.jobsets import JobsAsGangs, each_job_apart, exclusive_in_each_job
from webhook.schedulers.native import NATIVE
from webhook.structs import replace
from webhook.workloads.jobset.integration import JOBSET
from webhook.workloads.jobset.reading import JobSet, job_spec_of


def _pairing(workload: Workload, context: Context) -> Pairing:
    pairing = jobs_as_gangs([(r, job_spec_of(r)) for r in workload.roles], "Indexed", context)
    if not pairing.roles:
        return pairing
    jobs = JobsAsGangs(workload.part(JobSet), NATIVE.name, pairing.roles)
    return replace(
        pairing, is_per_replica=True, parts=(jobs, each_job_apart(NATIVE.name, pairing.roles))
    )


PAIR = Pair((JOBSET,), NATIVE, _pairing, checks=(exclusive_in_each_job,))
