"""The migration of 0.1's records, which have no list of what gangkeeper wrote.

It works that list out: a value is ours if, given the recorded constraint, we would write it.
"""

from webhook.contracts import Adapter, Context, View
from webhook.kube.fields import Field, Json
from webhook.kube.patch import get, update
from webhook.model import annotations
from webhook.model.topology import LevelChoice
from webhook.model.workload import Place
from webhook.planning.views import views_of
from webhook.record.annotations import read_record, recorded_constraint
from webhook.record.injection import injection_of, read_without_overrides, writer_of
from webhook.record.written import Written, digest_of
from webhook.structs import replace

_ANNOTATIONS = ("metadata", "annotations")
_KINDS_OF_0_1 = ("trainjobs.trainer.kubeflow.org", "podcliquesets.grove.io")


def migrated(adapter: Adapter, stored: Field, bare: Field, context: Context) -> list[Written]:
    """List what we wrote on `stored`, of those values that `bare`, a version of it, lacks."""
    if adapter.kind.resource not in _KINDS_OF_0_1:
        return []
    workload, recorded = (
        read_without_overrides(adapter, bare, context),
        read_record(stored).topology,
    )
    views = [_as_recorded(view, recorded or {}) for view in views_of(workload, context)]
    return [
        Written(Place(path), digest_of(had))
        for place, value in injection_of(adapter, views, context).items()
        if (path := writer_of(adapter).path_of(workload, place, context))
        if (had := get(stored.value, path)) is not None and get(bare.value, path) is None
        # The policy may have had another default queue then.
        if value in (had, context.policy.default_queue)
    ]


def migrated_copy(
    adapter: Adapter, copy: Field, views: list[View], context: Context
) -> list[Written]:
    """List the level that we wrote on the job of which this is a copy.

    It matters only with two schedulers, since the one in front must not take it for the user's.
    """
    recorded = read_record(copy).topology if len(views) > 1 else None
    if recorded is None or recorded.get("source") not in ("annotation", "policy"):
        return []
    view = next((v for v in views if v.gang.scheduler == recorded.get("scheduler")), None)
    if view is None:
        return []
    constraint = _as_recorded(view, recorded).choice.constraint
    levels = filter(None, (constraint.required, constraint.preferred))
    words = {view.gang.topology.name, *(level.label for level in levels)}
    stored = copy[_ANNOTATIONS].strings().items()
    suspects = [key for key, word in stored if word in words and key not in annotations.ALL]
    bare = Field(update(copy.value, _ANNOTATIONS, dict.fromkeys(suspects)))
    return migrated(adapter, copy, bare, context) if suspects else []


def _as_recorded(view: View, recorded: Json) -> View:
    if recorded.get("scheduler") != view.gang.scheduler:
        return view
    constraint = recorded_constraint(recorded, view.gang.topology, view.choice.constraint)
    is_ours = constraint.source not in ("native", "runtime")
    return replace(view, choice=LevelChoice(constraint)) if is_ours else view
