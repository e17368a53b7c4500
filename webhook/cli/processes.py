"""Spreading many reviews over the machine's cores."""

import copyreg
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any, TypeVar

from webhook.cli.exits import BadInput
from webhook.definitions.model import DefinedKind
from webhook.kube.kinds import Kind
from webhook.registry import BUILT_IN

T = TypeVar("T")
R = TypeVar("R")

# Below this, each process spends more on filling its own caches than it saves.
FEWEST_ITEMS = 500
# Each process comes to hold a copy of the state, and a CI runner has more cores than memory.
_MOST_PROCESSES = 4
_ITEMS_AT_ONCE = 50

_work_on: Callable[[int], Any]  # Only set in a child.


def spread(work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """Do as `map` does. Children are forked, so only what `work` returns has to be picklable."""
    # Only Linux can fork safely.
    count = min(len(os.sched_getaffinity(0)), _MOST_PROCESSES) if sys.platform == "linux" else 1
    if count == 1 or len(items) < FEWEST_ITEMS:
        yield from map(work, items)
        return
    from concurrent.futures import BrokenExecutor  # Slow to import.

    try:
        with ExitStack() as cleanup:
            yield from _in_children(work, items, count, cleanup) or map(work, items)
    except BrokenExecutor:
        raise BadInput("a process that reviewed was ended: is the memory used up?") from None


def _in_children(
    work: Callable[[T], R], items: Sequence[T], count: int, cleanup: ExitStack
) -> Iterator[R] | None:
    """Return None where they cannot start. A sandbox may lack /dev/shm, or allow few processes."""
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
    from multiprocessing import get_context

    cleanup.callback(_kill_children)
    try:
        pool = ProcessPoolExecutor(count, get_context("fork"), _start, (lambda i: work(items[i]),))
        cleanup.callback(pool.shutdown, cancel_futures=True)
        return pool.map(_call, range(len(items)), chunksize=_ITEMS_AT_ONCE)
    except BrokenExecutor:
        raise
    except (OSError, RuntimeError):
        cleanup.pop_all()  # A pool that is half started cannot be shut down.
        _kill_children()
        return None


def _kill_children() -> None:
    """Python waits for them as it exits, and a pool that fails as it starts leaves them running."""
    from multiprocessing import active_children

    for child in active_children():
        child.kill()


def _start(work_on: Callable[[int], Any]) -> None:
    import signal
    from threading import Thread

    global _work_on
    _work_on = work_on
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent too, which ends us.
    Thread(target=_end_with_parent, daemon=True).start()
    copyreg.pickle(Kind, lambda kind: (_kind_named, (kind.group, kind.name)))
    copyreg.pickle(
        DefinedKind, lambda k: (DefinedKind, (k.group, k.versions, k.name, k.plural, True))
    )


def _call(index: int) -> Any:
    return _work_on(index)


def _end_with_parent() -> None:
    """A child that outlived a killed parent would hold its output open for ever."""
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(0)


def _kind_named(group: str, name: str) -> Kind:
    """Kinds are compared by identity, so the parent must get its own back."""
    return BUILT_IN.kinds[group, name]
