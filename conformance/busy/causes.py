"""Why a job really waits, from the cluster's own objects and from what it did when changed.

Nothing here asks gangkeeper. A job can wait for several things at once, and each is a true cause.
"""

from collections import Counter

from conformance.busy.model import BusyStack, Job, Objects, Signs
from conformance.busy.pods import free_gpus, has_started, is_initializing, missing_workers


def _free_gpus(signs: Signs, objects: Objects) -> dict[str, int]:
    free = free_gpus(objects).items()
    return {n: max(gpus, 0) for n, gpus in free if signs.nodes is None or n in signs.nodes}


def _most_workers(job: Job, level: str, free: dict[str, int], objects: Objects) -> int:
    """Return how many the free GPUs hold within one domain of the level."""
    room = Counter[str]()
    for node in (each["metadata"] for each in objects["Node"]):
        domains = (value for key, value in node["labels"].items() if key.endswith(f"/{level}"))
        if domain := next(domains, "" if level else "all"):
            room[domain] += free.get(node["name"], 0) // job.gpus
    return max(room.values(), default=0)


def causes_now(stack: BusyStack, job: Job, level: str, objects: Objects) -> list[str]:
    """These hold if the job starts once it has the cluster to itself, which is tried later."""
    if has_started(job, objects):
        return ["running"]
    if is_initializing(job, objects):
        return ["starting"]
    signs = stack.signs(job, objects)
    if "held" in signs.causes:
        return ["held"]
    free, needs = _free_gpus(signs, objects), missing_workers(job, objects)
    if level and stack.confines_all_pods:
        needs = max(needs, missing_workers(job._replace(least=job.workers), objects))
    if _most_workers(job, "" if stack.ignores_levels else level, free, objects) < needs:
        totals = (sum(free.values()), sum(free.values()) - signs.promised)
        names = ("fragmented" if each >= needs * job.gpus else "nodes-full" for each in totals)
        return sorted({*signs.causes, *names})
    if signs.lacks_room:  # The pods leave room, which is promised to others or is out of its reach.
        return sorted({*signs.causes, "nodes-full", "fragmented"})
    # With room on the nodes and nobody ahead, only its queue's share can hold it back.
    return sorted(signs.causes or {"quota"})


def true_causes(now: list[str], starts_alone: bool, needs_cordoned_node: bool) -> list[str]:
    """A cordon passes, so a job that needs that node also waits for whatever else it lacks."""
    if starts_alone:
        return now
    kept = (each for each in now if needs_cordoned_node or each in ("held", "starting"))
    return ["never-starts", *kept]
