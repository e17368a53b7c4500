"""The one way to define a value: `class Name(Struct, frozen=True)`, changed with `replace`.

A review makes thousands of small values, and a command defines some 300 classes as it starts.
With the standard library's dataclasses, both take several times as long.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeVar

from msgspec import Struct, field
from msgspec.structs import asdict

if TYPE_CHECKING:  # mypy checks the changed fields only for this function.
    from dataclasses import replace
else:
    from msgspec.structs import replace

__all__ = ["Part", "Struct", "asdict", "field", "only_part", "replace"]


class Part(Struct, frozen=True):
    """A value that was read from an object. Each check names the type of part that it is given."""


P = TypeVar("P", bound=Part)


def only_part(parts: Iterable[Part], wanted: type[P]) -> P:
    """Return the part of a type that is known to be among these."""
    return next(part for part in parts if isinstance(part, wanted))
