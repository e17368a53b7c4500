"""Jobs for the tests of policies, and a cluster in which each of them can start."""

from copy import deepcopy

from tests.schedulers.kueue.builders import LABEL, local_queue, without_topology
from tests.support import GPU, make, reviewed

MAX_EXEC = "kueue.x-k8s.io/max-exec-time-seconds"
KUEUE = (*without_topology(gpu=512), local_queue("debug"))


def template(gpus=8, image="registry.example.com/train:1", **spec):
    container = {"name": "pytorch", "image": image, "resources": {"limits": {GPU: str(gpus)}}}
    return {"spec": {"containers": [container], **spec}}


def pytorch_job(pods=2, queue=None, labels=None, pod=None, run=None, **spec):
    labels = ({LABEL: queue} if queue else {}) | (labels or {})
    spec["pytorchReplicaSpecs"] = {"Worker": {"replicas": pods, "template": pod or template()}}
    spec |= {"runPolicy": run} if run else {}
    metadata = {"namespace": "team-a", "labels": labels or None, "uid": "1"}
    return make("kubeflow.org/v1", "PyTorchJob", "train", metadata, spec=spec)


def resized(job, pods):
    job = deepcopy(job)
    job["spec"]["pytorchReplicaSpecs"]["Worker"]["replicas"] = pods
    return job


def volcano_job(pods=2, pod=None, **spec):
    spec["tasks"] = [{"name": "worker", "replicas": pods, "template": pod or template()}]
    return make("batch.volcano.sh/v1alpha1", "Job", "train", {"namespace": "team-a"}, spec=spec)


def jobset(pod=None, owner=None, **job):
    job = {"completions": job["parallelism"], **job} if "parallelism" in job else job
    workers = {"name": "node", "template": {"spec": {**job, "template": pod or template()}}}
    metadata = {"namespace": "team-a"}
    if owner:
        named = {key: owner[key] for key in ("apiVersion", "kind")}
        named |= {"name": owner["metadata"]["name"], "uid": "1", "controller": True}
        metadata["ownerReferences"] = [named]
    spec = {"replicatedJobs": [workers]}
    return make("jobset.x-k8s.io/v1alpha2", "JobSet", "train", metadata, spec=spec)


def on_kueue(job, *more, **request):
    return reviewed(job, *KUEUE, *more, **request)
