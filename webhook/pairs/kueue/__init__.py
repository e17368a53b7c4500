"""Each kind on Kueue."""

from webhook.contracts import Pair
from webhook.pairs.kueue import defined, job, kubeflow, lws, ray, trainjob
from webhook.schedulers.kueue.integration import KUEUE
from webhook.workloads.defined.hyperpod import HYPERPOD_JOB
from webhook.workloads.jobset.integration import JOBSET

PAIRS = (
    defined.pair_of([HYPERPOD_JOB]),
    job.PAIR,
    kubeflow.PAIR,
    lws.PAIR,
    ray.PAIR,
    trainjob.PAIR,
    Pair((JOBSET,), KUEUE),  # Nothing is special about it.
)
