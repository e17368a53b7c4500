"""`-o text`: for each object its gang, what was changed, and the findings."""

from collections.abc import Iterator
from typing import Any

from click import style

from webhook.cli.checking import Checked
from webhook.cli.reports.run import Run
from webhook.kube.fields import Path, dotted
from webhook.kube.patch import changes
from webhook.kube.resources import describe
from webhook.model.annotations import ADMISSION_WARNINGS, encode
from webhook.model.finding import Finding
from webhook.model.gang import Gang
from webhook.model.wording import counted, printable

_COLOURS = {"error": "red", "warning": "yellow", "info": "blue"}
_INDENT = " " * 11


def as_text(run: Run) -> str:
    blocks = ["\n".join(_object(each)) for each in run.checked]
    return "\n\n".join([*blocks, "\n".join(_summary(run))]) + "\n"


def _row(label: str, text: str) -> str:
    return f"  {style(label.ljust(8), dim=True)} {printable(text)}"


def _object(checked: Checked) -> Iterator[str]:
    manifest, result = checked.manifest, checked.result
    verdict = style("admitted", fg="green") if result.allowed else style("denied", fg="red")
    title = style(printable(str(checked.ref._replace(name=checked.name))), bold=True)
    yield f"{title} {verdict} {style(printable(f'{manifest.file}:{manifest.line}'), dim=True)}"
    if not result.subject.is_template:
        yield from (_row("gang", describe_gang(gang)) for gang in result.subject.gangs)
    if result.allowed:
        for index, change in enumerate(_changes(checked)):
            yield _row("" if index else "changed", change)
        if result.subject.preview and (group := result.subject.preview()):
            for index, (key, value) in enumerate(group["spec"].items()):
                yield _row("" if index else group["kind"], f"{key}: {_flow(value)}")
    for finding in result.findings:
        yield from finding_lines(checked, finding)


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


def _changes(checked: Checked) -> Iterator[str]:
    for operation, path, value in changes(checked.manifest.obj, checked.result.object):
        if operation == "remove":
            yield f"{dotted(path)} removed"
        else:
            leaves = _leaves(path, value)
            # The stored warnings only repeat those below.
            yield from (
                f"{dotted(at)}: {_flow(v)}" for at, v in leaves if at[-1] != ADMISSION_WARNINGS
            )


def _leaves(path: Path, value: Any) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, dict) and path[-1] in ("metadata", "annotations", "labels"):
        for key, inner in value.items():
            yield from _leaves((*path, key), inner)
    else:
        yield path, value


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_flow(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(_flow(inner) for inner in value) + "]"
    return value if isinstance(value, str) else encode(value)


def finding_lines(checked: Checked, finding: Finding) -> Iterator[str]:
    severity = "audit" if finding.audited else finding.severity
    label = style(severity.ljust(8), fg=_COLOURS[finding.severity], bold=True)
    place = f"{checked.manifest.file}:{checked.manifest.line_of(finding.path)} {finding.field}"
    behind = f" (GangPolicy {finding.policy})" if finding.policy else ""
    yield f"  {label} {printable(f'[{finding.rule}] {finding.message}{behind}')}"
    yield _INDENT + style(printable(place), dim=True)
    yield _INDENT + printable(finding.hint)


def _summary(run: Run) -> Iterator[str]:
    by_reason: dict[str, set[str]] = {}
    for rule, reason in run.skipped:
        by_reason.setdefault(reason, set()).add(rule)
    for reason, rules in sorted(by_reason.items()):
        yield style(printable(f"Skipped {', '.join(sorted(rules))}: {reason}."), dim=True)
    counts = [f"{len(run.checked) - run.denied} admitted", f"{run.denied} denied"]
    counts.append(counted(run.count("warning"), "warning"))
    counts += [f"{run.passed_over} passed over"] if run.passed_over else []
    counts += [f"{counted(len(run.errors), 'file')} unreadable"] if run.errors else []
    yield style(", ".join(counts), bold=True)
