"""The list in a workload's record of what gangkeeper wrote on it, and where.

With it, one function takes our values off a copy, and one puts them back after an update.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha256
from typing import Any

import orjson

from webhook.kube.fields import Field, Json, Malformed, Path
from webhook.kube.patch import get
from webhook.model.annotations import WRITTEN
from webhook.model.workload import Place, Workload
from webhook.record.injection import with_values
from webhook.structs import Struct

# Anyone can write this list on a new object, so it may lead nowhere but where we write.
_ROOTS = (("spec",), ("metadata", "labels"), ("metadata", "annotations"))
_LONGEST_PATH = 16


class Written(Struct, frozen=True):
    place: Place  # It names a role, not an index, since an update may reorder the templates.
    digest: str  # Of our value. Another value in its place is the user's.
    was: Any = None  # The value that ours replaced.


def _encoded(value: Any, *, sort: bool = False) -> bytes:
    try:
        return orjson.dumps(value, option=orjson.OPT_SORT_KEYS if sort else None)
    except orjson.JSONEncodeError:  # It refuses an integer of more than 64 bits.
        return json.dumps(value, sort_keys=sort).encode()


def digest_of(value: Any) -> str:
    return sha256(_encoded(value, sort=True)).hexdigest()[:8]


def written_of(workload: Workload, values: Mapping[Place, Any]) -> Iterator[Written]:
    """List the values that change the workload."""
    for place, value in values.items():
        if (was := workload.at(place).value) != value:
            yield Written(place, digest_of(value), was)


def written_annotation(entries: Iterable[Written]) -> dict[str, str | None]:
    """Roles that got the same value share an item, since all annotations must fit in 256 KiB."""
    items: dict[object, Json] = {}
    for entry in entries:
        role, replaced = entry.place.role, {} if entry.was is None else {"was": entry.was}
        item = {"path": entry.place.path, "digest": entry.digest} | replaced
        item = items.setdefault((bool(role), _encoded(item)), item)
        if role:
            item.setdefault("roles", []).append(role)
    return {WRITTEN: _encoded(list(items.values())).decode() if items else None}


def read_written(obj: Field) -> list[Written]:
    """What cannot be read counts as absent."""
    try:
        items = orjson.loads(obj["metadata", "annotations", WRITTEN].text("[]"))
        entries = [
            Written(Place(path, role), item["digest"].text(), item["was"].value)
            for item in Field(items).each()
            if _is_writable(path := tuple(step.value for step in item["path"].each()))
            for role in item["roles"].texts() or [""]
        ]
    except (ValueError, Malformed):
        return []
    return list({entry.place: entry for entry in entries}.values())


def _is_writable(path: Path) -> bool:
    is_plain = all(type(step) is str or (type(step) is int and step >= 0) for step in path)
    is_inside = any(path[: len(root)] == root != path for root in _ROOTS)
    return len(path) <= _LONGEST_PATH and is_plain and is_inside and type(path[-1]) is str


def intact(workload: Workload, entries: Iterable[Written]) -> list[Written]:
    """Return the entries whose value is still ours."""
    return [
        entry
        for entry in entries
        if (at := workload.at(entry.place)) and digest_of(at.value) == entry.digest
    ]


def without(workload: Workload, entries: Iterable[Written]) -> Json:
    """Return the object as it was before these were written."""
    values = {workload.at(each.place).path: each.was for each in intact(workload, entries)}
    return with_values(workload.obj.value, values)


def put_back(new: Workload, old: Workload, entries: Iterable[Written]) -> Json:
    """Write again what an update dropped, as one does that is made from the user's own file."""
    values = {
        at.path: old.at(entry.place).value
        for entry in intact(old, entries)
        if (at := new.at(entry.place)).path and at.value in (None, entry.was)
        if all(
            get(new.obj.value, at.path[: i + 1]) for i, s in enumerate(at.path) if type(s) is int
        )
    }
    return with_values(new.obj.value, values)


def pod_metadata_of(workload: Workload, entries: Iterable[Written]) -> dict[Path, Field]:
    """Return the labels and annotations that we wrote on its pod templates."""
    places = (entry.place for entry in intact(workload, entries))
    found = (workload.at(place) for place in places if place.role and place.path[0] == "metadata")
    return {at.path: at for at in found}
