"""A progress bar that appears only once a run in a terminal turns out to be long."""

import sys
from collections.abc import Iterable, Iterator
from time import monotonic
from typing import TypeVar

T = TypeVar("T")

PATIENCE = 0.5  # Seconds.


def with_progress(items: Iterable[T], doing: str, total: int | None = None) -> Iterator[T]:
    return _tracked(iter(items), doing, total) if sys.stderr.isatty() else iter(items)


def _tracked(items: Iterator[T], doing: str, total: int | None) -> Iterator[T]:
    start = monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if monotonic() - start >= PATIENCE:
            from rich.console import Console  # It takes longer to import than a small run takes.
            from rich.progress import Progress

            console = Console(stderr=True)
            with Progress(console=console, transient=True, redirect_stdout=False) as bar:
                yield from bar.track(items, total, completed=done, description=doing)
