"""Kueue's part of a busy scenario: flavors, a cohort with limits, and StrictFIFO."""

from collections.abc import Iterable

from conformance.busy.model import TEAMS, BusyStack, Edit, Event, Job, Objects, Signs
from conformance.busy.pods import gpus_of, groups_of, is_placed, is_true
from conformance.drafts import make
from conformance.jobs import built
from conformance.model import GPU, Draft, Scenario
from conformance.stacks import kueue
from conformance.stacks.kueue_objects import (
    API,
    POOL,
    QUEUE,
    add_flavor,
    add_topology,
    resource_group,
)
from webhook.kube.fields import Json
from webhook.kube.patch import get


def _pools(cluster: Draft) -> dict[str, int]:
    """Add one flavor or two, and return how many GPUs the nodes of each have."""
    rng, pools = cluster.rng, {"a": cluster.nodes}
    if rng.random() < 0.3:
        rack = cluster.level_label("rack")
        first = [node for node in cluster.nodes if node["metadata"]["labels"][rack] == "r0"]
        pools = {"a": first, "b": [node for node in cluster.nodes if node not in first]}
    for pool, nodes in pools.items():
        add_flavor(cluster, pool, rng.random() < (0.8 if pool == "a" else 0.4), nodes)
    return {pool: 8 * len(nodes) for pool, nodes in pools.items()}


def _queue(cluster: Draft, team: str, pools: dict[str, int], in_cohort: bool) -> Json:
    rng = cluster.rng
    sizes = [8, 8, 16, 16] if in_cohort else [16, 16, 24, 32]
    group = resource_group(cluster, {p: min(rng.choice(sizes), most) for p, most in pools.items()})
    spec: Json = {"namespaceSelector": {}, "resourceGroups": [group], "preemption": {}}
    if in_cohort:
        spec["cohortName"] = cluster.name
        limit = rng.choice([{}, {}, {"borrowingLimit": "8"}, {"lendingLimit": "4"}])
        for flavor in group["flavors"]:
            flavor["resources"][-1] |= limit
        spec["preemption"] |= {"reclaimWithinCohort": "Any"} if rng.random() < 0.2 else {}
    spec["preemption"] |= {"withinClusterQueue": "LowerPriority"} if rng.random() < 0.4 else {}
    spec |= {"queueingStrategy": "StrictFIFO"} if rng.random() < 0.35 else {}
    return make(API, "ClusterQueue", f"{cluster.name}-{team}", spec=spec)


def _furnish(cluster: Draft) -> list[Event]:
    rng = cluster.rng
    add_topology(cluster)
    pools, in_cohort = _pools(cluster), rng.random() < 0.65
    queues = [_queue(cluster, team, pools, in_cohort) for team in TEAMS]
    for team, queue in zip(TEAMS, queues, strict=True):
        spec = {"clusterQueue": queue["metadata"]["name"]}
        cluster.objects.extend([queue, make(API, "LocalQueue", team, team, spec=spec)])
    queue = rng.choice(queues)
    smaller = {"resourceGroups": [resource_group(cluster, dict.fromkeys(pools, 8))]}
    stop = {"stopPolicy": rng.choice(["Hold", "HoldAndDrain"])}
    return [
        Event("shrink", Edit(queue, {"spec": smaller}, {"spec": queue["spec"]})),
        Event("hold", Edit(queue, {"spec": stop}, {"spec": {"stopPolicy": "None"}})),
    ]


def _send(draft: Draft, team: str, least: int | None) -> Scenario:
    draft.labels[QUEUE] = team
    if draft.kind == "Job":  # Its pods find each other by name, so it is a gang and no sweep.
        draft.worker["spec"]["subdomain"] = "peers"
    if least:
        draft.annotations["kueue.x-k8s.io/job-min-parallelism"] = str(least)
    return built(draft)


def _nodes_of_flavors(workload: Json, objects: Objects) -> frozenset[str]:
    assigned = workload["status"]["admission"]["podSetAssignments"]
    pools = {each["flavors"].get(GPU, "").rpartition("-")[2] for each in assigned}
    nodes = (each["metadata"] for each in objects["Node"])
    return frozenset(node["name"] for node in nodes if node["labels"][POOL] in pools)


def _is_behind(workload: Json, queue: Json, objects: Objects) -> bool:
    """Kueue tries only the head of a StrictFIFO queue, by priority, then age, then uid."""

    def rank(each: Json) -> tuple[int, str, str]:
        metadata = each["metadata"]
        return -each["spec"].get("priority", 0), metadata["creationTimestamp"], metadata["uid"]

    waiting = (
        each
        for each in objects["Workload"]
        if each["spec"]["queueName"] == workload["spec"]["queueName"]
        and each["spec"].get("active", True)
        and not (is_true(each, "QuotaReserved") or is_true(each, "Finished"))
    )
    is_strict = queue["spec"]["queueingStrategy"] == "StrictFIFO"
    return is_strict and any(rank(each) < rank(workload) for each in waiting)


def _gpus_held(workloads: Iterable[Json]) -> int:
    admissions = (
        get(each, ("status", "admission")) for each in workloads if not is_true(each, "Finished")
    )
    assigned = (each for one in admissions if one for each in one["podSetAssignments"])
    return sum(int(get(each, ("resourceUsage", GPU)) or 0) for each in assigned)


def _least_exceeds_quota(job: Job, queue: Json, objects: Objects) -> bool:
    """Of a job that may start smaller, Kueue's message speaks only at its full size."""
    # All queues of a scenario are in one cohort, or in none.
    is_shared = "cohortName" in queue["spec"]
    queues = objects["ClusterQueue"] if is_shared else [queue]
    flavors = (f for each in queues for f in each["spec"]["resourceGroups"][0]["flavors"])
    quota = sum(int(each["resources"][-1]["nominalQuota"]) for each in flavors)
    sharing = (e for e in objects["Workload"] if is_shared or e["spec"]["queueName"] == job.team)
    return _gpus_held(sharing) + job.least * job.gpus > quota


def _signs(job: Job, objects: Objects) -> Signs:
    workloads = groups_of(job, objects["Workload"], objects)
    if not workloads:
        return Signs(set())
    workload = workloads[0]
    if is_true(workload, "QuotaReserved"):
        # It has its quota, so only the nodes that Kueue chose for it can hold it back.
        return Signs(set(), lacks_room=True, nodes=_nodes_of_flavors(workload, objects))
    queue = next(q for q in objects["ClusterQueue"] if q["metadata"]["name"].endswith(job.team))
    if not is_true(queue, "Active"):
        return Signs({"held"})
    conditions = get(workload, ("status", "conditions")) or ()
    said = "".join(each["message"] for each in conditions if each["type"] == "QuotaReserved")
    is_elastic = job.least < job.workers
    is_over = is_elastic and _least_exceeds_quota(job, queue, objects)
    causes = {"quota"} if is_over or "insufficient unused quota" in said else set()
    causes |= {"behind"} if _is_behind(workload, queue, objects) else set()
    lacks_room = "allows to fit only" in said or "doesn't allow to fit" in said
    of_jobs = (p for p in objects["Pod"] if is_placed(p) and p["metadata"].get("ownerReferences"))
    pinned = _gpus_held(objects["Workload"]) - sum(map(gpus_of, of_jobs))
    return Signs(causes, lacks_room, promised=pinned * lacks_room)


KUEUE = BusyStack(
    kueue.STACK,
    ("TrainJob", "TrainJob", "JobSet", "Job", "Job"),
    ((API, "Workload"),),
    (API, "ClusterQueue"),
    _furnish,
    _send,
    _signs,
    requeues_after=1.0,
)
