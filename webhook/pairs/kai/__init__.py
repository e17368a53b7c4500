"""Each kind on KAI."""

from webhook.pairs.kai import job, jobset, kubeflow, lws, podcliqueset, ray, trainjob

PAIRS = (
    job.PAIR,
    jobset.PAIR,
    kubeflow.PAIR,
    lws.PAIR,
    podcliqueset.PAIR,
    ray.PAIR,
    trainjob.PAIR,
)
