"""Keeping the garbage collector off what a command holds until it ends."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Modules and manifests are never garbage, so walking them again and again is time lost."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            # Through the frozen set to the oldest generation, or the first collection walks it all.
            gc.freeze()
            gc.unfreeze()
            gc.enable()
