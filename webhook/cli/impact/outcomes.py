"""What changes for one object between two reviews."""

from collections.abc import Iterator
from typing import Any

from webhook.cli.checking import Checked
from webhook.cli.impact.changes import ADMITTED, DENIED, PATCHED, WARNED
from webhook.cli.reports.text import changed_values, flow
from webhook.kube.fields import Path, dotted
from webhook.model import annotations
from webhook.model.finding import Finding
from webhook.questions.never import no_longer_fitted
from webhook.rules.manifests import NEWLY_ADMITTED, PATCHED_DIFFERENTLY
from webhook.structs import Struct

# No scheduler reads these, and they change with any edit of a runtime.
_BOOKKEEPING = (annotations.RUNTIME, annotations.WRITTEN, annotations.ADMISSION_WARNINGS)
_TOTALS = (annotations.MIN_MEMBER, annotations.MIN_RESOURCES, "minResources")


class Outcome(Struct, frozen=True):
    change: str
    findings: tuple[Finding, ...]


def _identity(finding: Finding) -> tuple[object, ...]:
    """Without the policy's name or the field's index, which a harmless change may move."""
    path = tuple(step for step in finding.path if isinstance(step, str))
    return finding.rule, finding.severity, finding.audited, path, finding.offender


def outcome_of(before: Checked | None, after: Checked) -> Outcome | None:
    """`before` is None for a new object. Return None if nothing of note changes."""
    was, now = before.result if before else None, after.result
    known = {_identity(each) for each in was.findings} if was else set()
    new = [
        f for f in now.findings if (f.severity != "info" or f.audited) and _identity(f) not in known
    ]
    if not now.allowed:
        if was is None or was.allowed:
            return Outcome(DENIED, tuple(new))
        # It was refused already, so this change breaks nothing.
        return Outcome(WARNED, tuple(map(Finding.as_warning, new))) if new else None
    if before is None or was is None:
        return Outcome(WARNED, tuple(new)) if new else None
    if not was.allowed:
        first = next(each for each in was.findings if each.severity == "error")
        message = f"it was denied, since {first.message}"
        note = Finding(NEWLY_ADMITTED.id, "info", first.path, message, NEWLY_ADMITTED.remedy)
        return Outcome(ADMITTED, (note, *new))
    new += no_longer_fitted(was, now) if before.manifest.obj == after.manifest.obj else ()
    patched = tuple(_patch_changes(before, after))
    return Outcome(WARNED if new else PATCHED, (*new, *patched)) if new or patched else None


def _written(checked: Checked, left_out: tuple[str, ...]) -> dict[Path, Any]:
    values = changed_values(checked.manifest.obj, checked.result.object)
    return {path: value for path, value in values if not set(left_out).intersection(path)}


def _patch_changes(before: Checked, after: Checked) -> Iterator[Finding]:
    if before.result.patch == after.result.patch:
        return
    # Whoever resizes a job expects its totals to follow.
    is_edited = before.manifest.obj != after.manifest.obj
    left_out = (*_BOOKKEEPING, *(_TOTALS if is_edited else ()))
    was, now = _written(before, left_out), _written(after, left_out)
    for path in {**was, **now}:
        if was.get(path) != now.get(path):
            old, new = (flow(each[path]) if path in each else "nothing" for each in (was, now))
            message = f"{dotted(path[-1:])} gets {new}, where it got {old}"
            yield Finding(PATCHED_DIFFERENTLY.id, "info", path, message, PATCHED_DIFFERENTLY.remedy)
