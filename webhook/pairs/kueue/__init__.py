"""Each kind on Kueue."""

from webhook.pairs.kueue import appwrapper, defined, job, jobset, kubeflow, lws, ray, trainjob
from webhook.workloads.defined.hyperpod import HYPERPOD_JOB

PAIRS = (
    appwrapper.PAIR,
    defined.pair_of([HYPERPOD_JOB]),
    job.PAIR,
    kubeflow.PAIR,
    lws.PAIR,
    ray.PAIR,
    trainjob.PAIR,
    jobset.PAIR,
)
