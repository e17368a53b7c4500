"""Building a small copy of an object from the few values of it that are to be kept."""

from collections.abc import Iterable
from typing import Any

from webhook.kube.fields import Json, Path


def excerpt(parts: Iterable[tuple[Path, Any]]) -> Json:
    """Put each value at its path. Mappings are merged, and a list's other items are left empty."""
    kept: Json = {}
    for path, value in parts:
        kept = _with(kept, path, value)
    return kept


def _with(node: Any, path: Path, value: Any) -> Any:
    if not path:
        if isinstance(node, dict) and isinstance(value, dict):
            return node | {key: _with(node.get(key), (), each) for key, each in value.items()}
        return value
    step = path[0]
    if isinstance(step, str):
        mapping = node if isinstance(node, dict) else {}
        return mapping | {step: _with(mapping.get(step), path[1:], value)}
    items = list(node) if isinstance(node, list) else []
    items += ({} for _ in range(len(items), step + 1))
    items[step] = _with(items[step], path[1:], value)
    return items
