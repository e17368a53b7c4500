"""Reviewing every job with each tree applied, and keeping what differs."""

from collections.abc import Mapping, Sequence

from webhook.cli.checking import Checked, check_manifests, no_summary, today
from webhook.cli.impact.causes import Cause, causes_of
from webhook.cli.impact.changes import CHANGES
from webhook.cli.impact.cluster import NODE_KINDS, gang_outcomes, queue_outcomes
from webhook.cli.impact.outcomes import Outcome, outcome_of
from webhook.cli.impact.trees import Tree, laid_over, with_kinds_of
from webhook.cli.manifests import Manifest, without_file
from webhook.cli.near_misses import may_be_reviewed
from webhook.cli.stored_jobs import as_new
from webhook.cluster.state import Stored
from webhook.definitions.model import is_among
from webhook.engine.environment import Environment
from webhook.kube.fields import Json
from webhook.kube.kinds import Ref
from webhook.questions.present import Present
from webhook.questions.stored_jobs import submitted
from webhook.registry import ALL_GANG_KINDS
from webhook.structs import Struct, replace


class Impact(Struct, frozen=True):
    changed: list[Checked]
    unchanged: int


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


def compare(
    before: Tree, after: Tree, base: Environment, namespace: str, drained: Sequence[Ref] = ()
) -> Impact:
    base = with_kinds_of(before, base)
    old: dict[Ref, Json | None] = {ref: each.obj for ref, each in before.objects.items()}
    new = dict.fromkeys(old) | {ref: each.obj for ref, each in after.objects.items()}
    new |= dict.fromkeys(drained)
    in_state = (
        job for kind in base.registry.gang_kinds for job in base.cluster[kind].objects.values()
    )
    stored = [
        j
        for j in submitted(in_state, base, today())
        if j.ref not in new and not j.ref.kind.endings.of(j.obj)
    ]
    beforehand, afterwards = laid_over(base, old), laid_over(base, new)
    was = _reviews(before.objects, stored, beforehand, namespace)
    now = _reviews(after.objects, stored, afterwards, namespace)
    outcomes = {
        ref: (checked, outcome)
        for ref, checked in now.items()
        if (outcome := outcome_of(was.get(ref), checked))
    }

    platform = {ref: obj for ref, obj in new.items() if not is_among(ref.kind, ALL_GANG_KINDS)}
    changed = [ref for ref in platform if platform[ref] != old.get(ref)]
    present, future = Present(beforehand, today()), Present(afterwards, today())
    stopped = queue_outcomes(present, future) if changed or drained else {}
    outcomes |= stopped

    def undo(objects: Mapping[Ref, Json | None], asked: list[Ref]) -> set[Ref]:
        undone = laid_over(base, platform | dict(objects))
        queues, jobs = stopped.keys() & asked, [ref for ref in asked if ref not in stopped]
        still = queue_outcomes(present, Present(undone, today()), queues) if queues else {}
        again = _reviews(
            {ref: after.objects[ref] for ref in jobs if ref in after.objects},
            [job for ref in jobs if ref not in after.objects and (job := base.cluster.get(ref))],
            undone,
            namespace,
        )
        return (queues - still.keys()) | {
            ref
            for ref in jobs
            if ref not in again
            or _is_mended(outcomes[ref][1], outcome_of(was.get(ref), again[ref]))
        }

    causes = causes_of(outcomes, changed, before, after, undo)
    if present.knows_pods and (drained or any(ref.kind in NODE_KINDS for ref in changed)):
        for ref, (checked, outcome) in gang_outcomes(present, future).items():
            outcomes[ref] = checked, _joined(outcome, outcomes[ref][1] if ref in outcomes else None)
            causes.pop(ref, None)
    results = [
        _reported(checked, outcome, causes.get(ref)) for ref, (checked, outcome) in outcomes.items()
    ]
    in_order = sorted(results, key=lambda each: CHANGES.index(each.change))
    return Impact(in_order, len(now.keys() - outcomes.keys()))


def _joined(of_nodes: Outcome, of_review: Outcome | None) -> Outcome:
    """What a review would say of a new copy of the job is added, unless it says the same."""
    if of_review is None:
        return of_nodes
    told = of_nodes.findings[0].message
    more = (each for each in of_review.findings if each.message not in told)
    return Outcome(of_nodes.change, (*of_nodes.findings, *more))


def _is_mended(outcome: Outcome, undone: Outcome | None) -> bool:
    """Another change may still do something lesser to the job."""
    return undone is None or CHANGES.index(undone.change) > CHANGES.index(outcome.change)


def _reported(checked: Checked, outcome: Outcome, cause: Cause | None) -> Checked:
    findings, manifest = outcome.findings, checked.manifest
    if cause:  # Every report then puts the findings on that line.
        manifest = replace(without_file(manifest.obj), file=cause.manifest.file, line=cause.line)
    result = replace(checked.result, findings=findings, skipped=())
    return Checked(manifest, checked.ref, result, outcome.change, cause.sentence if cause else "")
