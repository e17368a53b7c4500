"""Each kind on Kubernetes' own gang scheduling."""

from webhook.contracts import Pair
from webhook.pairs.native import job, jobset, ray
from webhook.schedulers.native.integration import NATIVE
from webhook.workloads.kubeflow.kinds import KUBEFLOW_KINDS

PAIRS = (
    job.PAIR,
    jobset.PAIR,
    ray.PAIR,
    Pair(KUBEFLOW_KINDS, NATIVE),  # Nothing is special about these.
)
