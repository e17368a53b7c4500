"""Reviewing a workload of any kind."""

from webhook.contracts import Adapter, Completion, Context, Handler, Subject
from webhook.kube.fields import Field, Json
from webhook.kube.patch import get
from webhook.model import annotations
from webhook.planning.pairing import read_workload
from webhook.planning.views import views_of
from webhook.record.annotations import (
    read_record,
)
from webhook.record.completion import complete_new
from webhook.record.subjects import subject_of
from webhook.record.updates import complete_update
from webhook.record.written import (
    pod_metadata_of,
    read_written,
)
from webhook.structs import replace

_ANNOTATIONS = ("metadata", "annotations")


def handler_of(adapter: Adapter) -> Handler:
    """Make a kind's handler, which plans, completes and records its workloads."""

    def read(obj: Field, context: Context) -> Subject:
        workload = read_workload(adapter, obj, context)
        if context.policy.mutates and (ours := pod_metadata_of(workload, read_written(obj))):
            workload = replace(workload, injected=ours)
        return subject_of(workload, views_of(workload, context), read_record(obj), context)

    def complete(obj: Field, context: Context) -> Completion:
        old = context.request.old_object
        if not obj["spec"]:
            return Completion(obj.value)
        if old is None:
            return complete_new(adapter, obj, context)
        return complete_update(adapter, obj, Field(old), context)

    def keeps_warnings(obj: Json) -> bool:
        has_totals = adapter.keeps_record and get(obj, (*_ANNOTATIONS, annotations.MIN_MEMBER))
        return adapter.always_keeps_warnings or bool(has_totals)

    return Handler(adapter.kind, adapter.schema, read, complete, keeps_warnings, 2, adapter.scope)
