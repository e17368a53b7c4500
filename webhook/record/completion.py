"""Writing the injection and the record on a new workload."""

from collections.abc import Callable

from webhook.contracts import Adapter, Completion, Context, View
from webhook.kube.fields import Field
from webhook.kube.patch import update
from webhook.model import annotations
from webhook.model.workload import Injection, Place, Workload
from webhook.planning.views import views_of
from webhook.record.annotations import NO_RECORD, record_annotations
from webhook.record.exceptions import exceptions_annotation
from webhook.record.first_records import migrated_copy
from webhook.record.injection import injection_of, read_without_overrides, writer_of
from webhook.record.run_time import run_time_injection
from webhook.record.subjects import subject_of
from webhook.record.written import (
    Written,
    pod_metadata_of,
    read_written,
    without,
    written_annotation,
    written_of,
)
from webhook.rules.device_limits import most_claimed
from webhook.structs import replace

_ANNOTATIONS = ("metadata", "annotations")


def _as_submitted(adapter: Adapter, obj: Field, context: Context) -> tuple[Workload, list[View]]:
    """Read a new object without what we wrote on an earlier pass, or on the one that it copies."""
    workload = read_without_overrides(adapter, obj, context)
    if not (entries := read_written(obj)):
        views = views_of(workload, context)
        if not (entries := migrated_copy(adapter, obj, views, context)):
            return workload, views
    bare = read_without_overrides(adapter, Field(without(workload, entries)), context)
    bare = replace(bare, injected=workload.injected or pod_metadata_of(workload, entries))
    return bare, views_of(bare, context)


def _listed(
    adapter: Adapter, workload: Workload, injection: Injection, context: Context
) -> list[Written]:
    """List what we write in the user's own fields. An override is known to be ours without that."""
    path_of = writer_of(adapter).path_of
    shared = {
        Place(path) if place.in_child else place: value
        for place, value in injection.items()
        if (path := path_of(workload, place, context))
    }
    return list(written_of(workload, shared))


def complete_new(
    adapter: Adapter,
    obj: Field,
    context: Context,
    also: Callable[[Workload], Injection] | None = None,
) -> Completion:
    workload, views = _as_submitted(adapter, obj, context)
    injection = {
        **injection_of(adapter, views, context),
        **run_time_injection(workload, context),
        **(also(workload) if also else {}),
    }
    injected = writer_of(adapter).write(workload, injection, context)
    written, notes = injected.object, injected.notes
    for view in views:
        notes += tuple(view.scheduler.notes(view, context) if view.scheduler else ())
    record = written_annotation(_listed(adapter, workload, injection, context))
    if not adapter.keeps_record:
        return Completion(update(written, _ANNOTATIONS, record), notes)
    record = dict.fromkeys(annotations.RECORD) | record_annotations(workload, views) | record
    record |= exceptions_annotation(workload, context)
    record[annotations.RUNTIME_SETTINGS] = workload.settings_digest or None
    if claimed := most_claimed((view.gang for view in views[:1]), context):
        record[annotations.DEVICES] = annotations.encode(dict(sorted(claimed.items())))
    # Adding the record does not change the gang, so the views need not be built again.
    is_as_read = written is obj.value and len(views) == 1 and not injection
    subject = subject_of(workload, views, NO_RECORD, context) if is_as_read else None
    return Completion(update(written, _ANNOTATIONS, record), notes, subject)
