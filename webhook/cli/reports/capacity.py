"""What `capacity` prints."""

from collections.abc import Sequence
from datetime import UTC, datetime

from webhook.cli.reports.data import FORMAT_VERSION, dump_json
from webhook.cli.reports.text import columns, style
from webhook.cli.snapshots import Snapshot
from webhook.kube.resources import Resources, describe, is_extended, render, times
from webhook.model.wording import printable
from webhook.questions.capacity import Capacity, Largest


def _pod(answer: Capacity) -> Resources:
    return next((each.requests for each in answer.gang.pod_sets if each.name == answer.role), {})


def _size(largest: Largest | None, pod: Resources) -> str:
    if largest is None or largest.pods is None:
        return "unknown" if largest is None else "no known limit"
    devices = {name: each for name, each in pod.items() if is_extended(name)}
    together = f" ({describe(times(devices, largest.pods))})" if devices and largest.pods else ""
    return f"{largest.pods}{together}"


def capacity_as_text(answer: Capacity, snapshots: Sequence[Snapshot]) -> str:
    gang, pod = answer.gang, _pod(answer)
    title = f"The largest gang of pods with {describe(pod) or 'no requests'}"
    title += f" on {gang.scheduler}" if gang.scheduler else ""
    title += f", in queue {gang.queue.name}" if gang.queue and gang.queue.name else ""
    rows = [("WITHIN ONE", "PODS EVER", "LIMITED BY", "PODS NOW", "LIMITED BY", "WITH PREEMPTION")]
    rows += (
        (
            row.name,
            _size(row.ever, pod),
            row.ever.limited_by,
            _size(row.now, pod),
            row.now.limited_by if row.now else "",
            _size(row.with_preemption, pod),
        )
        for row in answer.levels
    )
    sizes = ((row.now, row.with_preemption) for row in answer.levels)
    evicts = any(now and more and more.pods != now.pods for now, more in sizes)
    table = columns([row if evicts else row[:-1] for row in rows])
    notes = []
    if others := [
        each
        for each in gang.pod_sets
        if each.name != answer.role and each.is_concurrent and each.is_member
    ]:
        beside = ", ".join(f"{each.pods} of {each.name}" for each in others)
        how = "include" if answer.counts_all else f"are pods of {answer.role}, beside"
        notes.append(f"These {how} {beside}.")
    if (widest := answer.levels[-1].ever).reason:
        notes.append(
            f"{'With one pod more' if widest.pods else 'No such job can run'}: {widest.reason}."
        )
    remarks = [*answer.unchecked, *(each.describe(datetime.now(UTC)) for each in snapshots)]
    closing = [*map(printable, notes), *(style(printable(each), dim=True) for each in remarks)]
    return "\n".join([style(printable(title), bold=True), "", *table, "", *closing]).rstrip()


def capacity_as_json(answer: Capacity) -> str:
    gang = answer.gang
    levels = [
        {
            "name": row.name,
            "ever": row.ever.pods,
            "now": row.now.pods if row.now else None,
            "withPreemption": row.with_preemption.pods if row.with_preemption else None,
            "limitedBy": row.ever.limited_by or None,
            "nowLimitedBy": (row.now and row.now.limited_by) or None,
            "reason": row.ever.reason or None,
        }
        for row in answer.levels
    ]
    return dump_json(
        {
            "formatVersion": FORMAT_VERSION,
            "scheduler": gang.scheduler or None,
            "queue": gang.queue.name if gang.queue else None,
            "requests": render(_pod(answer)),
            "levels": levels,
            "unseen": list(answer.unchecked),
        }
    )
