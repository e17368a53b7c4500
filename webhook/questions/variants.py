"""A job at another size, or without the level that it has, to ask the engine about."""

from itertools import product
from typing import Any

from webhook.contracts import Registry
from webhook.kube.fields import Field, Json, Path
from webhook.kube.kinds import SizeField
from webhook.kube.patch import get, update
from webhook.record.injection import with_values
from webhook.schedulers.kueue.keys import GROUP_NAME
from webhook.schedulers.volcano.kinds import TOPOLOGY_MODE

_CONSTRAINTS = ("networkTopology", "topologyConstraint", "schedulingConstraints")
_BESIDE_A_LEVEL = (GROUP_NAME, TOPOLOGY_MODE)
_MOST_FIELDS = 32  # Each costs two reviews.


def without_constraint(job: Json, at: Path) -> Json:
    """Remove the scheduler's own constraint that has this field."""
    if "metadata" not in at:
        end = next((index for index, key in enumerate(at) if key in _CONSTRAINTS), len(at) - 1)
        return update(job, at[:end], {str(at[end]): None})
    at = at[: len(at) - at[::-1].index("metadata") + 2]
    # Each pod template has its own copy of the key.
    return {**job, str(at[0]): _without_keys(job.get(str(at[0])), (at[-1], *_BESIDE_A_LEVEL))}


def _without_keys(value: Any, keys: Path) -> Any:
    if isinstance(value, dict):
        return {k: _without_keys(v, keys) for k, v in value.items() if k not in keys}
    return [_without_keys(each, keys) for each in value] if isinstance(value, list) else value


def size_fields(job: Json, registry: Registry) -> list[SizeField]:
    """Return the counts that the job states, or else the first that it could state."""
    kind = registry.kind_of(job)
    fields = list(kind.size_fields(Field(job))) if kind else []
    stated = [each for each in fields if type(get(job, each.path)) is int]
    return stated[:_MOST_FIELDS] or fields[:1]


def resized(job: Json, field: SizeField, size: int, more_pods: int, registry: Registry) -> Json:
    """Set a count of the job, and those that go with it. The job gains `more_pods` by that."""
    values: dict[Path, Any] = dict.fromkeys(field.derived)
    for path in field.totals:
        if type(was := get(job, path)) is int:
            values[path] = max(was + more_pods, 1)
    # A minimum may be annotated on the job, or on any template on the way to the field.
    keys = [each.minimum_annotation for each in registry.schedulers if each.minimum_annotation]
    for depth, key in product(range(len(field.path)), keys):
        path = (*field.path[:depth], "metadata", "annotations", key)
        if str(stated := get(job, path)).isdecimal():
            values[path] = str(max(int(stated) + more_pods, 1))
    values |= {path: size for path in field.same if get(job, path) is not None}
    return with_values(job, {**values, field.path: size})
