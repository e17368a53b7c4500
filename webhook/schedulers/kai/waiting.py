"""What KAI's PodGroups and Queues say about the present."""

from collections.abc import Iterator

from webhook.capacity.holdings import (
    Holdings,
    held,
    in_use,
    nanos_of,
)
from webhook.contracts import Context, Waiting
from webhook.kube.fields import Field, Json
from webhook.kube.kinds import Ref
from webhook.kube.patch import put
from webhook.kube.resources import Resources, read_resources
from webhook.model.waiting import Allotment, Applicant, Cause, GroupStatus, Statement
from webhook.schedulers.kai.evictions import stays, victims
from webhook.schedulers.kai.kinds import POD_GROUP, QUEUE
from webhook.schedulers.kai.queues import UNITS, queue_tree, quota_tree

_CAUSES: dict[str, Cause] = {
    "QueueDoesNotExist": "never-starts",
    "OverLimit": "quota",
    "NonPreemptibleOverQuota": "quota",
    "PodSchedulingErrors": "nodes-full",
}


def _read(group: Field) -> GroupStatus:
    word = None
    for condition in group["status", "schedulingConditions"].each()[-1:]:
        reasons = [each["reason"].text() for each in (*condition["reasons"].each(), condition)]
        cause: Cause = next((c for reason, c in _CAUSES.items() if reason in reasons), "other")
        if condition["status"].text("True") == "True":
            word = Statement(condition["message"].text() or reasons[0], cause)
    return GroupStatus(group.value, group["spec", "queue"].text(), word)


def _unused(holdings: Holdings, context: Context) -> dict[Ref, Json]:
    """All that runs counts against a limit, and what cannot be preempted against a quota."""

    def staying(group: GroupStatus) -> Resources:
        return group.held if group.held and stays(group, context) else {}

    changed = {ref: stored.obj for ref, stored in context.cluster[QUEUE].objects.items()}
    for bound, status, measure in (
        ("limit", "allocated", held),
        ("quota", "allocatedNonPreemptible", staying),
    ):
        stated = {
            ref.name: read_resources(Field(q)["status", status]) for ref, q in changed.items()
        }
        used = in_use(holdings, queue_tree(context), stated, measure)
        for ref in changed:
            for resource, (key, unit) in UNITS.items():
                at = Field(changed[ref])["spec", "resources", key, bound]
                if type(at.value) in (int, float) and at.value > 0:
                    left = max(at.value - nanos_of(used, ref.name, resource) / unit, 0)
                    changed[ref] = put(changed[ref], at.path, left)
    return changed


def _allotments(holdings: Holdings, context: Context) -> Iterator[Allotment]:
    queues = context.cluster[QUEUE]
    stated = {
        r.name: read_resources(e.field["status", "allocated"]) for r, e in queues.objects.items()
    }
    used, quotas = in_use(holdings, queue_tree(context), stated), quota_tree(context).queues
    for name, queue in queue_tree(context).queues.items():
        for resource in UNITS:
            quota, limit = quotas[name].limits.get(resource), queue.limits.get(resource)
            yield Allotment(
                name,
                queue.parent,
                resource,
                None if quota is None else quota.nanos,
                None if limit is None else limit.nanos,
                nanos_of(used, name, resource),
            )


def _level_costs(applicant: Applicant, _: Context) -> Iterator[str]:
    root = applicant.gang.topology.root
    if root.children and len(root.nodes) > sum(len(each.nodes) for each in root.children):
        yield "rules out the nodes that lack the topology's labels"


WAITING = Waiting(
    POD_GROUP,
    _read,
    "pod-group-name",
    queue_kind=QUEUE,
    unused=_unused,
    allotments=_allotments,
    victims=victims,
    level_costs=_level_costs,
)
