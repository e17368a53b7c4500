"""What Volcano's PodGroups, their events and its Queues say about the present."""

from collections.abc import Sequence

from webhook.capacity.queues import held_under
from webhook.contracts import Context, Waiting
from webhook.kube.conditions import conditions_of
from webhook.kube.fields import EMPTY, Field, Json
from webhook.kube.kinds import Ref
from webhook.kube.patch import update
from webhook.kube.quantity import NANO, ZERO, Quantity
from webhook.kube.resources import largest, read_resources
from webhook.model.waiting import GroupStatus, Statement
from webhook.schedulers.volcano.kinds import GROUP_ANNOTATIONS, POD_GROUP, QUEUE
from webhook.schedulers.volcano.queues import DEFAULT_QUEUE, queue_tree

_LEAST = NANO // 1000  # To Volcano, 0 cpu or memory would be no limit.


def _read_message(text: str) -> Statement:
    if "quota insufficient" in text:
        return Statement(text, "quota")
    is_about_nodes = "cluster is overused" in text or "nodes are unavailable" in text
    return Statement(text, "nodes-full" if is_about_nodes else "other")


def _read(group: Field) -> GroupStatus:
    phase, queue = group["status", "phase"].text(), group["spec", "queue"].text() or DEFAULT_QUEUE
    if phase == "Running":
        return GroupStatus(group.value, queue, Statement("the PodGroup is Running", "running"))
    unschedulable = (
        each
        for each in conditions_of(group.value)
        if (each.get("type"), each.get("status")) == ("Unschedulable", "True")
    )
    text = next((str(each.get("message")) for each in unschedulable), "")
    # A group that is Inqueue keeps its minResources reserved, with no pod running.
    held = read_resources(group["spec", "minResources"]) if phase == "Inqueue" else EMPTY
    word = _read_message(text) if text and not POD_GROUP.endings.of(group.value) else None
    return GroupStatus(group.value, queue, word, held)


def _unused(groups: Sequence[GroupStatus], context: Context) -> dict[Ref, Json]:
    tree, changed = queue_tree(context), {}
    held = held_under(tree, ((group.queue, group.held) for group in groups))
    for ref, stored in context.cluster[QUEUE].objects.items():
        used = largest(
            [held.get(ref.name, {}), read_resources(stored.field["status", "allocated"])]
        )
        limits = tree.queues[ref.name].limits if ref.name in tree.queues else {}
        left = {
            name: str(Quantity(max(limit.nanos - used.get(name, ZERO).nanos, _least(name))))
            for name, limit in limits.items()
        }
        changed[ref] = update(stored.obj, ("spec", "capability"), left)
    return changed


def _least(resource: str) -> int:
    return _LEAST if resource in ("cpu", "memory") else 0


WAITING = Waiting(POD_GROUP, _read, GROUP_ANNOTATIONS[0], _read_message, QUEUE, _unused)
