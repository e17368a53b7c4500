"""Jobs that wait in the queue of a scheduler in front, and whose level can still be changed."""

from webhook.contracts import Completion, Context, Scheduler
from webhook.kube.fields import Field
from webhook.kube.kinds import Kind
from webhook.kube.patch import get, update
from webhook.model.finding import Note, Problem
from webhook.model.workload import Workload, label
from webhook.record.written import read_written, written_annotation, written_of
from webhook.rules.topology import NOT_APPLIED


def is_waiting(kind: Kind, new: Field, context: Context) -> bool:
    """Return whether a queue in front holds the job, both before and after this update."""
    old = context.request.old_object
    is_held = kind.is_suspended(new.value) and kind.is_suspended(old)
    is_queued = context.queues_in_front(new.value).keys() & context.queues_in_front(old)
    return is_held and bool(is_queued) and not get(old, ("status", "startTime"))


def _asked(job: Workload, keys: frozenset[str]) -> dict[tuple[str, str], object]:
    return {
        (role.name, key): at.value
        for role in job.roles
        for key, at in role.pod_metadata.annotations.items()
        if key in keys
    }


def with_level_noticed(
    chosen: Workload, edited: Workload, old: Workload, is_resized: bool, context: Context
) -> Completion:
    """Make the scheduler notice the level of `chosen`, which is `edited` as we would write it anew.

    The scheduler has a copy of the job, which it renews for a new size but not for a new level.
    """
    job, entries = chosen.obj.mapping(), read_written(chosen.obj)
    notes: list[Note] = []
    is_suspended = all(old.kind.is_suspended(each.obj.value) for each in (chosen, old))
    for scheduler in context.registry.schedulers:
        if not scheduler.refresh_label:
            continue
        key, value = scheduler.refresh_label
        before = _asked(old, scheduler.exclusive_keys)
        is_unseen = _asked(chosen, scheduler.exclusive_keys) != before and not is_resized
        is_free = not chosen.metadata.label(key)
        renews = is_unseen and is_free and is_suspended
        if is_free and renews != (old.metadata.label(key).value == value):
            entries += written_of(chosen, {label(key): value})
            job = update(job, ("metadata", "labels"), {key: value})
        if is_unseen and not renews:
            if not before:  # It may write a request of its own, which excludes ours.
                return Completion(edited.obj.mapping())
            notes.append(Note(NOT_APPLIED, _stale(chosen, scheduler)))
    job = update(job, ("metadata", "annotations"), written_annotation(entries))
    return Completion(job, tuple(notes))


def _stale(job: Workload, scheduler: Scheduler) -> Problem:
    return Problem(
        job.metadata.label(scheduler.queue_label),
        f"the job's level has changed, but {scheduler.name} keeps the old one, "
        "with which the job may wait for ever",
        "Delete the job's Workload, or delete the job and create it again.",
    )
