"""A JobSet on Kueue."""

from webhook.contracts import Context, Pair
from webhook.model.workload import Workload
from webhook.pairs.kueue.job import runs_in_waves
from webhook.schedulers.kueue.integration import KUEUE
from webhook.schedulers.kueue.pairing import KueuePairing
from webhook.workloads.jobset.integration import JOBSET
from webhook.workloads.jobset.reading import is_indexed, job_spec_of


def _pairing(jobset: Workload, _: Context) -> KueuePairing:
    sweeps = (r.name for r in jobset.roles if not is_indexed(r) or runs_in_waves(job_spec_of(r)))
    return KueuePairing(sweeps=frozenset(sweeps))


PAIR = Pair((JOBSET,), KUEUE, _pairing)
