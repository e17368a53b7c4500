"""Frozen dataclasses that are built in C.

A review makes thousands of small values, and a command defines some 300 classes as it starts.
With the standard library's dataclasses, both take several times as long.
"""

from typing import TYPE_CHECKING

from msgspec import Struct, field

if TYPE_CHECKING:  # mypy checks the changed fields only for this function.
    from dataclasses import replace
else:
    from msgspec.structs import replace

__all__ = ["Struct", "field", "replace"]
