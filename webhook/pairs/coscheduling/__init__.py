"""Each kind on the coscheduling plugin."""

from webhook.contracts import Pair
from webhook.pairs.coscheduling import job, kubeflow, ray, trainjob
from webhook.schedulers.coscheduling import COSCHEDULING
from webhook.workloads.jobset.integration import JOBSET

PAIRS = (
    job.PAIR,
    kubeflow.PAIR,
    ray.PAIR,
    trainjob.PAIR,
    Pair((JOBSET,), COSCHEDULING),  # Nothing is special about it.
)
