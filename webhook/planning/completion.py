"""Writing on a workload: the injection and the record on CREATE, and keeping them on UPDATE."""

from webhook.engine.interfaces import Adapter, Completion, Context, Handler, Subject
from webhook.kube.fields import Field, Json
from webhook.kube.patch import update
from webhook.model import annotations
from webhook.model.workload import Injection, Place, Workload
from webhook.planning.first_records import with_ours_restored, without_recorded_level
from webhook.planning.injection import injection_of, with_values, writer_of
from webhook.planning.record import NO_RECORD, read_record, record_annotations, totals_annotations
from webhook.planning.subjects import subject_of
from webhook.planning.views import View, views_of
from webhook.planning.waiting import is_moved, is_waiting, with_level_noticed
from webhook.planning.written import (
    Written,
    intact,
    pod_metadata_of,
    put_back,
    read_written,
    without,
    written_annotation,
    written_of,
)
from webhook.structs import replace

_ANNOTATIONS = ("metadata", "annotations")


def handler_of(adapter: Adapter) -> Handler:
    """Send a kind through the pipeline."""

    def read(obj: Field, context: Context) -> Subject:
        workload = adapter.read(obj, context)
        if context.policy.mutates and (ours := pod_metadata_of(workload, read_written(obj))):
            workload = replace(workload, injected=ours)
        return subject_of(workload, views_of(workload, context), read_record(obj), context)

    def complete(obj: Field, context: Context) -> Completion:
        old = context.request.old_object
        if not obj["spec"]:
            return Completion(obj.value)
        if old is None:
            return _create(adapter, obj, context)
        return _update(adapter, obj, Field(old), context)

    return Handler(
        adapter.kind, adapter.schema, read, complete, adapter.keeps_record, 2, adapter.scope
    )


def _as_submitted(adapter: Adapter, obj: Field, context: Context) -> tuple[Workload, list[View]]:
    """Read a new object without what we wrote on an earlier pass, or on the one that it copies."""
    read = writer_of(adapter).read_without
    workload = read(obj, context)
    if entries := read_written(obj):
        injected = workload.injected or pod_metadata_of(workload, entries)
        workload = replace(read(Field(without(workload, entries)), context), injected=injected)
        return workload, views_of(workload, context)
    views = views_of(workload, context)
    bare = without_recorded_level(adapter, obj, views, context) if adapter.scope.is_core else None
    if bare is None or bare is obj.value:
        return workload, views
    workload = read(Field(bare), context)
    return workload, views_of(workload, context)


def _listed(
    adapter: Adapter, workload: Workload, injection: Injection, context: Context
) -> list[Written]:
    """An override is an entry of our own, and needs no list."""
    path_of = writer_of(adapter).path_of
    shared = {
        Place(path) if place.in_child else place: value
        for place, value in injection.items()
        if (path := path_of(workload, place, context))
    }
    return list(written_of(workload, shared))


def _create(adapter: Adapter, obj: Field, context: Context) -> Completion:
    workload, views = _as_submitted(adapter, obj, context)
    injection = injection_of(adapter, [(view, view.chosen) for view in views], context)
    written, notes, _ = writer_of(adapter).write(workload, injection, context)
    for view in views:
        notes += tuple(
            view.scheduler.notes(view.workload, view.chosen, context) if view.scheduler else ()
        )
    record = written_annotation(_listed(adapter, workload, injection, context))
    if not adapter.keeps_record:
        return Completion(update(written, _ANNOTATIONS, record), notes)
    record = dict.fromkeys(annotations.RECORD) | record_annotations(workload, views) | record
    # Most jobs get only the record, and that says what these views say.
    is_as_read = written is obj.value and len(views) == 1 and not injection
    subject = subject_of(workload, views, NO_RECORD, context) if is_as_read else None
    return Completion(update(written, _ANNOTATIONS, record), notes, subject)


def _update(adapter: Adapter, obj: Field, old: Field, context: Context) -> Completion:
    """`kubectl replace` and server-side apply drop what the user's file does not have."""
    stored, entries = old[_ANNOTATIONS].strings(), read_written(old)
    keys = annotations.RECORD if adapter.keeps_record else (annotations.WRITTEN,)
    new = update(obj.mapping(), _ANNOTATIONS, {key: stored.get(key) for key in keys})
    if new.get("spec") == old["spec"].value and new.get("metadata") == old["metadata"].value:
        return Completion(new)
    sent, before = new, adapter.read(old, context)
    new = adapter.restore(Field(new), old, context)
    if entries:
        edited = adapter.read(Field(new), context)
        theirs = _keys_taken_over(edited, before, context)
        new = put_back(
            edited, before, (each for each in entries if each.place.path[-1] not in theirs)
        )
    elif adapter.scope.is_core:
        new = with_ours_restored(adapter, Field(new), old, context)
    if not adapter.keeps_record:
        return Completion(new)
    after, again = adapter.read(Field(new), context), Completion(new)
    was, now = views_of(before, context), views_of(after, context)
    is_resized = _size(was) != _size(now)
    # Our level was chosen for one queue and one size, and must not keep the job waiting in another.
    is_edited = (is_resized or new != sent) and is_waiting(obj, old, context)
    if (is_edited or is_moved(obj, old, context)) and not after.is_estimate:
        chosen = adapter.read(Field(_chosen_again(adapter, after, context)), context)
        again = with_level_noticed(chosen, after, before, is_resized, context)
        after = adapter.read(Field(again.object), context)
        entries, now = read_written(after.obj), views_of(after, context)
    new = _resized(adapter, after, entries, context)  # Any edit may make a total unsafe to keep.
    if not is_resized:
        return Completion(new, again.notes)
    record = dict.fromkeys(annotations.FOLLOWS_SIZE) | record_annotations(after, now)
    if after.keeps_template and read_record(old).digest not in ("", after.template_digest):
        # The pods are sized from a template that we no longer have. No totals beat wrong ones.
        record = totals_annotations(None)
    return Completion(update(new, _ANNOTATIONS, record), again.notes)


def _chosen_again(adapter: Adapter, workload: Workload, context: Context) -> Json:
    """Write on a waiting job as on a new one. The rest of its record follows only its size."""
    stored = workload.obj[_ANNOTATIONS].strings()
    kept = set(annotations.RECORD) - {annotations.TOPOLOGY, annotations.WRITTEN}
    anew = _create(adapter, workload.obj, context).object
    return update(anew, _ANNOTATIONS, {key: stored.get(key) for key in sorted(kept)})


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
    bare = adapter.read(Field(without(workload, stale)), context)
    wanted = injection_of(adapter, [(v, v.chosen) for v in views_of(bare, context)], context)
    totals = {place: value for place, value in wanted.items() if follows(place)}
    listed = [*(entry for entry in entries if entry not in stale), *written_of(bare, totals)]
    obj = with_values(bare.obj.value, {place.path: value for place, value in totals.items()})
    return update(obj, _ANNOTATIONS, written_annotation(listed))
