"""A draft as a job on Volcano, with the HyperNodes of its cluster."""

from collections import defaultdict
from collections.abc import Iterator

from conformance.drafts import make
from conformance.jobs import built, name_scheduler, runtime_of
from conformance.model import Draft, Scenario
from webhook.kube.fields import Json

MIN_MEMBER = "scheduling.volcano.sh/group-min-member"
_QUEUE = "scheduling.volcano.sh/queue-name"


def hyper_nodes(draft: Draft) -> Iterator[Json]:
    members: dict[tuple[int, str], dict[str, str]] = defaultdict(dict)
    for node in draft.nodes:
        labels = node["metadata"]["labels"]
        rack, block = (
            f"{draft.name}-{labels[draft.level_label(level)]}" for level in ("rack", "block")
        )
        members[1, rack][node["metadata"]["name"]] = "Node"
        members[2, block][rack] = "HyperNode"
    for (tier, name), children in sorted(members.items()):
        listed = [
            {"type": kind, "selector": {"exactMatch": {"name": each}}}
            for each, kind in children.items()
        ]
        spec = {"tier": tier, "tierName": ("rack", "block")[tier - 1], "members": listed}
        yield make("topology.volcano.sh/v1alpha1", "HyperNode", name, spec=spec)


def on_volcano(draft: Draft, queue: str) -> Scenario:
    """Each kind takes its queue in another place."""
    kind = draft.kind
    draft.objects.extend(hyper_nodes(draft))
    name_scheduler(draft, "volcano")
    for template in draft.templates if kind in ("Job", "JobSet") else ():
        template["metadata"]["annotations"][_QUEUE] = queue
    scenario = built(draft)
    spec = scenario.job["spec"]
    if kind == "TrainJob":
        runtime = runtime_of(scenario)["spec"]
        runtime["podGroupPolicy"] = {"volcano": {}}
        runtime["template"]["metadata"] = {"annotations": {_QUEUE: queue}}
    elif kind in ("Job", "JobSet"):
        for job in [each["template"] for each in spec.get("replicatedJobs", ())] or [scenario.job]:
            job["metadata"]["annotations"][MIN_MEMBER] = str(job["spec"]["parallelism"])
    elif kind == "VolcanoJob":
        spec["queue"] = queue
    elif kind.startswith("Ray"):
        draft.labels["volcano.sh/queue-name"] = queue
    elif kind == "LeaderWorkerSet":
        draft.annotations[_QUEUE] = queue
    else:
        spec["runPolicy"]["schedulingPolicy"] = {"queue": queue}
    return scenario
