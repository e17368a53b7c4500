"""One job as every kind, set up for every scheduler in each way that people do that."""

from functools import cache
from random import Random
from typing import NamedTuple

from conformance.jobs import KINDS, built, name_scheduler, runtime_of
from conformance.model import Draft
from tests.reference import objects_in
from tests.support import EXAMPLES, GPU, REQUIRED, none_of, queue, reviewed, two_racks
from webhook.registry import SCHEDULERS

SCHEDULER_NAMES = {each.name: min(each.scheduler_names, default="") for each in SCHEDULERS}
# A job asks for its scheduler by itself, through its operator's flag, or by joining a group.
DIRECT, FLAG, BY_HAND = WAYS = ("yes", "flag", "by hand")
_GROUP_APIS = {
    "volcano": "scheduling.volcano.sh/v1beta1",
    "coscheduling": "scheduling.x-k8s.io/v1alpha1",
    "native": "scheduling.k8s.io/v1alpha2",
}
_MINIMUM_KEYS = {
    "volcano": "scheduling.volcano.sh/group-min-member",
    "kai": "kai.scheduler/batch-min-member",
}
_LEVELS = [{"name": name, "nodeLabel": f"example.com/{name}"} for name in ("block", "rack")]


@cache
def _installed(scheduler):
    """Return the scheduler's queues and topology, for two racks of two nodes."""
    if scheduler not in ("kai", "kueue"):
        return [queue(), queue("research")]
    files = ["grove", "kai"] if scheduler == "kai" else ["kueue"]
    objects = objects_in(*(EXAMPLES / f"schedulers/clusters/{name}.yaml" for name in files))
    named = {(obj["kind"], obj["metadata"]["name"]): obj for obj in objects}
    if default := named.get(("Queue", "default-queue")):
        named["Queue", "research"] = {**default, "metadata": {"name": "research"}}
    return [obj for obj in named.values() if obj["kind"] != "ClusterTrainingRuntime"]


def _template(role):
    container = {"name": "node", "image": "train:1", "resources": {"limits": {GPU: "4"}}}
    container["volumeMounts"] = [{"name": "shm", "mountPath": "/dev/shm"}]
    volumes = [{"name": "shm", "emptyDir": {"medium": "Memory"}}]
    metadata = {"labels": {"role": role}, "annotations": {}}
    return {"metadata": metadata, "spec": {"containers": [container], "volumes": volumes}}


class Pair(NamedTuple):
    kind: str  # A key of conformance.jobs.KINDS.
    scheduler: str
    way: str = DIRECT

    def __str__(self):
        return "-".join(self).replace(" ", "-")

    def _mark(self, draft):
        kind, scheduler, way = self
        if name := SCHEDULER_NAMES.get(scheduler, scheduler):
            name_scheduler(draft, name)
        elif kind == "VolcanoJob":  # Or its pods would go to Volcano.
            name_scheduler(draft, "default-scheduler")
        if scheduler == "kueue":
            draft.labels["kueue.x-k8s.io/queue-name"] = "research"
        if way == FLAG:
            draft.policy["operators"] = {"Job" if kind == "JobSet" else kind: scheduler}
            draft.labels.update({"ray.io/gang-scheduling-enabled": "true"} if "Ray" in kind else {})
        for template in draft.templates if way == BY_HAND else ():
            if scheduler == "volcano":
                template["metadata"]["annotations"]["scheduling.k8s.io/group-name"] = "group"
            elif scheduler == "coscheduling":
                template["metadata"]["labels"]["scheduling.x-k8s.io/pod-group"] = "group"
            elif scheduler == "native":
                template["spec"]["schedulingGroup"] = {"podGroupName": "group"}

    def _state_gang(self, scenario):
        job, key = scenario.job, _MINIMUM_KEYS.get(self.scheduler)
        if self.kind == "TrainJob" and self.scheduler in ("volcano", "coscheduling"):
            runtime_of(scenario)["spec"]["podGroupPolicy"] = {self.scheduler: {}}
        elif key and self.kind in ("Job", "JobSet"):
            for each in [r["template"] for r in job["spec"].get("replicatedJobs", ())] or [job]:
                each["metadata"]["annotations"][key] = str(each["spec"]["parallelism"])

    def build(self, workers=2, annotations=(), has_leader=True, **policy):
        """Return the job and its cluster. Each pod has 4 GPUs, and a rack has 16."""
        leader = _template("leader") if has_leader else None
        draft = Draft(Random(), "team-a", self.kind, two_racks(), workers, _template("w"), leader)
        draft.annotations.update(annotations)
        draft.policy.update(policy, topology={"levels": _LEVELS, **policy.get("topology", {})})
        draft.objects.extend(_installed(self.scheduler))
        draft.objects.extend(none_of(api, "PodGroup") for api in _GROUP_APIS.values())
        self._mark(draft)
        scenario = built(draft)
        if self.way != BY_HAND:
            self._state_gang(scenario)
        return scenario.job, scenario.cluster

    @property
    def works(self):
        """Whether the engine takes the job for this scheduler's in this way, and in no simpler."""
        job, cluster = self.build(annotations={REQUIRED: "block"})
        result = reviewed(job, *cluster)
        names = ("kai", "grove") if self.scheduler == "kai" else (self.scheduler,)
        gangs = [gang for gang in result.subject.gangs if gang.scheduler in names]
        if self.way == BY_HAND:
            return any(finding.rule == "pod-group-missing" for finding in result.findings)
        is_sure = result.allowed and any(not gang.doubt for gang in gangs)
        return is_sure and (self.way == DIRECT or not self._replace(way=DIRECT).works)


@cache
def ways_of(kind, scheduler):
    return tuple(way for way in WAYS if Pair(kind, scheduler, way).works)


def known_pairs():
    return [Pair(k, s, way) for k in KINDS for s in SCHEDULER_NAMES for way in ways_of(k, s)]
