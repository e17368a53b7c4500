"""`status -o text`: one screen, so each list shows only its first lines."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime

from webhook.cli.reports.status import wording
from webhook.cli.reports.text import columns, style
from webhook.cli.snapshots import Snapshot
from webhook.model.wording import counted, printable
from webhook.overview.gpus import spoken
from webhook.overview.quotas import QueueUse
from webhook.overview.racks import Floor, NodeState, Rack
from webhook.overview.stalls import Stall
from webhook.overview.status import Status

_MOST_ROWS, _MOST_GANGS, _MOST_ALARMS, _MOST_MARKS, _LONGEST_SUMMARY = 8, 4, 2, 48, 110
_MARKS: dict[NodeState, str] = {"full": "#", "partly-used": "+", "free": ".", "down": "x"}
_LEGEND = "NODES (# full, + partly used, . free, x down)"


def status_as_text(status: Status, snapshots: Sequence[Snapshot]) -> str:
    overpromised = [wording.overpromised(each) for each in status.overpromises[:_MOST_ALARMS]]
    if (more := len(status.overpromises) - _MOST_ALARMS) > 0:
        overpromised.append(f"The same holds for {more} more.")
    blocks = [
        [style(_headline(status), bold=True)],
        [*_queues(status.busiest_queues), *map(_alarm, overpromised)],
        _racks(status.floor) if status.floor else [],
        _roomiest(status.floor) if status.floor else [],
        _gangs("HOLD GPUS AND DO NOT RUN", status.holding, lambda each: each.held),
        _gangs("CANNOT START AS THINGS ARE", status.hopeless, lambda each: each.wanted),
        [*_installation(status)],
        [
            style(printable(note), dim=True)
            for note in (*status.unseen, *(each.describe(datetime.now(UTC)) for each in snapshots))
        ],
    ]
    return "\n\n".join("\n".join(lines) for lines in blocks if lines)


def _headline(status: Status) -> str:
    counts = [f"{status.running} running", f"{len(status.waiting)} waiting"]
    others = Counter(each.reason.cause for each in status.stalls if not each.is_in_line)
    counts += (f"{count} {cause}" for cause, count in sorted(others.items()))
    counts += [f"{len(status.hopeless)} unable to start"] if status.hopeless else []
    gangs = f"{counted(status.gangs, 'gang')}: {', '.join(counts)}."
    gangs = gangs if status.gangs or status.knows_jobs else "The gangs are not known."
    if not status.floor:
        return gangs
    whole = status.floor.everything
    return f"{spoken(whole.free)} of {spoken(whole.gpus)} GPUs are free. {gangs}"


def _alarm(sentence: str) -> str:
    return style(printable(sentence), fg="yellow")


def _table(head: Sequence[str], rows: Sequence[Sequence[str]], most: int, rest: str) -> list[str]:
    if not rows:
        return []
    title, *lines = columns([head, *rows[:most]])
    more = f"and {len(rows) - most} more{rest}. -o html and -o json have all."
    return [style(title, bold=True), *lines, *[style(more, dim=True)] * (len(rows) > most)]


def _queues(queues: Sequence[QueueUse]) -> list[str]:
    has_several = len({each.scheduler for each in queues}) > 1

    def name(queue: QueueUse) -> str:
        within = f" in {queue.parent}" if queue.parent else ""
        return f"{queue.name}{within}{f' ({queue.scheduler})' if has_several else ''}"

    rows = [
        (
            name(each),
            *map(wording.bound, (each.quota, each.limit, each.used, each.borrowed or None)),
            *_waiting_in(each),
        )
        for each in queues
    ]
    head = ("QUEUE", "QUOTA", "LIMIT", "USED", "BORROWED", "WANTED", "LONGEST", "WAITING GANGS")
    return _table(head, rows, _MOST_ROWS, ", which are less busy")


def _waiting_in(queue: QueueUse) -> tuple[str, ...]:
    if not queue.waiting:
        return "-", "-", "-"
    return spoken(queue.wanted), wording.waited(queue.waiting[0]), wording.causes(queue.waiting)


def _racks(floor: Floor) -> list[str]:
    racks: Sequence[Rack] = floor.racks
    if len(racks) > _MOST_ROWS:
        racks = sorted(racks, key=lambda each: -each.free)
    rows = [(each.name, spoken(each.free), spoken(each.gpus), _marks(each)) for each in racks]
    head = (floor.level.upper(), "FREE", "GPUS", _LEGEND)
    return _table(head, rows, _MOST_ROWS, ", which have no more GPUs free")


def _marks(rack: Rack) -> str:
    marks = "".join(_MARKS[node.state] for node in rack.nodes)
    counts = (f"{marks.count(mark)} {mark}" for mark in _MARKS.values() if mark in marks)
    return marks if len(marks) <= _MOST_MARKS else ", ".join(counts)


def _roomiest(floor: Floor) -> list[str]:
    def where(rack: Rack, level: str, has: float) -> str:
        return f" in {rack.name}" if has and rack.name != level else ""

    rows = []
    for each in floor.roomiest:
        whole, single = each.for_whole_nodes, each.for_single_gpus
        on_whole = f"{spoken(whole.on_whole_nodes)} GPUs, {counted(len(whole.whole), 'node')}"
        rows.append(
            (
                each.level,
                on_whole + where(whole, each.level, whole.on_whole_nodes),
                f"{spoken(single.free)} GPUs{where(single, each.level, single.free)}",
            )
        )
    head = ("ROOM FOR A GANG NOW", "OF WHOLE NODES", "OF ONE-GPU PODS")
    return _table(head, rows if floor.everything.nodes else [], len(rows), "")


def _gangs(title: str, stalls: Sequence[Stall], gpus: Callable[[Stall], float]) -> list[str]:
    def short(text: str) -> str:
        return text if len(text) <= _LONGEST_SUMMARY else f"{text[:_LONGEST_SUMMARY]}..."

    rows = [
        (
            f"{wording.job_name(each)} -n {each.ref.namespace}",
            spoken(gpus(each)),
            wording.waited(each),
            short(each.reason.summary),
        )
        for each in stalls
    ]
    return _table((title, "GPUS", "FOR", "WHY"), rows, _MOST_GANGS, "")


def _installation(status: Status) -> Iterator[str]:
    if status.releases:
        yield printable(f"Releases: {', '.join(map(wording.release, status.releases))}.")
    yield from map(_alarm, status.faults)
