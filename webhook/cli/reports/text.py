"""`-o text`: for each object its gang, what was changed, and the findings."""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import Any

import click

from webhook.cli.checking import Checked
from webhook.cli.impact.changes import FREED, INTERRUPTED, STOPPED, STUCK
from webhook.cli.reports.run import Run
from webhook.cli.uncovered import describe_uncovered
from webhook.kube.fields import Json, Path, dotted
from webhook.kube.patch import changes
from webhook.kube.resources import describe
from webhook.model.annotations import ADMISSION_WARNINGS, encode
from webhook.model.finding import Finding
from webhook.model.gang import Gang
from webhook.model.wording import counted, listed, printable

_COLOURS = {"error": "red", "warning": "yellow", "info": "blue"}
_dotted = lru_cache(maxsize=1024)(dotted)  # The same few fields change in every object.
_SELDOM = (STOPPED, STUCK, INTERRUPTED, FREED)  # The totals name these only if there are any.
_INDENT = " " * 11
_MORE_STATE = (
    "To enable them, supply those objects: --cluster with a file from `gangkeeper snapshot`, "
    "or --live."
)


_NOT_REVIEWED = "gangkeeper does not review it, so it gets no defaults and no limit binds it."
_FULLER_STATE = "To enable them, the state must have those objects, or an empty list of them."


def as_text(run: Run) -> str:
    if run.totals:
        blocks = [_impacted(each) for each in run.checked]
    elif run.is_audit:  # A cluster has many jobs, and most are fine.
        blocks = [_audited(each) for each in run.checked if _is_notable(each)]
    else:
        blocks = [_object(each) for each in run.checked]
    return "\n\n".join("\n".join(lines) for lines in (*blocks, remarks(run))) + "\n"


@cache
def _look(**look: Any) -> str:
    return click.style("", reset=False, **look)


def style(text: str, **look: Any) -> str:
    """As click's, which works its codes out anew for each of a large report's many lines."""
    return f"{_look(**look)}{text}\x1b[0m"


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """Lay rows out as kubectl does, so that grep and awk work on them."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["   ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


@cache
def _label(label: str) -> str:
    return style(label.ljust(8), dim=True)


def _row(label: str, text: str) -> str:
    return f"  {_label(label)} {printable(text)}"


def _heading(checked: Checked, admitted: str, denied: str) -> str:
    is_allowed = checked.result.allowed
    verdict = style(admitted, fg="green") if is_allowed else style(denied, fg="red")
    heading = f"{style(checked.title, bold=True)} {verdict}"
    place = printable(checked.manifest.place())
    return f"{heading} {style(place, dim=True)}" if place else heading


def _is_notable(checked: Checked) -> bool:
    return any(finding.severity != "info" for finding in checked.result.findings)


def _audited(checked: Checked) -> Iterator[str]:
    yield _heading(checked, "would be admitted", "would be denied")
    for finding in checked.result.findings:
        yield from finding_lines(checked, finding)


def _impacted(checked: Checked) -> Iterator[str]:
    yield _heading(checked, checked.change, checked.change)
    yield from [_row("cause", checked.cause)] if checked.cause else ()
    for finding in checked.result.findings:
        yield from finding_lines(checked, finding)


def _object(checked: Checked) -> Iterator[str]:
    yield _heading(
        checked, "passed over" if checked.result.is_passed_over else "admitted", "denied"
    )
    yield from [_row("note", _NOT_REVIEWED)] if checked.result.is_passed_over else ()
    yield from checked.summary
    for finding in checked.result.findings:
        yield from finding_lines(checked, finding)


def summary_lines(checked: Checked) -> Iterator[str]:
    """Describe an object's gangs, and what becomes of it if it is admitted."""
    result = checked.result
    if not result.subject.is_template:
        yield from (_row("gang", describe_gang(gang)) for gang in result.subject.gangs)
    if result.allowed:
        for index, change in enumerate(_changes(checked)):
            yield _row("" if index else "changed", change)
        if result.subject.preview and (group := result.subject.preview()):
            for index, (key, value) in enumerate(group["spec"].items()):
                yield _row("" if index else group["kind"], f"{key}: {flow(value)}")


