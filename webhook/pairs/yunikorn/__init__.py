"""Each kind on YuniKorn."""

from webhook.contracts import Pair
from webhook.pairs.yunikorn import job, ray, trainjob
from webhook.schedulers.yunikorn.integration import YUNIKORN
from webhook.workloads.jobset.integration import JOBSET
from webhook.workloads.kubeflow.kinds import KUBEFLOW_KINDS

PAIRS = (
    job.PAIR,
    ray.PAIR,
    trainjob.PAIR,
    Pair((JOBSET, *KUBEFLOW_KINDS), YUNIKORN),  # Nothing is special about these.
)
