"""Keeping what gangkeeper wrote through an UPDATE, and choosing again where the job changes."""

from collections.abc import Callable
from functools import partial

from webhook.contracts import Adapter, Completion, Context, View
from webhook.kube.fields import Field, Json
from webhook.kube.patch import update
from webhook.model import annotations
from webhook.model.workload import Injection, Place, Workload
from webhook.planning.pairing import read_workload
from webhook.planning.views import views_of
from webhook.record.annotations import read_record, record_annotations, totals_annotations
from webhook.record.completion import complete_new
from webhook.record.first_records import migrated
from webhook.record.injection import injection_of, with_values
from webhook.record.waiting import is_waiting, with_level_noticed
from webhook.record.written import (
    Written,
    intact,
    put_back,
    read_written,
    without,
    written_annotation,
    written_of,
)

_ANNOTATIONS = ("metadata", "annotations")


def complete_update(adapter: Adapter, obj: Field, old: Field, context: Context) -> Completion:
    """`kubectl replace` and server-side apply drop what the user's file does not have."""
    stored, entries = old[_ANNOTATIONS].strings(), read_written(old)
    keys = annotations.RECORD if adapter.keeps_record else (annotations.WRITTEN,)
    new = update(obj.mapping(), _ANNOTATIONS, {key: stored.get(key) for key in keys})
    if new.get("spec") == old["spec"].value and new.get("metadata") == old["metadata"].value:
        return Completion(new)
    sent, before = new, read_workload(adapter, old, context)
    new = _with_dropped_values(adapter, new, before, entries, context)
    if not adapter.keeps_record:
        return Completion(new)
    after, again = read_workload(adapter, Field(new), context), Completion(new)
    was, now = views_of(before, context), views_of(after, context)
    is_resized = _size(was) != _size(now)
    # Our level was chosen for one queue and one size, and must not keep the job waiting in another.
    is_edited = (is_resized or new != sent) and is_waiting(adapter.kind, obj, context)
    can_change = not (after.is_estimate or adapter.has_fixed_templates)
    if (is_edited or context.is_moved(obj)) and can_change:
        rewrite = partial(_chosen_again, adapter, after, context)
        again = with_level_noticed(rewrite, after, before, is_resized, context)
        after = read_workload(adapter, Field(again.object), context)
        entries, now = read_written(after.obj), views_of(after, context)
    new = _resized(adapter, after, entries, context)  # Any edit may make a total unsafe to keep.
    if not is_resized:
        return Completion(new, again.notes)
    record = dict.fromkeys(annotations.FOLLOWS_SIZE) | record_annotations(after, now)
    digest = read_record(old).digest
    if after.keeps_template and digest not in ("", after.template_digest):
        # The pods are sized from a template that we no longer have. Wrong totals would do harm.
        record = totals_annotations(None)
    elif digest != after.template_digest and context.policy.has_limits:
        # An update passes if it is no worse, which does not show the template to be within them.
        record[annotations.RUNTIME] = None
    return Completion(update(new, _ANNOTATIONS, record), again.notes)


def _with_dropped_values(
    adapter: Adapter, new: Json, old: Workload, entries: list[Written], context: Context
) -> Json:
    pairs = context.registry.pairs_by_kind.get(adapter.kind, ())
    for restore in filter(None, (*(pair.restore for pair in pairs), adapter.restore)):
        new = restore(Field(new), old.obj, context)
    if not (entries := entries or migrated(adapter, old.obj, Field(new), context)):
        return new
    edited = read_workload(adapter, Field(new), context)
    # Our other annotations for that scheduler only made sense beside the ones that are taken over.
    theirs = tuple({key.partition("/")[0] + "/" for key in _keys_taken_over(edited, old, context)})
    kept = (e for e in entries if not (e.place.role and str(e.place.path[-1]).startswith(theirs)))
    return put_back(edited, old, kept)


def _chosen_again(
    adapter: Adapter, workload: Workload, context: Context, also: Callable[[Workload], Injection]
) -> Workload:
    """Write on a waiting job as on a new one. The rest of its record follows only its size."""
    stored = workload.obj[_ANNOTATIONS].strings()
    kept = set(annotations.RECORD) - {annotations.TOPOLOGY, annotations.WRITTEN}
    anew = complete_new(adapter, workload.obj, context, also).object
    anew = update(anew, _ANNOTATIONS, {key: stored.get(key) for key in sorted(kept)})
    return read_workload(adapter, Field(anew), context)


def _keys_taken_over(new: Workload, old: Workload, context: Context) -> set[str]:
    def keys(workload: Workload) -> set[tuple[str, str]]:
        return {
            (role.name, key) for role in workload.roles for key in role.pod_metadata.annotations
        }

    added = {key for _, key in keys(new) - keys(old)}
    families = (each.exclusive_keys for each in context.registry.schedulers)
    return {key for family in families if family & added for key in family}


def _size(views: list[View]) -> object:
    gang = views[0].gang
    return gang.min_member, [(pod_set.pods, pod_set.requests) for pod_set in gang.pod_sets]


def _resized(
    adapter: Adapter, workload: Workload, entries: list[Written], context: Context
) -> Json:
    """Recompute the totals that we wrote into the workload's own fields."""

    def follows(place: Place) -> bool:
        return any(place.path[: len(path)] == path for path in adapter.follows_size)

    stale = intact(workload, (entry for entry in entries if follows(entry.place)))
    if not stale:
        return workload.obj.mapping()
    bare = read_workload(adapter, Field(without(workload, stale)), context)
    wanted = injection_of(adapter, views_of(bare, context), context)
    totals = {place: value for place, value in wanted.items() if follows(place)}
    listed = [*(entry for entry in entries if entry not in stale), *written_of(bare, totals)]
    obj = with_values(bare.obj.value, {place.path: value for place, value in totals.items()})
    return update(obj, _ANNOTATIONS, written_annotation(listed))
