"""What Volcano's PodGroups, their events and its Queues say about the present."""

from collections.abc import Iterator

from webhook.capacity.holdings import Holdings, nanos_of
from webhook.contracts import Context, Waiting
from webhook.kube.conditions import conditions_of
from webhook.kube.fields import EMPTY, Field, Json
from webhook.kube.kinds import Ref
from webhook.kube.patch import update
from webhook.kube.quantity import NANO, Quantity
from webhook.model.waiting import Applicant, GroupStatus, Statement
from webhook.schedulers.volcano.configuration import configuration_of
from webhook.schedulers.volcano.kinds import GROUP_ANNOTATIONS, POD_GROUP, QUEUE
from webhook.schedulers.volcano.preemption import preemption_at_stake
from webhook.schedulers.volcano.queues import DEFAULT_QUEUE, queue_tree
from webhook.schedulers.volcano.shares import (
    allocated,
    allotments,
    min_resources,
    obstacles,
    victims,
)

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
    word = _read_message(text) if text and not POD_GROUP.endings.of(group.value) else None
    # A group that is Inqueue keeps its minResources reserved, with no pod running.
    reserved = min_resources(group.value) if phase == "Inqueue" else EMPTY
    return GroupStatus(group.value, queue, word, reserved=reserved)


def _unused(holdings: Holdings, context: Context) -> dict[Ref, Json]:
    queues, tree, changed = context.cluster[QUEUE], queue_tree(context), {}
    used = allocated(holdings, tree, queues)
    for ref, stored in queues.objects.items():
        limits = tree.queues[ref.name].limits if ref.name in tree.queues else {}
        left = {
            name: str(Quantity(max(limit.nanos - nanos_of(used, ref.name, name), _least(name))))
            for name, limit in limits.items()
        }
        changed[ref] = update(stored.obj, ("spec", "capability"), left)
    return changed


def _least(resource: str) -> int:
    return _LEAST if resource in ("cpu", "memory") else 0


def _level_costs(applicant: Applicant, context: Context) -> Iterator[str]:
    gang = applicant.gang
    if configuration_of(context) and preemption_at_stake(gang, context):
        yield "keeps Volcano from preempting for it"
    if gang.largest:
        yield "makes Volcano wait for room for all its pods, and not only for its minimum"


WAITING = Waiting(
    POD_GROUP,
    _read,
    GROUP_ANNOTATIONS[0],
    _read_message,
    QUEUE,
    _unused,
    allotments,
    obstacles,
    victims,
    _level_costs,
)
