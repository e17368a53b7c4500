"""Editing JSON without touching the original, and the RFC 6902 patch between two versions.

Edits copy only the containers on their path. Everything else is shared with the original, so
unknown fields survive and `diff` skips whole subtrees by identity. An edit that would have to
overwrite something other than a mapping on its way raises `Malformed`.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from webhook.kube.fields import Field, Json, Path


def put(node: Any, path: Path, value: Any) -> Any:
    """Return `node` with `value` at `path`. Missing mappings on the way are created."""
    if not path:
        return node if type(node) is type(value) and node == value else value
    step = path[0]
    if isinstance(step, int):
        child = put(node[step], path[1:], value)
        return node if child is node[step] else [*node[:step], child, *node[step + 1 :]]
    parent = node if type(node) is dict else Field(node).mapping()
    child = put(parent.get(step), path[1:], value)
    return node if step in parent and child is parent[step] else {**parent, step: child}


def update(obj: Json, path: Path, changes: Mapping[str, Any]) -> Json:
    """Set keys of the mapping at `path`. None removes a key; no change leaves `obj` as it is."""
    if not changes:
        return obj
    before = get(obj, path)
    before = before if type(before) is dict else Field(before, path).mapping()
    after = dict(before)
    for key, value in changes.items():
        if value is not None:
            after[key] = value
        elif before.get(key) is not None:
            del after[key]
    edited: Json = obj if after == before else put(obj, path, after)
    return edited


def get(node: Any, path: Path) -> Any:
    """The value at `path`, or None where the path leads nowhere."""
    for step in path:
        if isinstance(node, dict):
            node = node.get(step)
        elif isinstance(node, list) and isinstance(step, int) and step < len(node):
            node = node[step]
        else:
            return None
    return node


def pointer(path: Path) -> str:
    return "".join(["/" + str(step).replace("~", "~0").replace("/", "~1") for step in path])


def changes(old: Any, new: Any, path: Path = ()) -> Iterator[tuple[str, Path, Any]]:
    """Yield the operation, path and new value of each difference."""
    if old is new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        if not old.keys() <= new.keys():
            yield from (("remove", (*path, key), None) for key in old if key not in new)
        for key, value in new.items():
            if key not in old:
                yield "add", (*path, key), value
            elif old[key] is not value:
                yield from changes(old[key], value, (*path, key))
    elif isinstance(old, list) and isinstance(new, list) and len(old) <= len(new):
        for index, value in enumerate(new):
            if index < len(old):
                yield from changes(old[index], value, (*path, index))
            else:
                yield "add", (*path, index), value
    elif old != new:
        yield "replace", path, new


def diff(old: Json, new: Json) -> list[Json]:
    return [
        {"op": op, "path": pointer(path)}
        if op == "remove"
        else {"op": op, "path": pointer(path), "value": value}
        for op, path, value in changes(old, new)
    ]
