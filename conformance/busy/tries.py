"""Trying an answer on the cluster: carrying out a remedy, or submitting a job of some size."""

from collections.abc import Iterable
from contextlib import suppress
from functools import reduce

import click

from conformance.busy.cluster import Cluster, Unsettled
from conformance.busy.model import Job
from conformance.busy.pods import groups_of, is_placed
from conformance.drafts import make
from webhook.kube.fields import Json
from webhook.kube.patch import put, update
from webhook.model.annotations import TOPOLOGY_PREFERRED, TOPOLOGY_REQUIRED

WORKED, OVERTAKEN, FAILED = "worked", "overtaken", "failed"
STARTS, EVICTS, WAITS = "starts", "evicts", "waits"


def _with_values(obj: Json, values: Iterable[Json]) -> Json:
    def with_value(obj: Json, each: Json) -> Json:
        *parents, key = each["path"]
        is_removal = each["value"] is None
        return (
            update(obj, tuple(parents), {key: None})
            if is_removal
            else put(obj, tuple(each["path"]), each["value"])
        )

    return reduce(with_value, values, obj)


def _edit(cluster: Cluster, target: Json, values: list[Json]) -> None:
    path = cluster.plane.path(target)
    changed = _with_values(cluster.plane.call("GET", path).body, values)
    if target["kind"] == "Node" and not changed["spec"].get("unschedulable"):
        changed = update(changed, ("spec",), {"taints": None})  # As the node controller would.
    del changed["metadata"]["resourceVersion"]
    cluster.plane.put({key: value for key, value in changed.items() if key != "status"})


def _carry_out(cluster: Cluster, job: Job, remedy: Json) -> Job:
    """Return the job as it is afterwards."""
    targets = [
        make(each["apiVersion"], each["kind"], each["name"], each.get("namespace") or "")
        for each in remedy.get("objects", ())
    ]
    for target in targets:
        if remedy["action"] == "end":
            cluster.delete(target)
        else:
            _edit(cluster, target, remedy["set"])
    if targets:
        cluster.jobs[job.name] = job
        return job
    fewer = job.workers - remedy.get("pods", job.workers)
    least = job.least - fewer if job.least >= job.workers else min(job.least, job.workers - fewer)
    changed = job._replace(manifest=_with_values(job.manifest, remedy["set"]), least=least)
    cluster.end([job])
    cluster.submit(changed)
    return changed


def _tell_status(cluster: Cluster, job: Job) -> None:
    """The job is about to be deleted, and with it what its scheduler says of it."""
    objects = cluster.objects()
    for group in groups_of(job, [*objects["Workload"], *objects["PodGroup"]], objects):
        node = objects["Node"][0]["metadata"]["name"]
        click.echo(f"{job.name} did not start, beside {node}: {group.get('status')}")


def try_remedy(cluster: Cluster, job: Job, remedy: Json) -> str:
    """It is overtaken if it made room enough, and another waiting job took that."""
    before = set(cluster.started())
    job = _carry_out(cluster, job, remedy)

    def starts() -> bool:
        cluster.finish_initializers_of(job)
        return job.name in cluster.started()

    if cluster.awaits(starts):
        return WORKED
    _tell_status(cluster, job)
    while others := [cluster.jobs[name] for name in cluster.started() if name not in before]:
        cluster.end(others)
        if cluster.awaits(starts):
            return OVERTAKEN
    return FAILED


def _resized(probe: Json, pods: int) -> Json:
    if probe["kind"] == "TrainJob":
        return update(probe, ("spec", "trainer"), {"numNodes": pods})
    least = {key: str(pods) for key in probe["metadata"]["annotations"] if "min-member" in key}
    probe = update(probe, ("metadata", "annotations"), least)
    return update(probe, ("spec",), {"parallelism": pods, "completions": pods})


def try_size(cluster: Cluster, probe: Job, level: str, pods: int, *, should_start: bool) -> str:
    """A job that starts at the cost of another pod evicts."""

    def placed() -> set[str]:
        return {pod["metadata"]["uid"] for pod in cluster.objects()["Pod"] if is_placed(pod)}

    def starts() -> bool:
        return probe.name in cluster.started()

    asked = {TOPOLOGY_REQUIRED: level, TOPOLOGY_PREFERRED: "none"}
    manifest = update(probe.manifest, ("metadata", "annotations"), asked)
    manifest = _resized(manifest, pods)
    before = placed()
    cluster.submit(probe._replace(manifest=manifest, workers=pods, least=pods))
    with suppress(Unsettled):  # It may be evicted again and again, and is then judged as it stands.
        cluster.awaits(lambda: starts() or not should_start, probe.name)
    seen = (STARTS if before <= placed() else EVICTS) if starts() else WAITS
    if should_start and seen == WAITS:
        _tell_status(cluster, probe)
    cluster.end([probe])
    return seen
