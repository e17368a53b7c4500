"""For `explain`: what the pods of a job could preempt. It is never grounds for a denial."""

from collections.abc import Iterator, Sequence

from webhook.capacity import preemption
from webhook.capacity.preemption import Allocation, Ask, Fence, Partition
from webhook.cluster.core import NODE, POD, PRIORITY_CLASS
from webhook.contracts import Context, Subject
from webhook.kube.fields import Field, Json
from webhook.model.outline import Outline, Section
from webhook.model.wording import amount_text, counted
from webhook.model.workload import Role
from webhook.schedulers.yunikorn.application import Application
from webhook.schedulers.yunikorn.config import ROOT, Config
from webhook.schedulers.yunikorn.previews import (
    amounts_data,
    candidate_data,
    candidate_lines,
    estimates,
    section,
)
from webhook.schedulers.yunikorn.task_groups import POD_SLOT, TaskGroup, reserved_by
from webhook.schedulers.yunikorn.usage import in_nanos, usage_of
from webhook.structs import Struct, replace


class _Priority(Struct, frozen=True, order=True):
    value: int = 0
    may_preempt: bool = True
    is_default: bool = False


def explain(subject: Subject, context: Context) -> Iterator[Section]:
    for application in subject.parts_of(Application):
        if not application.workload.is_template:
            yield _preview(application, context)


def _preview(application: Application, context: Context) -> Section:
    key, title = "yunikornPreemption", "Preemption on YuniKorn"
    config, placement = application.installation.config, application.placement
    if not (config and placement and placement.queues):
        why = (
            application.gang.unknown_reason
            or application.installation.unknown
            or "the job has no queue"
        )
        return section(key, title, [Outline(f"Unknown: {why}")], {"unknown": why, "asks": []}, [])
    queue = placement.queues[0]
    # A job that runs already is shown as if it were submitted now.
    usage = usage_of(config, context.cluster, [queue], application.id)
    asks = [
        _ask(role, queue.name, application, usage.partition, config, context)
        for role in application.members
    ]
    notes = list(estimates(usage, context))
    if not placement.is_certain:
        notes.append(f"The queue may not be {queue.name}: that depends on what we cannot see.")
    if not context.cluster[NODE].complete:
        notes.append("Nodes are not known, so the root has no max.")
    if any(_priority(role, context) is None for role in application.members):
        notes.append("The pods' PriorityClass is not known, so their priority is taken as 0.")
    lead = "These are candidates, not a prediction. A pod preempts only if it finds no room, "
    lead += "and YuniKorn then picks among those of one node."
    data = {"unknown": None, "queue": queue.name, "asks": [data for _, data in asks]}
    return section(key, title, [Outline(lead), *(line for line, _ in asks)], data, notes)


def _read_priority(obj: Field) -> _Priority:
    may_preempt = obj["preemptionPolicy"].text() != "Never"
    return _Priority(obj["value"].integer(0), may_preempt, obj["globalDefault"].flag())


def _priority(role: Role, context: Context) -> _Priority | None:
    classes, is_all = context.cluster[PRIORITY_CLASS].read_all(_read_priority)
    if name := role.priority_class.text():
        return next((each for ref, each in classes if ref.name == name), None)
    defaults = (each for _, each in classes if each.is_default)
    return min(defaults, default=_Priority() if is_all else None)


def _ask(
    role: Role,
    queue: str,
    application: Application,
    partition: Partition,
    config: Config,
    context: Context,
) -> tuple[Outline, Json]:
    priority = _priority(role, context) or _Priority()
    ask = Ask(queue, in_nanos({**role.requests, **POD_SLOT}), priority.value)
    fence = preemption.find_fence(partition, ask)
    candidates = preemption.eligible(partition, ask, fence)
    is_known = context.cluster[POD].complete
    ruled_out = _obstacle(partition, ask, fence, candidates, config, priority)
    if is_known and not ruled_out and not candidates:
        ruled_out = "no running pod inside the fence is eligible"
    if ruled_out:
        verdict, candidates = Outline(f"Ruled out: {ruled_out}"), []
    elif is_known:
        order = "regular, originator, opted out, both; then the newest"
        verdict = candidate_lines(
            f"{counted(len(candidates), 'candidate')}, by {order}", candidates
        )
    else:
        verdict = Outline("Candidates are unknown: it takes the cluster's Pods")

    # By the time that the gang's last pod asks, the others are part of the queue's usage.
    whole = reserved_by(TaskGroup(s.name, s.pods, s.requests) for s in application.members)
    last = preemption.find_fence(partition, replace(ask, resources=in_nanos(whole)))
    lines = [Outline(f"Fence: {_fence_words(fence)}")]
    if last.queue is not fence.queue:
        lines.append(Outline(f"Fence for the gang's last pod: {_fence_words(last)}"))
    title = f"One pod of {role.name} in {queue}, at priority {ask.priority}"
    return Outline(title, (*lines, verdict)), {
        "podSet": role.name,
        "resources": amounts_data(ask.resources),
        "priority": ask.priority,
        "fence": _fence_data(fence),
        "lastPodFence": _fence_data(last),
        "ruledOut": ruled_out or None,
        "candidates": list(map(candidate_data, candidates)) if is_known or ruled_out else None,
    }


def _obstacle(
    partition: Partition,
    ask: Ask,
    fence: Fence,
    candidates: Sequence[Allocation],
    config: Config,
    priority: _Priority,
) -> str:
    if not config.preempts:
        return "preemption is switched off for the partition"
    if not priority.may_preempt:
        return "the pod's PriorityClass has preemptionPolicy: Never"
    if not preemption.remaining_guarantee(partition, ask.queue, ask):
        return f"neither {ask.queue} nor a queue above it has guaranteed resources"
    if fence.queue.name == ask.queue:
        return "the fence is the job's own queue, whose pods it never preempts"
    if not preemption.is_within_guarantee(partition, ask, candidates):
        return f"the pod would take {ask.queue} over what it is guaranteed"
    return ""


def _fence_words(fence: Fence) -> str:
    if fence.reason == "root":
        return f"{ROOT}, since no queue on the way up is a fence or would go over its max"
    if fence.reason == "policy":
        return f"{fence.queue.name}, which has preemption.policy: fence"
    over = (
        f"{amount_text(each.projected, each.resource)} {each.resource}, "
        f"over the max of {amount_text(each.maximum, each.resource)}"
        + ("" if each.set_by == fence.queue.name else f" that it inherits from {each.set_by}")
        for each in fence.breaches
    )
    return f"{fence.queue.name}, where usage plus the ask is {'; and '.join(over)}"


def _fence_data(fence: Fence) -> Json:
    over = [
        {
            "resource": breach.resource,
            "usagePlusAsk": amount_text(breach.projected, breach.resource),
            "max": amount_text(breach.maximum, breach.resource),
            "setBy": breach.set_by,
        }
        for breach in fence.breaches
    ]
    return {"queue": fence.queue.name, "reason": fence.reason, "over": over}
