"""Writing on a TrainJob: the injection and the record on CREATE, and keeping them on UPDATE."""

from functools import reduce

from webhook.contracts import Completion, Context
from webhook.kube.fields import Field, Json
from webhook.kube.patch import get, update
from webhook.model import annotations
from webhook.model.finding import Problem
from webhook.model.gang import Gang
from webhook.model.job import Injection, PodInjection
from webhook.systems.trainer import overrides
from webhook.systems.trainer.kinds import SNAPSHOTS
from webhook.systems.trainer.reading import subject_of
from webhook.systems.trainer.record import (
    NO_RECORD,
    read_record,
    recorded_constraint,
    topology_annotation,
    totals_annotations,
)
from webhook.systems.trainer.rules import NOT_INJECTED
from webhook.systems.trainer.sizing import Merged, is_measurable, merge
from webhook.systems.trainer.views import View, views_of

_ANNOTATIONS = ("metadata", "annotations")
_NOTHING = Injection()


def complete_train_job(obj: Field, context: Context) -> Completion:
    if not obj["spec"]:
        return Completion(obj.value)
    old = context.request.old_object
    return _create(obj, context) if old is None else Completion(_update(obj, Field(old), context))


def _create(obj: Field, context: Context) -> Completion:
    merged = merge(obj, context, with_ours=False)
    views = views_of(merged.job, context)
    if len(views) > 1 and (earlier := _written_earlier(obj, views, context)):
        obj = _without(obj, earlier)
        merged = merge(obj, context, with_ours=False)
        views = views_of(merged.job, context)
    injection = _injection([(view, view.chosen) for view in views], context)
    notes = []
    needs_entry = injection.jobset_labels or injection.jobset_annotations or injection.pods
    if needs_entry and not overrides.has_room_for_ours(obj, merged.version):
        injection = Injection(injection.labels, injection.annotations)
        full = Problem(obj["spec", "runtimePatches"], "there is no room for gangkeeper's entry")
        notes.append((NOT_INJECTED.id, full))
    job = overrides.with_injection(obj.value, injection, merged.version)
    record = dict.fromkeys(annotations.RECORD) | _record(merged, views)
    # Most jobs get only the record, and that says what these views say.
    is_as_read = job is obj.value and len(views) == 1 and injection == _NOTHING
    subject = subject_of(merged, views, NO_RECORD, context) if is_as_read else None
    return Completion(update(job, _ANNOTATIONS, record), tuple(notes), subject)


def _without(obj: Field, keys: list[str]) -> Field:
    return Field(update(obj.value, _ANNOTATIONS, dict.fromkeys(keys)))


def _written_earlier(obj: Field, views: list[View], context: Context) -> list[str]:
    """The annotations in which an earlier pass wrote the recorded constraint.

    A scheduler in front may have claimed the job since, and must not take them for the user's.
    """
    recorded = read_record(obj).topology or {}
    view = next((v for v in views if v.gang.scheduler == recorded.get("scheduler")), None)
    if not (view and view.scheduler) or recorded.get("source") not in ("annotation", "policy"):
        return []
    constraint = _as_recorded(view, recorded).constraint
    levels = filter(None, (constraint.required, constraint.preferred))
    values = {view.gang.topology.name, *(level.label for level in levels)}
    stored = obj[_ANNOTATIONS].strings()
    suspects = [k for k, value in stored.items() if value in values and k not in annotations.ALL]
    if not suspects:
        return []
    # Of those, ours are the ones that the scheduler would write again.
    bare = merge(_without(obj, suspects), context, with_ours=False).job
    written = _injection(
        [
            (each, each.gang.constrained(constraint))
            for each in views_of(bare, context)
            if each.scheduler is view.scheduler
        ],
        context,
    )
    return [key for key in suspects if written.annotations.get(key) == stored[key]]


def _record(merged: Merged, views: list[View]) -> dict[str, str | None]:
    if not is_measurable(merged.job):
        return {}
    # Trainer's PodGroup is completed from the record, so its scheduler has first claim on it.
    view = next((v for v in views if v.choice.constraint.source != "none"), views[0])
    return totals_annotations(views[0].gang) | {
        annotations.TOPOLOGY: topology_annotation(view.chosen),
        annotations.RUNTIME: merged.runtime.digest or None,
    }


def _injection(gangs: list[tuple[View, Gang]], context: Context) -> Injection:
    each = [
        view.scheduler.inject(view.job, gang, context) for view, gang in gangs if view.scheduler
    ]
    return reduce(_both, each) if each else _NOTHING


def _both(first: Injection, second: Injection) -> Injection:
    pods = dict(first.pods)
    for name, pod in second.pods.items():
        other = pods.get(name, PodInjection())
        pods[name] = PodInjection(
            {**other.labels, **pod.labels},
            {**other.annotations, **pod.annotations},
            {**other.affinity, **pod.affinity},
        )
    return Injection(
        {**first.labels, **second.labels},
        {**first.annotations, **second.annotations},
        {**first.jobset_labels, **second.jobset_labels},
        {**first.jobset_annotations, **second.jobset_annotations},
        pods,
    )


def _update(obj: Field, old: Field, context: Context) -> Json:
    """`kubectl replace` and server-side apply drop what the user's file does not have."""
    stored = old["metadata", "annotations"].strings()
    job = update(obj.value, _ANNOTATIONS, {key: stored.get(key) for key in annotations.RECORD})
    if job.get("spec") == old["spec"].value and job.get("metadata") == old["metadata"].value:
        return job
    before = merge(old, context)
    job = overrides.with_entries_of(old.value, job, before.version)
    job = _with_shared_keys(job, old, context)

    after = merge(Field(job), context)
    was, now = (views_of(merged.job, context) for merged in (before, after))
    if _size(was[0].gang) == _size(now[0].gang):
        return job
    record = dict.fromkeys(annotations.RECORD[:-1]) | _record(after, now)
    digest = read_record(old).digest
    if digest and digest != after.runtime.digest and after.version >= SNAPSHOTS:
        # Trainer sizes the pods from a runtime that we no longer have. No totals beat wrong ones.
        record = totals_annotations(None)
    return update(job, _ANNOTATIONS, record)


def _size(gang: Gang) -> object:
    return [(pod_set.pods, pod_set.requests) for pod_set in gang.pod_sets]


def _with_shared_keys(job: Json, old: Field, context: Context) -> Json:
    """Put back labels and annotations that the old object had, and that we would write again.

    Nothing marks them as ours. One that we would not write was the user's to remove.
    """
    merged = merge(Field(job), context, with_ours=False)
    recorded = read_record(old).topology
    gangs = [
        (view, view.chosen)
        if recorded is None or recorded.get("scheduler") != view.gang.scheduler
        else (view, _as_recorded(view, recorded))
        for view in views_of(merged.job, context)
    ]
    wanted = overrides.metadata_changes(_injection(gangs, context), merged.version)
    lost = {
        path: {
            key: was
            for key, value in values.items()
            if get(job, (*path, key)) is None and (was := get(old.value, (*path, key))) is not None
            if value in (was, context.policy.default_queue)  # The default may have changed since.
        }
        for path, values in wanted.items()
    }
    return overrides.with_metadata(job, lost)


def _as_recorded(view: View, recorded: Json) -> Gang:
    constraint = recorded_constraint(recorded, view.gang.topology, view.choice.constraint)
    return (
        view.chosen
        if constraint.source in ("native", "runtime")
        else view.gang.constrained(constraint)
    )
