"""Jobs whose pods are sound, apart from what a test gives them."""

from tests.support import GPU, make, reviewed
from tests.workloads.kubeflow import builders as kubeflow


def template(command=None, gpus=1, env=None, container=None, metadata=None, **pod):
    main = {
        "name": "main",
        "image": "train:1",
        "command": ["bash", "-c", command] if isinstance(command, str) else command,
        "env": [
            {"name": name, ("value" if isinstance(value, str) else "valueFrom"): value}
            for name, value in (env or {}).items()
        ],
        "resources": {"limits": {GPU: str(gpus)}},
        "volumeMounts": [{"name": "shm", "mountPath": "/dev/shm"}],
        **(container or {}),
    }
    spec = {"containers": [main], "volumes": [{"name": "shm", "emptyDir": {}}], **pod}
    return {"metadata": metadata or {}, "spec": spec}


def jobset(pod, pods=4, replicas=1, **spec):
    job = {"spec": {"parallelism": pods, "completions": pods, "template": pod}}
    spec = {"replicatedJobs": [{"name": "w", "replicas": replicas, "template": job}], **spec}
    return make("jobset.x-k8s.io/v1alpha2", "JobSet", "train", spec=spec)


def pytorch(pod, **spec):
    """It has a master and three workers."""
    roles = {"Master": {"replicas": 1, "template": pod}, "Worker": {"replicas": 3, "template": pod}}
    return kubeflow.job("PyTorchJob", roles, **spec)


def mpi(launcher, **spec):
    """It has two workers."""
    roles = {"Launcher": {"template": launcher}, "Worker": {"replicas": 2, "template": template()}}
    return kubeflow.job("MPIJob", roles, **spec)


def lws(pod, size=2, **group):
    spec = {"leaderWorkerTemplate": {"size": size, "workerTemplate": pod, **group}}
    return make("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "serve", spec=spec)


def findings(job, *cluster):
    return [f for f in reviewed(job, *cluster, short_pods=False).findings if f.severity != "info"]


def rules(job, *cluster):
    return sorted({each.rule for each in findings(job, *cluster)})
