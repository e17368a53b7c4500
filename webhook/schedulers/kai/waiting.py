"""What KAI's PodGroups and Queues say about the present."""

from collections.abc import Sequence
from contextlib import suppress

from webhook.capacity.queues import held_under
from webhook.contracts import Context
from webhook.kube.fields import Field, Json
from webhook.kube.kinds import Ref
from webhook.kube.patch import put
from webhook.kube.quantity import ZERO
from webhook.kube.resources import largest, read_resources
from webhook.model.finding import Unknown
from webhook.model.waiting import Cause, GroupStatus, Statement
from webhook.schedulers.kai.kinds import QUEUE
from webhook.schedulers.kai.preemptibility import Standing, why_non_preemptible
from webhook.schedulers.kai.queues import UNITS, queue_tree

_CAUSES: dict[str, Cause] = {
    "QueueDoesNotExist": "never-starts",
    "OverLimit": "quota",
    "NonPreemptibleOverQuota": "quota",
    "PodSchedulingErrors": "nodes-full",
}


def read_status(group: Field) -> GroupStatus:
    word = None
    for condition in group["status", "schedulingConditions"].each()[-1:]:
        reasons = [each["reason"].text() for each in (*condition["reasons"].each(), condition)]
        cause: Cause = next((c for reason, c in _CAUSES.items() if reason in reasons), "other")
        if condition["status"].text("True") == "True":
            word = Statement(condition["message"].text() or reasons[0], cause)
    return GroupStatus(group.value, group["spec", "queue"].text(), word)


def _stays(group: GroupStatus, context: Context) -> bool:
    spec = Field(group.obj)["spec"]
    with suppress(Unknown):
        standing = Standing(spec["preemptibility"].text(), spec["priorityClassName"].text())
        return bool(why_non_preemptible(standing, context))
    return False


def unused_quota(groups: Sequence[GroupStatus], context: Context) -> dict[Ref, Json]:
    """All that runs counts against a limit, and what cannot be preempted against a quota."""
    tree, holding = queue_tree(context), [group for group in groups if group.held]
    staying = [group for group in holding if _stays(group, context)]
    changed = {ref: stored.obj for ref, stored in context.cluster[QUEUE].objects.items()}
    for bound, status, counted in (
        ("limit", "allocated", holding),
        ("quota", "allocatedNonPreemptible", staying),
    ):
        held = held_under(tree, ((group.queue, group.held) for group in counted))
        for ref, queue in changed.items():
            used = largest([held.get(ref.name, {}), read_resources(Field(queue)["status", status])])
            for resource, (key, unit) in UNITS.items():
                at = Field(changed[ref])["spec", "resources", key, bound]
                if type(at.value) in (int, float) and at.value > 0:
                    left = max(at.value - used.get(resource, ZERO).nanos / unit, 0)
                    changed[ref] = put(changed[ref], at.path, left)
    return changed
