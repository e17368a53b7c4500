"""Each kind on Volcano."""

from webhook.pairs.volcano import job, jobset, kubeflow, lws, ray, trainjob, volcano_job

PAIRS = (
    job.PAIR,
    jobset.PAIR,
    kubeflow.PAIR,
    lws.PAIR,
    ray.PAIR,
    trainjob.PAIR,
    volcano_job.PAIR,
)
