"""Telling whether a controller still owes work, so that a slow one is not taken for a refusal."""

from collections import defaultdict
from collections.abc import Iterator

from conformance.busy.model import Objects
from conformance.busy.pods import is_live, is_true
from webhook.kube.fields import Json
from webhook.kube.patch import get

_GROUP_KEYS = {"volcano": "scheduling.k8s.io/group-name", "kai-scheduler": "pod-group-name"}
_STAGE = "jobset.sigs.k8s.io/replicatedjob-name"
Children = dict[str, list[Json]]  # By the uid of their owner.


def _of_kind(kind: str, owner: Json, children: Children) -> list[Json]:
    return [each for each in children[owner["metadata"]["uid"]] if each["kind"] == kind]


def _is_suspended(obj: Json) -> bool:
    return bool(obj["spec"].get("suspend"))


def _has_ended(obj: Json) -> bool:
    return any(is_true(obj, each) for each in ("Complete", "Completed", "Failed"))


def _pod_is_due(pod: Json, _: Children) -> bool:
    spec, status = pod["spec"], pod["status"]
    if spec.get("nodeName") or not is_live(pod):
        return bool(status["phase"] == "Pending")
    if key := _GROUP_KEYS.get(spec["schedulerName"]):
        return key not in pod["metadata"].get("annotations", ())
    return "schedulingGates" in spec or not status.get("conditions")


def _job_is_due(job: Json, children: Children) -> bool:
    if _has_ended(job):
        return False
    pods = _of_kind("Pod", job, children)
    live, done = sum(map(is_live, pods)), sum(p["status"]["phase"] == "Succeeded" for p in pods)
    left = job["spec"]["completions"] - done
    return not left or live != (0 if _is_suspended(job) else min(job["spec"]["parallelism"], left))


def _jobset_is_due(jobset: Json, children: Children) -> bool:
    if _has_ended(jobset):
        return False
    jobs = {job["metadata"]["labels"][_STAGE]: job for job in _of_kind("Job", jobset, children)}

    def has_reached(stage: str, status: str) -> bool:
        pods = _of_kind("Pod", jobs[stage], children) if stage in jobs else []
        phase = "Running" if status == "Ready" else "Succeeded"
        return bool(pods) and all(pod["status"]["phase"] == phase for pod in pods)

    due = (
        stage["name"]
        for stage in jobset["spec"]["replicatedJobs"]
        if all(has_reached(each["name"], each["status"]) for each in stage.get("dependsOn", ()))
    )
    unfinished = [job for job in jobs.values() if not _has_ended(job)]
    is_in_step = all(_is_suspended(job) == _is_suspended(jobset) for job in unfinished)
    return not (unfinished and is_in_step and all(name in jobs for name in due))


def _train_job_is_due(job: Json, children: Children) -> bool:
    states = [(_is_suspended(e), _has_ended(e)) for e in _of_kind("JobSet", job, children)]
    return states != [(_is_suspended(job), _has_ended(job))]


def _volcano_job_is_due(job: Json, children: Children) -> bool:
    if get(job, ("status", "state", "phase")) in ("Completed", "Failed"):
        return False
    groups = _of_kind("PodGroup", job, children)
    if groups and get(groups[0], ("status", "phase")) in (None, "Pending"):
        return False
    return len(_of_kind("Pod", job, children)) < sum(t["replicas"] for t in job["spec"]["tasks"])


_TESTS = {
    "Pod": _pod_is_due,
    "Job": _job_is_due,
    "JobSet": _jobset_is_due,
    "TrainJob": _train_job_is_due,
    "VolcanoJob": _volcano_job_is_due,
}


def _is_out_of_step_with_kueue(job: Json, children: Children) -> bool:
    if "kueue.x-k8s.io/queue-name" not in job["metadata"].get("labels", ()) or _has_ended(job):
        return False
    if job["metadata"].get("ownerReferences"):
        return False
    admitted = [is_true(each, "Admitted") for each in _of_kind("Workload", job, children)]
    return admitted != [not _is_suspended(job)]


def _untried_queues(objects: Objects) -> set[str]:
    """Kueue writes a condition on the head of each queue. Those behind it may never get one."""
    waiting = [
        each
        for each in objects["Workload"]
        if each["spec"].get("active", True) and not is_true(each, "QuotaReserved")
    ]
    tried = (each for each in waiting if get(each, ("status", "conditions")))
    return {each["spec"]["queueName"] for each in waiting} - {e["spec"]["queueName"] for e in tried}


def unfinished_work(objects: Objects) -> Iterator[str]:
    """Name the objects that a controller, or the kubelet, has yet to act on."""
    yield from _untried_queues(objects)
    everything = [obj for each in objects.values() for obj in each]
    uids, children = {obj["metadata"]["uid"] for obj in everything}, defaultdict(list)
    for obj in everything:
        for owner in obj["metadata"].get("ownerReferences", ()):
            children[owner["uid"]].append(obj)
    bound = {pod["metadata"]["name"] for pod in objects["Pod"] if pod["spec"].get("nodeName")}
    for kind, each in list(objects.items()):
        for obj in each:
            metadata = obj["metadata"]
            if (
                "deletionTimestamp" in metadata
                or any(owner["uid"] not in uids for owner in metadata.get("ownerReferences", ()))
                or (kind in _TESTS and _TESTS[kind](obj, children))
                or (kind == "BindRequest" and obj["spec"]["podName"] not in bound)
                or _is_out_of_step_with_kueue(obj, children)
            ):
                yield f"{kind} {metadata['name']}"
