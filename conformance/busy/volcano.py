"""Volcano's part of a busy scenario: capabilities, guarantees, and a tree of queues."""

from dataclasses import replace
from functools import partial

from conformance.busy.model import TEAMS, BusyStack, Edit, Event, Job, Objects, Signs
from conformance.busy.pods import groups_of, missing_workers
from conformance.drafts import make
from conformance.model import GPU, Draft, Scenario, Stack
from conformance.stacks import volcano
from conformance.stacks.volcano_jobs import MIN_MEMBER, hyper_nodes, on_volcano
from webhook.kube.fields import Json
from webhook.kube.patch import get

_API = "scheduling.volcano.sh/v1beta1"


def _furnish(has_hierarchy: bool, cluster: Draft) -> list[Event]:
    rng, name = cluster.rng, cluster.name
    specs: list[Json] = [{"weight": 1} for _ in TEAMS]
    for spec in specs:
        if most := rng.choice([0, 0, 16, 24, 32]):
            spec["capability"] = {GPU: str(most)}
    if rng.random() < 0.25:
        specs[2] |= {"guarantee": {"resource": {GPU: "8"}}, "deserved": {GPU: "8"}}
    if has_hierarchy and rng.random() < 0.5:
        cluster.objects.append(make(_API, "Queue", name, spec={"capability": {GPU: "32"}}))
        for spec in specs[:2]:
            spec["parent"] = name
    queues = [make(_API, "Queue", f"{name}-{t}", spec=s) for t, s in zip(TEAMS, specs, strict=True)]
    cluster.objects.extend([*hyper_nodes(cluster), *queues])
    chosen = rng.choice(queues)
    smaller, before = {"capability": {GPU: "8"}}, {"capability": chosen["spec"].get("capability")}
    return [Event("shrink", Edit(chosen, {"spec": smaller}, {"spec": before}))]


def _send(draft: Draft, team: str, least: int | None) -> Scenario:
    built = on_volcano(draft, f"{draft.name}-{team}")
    spec = built.job["spec"]
    if least and draft.kind == "Job":
        built.job["metadata"]["annotations"][MIN_MEMBER] = str(least)
    elif least:
        spec["minAvailable"] = least
    if draft.kind == "VolcanoJob" and (urgent := draft.worker["spec"].get("priorityClassName")):
        spec["priorityClassName"] = urgent
    return built


def _gpus(obj: Json, *path: str) -> int:
    return int(get(obj, (*path, GPU)) or 0)


def _reserved(groups: list[Json]) -> int:
    inqueue = (each for each in groups if get(each, ("status", "phase")) == "Inqueue")
    return sum(_gpus(each, "spec", "minResources") for each in inqueue)


def _exceeds_a_queue(job: Job, needs: int, others: list[Json], objects: Objects) -> bool:
    """Volcano's messages seldom name the queue, so this goes by the numbers in its objects."""
    queues = {each["metadata"]["name"]: each for each in objects["Queue"]}

    def line_of(name: str) -> list[str]:
        return [name, *line_of(queues[name]["spec"].get("parent", ""))] if name in queues else []

    line = line_of(next(name for name in queues if name.endswith(job.team)))
    total = sum(_gpus(node, "status", "allocatable") for node in objects["Node"])
    kept = sum(
        _gpus(q, "spec", "guarantee", "resource") for n, q in queues.items() if n not in line
    )
    for name in (each for each in line if each != "root"):
        below = [each for each in others if name in line_of(each["spec"]["queue"])]
        used = _gpus(queues[name], "status", "allocated") + _reserved(below)
        limits = [_gpus(queues[name], "spec", "capability"), kept and total - kept]
        if any(limit and used + needs > limit for limit in limits):
            return True
    return False


def _signs(job: Job, objects: Objects) -> Signs:
    own = groups_of(job, objects["PodGroup"], objects)
    others = [each for each in objects["PodGroup"] if each not in own]
    is_over = _exceeds_a_queue(job, missing_workers(job, objects) * job.gpus, others, objects)
    names = {each["metadata"]["uid"] for each in own if each["status"].get("phase") == "Pending"}
    said = "".join(
        e["message"] for e in objects["Event"] if e["involvedObject"].get("uid") in names
    )
    is_over |= "queue resource quota insufficient" in said
    is_overused = "resource in cluster is overused" in said
    return Signs(
        {"quota"} if is_over else set(), is_overused, promised=_reserved(others) * is_overused
    )


def _busy(stack: Stack, has_hierarchy: bool) -> BusyStack:
    has_tiers = "network-topology-aware" in stack.settings["volcano"]
    return BusyStack(
        replace(stack, settings={**stack.settings, "period": "250ms"}),
        (
            "TrainJob",
            "TrainJob",
            "TrainJob",
            "VolcanoJob",
            "VolcanoJob",
            "VolcanoJob",
            "JobSet",
            "Job",
        ),
        ((_API, "PodGroup"),),
        (_API, "Queue"),
        partial(_furnish, has_hierarchy),
        _send,
        _signs,
        corrects_after=1.0,
        ignores_levels=not has_tiers,
        confines_all_pods=has_tiers,
        evicts_pods="preempt" in stack.settings["volcano"],
    )


VOLCANO, VOLCANO_TOPOLOGY = _busy(volcano.DEFAULT, False), _busy(volcano.WITH_TOPOLOGY, True)
