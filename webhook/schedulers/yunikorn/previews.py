"""What the two previews of preemption share: pods and amounts, as text and as data."""

from collections.abc import Iterator, Sequence

from webhook.capacity.preemption import Allocation, Amounts
from webhook.cluster.core import POD
from webhook.contracts import Context
from webhook.kube.fields import Json
from webhook.model.outline import Outline, Section
from webhook.model.wording import amount_text, counted
from webhook.schedulers.yunikorn.task_groups import POD_SLOT
from webhook.schedulers.yunikorn.usage import Usage

_MOST_DRAWN = 20  # The JSON output has all.
_NO_PODS = "Pods are not known, so every queue is taken to be empty."
_CLASSES = {
    (False, False): "regular",
    (True, False): "originator",
    (False, True): "opted out",
    (True, True): "opted-out originator",
}


def amounts_data(amounts: Amounts) -> dict[str, str]:
    return {name: amount_text(amounts[name], name) for name in sorted(amounts) if amounts[name]}


def amounts_text(amounts: Amounts) -> str:
    return ", ".join(f"{text} {name}" for name, text in amounts_data(amounts).items()) or "nothing"


def candidate_data(each: Allocation) -> Json:
    return {
        "pod": each.name,
        "queue": each.queue,
        "node": each.node,
        "class": _CLASSES[each.is_originator, each.is_opted_out],
        "priority": each.priority,
        "resources": amounts_data(each.resources),
    }


def candidate_lines(title: str, candidates: Sequence[Allocation]) -> Outline:
    lines = [
        f"{each.name} in {each.queue} on {each.node}: "
        f"{_CLASSES[each.is_originator, each.is_opted_out]}, priority {each.priority}, "
        + amounts_text({name: n for name, n in each.resources.items() if name not in POD_SLOT})
        for each in candidates[:_MOST_DRAWN]
    ]
    rest = len(candidates) - len(lines)
    return Outline(title, tuple(map(Outline, lines + [f"and {rest} more"] * (rest > 0))))


def estimates(usage: Usage, context: Context) -> Iterator[str]:
    if not context.cluster[POD].complete:
        yield _NO_PODS
        return
    yield "Usage is summed from bound pods, each in the queue that today's rules would give it."
    yield "An originator is its placeholders' owner, or else the oldest pod of its application."
    yield "A terminating pod is taken to be preempted already."
    if usage.unplaced:
        yield f"The rules give no queue for {counted(usage.unplaced, 'pod')}, left out here."


def section(key: str, title: str, lines: list[Outline], data: Json, notes: list[str]) -> Section:
    estimated = [Outline("Estimated", tuple(map(Outline, notes)))] if notes else []
    return Section(key, Outline(title, (*lines, *estimated)), data | {"estimated": notes})
