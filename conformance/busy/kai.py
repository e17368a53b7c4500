"""KAI's part of a busy scenario: a tree of queues with quotas and limits, and preemption."""

from dataclasses import replace

from conformance.busy.model import TEAMS, BusyStack, Edit, Event, Job, Objects, Signs
from conformance.busy.pods import groups_of
from conformance.jobs import built, name_scheduler
from conformance.model import Draft, Scenario
from conformance.stacks import kai
from conformance.stacks.kai_objects import MIN_MEMBER, QUEUE, SCHEDULER, queue, topology
from webhook.kube.patch import get


def _furnish(cluster: Draft) -> list[Event]:
    rng, name = cluster.rng, cluster.name
    if rng.random() < 0.2:
        del rng.choice(cluster.nodes)["metadata"]["labels"][cluster.level_label("block")]
    queues = [
        queue(f"{name}-{team}", name, rng.choice([8, 16, 16]), rng.choice([-1, -1, 16, 24, 32]))
        for team in TEAMS
    ]
    parent = queue(name, limit=rng.choice([-1, -1, -1, 32]))
    cluster.objects.extend([topology(cluster, name), parent, *queues])
    chosen = rng.choice(queues)
    smaller = {"spec": {"resources": {"gpu": {"quota": 8, "limit": 8}}}}
    return [Event("shrink", Edit(chosen, smaller, {"spec": chosen["spec"]}))]


def _send(draft: Draft, team: str, least: int | None) -> Scenario:
    draft.labels[QUEUE] = f"{draft.name}-{team}"
    name_scheduler(draft, SCHEDULER)
    if draft.kind == "Job":
        draft.annotations[MIN_MEMBER] = str(least or draft.workers)
    return built(draft)


def _signs(job: Job, objects: Objects) -> Signs:
    groups = groups_of(job, objects["PodGroup"], objects)
    reasons = {
        reason["reason"]
        for group in groups
        for condition in (get(group, ("status", "schedulingConditions")) or ())[-1:]
        for reason in condition.get("reasons", ())
    }
    causes = {"quota"} if reasons & {"OverLimit", "NonPreemptibleOverQuota"} else set()
    if not any(get(group, ("spec", "topologyConstraint", "topology")) for group in groups):
        return Signs(causes)
    # With any level, KAI leaves out the nodes that lack the label of one.
    nodes = (each["metadata"] for each in objects["Node"])
    labelled = (n["name"] for n in nodes if any(key.endswith("/block") for key in n["labels"]))
    return Signs(causes, nodes=frozenset(labelled))


_ACTIONS = "allocate, consolidation, reclaim, preempt, stalegangeviction"  # KAI's own default.
KAI = BusyStack(
    replace(kai.STACK, settings={"actions": _ACTIONS, "period": "250ms"}),
    ("TrainJob", "TrainJob", "JobSet", "Job", "Job"),
    (("scheduling.run.ai/v2alpha2", "PodGroup"), ("scheduling.run.ai/v1alpha2", "BindRequest")),
    ("scheduling.run.ai/v2", "Queue"),
    _furnish,
    _send,
    _signs,
    evicts_pods=True,
    initializer_scheduler="",
)
