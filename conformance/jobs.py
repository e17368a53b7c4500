"""A draft as a job of each kind. A scheduler's module may edit the result."""

from collections.abc import Callable
from copy import deepcopy

from conformance.drafts import cluster_of, make
from conformance.model import Draft, Scenario
from conformance.programs import (
    JOBSET,
    KUBERAY,
    LWS,
    MPI_OPERATOR,
    TRAINER,
    TRAINING_OPERATOR,
    Program,
)
from webhook.kube.fields import Json

STEP = "trainer.kubeflow.org/trainjob-ancestor-step"


def _job(draft: Draft, api_version: str, pods: int, **spec: object) -> Scenario:
    job = make(api_version, draft.kind.removeprefix("Volcano"), "train", draft.name, spec=spec)
    job["metadata"] |= {"labels": draft.labels, "annotations": draft.annotations}
    return Scenario(cluster_of(draft), job, pods)


def _pod(template: Json, container: str = "node", restart: str = "") -> Json:
    pod = deepcopy(template)
    pod["spec"]["containers"][0]["name"] = container
    pod["spec"] |= {"restartPolicy": restart} if restart else {}
    return pod


def _small_leader(draft: Draft) -> Json:
    """For a kind that must have a leader."""
    if draft.leader:
        return draft.leader
    leader = deepcopy(draft.worker)
    leader["metadata"]["labels"]["role"] = "leader"
    leader["spec"]["containers"][0]["resources"] = {"requests": {"cpu": "1"}}
    for key in ("affinity", "hostNetwork"):
        leader["spec"].pop(key, None)
    return leader


def _replicated_job(name: str, template: Json, pods: int) -> Json:
    spec = {"parallelism": pods, "completions": pods, "template": _pod(template)}
    return {"name": name, "template": {"metadata": {"labels": {}, "annotations": {}}, "spec": spec}}


def _replicated_jobs(draft: Draft) -> list[Json]:
    leader = [_replicated_job("leader", draft.leader, 1)] if draft.leader else []
    return [_replicated_job("node", draft.worker, draft.workers), *leader]


def _all_pods(draft: Draft) -> int:
    return draft.workers + bool(draft.leader)


def _train_job(draft: Draft) -> Scenario:
    jobs = _replicated_jobs(draft)
    jobs[0]["template"]["metadata"]["labels"][STEP] = "trainer"
    spec = {
        "mlPolicy": {"numNodes": 1, "torch": {}},
        "template": {"spec": {"replicatedJobs": jobs}},
    }
    draft.objects.append(
        make("trainer.kubeflow.org/v1alpha1", "TrainingRuntime", "gang", draft.name, spec=spec)
    )
    reference = {"name": "gang", "kind": "TrainingRuntime"}
    return _job(
        draft,
        "trainer.kubeflow.org/v1alpha1",
        _all_pods(draft),
        runtimeRef=reference,
        trainer={"numNodes": draft.workers},
    )


def runtime_of(scenario: Scenario) -> Json:
    return next(obj for obj in scenario.cluster if obj["kind"] == "TrainingRuntime")


def _jobset(draft: Draft) -> Scenario:
    return _job(
        draft, "jobset.x-k8s.io/v1alpha2", _all_pods(draft), replicatedJobs=_replicated_jobs(draft)
    )


def _batch_job(draft: Draft) -> Scenario:
    size, template = draft.workers, _pod(draft.worker, restart="Never")
    return _job(
        draft,
        "batch/v1",
        size,
        parallelism=size,
        completions=size,
        completionMode="Indexed",
        template=template,
    )


def _volcano_job(draft: Draft) -> Scenario:
    roles = [("worker", draft.worker, draft.workers), ("leader", draft.leader, 1)]
    tasks = [
        {"name": name, "replicas": pods, "template": _pod(t, restart="Never")}
        for name, t, pods in roles
        if t
    ]
    return _job(draft, "batch.volcano.sh/v1alpha1", _all_pods(draft), tasks=tasks)


def _mpi_job(draft: Draft) -> Scenario:
    roles = {
        "Launcher": {"replicas": 1, "template": _pod(_small_leader(draft))},
        "Worker": {"replicas": draft.workers, "template": _pod(draft.worker)},
    }
    return _job(
        draft, "kubeflow.org/v2beta1", draft.workers + 1, mpiReplicaSpecs=roles, runPolicy={}
    )