def describe_gang(gang: Gang) -> str:
    facts = [counted(gang.min_member, "pod")]
    facts += [describe(gang.min_resources)] if gang.min_resources else []
    where = [gang.scheduler] if gang.scheduler else []
    where += [f"queue {gang.queue.name}"] if gang.queue else []
    for verb, level in (
        ("requires", gang.constraint.required),
        ("prefers", gang.constraint.preferred),
    ):
        where += [f"{verb} {gang.topology.describe(level)}"] if level else []
    return "; ".join(filter(None, (", ".join(facts), ", ".join(where))))


def changed_values(obj: Json, admitted: Json) -> Iterator[tuple[Path, Any]]:
    """List what was written, key by key within metadata. A value that was removed is None."""
    for operation, path, value in changes(obj, admitted):
        yield from [(path, None)] if operation == "remove" else _leaves(path, value)


def _changes(checked: Checked) -> Iterator[str]:
    for path, value in changed_values(checked.manifest.obj, checked.result.object):
        if value is None:
            yield f"{dotted(path)} removed"
        elif path[-1] != ADMISSION_WARNINGS:  # They only repeat those below.
            yield f"{_dotted(path)}: {flow(value)}"


def _leaves(path: Path, value: Any) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, dict) and path[-1] in ("metadata", "annotations", "labels"):
        for key, inner in value.items():
            yield from _leaves((*path, key), inner)
    else:
        yield path, value


def flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join([f"{key}: {flow(inner)}" for key, inner in value.items()]) + "}"
    if isinstance(value, list):
        return "[" + ", ".join([flow(inner) for inner in value]) + "]"
    return str(value) if type(value) in (str, int) else encode(value)


def finding_lines(checked: Checked, finding: Finding) -> Iterator[str]:
    severity = "audit" if finding.audited else finding.severity
    label = style(severity.ljust(8), fg=_COLOURS[finding.severity], bold=True)
    place = f"{checked.manifest.place(finding.path)} {finding.field}".lstrip()
    if checked.cause:  # The line is then the cause's, which is in another file than the field.
        place = f"the job's {finding.field}"
    behind = f" (GangPolicy {finding.policy})" if finding.policy else ""
    yield f"  {label} {printable(f'[{finding.rule}] {finding.message}{behind}')}"
    yield _INDENT + style(printable(place), dim=True)
    yield _INDENT + printable(finding.hint)


def remarks(run: Run) -> Iterator[str]:
    """What was not looked at, how old the state is, and the totals."""
    by_reason: dict[str, set[str]] = {}
    for skipped in run.skipped:
        by_reason.setdefault(skipped.reason, set()).add(skipped.rule)
    notes = [f"Skipped {', '.join(sorted(by_reason[why]))}: {why}." for why in sorted(by_reason)]
    if any("known" in reason for reason in by_reason):
        notes.append(_FULLER_STATE if run.has_state else _MORE_STATE)
    notes += [describe_uncovered(run.uncovered)] if run.uncovered else []
    notes += (f"Not checked: {each}." for each in run.unrendered)
    notes += run.notes
    audited = {id(each) for each, f in run.findings if f.audited and each.result.allowed}
    if audited and not run.totals:
        policies = listed(sorted({f.policy for _, f in run.findings if f.audited}))
        notes.append(f"GangPolicy {policies} only audits. Use --policy to check by others.")
    notes += (snapshot.describe(run.now) for snapshot in run.snapshots)
    yield from (style(printable(note), dim=True) for note in notes)

    if run.totals:
        totals = (f"{n} {what}" for what, n in run.totals.items() if n or what not in _SELDOM)
        yield style(", ".join(totals), bold=True)
        return
    would = "would be " if run.is_audit else ""
    unreviewed = sum(each.result.is_passed_over and each.result.allowed for each in run.checked)
    admitted, passed_over = len(run.checked) - run.denied - unreviewed, run.passed_over + unreviewed
    counts = [f"{admitted} {would}admitted", f"{run.denied} {would}denied"]
    counts.append(counted(run.count("warning"), "warning"))
    counts += [f"{len(audited)} let in only by audit mode"] if audited else []
    counts += [f"{passed_over} passed over"] if passed_over else []
    counts += [counted(len(run.errors), "input error")] if run.errors else []
    yield style(", ".join(counts), bold=True)
