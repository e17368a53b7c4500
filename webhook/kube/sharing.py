"""One copy in memory of what thousands of stored objects have in common."""

from functools import lru_cache
from typing import Any

import orjson

_LEVELS = 4  # Down to a TrainJob's requests, and a device's attributes.
_LONGEST = 4096  # The cache outlives the objects, so it must not hold much.


def shared(value: Any, levels: int = _LEVELS) -> Any:
    """Return an equal JSON value that reuses parts seen lately. Never change it in place."""
    if isinstance(value, str):
        return _first_text(value) if len(value) <= _LONGEST else value
    if not (levels and isinstance(value, dict | list)):
        return value
    encoded = orjson.dumps(value).decode()
    return _first(encoded, levels) if len(encoded) <= _LONGEST else _of_shared_parts(value, levels)


@lru_cache(maxsize=1024)
def _first_text(text: str) -> str:
    return text


@lru_cache(maxsize=512)
def _first(encoded: str, levels: int) -> Any:
    return _of_shared_parts(orjson.loads(encoded), levels)


def _of_shared_parts(value: dict[str, Any] | list[Any], levels: int) -> Any:
    if isinstance(value, list):
        return [shared(item, levels - 1) for item in value]
    return {key: shared(item, levels - 1) for key, item in value.items()}
