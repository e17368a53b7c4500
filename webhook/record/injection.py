"""Gathering what is to be written on a workload, and writing it in place."""

from collections.abc import Iterable, Mapping
from typing import Any

from webhook.contracts import Adapter, Completion, Context, Overrides, View
from webhook.kube.fields import Field, Json, Path
from webhook.kube.patch import get, update
from webhook.model.workload import EACH_ROLE, Injection, Place, Workload
from webhook.planning.pairing import paired
from webhook.planning.views import wanted_by_scheduler
from webhook.structs import replace


def injection_of(adapter: Adapter, views: Iterable[View], context: Context) -> Injection:
    injection: dict[Place, Any] = {}
    for view in views:
        wanted = {**adapter.inject(view, context), **wanted_by_scheduler(view, context)}
        names = [role.name for role in view.workload.roles]
        if "" in names:  # Its place would be taken for the object's own. The schema refuses it.
            continue
        for place, value in wanted.items():
            for role in names if place.role == EACH_ROLE else [place.role]:
                injection[replace(place, role=role)] = value
    return injection


def writer_of(adapter: Adapter) -> Overrides:
    return adapter.overrides or Overrides(adapter.read, _write_in_place, _path_in_place)


def with_values(obj: Json, values: Mapping[Path, Any]) -> Json:
    for path, value in values.items():
        obj = update(obj, path[:-1], {str(path[-1]): value})
    return obj


def _path_in_place(workload: Workload, place: Place, _: Context) -> Path | None:
    return workload.path_of(place)


def _write_in_place(workload: Workload, injection: Injection, _: Context) -> Completion:
    values = {path: each for place, each in injection.items() if (path := workload.path_of(place))}
    return Completion(with_values(workload.obj.value, values))


def restored(new: Json, old: Json, paths: Iterable[Path]) -> Json:
    """Give `new` the old object's value at each of these paths where it has none."""
    return with_values(new, {path: get(old, path) for path in paths if get(new, path) is None})


def read_without_overrides(adapter: Adapter, obj: Field, context: Context) -> Workload:
    return paired(writer_of(adapter).read_without(obj, context), context)
