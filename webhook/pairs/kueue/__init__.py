"""Each kind on Kueue."""

from webhook.contracts import Pair
from webhook.pairs.kueue import job, kubeflow, lws, ray, trainjob
from webhook.schedulers.kueue.integration import KUEUE
from webhook.workloads.jobset.integration import JOBSET

PAIRS = (
    job.PAIR,
    kubeflow.PAIR,
    lws.PAIR,
    ray.PAIR,
    trainjob.PAIR,
    Pair((JOBSET,), KUEUE),  # Nothing is special about it.
)
