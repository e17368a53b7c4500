"""A cursor over untrusted JSON, so that each value remembers where it was written."""

import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, overload

from webhook.structs import Struct

Json = dict[str, Any]
Path = tuple[str | int, ...]

EMPTY: Mapping[str, Any] = MappingProxyType({})

_PLAIN_KEY = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*")
_INT32 = range(-(2**31), 2**31)
_TYPE_NAMES = {
    dict: "a mapping",
    list: "a list",
    str: "a string",
    bool: "a boolean",
    int: "a number",
    float: "a number",
    type(None): "null",
}


def dotted(path: Path) -> str:
    """Render a path as Kubernetes does: `spec.containers[0].limits[nvidia.com/gpu]`."""
    steps = (
        f".{step}" if isinstance(step, str) and _PLAIN_KEY.fullmatch(step) else f"[{step}]"
        for step in path
    )
    return "".join(steps).removeprefix(".")


class Malformed(Exception):
    """A value has another type than its field requires."""

    def __init__(self, at: "Field", expected: str) -> None:
        found = _TYPE_NAMES.get(type(at.value), "another type")
        super().__init__(f"must be {expected}, not {found}")
        self.at = at


class Field(Struct, frozen=True, eq=False):
    """A value, its path, and the object it came from when that is not the one under review.

    An absent field and a null one both have the value None, and so have their children.
    Reading a value as the wrong type raises `Malformed`.
    """

    value: Any
    path: Path = ()
    origin: str = ""

    def __repr__(self) -> str:
        return f"Field({dotted(self.path)})"

    def __bool__(self) -> bool:
        return self.value is not None

    def __getitem__(self, keys: str | tuple[str, ...]) -> "Field":
        value = self.value
        if isinstance(keys, str):
            if type(value) is dict:  # By far the commonest call in a review.
                return Field(value.get(keys), self.path + (keys,), self.origin)  # noqa: RUF005
            if value is None:
                return Field(None, self.path + (keys,), self.origin)  # noqa: RUF005
            keys = (keys,)
        try:
            for key in keys:
                if value is None:
                    break
                value = value.get(key)
        except AttributeError:  # Of all JSON values, only a mapping has `get`.
            if value is self.value:
                raise Malformed(self, "a mapping") from None
            return self[keys[0]][keys[1:]]  # Raises the same, one step closer to the fault.
        return Field(value, self.path + keys, self.origin)

    def mapping(self) -> Json:
        if self.value is None:
            return {}
        if not isinstance(self.value, dict):
            raise Malformed(self, "a mapping")
        return self.value

    def entries(self) -> dict[str, "Field"]:
        """The children of a mapping, without the null ones, which the API server drops."""
        if self.value is None:
            return {}
        return {
            key: Field(value, (*self.path, key), self.origin)
            for key, value in self.mapping().items()
            if value is not None
        }

    def each(self) -> list["Field"]:
        if self.value is None:
            return []
        if not isinstance(self.value, list):
            raise Malformed(self, "a list")
        return [Field(item, (*self.path, i), self.origin) for i, item in enumerate(self.value)]

    def text(self, default: str = "") -> str:
        if self.value is None:
            return default
        if not isinstance(self.value, str):
            raise Malformed(self, "a string")
        return self.value

    def text_at(self, key: str) -> str:
        """The same as `self[key].text()`, without a cursor for a value that is sound."""
        value = self.value.get(key, "") if type(self.value) is dict else None
        return value if type(value) is str else self[key].text()

    def texts(self) -> tuple[str, ...]:
        if type(self.value) is list and set(map(type, self.value)) <= {str}:
            return tuple(self.value)
        return tuple([item.text() for item in self.each()])

    def strings(self) -> Mapping[str, str]:
        """A map of strings, such as labels."""
        values = self.mapping()
        for value in values.values():
            if not isinstance(value, str):
                return {key: entry.text() for key, entry in self.entries().items()}
        return values

    def flag(self) -> bool:
        if self.value is not None and not isinstance(self.value, bool):
            raise Malformed(self, "true or false")
        return bool(self.value)

    @overload
    def integer(self) -> int | None: ...
    @overload
    def integer(self, default: int) -> int: ...
    def integer(self, default: int | None = None) -> int | None:
        value = self.value
        if value is None:
            return default
        if isinstance(value, float) and value.is_integer():  # The Kubeflow SDK sends 8.0.
            value = int(value)
        if type(value) is not int or value not in _INT32:
            raise Malformed(self, "a 32-bit integer")
        return value


ABSENT = Field(None)
