"""Before Trainer 2.3 a job follows its runtime, so editing the runtime resizes it unreviewed."""

from collections.abc import Iterator

from webhook.capacity.budget import Budget
from webhook.cluster.state import Lookups, Stored
from webhook.contracts import Context, check
from webhook.kube.fields import Field, Malformed
from webhook.kube.kinds import Ref, ref_of
from webhook.kube.patch import get
from webhook.model.finding import Problem, Rule
from webhook.model.request import Request
from webhook.planning.pairing import paired
from webhook.planning.views import views_of
from webhook.record.annotations import read_record
from webhook.record.subjects import subject_of
from webhook.rules.limits import breaches
from webhook.rules.matching import matched
from webhook.structs import Part, replace
from webhook.workloads.trainer.kinds import (
    CLUSTER_RUNTIME,
    RUNTIME,
    SNAPSHOTS,
    TRAIN_JOB,
    trainer_version,
)
from webhook.workloads.trainer.merging import read_train_job

_MOST_JOBS = 50  # Of different specs. This bounds the review.
_MOST_FINDINGS = 3


class RuntimeEdit(Part, frozen=True):
    runtime: Field


RUNTIME_EDIT_OVER_LIMIT = Rule(
    "runtime-edit-over-limit",
    "error",
    "runs-otherwise",
    summary="A runtime's new spec takes a job that follows it over a policy's limit.",
    remedy="Give the new spec another name, or delete the job first.",
    is_fixed=True,
)


@check(RUNTIME_EDIT_OVER_LIMIT, RuntimeEdit)
def runtime_edit_over_limit(edit: RuntimeEdit, context: Context) -> Iterator[Problem]:
    spec, old = edit.runtime["spec"], context.request.old_object
    if not context.policies or (old and old.get("spec") == spec.value):
        return
    kind = RUNTIME if edit.runtime["kind"].value == RUNTIME.name else CLUSTER_RUNTIME
    ref = ref_of(kind, edit.runtime.value, context.namespace)
    jobs = _followers(ref, context)
    if not jobs:
        return
    state = context.cluster.state
    before, after = (Lookups(state.with_objects({ref: each})) for each in (old, edit.runtime.value))
    # An operator's edit of a shared runtime must not be held up by one tenant's job.
    is_tenants = kind is RUNTIME
    worse = [
        (job.ref, rule, problem)
        for job in jobs[:_MOST_JOBS]
        for rule, problem in _newly_broken(job, before, after, context)
    ]
    for job, rule, problem in worse[:_MOST_FINDINGS] if is_tenants else ():
        message = f"{job} follows this runtime, and with this spec {problem.message}"
        yield Problem(spec, message, offender=f"{job} {rule}", policy=problem.policy)
    if worse and not is_tenants:  # Whoever edits it may have no right to see the tenants' jobs.
        message = "with this spec, jobs that follow this runtime are over a limit"
        hint = "Give the new spec another name. `gangkeeper impact` lists the jobs."
        yield Problem(spec, message, hint, certain=False)
    if len(jobs) > _MOST_JOBS:
        message = (
            f"{len(jobs)} different jobs under limits follow this runtime, too many to measure"
        )
        yield Problem(spec, message, offender=repr(spec.value), certain=is_tenants)


def _followers(runtime: Ref, context: Context) -> list[Stored]:
    """Return one job of each spec, of those that have not ended and that a limit binds."""
    distinct: dict[str, Stored] = {}
    for job in context.cluster[TRAIN_JOB].objects.values():
        named = get(job.obj, ("spec", "runtimeRef")) or {}
        if (
            named.get("name") != runtime.name
            or named.get("kind", CLUSTER_RUNTIME.name) != runtime.kind.name
            or runtime.namespace not in ("", job.ref.namespace)
            or TRAIN_JOB.endings.of(job.obj)
            or trainer_version(job.field, context) >= SNAPSHOTS
        ):
            continue
        coverage = replace(context, namespace=job.ref.namespace).about(job.field).policy
        if limited := [each.name for each in coverage.policies if each.binds_pods]:
            waived = [waiver for _, waiver in coverage.waivers]
            alike = (job.ref.namespace, context.queues_in_front(job.obj), job.obj["spec"])
            distinct.setdefault(repr((*alike, limited, waived)), job)
    return list(distinct.values())


def _newly_broken(
    job: Stored, before: Lookups, after: Lookups, context: Context
) -> list[tuple[str, Problem]]:
    request = Request(job.obj, namespace=job.ref.namespace)
    # No step is spent on fit, since only limits are asked.
    own = replace(context, request=request, namespace=request.namespace, budget=Budget(0))
    own = own.about(job.field)

    def broken(cluster: Lookups) -> list[tuple[str, Problem]]:
        there = matched(replace(own, cluster=cluster), job.field)
        try:
            workload = paired(read_train_job(job.field, there), there)
            views = views_of(workload, there)
            return list(breaches(subject_of(workload, views, read_record(job.field), there), there))
        except Malformed as malformed:
            return [("", Problem(malformed.at, f"it cannot be measured: a value {malformed}"))]

    was = {(rule, each.policy, each.offender): each.excess for rule, each in broken(before)}
    return [
        (rule, each)
        for rule, each in broken(after)
        if each.excess > was.get((rule, each.policy, each.offender), -1)
    ]
