"""Reading a job's progress, and the room on the nodes, from the pods themselves."""

from collections import Counter
from collections.abc import Iterable

from conformance.busy.model import JOB, Job, Objects
from conformance.model import GPU
from webhook.kube.fields import Json
from webhook.kube.patch import get


def is_live(pod: Json) -> bool:
    return pod["status"].get("phase") not in ("Succeeded", "Failed")


def is_placed(pod: Json) -> bool:
    return bool(pod["spec"].get("nodeName")) and is_live(pod)


def is_initializer(pod: Json) -> bool:
    return bool(get(pod, ("metadata", "labels", "role")) == "initializer")


def is_true(obj: Json, condition: str) -> bool:
    conditions = get(obj, ("status", "conditions")) or ()
    return any((each["type"], each["status"]) == (condition, "True") for each in conditions)


def pods_of(job: Job, objects: Objects) -> list[Json]:
    return [pod for pod in objects["Pod"] if get(pod, ("metadata", "labels", JOB)) == job.name]


def placed_pods(job: Job, objects: Objects) -> list[Json]:
    return [pod for pod in pods_of(job, objects) if is_placed(pod) and not is_initializer(pod)]


def is_initializing(job: Job, objects: Objects) -> bool:
    return any(is_placed(pod) and is_initializer(pod) for pod in pods_of(job, objects))


def has_started(job: Job, objects: Objects) -> bool:
    return len(placed_pods(job, objects)) >= job.least


def is_whole(job: Job, objects: Objects) -> bool:
    """Every pod of it is placed, so the scheduler has nothing more to do for it."""
    pods = pods_of(job, objects)
    return has_started(job, objects) and all(pod["spec"].get("nodeName") for pod in pods)


def groups_of(job: Job, groups: Iterable[Json], objects: Objects) -> list[Json]:
    """Return those that the job owns, or that one of its children or pods does."""
    kinds = ("TrainJob", "JobSet", "Job", "VolcanoJob", "Pod")
    family = [obj for kind in kinds for obj in objects[kind]]
    uids = {
        each["metadata"]["uid"]
        for each in family
        if f"{each['metadata']['name']}-".startswith(f"{job.name}-")
    }
    return [
        group
        for group in groups
        if any(owner["uid"] in uids for owner in group["metadata"].get("ownerReferences", ()))
    ]


def gpus_of(pod: Json) -> int:
    return int(get(pod["spec"]["containers"][0], ("resources", "limits", GPU)) or 0)


def missing_workers(job: Job, objects: Objects) -> int:
    placed = [pod for pod in placed_pods(job, objects) if gpus_of(pod)]
    return min(job.least, job.workers) - len(placed)


def free_gpus(objects: Objects) -> dict[str, int]:
    """Return them by node, for the nodes that are not cordoned."""
    taken = Counter[str]()
    for pod in filter(is_placed, objects["Pod"]):
        taken[pod["spec"]["nodeName"]] += gpus_of(pod)
    return {
        node["metadata"]["name"]: int(node["status"]["allocatable"].get(GPU, 0))
        - taken[node["metadata"]["name"]]
        for node in objects["Node"]
        if not node["spec"].get("unschedulable")
    }
