"""Indexes that hang on the value from which they are built, and so are freed with it."""

import weakref
from collections.abc import Callable
from functools import cached_property, lru_cache, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from webhook.structs import Struct


class Indexed(Struct, frozen=True, eq=False, dict=True, weakref=True):
    @cached_property
    def indexes(self) -> dict[object, Callable[..., Any]]:
        return {}


Owner = TypeVar("Owner", bound=Indexed)
Key = ParamSpec("Key")
Index = TypeVar("Index")
Build = Callable[Concatenate[Owner, Key], Index]


def index(most: int = 2) -> Callable[[Build[Owner, Key, Index]], Build[Owner, Key, Index]]:
    """Keep a function's last `most` results on its first argument.

    Neither a result nor another argument may refer to that argument. The cycle would keep every
    old version of the cluster in memory until the garbage collector next ran.
    """

    def decorate(build: Build[Owner, Key, Index]) -> Build[Owner, Key, Index]:
        def remembering(owner: Owner) -> Callable[..., Any]:
            weak: Callable[[], Any] = weakref.ref(owner)
            return lru_cache(most)(lambda *key, **named: build(weak(), *key, **named))

        @wraps(build)
        def find(owner: Owner, /, *key: Key.args, **named: Key.kwargs) -> Index:
            if (kept := owner.indexes.get(build)) is None:
                kept = owner.indexes[build] = remembering(owner)
            found: Index = kept(*key, **named)
            return found

        return find

    return decorate