def _training_job(
    key: str, container: str, leader: str, *, needs_leader: bool = False
) -> Callable[[Draft], Scenario]:
    """With no name for a leader, the kind has only workers."""

    def build(draft: Draft) -> Scenario:
        roles = {"Worker": {"replicas": draft.workers, "template": _pod(draft.worker, container)}}
        has_leader = bool(leader and (draft.leader or needs_leader))
        if has_leader:
            roles[leader] = {"replicas": 1, "template": _pod(_small_leader(draft), container)}
        pods = draft.workers + has_leader
        return _job(draft, "kubeflow.org/v1", pods, **{key: roles}, runPolicy={})

    return build


def _ray_spec(draft: Draft) -> Json:
    sizes = dict.fromkeys(("replicas", "minReplicas", "maxReplicas"), draft.workers)
    group = {"groupName": "workers", **sizes, "rayStartParams": {}, "template": _pod(draft.worker)}
    head = {"rayStartParams": {}, "template": _pod(_small_leader(draft))}
    return {"headGroupSpec": head, "workerGroupSpecs": [group]}


def _ray_cluster(draft: Draft) -> Scenario:
    return _job(draft, "ray.io/v1", draft.workers + 1, **_ray_spec(draft))


def _ray_job(draft: Draft) -> Scenario:
    spec = {
        "entrypoint": "python train.py",
        "shutdownAfterJobFinishes": True,
        "submissionMode": "HTTPMode",
    }
    return _job(draft, "ray.io/v1", draft.workers + 1, rayClusterSpec=_ray_spec(draft), **spec)


def _ray_service(draft: Draft) -> Scenario:
    return _job(draft, "ray.io/v1", draft.workers + 1, rayClusterConfig=_ray_spec(draft))


def _leader_worker_set(draft: Draft) -> Scenario:
    template = {"size": _all_pods(draft), "workerTemplate": _pod(draft.worker)}
    template |= {"leaderTemplate": _pod(draft.leader)} if draft.leader else {}
    return _job(
        draft,
        "leaderworkerset.x-k8s.io/v1",
        _all_pods(draft),
        replicas=1,
        leaderWorkerTemplate=template,
    )


def _clique_set(draft: Draft) -> Scenario:
    roles = [("worker", draft.worker, draft.workers), ("leader", draft.leader, 1)]
    cliques = [
        {
            "name": name,
            "labels": t["metadata"]["labels"],
            "spec": {"roleName": name, "replicas": pods, "podSpec": _pod(t)["spec"]},
        }
        for name, t, pods in roles
        if t
    ]
    return _job(
        draft, "grove.io/v1alpha1", _all_pods(draft), replicas=1, template={"cliques": cliques}
    )


# Each kind's builder, and the programs that turn it into pods.
KINDS: dict[str, tuple[Callable[[Draft], Scenario], tuple[Program, ...]]] = {
    "TrainJob": (_train_job, (TRAINER, JOBSET)),
    "JobSet": (_jobset, (JOBSET,)),
    "Job": (_batch_job, ()),
    "VolcanoJob": (_volcano_job, ()),
    "MPIJob": (_mpi_job, (MPI_OPERATOR,)),
    "PyTorchJob": (_training_job("pytorchReplicaSpecs", "pytorch", "Master"), (TRAINING_OPERATOR,)),
    "TFJob": (_training_job("tfReplicaSpecs", "tensorflow", "Chief"), (TRAINING_OPERATOR,)),
    "XGBoostJob": (
        _training_job("xgbReplicaSpecs", "xgboost", "Master", needs_leader=True),
        (TRAINING_OPERATOR,),
    ),
    "PaddleJob": (_training_job("paddleReplicaSpecs", "paddle", "Master"), (TRAINING_OPERATOR,)),
    "JAXJob": (_training_job("jaxReplicaSpecs", "jax", ""), (TRAINING_OPERATOR,)),
    "RayCluster": (_ray_cluster, (KUBERAY,)),
    "RayJob": (_ray_job, (KUBERAY,)),
    "RayService": (_ray_service, (KUBERAY,)),
    "LeaderWorkerSet": (_leader_worker_set, (LWS,)),
    "PodCliqueSet": (_clique_set, ()),
}
# TrainJob is there twice, since it has the most ways to go wrong.
USUAL = (
    "TrainJob",
    "JobSet",
    "MPIJob",
    "PyTorchJob",
    "RayCluster",
    "LeaderWorkerSet",
    "Job",
    "TrainJob",
    "RayJob",
    "TFJob",
)


def built(draft: Draft) -> Scenario:
    return KINDS[draft.kind][0](draft)


def name_scheduler(draft: Draft, name: str) -> None:
    for template in draft.templates:
        template["spec"]["schedulerName"] = name
