"""Jobs that wait in the queue of a scheduler in front, and whose level can still be changed."""

from collections.abc import Callable

from webhook.contracts import Completion, Context, Scheduler
from webhook.kube.fields import Field
from webhook.kube.kinds import Kind
from webhook.kube.patch import get
from webhook.model.annotations import PREFIX
from webhook.model.finding import Note, Problem
from webhook.model.workload import Injection, Place, Role, Workload
from webhook.rules.topology import NOT_APPLIED

# No node has this taint. Adding or removing the toleration changes the pods, and nothing else.
_RENEWAL = {"key": f"{PREFIX}renewed", "operator": "Exists", "effect": "NoSchedule"}

# Writes on the job as on a new one, and also what the given function returns for it.
Rewrite = Callable[[Callable[[Workload], Injection]], Workload]


def is_waiting(kind: Kind, new: Field, context: Context) -> bool:
    """Return whether a queue in front holds the job, both before and after this update."""
    old = context.request.old_object
    is_held = kind.is_suspended(new.value) and kind.is_suspended(old)
    is_queued = context.queues_in_front(new.value).keys() & context.queues_in_front(old)
    return is_held and bool(is_queued) and not get(old, ("status", "startTime"))


def with_level_noticed(
    rewrite: Rewrite, edited: Workload, old: Workload, is_resized: bool, context: Context
) -> Completion:
    """Choose the level of `edited` again, and make the scheduler notice it.

    The scheduler has a copy of the job. It renews that for a new size or new tolerations, but not
    for a new level.
    """
    was_marked = _is_marked(old)
    chosen = rewrite(lambda bare: _marking(bare, was_marked))
    for scheduler in (each for each in context.registry.schedulers if each.admits_upstream):
        before = _asked(old, scheduler.exclusive_keys)
        if is_resized or _asked(chosen, scheduler.exclusive_keys) == before:
            continue
        if all(old.kind.is_suspended(each.obj.value) for each in (chosen, old)):
            renewed = rewrite(lambda bare: _marking(bare, not was_marked))
            if _is_marked(renewed) != was_marked:  # A later override may replace our list.
                return Completion(renewed.obj.mapping())
        if not before:  # It may write a request of its own, which excludes ours.
            return Completion(edited.obj.mapping())
        return Completion(chosen.obj.mapping(), (Note(NOT_APPLIED, _stale(chosen, scheduler)),))
    return Completion(chosen.obj.mapping())


def _asked(job: Workload, keys: frozenset[str]) -> dict[tuple[str, str], object]:
    return {
        (role.name, key): at.value
        for role in job.roles
        for key, at in role.pod_metadata.annotations.items()
        if key in keys
    }


def _tolerations(role: Role) -> list[object]:
    return list(role.placement.get("tolerations", ()))


def _is_marked(job: Workload) -> bool:
    return any(_RENEWAL in _tolerations(role) for role in job.roles)


def _marking(job: Workload, is_marked: bool) -> Injection:
    """Every role gets the mark, since an override of the user's may hide it on some."""
    mark = [_RENEWAL] if is_marked else []
    return {
        Place(("spec", "tolerations"), role.name): [*(t for t in own if t != _RENEWAL), *mark]
        for role in job.roles
        if role.has_template
        and role.name
        and (_RENEWAL in (own := _tolerations(role))) != is_marked
    }


def _stale(job: Workload, scheduler: Scheduler) -> Problem:
    return Problem(
        job.metadata.label(scheduler.queue_label),
        f"the job's level has changed, but {scheduler.name} keeps the old one, "
        "with which the job may wait for ever",
        "Delete the job's Workload, or delete the job and create it again.",
    )
