"""A job at another size, or without the level that it has, to ask the engine about."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable
from itertools import product
from typing import Any

from webhook.contracts import Registry
from webhook.engine.admission import Result
from webhook.kube.fields import Field, Json, Path
from webhook.kube.kinds import SizeField
from webhook.kube.patch import get, update
from webhook.kube.resources import is_extended
from webhook.model.annotations import TOPOLOGY_PREFERRED, TOPOLOGY_REQUESTS, TOPOLOGY_REQUIRED
from webhook.model.gang import Gang
from webhook.model.topology import CLUSTER, Level
from webhook.policy.validation import NONE
from webhook.record.injection import with_values
from webhook.schedulers.kai.keys import TOPOLOGY_KEYS as KAI_TOPOLOGY_KEYS
from webhook.schedulers.kueue.keys import GROUP_NAME
from webhook.schedulers.volcano.kinds import TOPOLOGY_MODE
from webhook.structs import Struct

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

    def following(minimum: int) -> int:
        """An elastic job loses the pods beyond its minimum first."""
        spare = max(given - minimum, 0) if type(given := get(job, field.path)) is int else 0
        return max(minimum + (min(more_pods + spare, 0) if more_pods < 0 else more_pods), 1)

    for path in field.totals:
        if type(was := get(job, path)) is int:
            values[path] = following(was)
    # A minimum may be annotated on the job, or on any template on the way to the field.
    keys = [each.minimum_annotation for each in registry.schedulers if each.minimum_annotation]
    for depth, key in product(range(len(field.path)), keys):
        path = (*field.path[:depth], "metadata", "annotations", key)
        if str(stated := get(job, path)).isdecimal():
            values[path] = str(following(int(stated)))
    values |= {path: size for path in field.same if get(job, path) is not None}
    return with_values(job, {**values, field.path: size})


class Unsized(Exception):
    """No field of the job can be shown to set its size."""


class Sizing(Struct, frozen=True):
    job: Json
    field: SizeField
    role: str
    per_unit: int  # How many pods each step of that field adds.
    given: int
    registry: Registry

    def of_size(self, size: int) -> Json:
        more_pods = (size - self.given) * self.per_unit
        return resized(self.job, self.field, size, more_pods, self.registry)


def at_level(job: Json, level: Level) -> Json:
    """Return the job with this required level, and no preferred one."""
    asked = {TOPOLOGY_REQUIRED: NONE if level is CLUSTER else level.name, TOPOLOGY_PREFERRED: NONE}
    # KAI places no gang that names a topology and no level.
    nameless = {KAI_TOPOLOGY_KEYS[0]: None} if level is CLUSTER else {}
    return update(job, ("metadata", "annotations"), asked | nameless)


def unconfined(job: Json, ask: Callable[[Json], Result]) -> Json:
    """A scheduler's own constraint would win over the level that is being asked about."""
    bare = update(job, ("metadata", "annotations"), dict.fromkeys(TOPOLOGY_REQUESTS, NONE))
    for gang in ask(bare).subject.gangs:
        at = gang.constraint.at
        is_ours = not at.path or at.path[-1] in TOPOLOGY_REQUESTS
        if not (is_ours or at.origin) and (cut := without_constraint(job, at.path)) != job:
            return unconfined(cut, ask)
    return job


def sizing_of(
    job: Json, ask: Callable[[Json], Result], registry: Registry
) -> tuple[Sizing, tuple[Gang, ...]]:
    """Find, by trying them, the count that sizes the largest role, of those with devices if any."""
    result = ask(job)
    if not (gangs := result.subject.gangs) or not gangs[0].pod_sets or gangs[0].unknown_reason:
        causes = [f.message for f in result.findings if f.severity == "error"]
        causes += [gang.unknown_reason for gang in gangs if gang.unknown_reason]
        raise Unsized(next(iter(causes), "it is no gang, or does not say how large its pods are"))

    def pods(at: SizeField, size: int) -> Counter[str]:
        seen = ask(resized(job, at, size, 0, registry)).subject.gangs[:1]
        return Counter({each.name: each.pods for gang in seen for each in gang.pod_sets})

    sizes = {each.name: each.pods for each in gangs[0].pod_sets}
    found = [
        Sizing(
            job, at, role, more, given if type(given := get(job, at.path)) is int else 1, registry
        )
        for at in size_fields(job, registry)
        for role, more in (pods(at, 3) - pods(at, 2)).most_common(1)
    ]
    if not found:
        raise Unsized("no one field of it sets its size")
    with_devices = {
        each.name
        for each in gangs[0].pod_sets
        if each.needs.devices or any(map(is_extended, each.requests))
    }
    return max(
        found, key=lambda s: (s.role in with_devices, sizes.get(s.role, 0), -s.per_unit)
    ), gangs


def largest_size(passes: Callable[[int], bool], most: int, least: int = 0) -> int:
    """Double until a size fails, since small jobs are quicker to ask about, and then halve."""
    good, bad = least, least + 1
    while bad <= most and passes(bad):
        good, bad = bad, min(bad * 2, most) if bad < most else most + 1
    sizes = range(good + 1, min(bad, most + 1))
    return good + bisect_left(sizes, True, key=lambda each: not passes(each))
