"""Reviewing every job with each tree applied, and keeping what differs."""

from collections.abc import Mapping

from webhook.cli.checking import Checked, check_manifests, no_summary, today
from webhook.cli.impact.causes import Cause, causes_of
from webhook.cli.impact.outcomes import CHANGES, Outcome, outcome_of
from webhook.cli.impact.trees import Tree, laid_over, with_kinds_of
from webhook.cli.manifests import Manifest, without_file
from webhook.cli.near_misses import may_be_reviewed
from webhook.cli.stored_jobs import as_new
from webhook.cluster.state import Stored
from webhook.definitions.model import is_among
from webhook.engine.environment import Environment
from webhook.kube.fields import Json
from webhook.kube.kinds import Ref
from webhook.questions.stored_jobs import submitted
from webhook.registry import ALL_GANG_KINDS
from webhook.structs import Struct, replace


class Impact(Struct, frozen=True):
    changed: list[Checked]
    reviewed: int


def _reviews(
    manifests: Mapping[Ref, Manifest],
    stored: list[Stored],
    environment: Environment,
    namespace: str,
) -> dict[Ref, Checked]:
    refs = {id(manifest): ref for ref, manifest in manifests.items() if may_be_reviewed(ref.kind)}
    reviewed = [manifest for manifest in manifests.values() if id(manifest) in refs]
    checked, _ = check_manifests(
        reviewed, environment, namespace, "", as_new=True, summarise=no_summary
    )
    of_tree = {refs[id(each.manifest)]: each for each in checked}
    return of_tree | {job.ref: as_new(job, environment) for job in stored}


def compare(before: Tree, after: Tree, base: Environment, namespace: str) -> Impact:
    base = with_kinds_of(before, base)
    old: dict[Ref, Json | None] = {ref: each.obj for ref, each in before.objects.items()}
    new = dict.fromkeys(old) | {ref: each.obj for ref, each in after.objects.items()}
    in_state = (
        job for kind in base.registry.gang_kinds for job in base.cluster[kind].objects.values()
    )
    stored = [
        j
        for j in submitted(in_state, base, today())
        if j.ref not in new and not j.ref.kind.endings.of(j.obj)
    ]
    was = _reviews(before.objects, stored, laid_over(base, old), namespace)
    afterwards = laid_over(base, new)
    now = _reviews(after.objects, stored, afterwards, namespace)
    outcomes = {
        ref: (checked, outcome)
        for ref, checked in now.items()
        if (outcome := outcome_of(was.get(ref), checked))
    }

    def undo(objects: Mapping[Ref, Json | None], jobs: list[Ref]) -> set[Ref]:
        platform = {ref: obj for ref, obj in new.items() if not is_among(ref.kind, ALL_GANG_KINDS)}
        again = _reviews(
            {ref: after.objects[ref] for ref in jobs if ref in after.objects},
            [job for ref in jobs if ref not in after.objects and (job := base.cluster.get(ref))],
            laid_over(base, platform | dict(objects)),
            namespace,
        )
        return {
            ref
            for ref in jobs
            if ref not in again
            or _is_mended(outcomes[ref][1], outcome_of(was.get(ref), again[ref]))
        }

    changed = [
        ref for ref in new if new[ref] != old.get(ref) and not is_among(ref.kind, ALL_GANG_KINDS)
    ]
    causes = causes_of(outcomes, changed, before, after, undo)
    results = [
        _reported(checked, outcome, causes.get(ref)) for ref, (checked, outcome) in outcomes.items()
    ]
    return Impact(sorted(results, key=lambda each: CHANGES.index(each.change)), len(now))


def _is_mended(outcome: Outcome, undone: Outcome | None) -> bool:
    """Another change may still do something lesser to the job."""
    return undone is None or CHANGES.index(undone.change) > CHANGES.index(outcome.change)


def _reported(checked: Checked, outcome: Outcome, cause: Cause | None) -> Checked:
    findings, manifest = outcome.findings, checked.manifest
    if cause:  # Every report then puts the findings on that line.
        manifest = replace(without_file(manifest.obj), file=cause.manifest.file, line=cause.line)
    result = replace(checked.result, findings=findings, skipped=())
    return Checked(manifest, checked.ref, result, outcome.change, cause.sentence if cause else "")
