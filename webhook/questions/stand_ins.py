"""A JobSet with the pods of a Kueue Workload, for a job of a kind that gangkeeper does not read."""

import json

from webhook.kube.fields import Field, Json, Malformed
from webhook.kube.patch import update
from webhook.schedulers.kueue import keys
from webhook.schedulers.kueue.kinds import QUEUE_LABEL
from webhook.workloads.jobset.integration import JOBSET

_ANNOTATIONS = {
    "required": keys.REQUIRED,
    "preferred": keys.PREFERRED,
    "unconstrained": keys.UNCONSTRAINED,
    "podSetGroupName": keys.GROUP_NAME,
    "podSetSliceRequiredTopology": keys.SLICE_LEVEL,
    "podSetSliceSize": keys.SLICE_SIZE,
    "podsetSliceRequiredTopologyConstraints": keys.SLICE_LAYERS,
}


def stand_in(workload: Json) -> Json | None:
    """Return None for a Workload that does not describe its pods."""
    spec = Field(workload)["spec"]
    try:
        jobs = [_replicated_job(each) for each in spec["podSets"].each()]
        labels = {QUEUE_LABEL: spec["queueName"].text()}
    except Malformed:
        return None
    jobset = {
        "apiVersion": JOBSET.api_version,
        "kind": JOBSET.name,
        "metadata": {"name": "workload", "labels": labels},
        "spec": {"replicatedJobs": jobs},
    }
    return jobset if jobs else None


def _replicated_job(pod_set: Field) -> Json:
    stated = pod_set["topologyRequest"].mapping()
    asked = {
        key: value if isinstance(value, str) else json.dumps(value)
        for field, key in _ANNOTATIONS.items()
        if (value := stated.get(field))
    }
    template = update(pod_set["template"].mapping(), ("metadata", "annotations"), asked)
    pods = pod_set["minCount"].integer(pod_set["count"].integer(1))
    spec = {"parallelism": pods, "completions": pods, "completionMode": "Indexed"}
    return {
        "name": pod_set["name"].text("main"),
        "template": {"spec": {**spec, "template": template}},
    }
