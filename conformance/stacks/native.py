"""Kubernetes' own gangs, on a control plane of 1.37 with their feature gates on."""

from dataclasses import replace

from conformance.drafts import make
from conformance.jobs import built
from conformance.model import Draft, Scenario, Stack
from conformance.stacks.stories import expect, expect_pods, named, plain_draft, running, start
from conformance.stage import Stage
from webhook.kube.fields import Json
from webhook.model.annotations import TOPOLOGY_REQUIRED
from webhook.schedulers.native.kinds import POD_GROUP

_GATES = ("GenericWorkload", "WorkloadWithJob")


def _with_levels(draft: Draft) -> Draft:
    levels = [{"name": name, "nodeLabel": draft.level_label(name)} for name in ("block", "rack")]
    draft.policy.setdefault("topology", {})["levels"] = levels
    return draft


def _with_own_gang(draft: Draft, **gang: int) -> Scenario:
    scenario = built(_with_levels(draft))
    scenario.job["spec"]["scheduling"] = {"schedulingPolicy": {"gang": gang}}
    return scenario._replace(pods=gang.get("minCount", scenario.pods))


def _in_a_group(draft: Draft) -> Scenario:
    rng, spec = draft.rng, Json()
    for template in draft.templates:
        template["spec"]["schedulingGroup"] = {"podGroupName": "train"}
    if rng.random() < 0.3:
        draft.objects.append(make("scheduling.k8s.io/v1", "PriorityClass", draft.name, value=100))
        for each in (spec, *(template["spec"] for template in draft.templates)):
            each |= {"priorityClassName": draft.name} if rng.random() < 0.7 else {}
    if rng.random() < 0.5:
        key = draft.level_label(rng.choice(["rack", "block"]))
        spec["schedulingConstraints"] = {"topology": [{"key": key}]}
    scenario = built(_with_levels(draft))
    spec["schedulingPolicy"] = {"gang": {"minCount": scenario.pods + (rng.random() < 0.1)}}
    scenario.cluster.append(make(POD_GROUP.api_version, "PodGroup", "train", draft.name, spec=spec))
    return scenario


def _complete(draft: Draft) -> Scenario:
    if draft.kind != "Job" or (roll := draft.rng.random()) < 0.25:
        return _in_a_group(draft)
    if roll < 0.45:
        return _with_own_gang(draft, minCount=draft.rng.randint(1, draft.workers))
    scenario = _with_own_gang(draft)
    scenario.job["spec"]["parallelism"] += roll > 0.92
    return scenario


def _confined(name: str) -> Scenario:
    """Left to itself, kube-scheduler spreads its four pods over both racks."""
    draft = plain_draft(name, 4, "Job")
    draft.worker["spec"]["containers"][0]["resources"]["limits"] = {"nvidia.com/gpu": "4"}
    draft.policy["limits"] = {"widestLevel": "rack"}
    draft.annotations[TOPOLOGY_REQUIRED] = "rack"
    return _with_own_gang(draft)


def a_job_stays_in_its_rack_or_is_denied(stage: Stage) -> None:
    scenario = _confined("confined")
    stage.prepare([scenario.cluster])
    start(stage, scenario.job, 4)
    nodes = {pod["spec"]["nodeName"] for pod in running(stage, scenario.job)}
    assert len({int(name[-1]) // 2 for name in nodes}) == 1, nodes
    owner = stage.plane.put(make("v1", "ConfigMap", "owner", "confined"))["metadata"]
    reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner["uid"]}
    owned = named(scenario.job, "owned")
    owned["metadata"]["ownerReferences"] = [reference | {"controller": True}]
    assert "limit-level" in stage.submit(owned).body.get("message", "")


def a_plain_job_starts_while_gangkeeper_is_down(stage: Stage) -> None:
    scenario = built(plain_draft("plain", 2, "Job"))
    scenario.job["spec"] |= {"completionMode": "NonIndexed"}
    stage.prepare([scenario.cluster])
    stage.webhook.process.kill()
    start(stage, scenario.job, 2)


def a_level_that_is_dropped_lets_no_job_past_the_limit(stage: Stage) -> None:
    scenario = _confined("dropped")
    stage.prepare([scenario.cluster])
    answer = stage.submit(scenario.job)
    assert "TopologyAwareWorkloadScheduling" in str(answer.warnings), answer.body

    def is_told_why() -> bool:
        events = stage.plane.call("GET", "/api/v1/namespaces/dropped/events").body["items"]
        return any("[limit-level]" in event["message"] for event in events)

    expect(is_told_why, "an Event on the Job")
    expect_pods(stage, scenario.job, 0)


STACK = Stack(
    "native",
    (),
    ("Job", "JobSet", "Job"),
    _complete,
    scenes=(a_job_stays_in_its_rack_or_is_denied, a_plain_job_starts_while_gangkeeper_is_down),
    kubernetes=37,
    gates=(*_GATES, "TopologyAwareWorkloadScheduling"),
    api_versions=(POD_GROUP.api_version,),
)
WITHOUT_LEVELS = replace(
    STACK,
    name="native-without-levels",
    gates=_GATES,
    scenes=(a_level_that_is_dropped_lets_no_job_past_the_limit,),
)
