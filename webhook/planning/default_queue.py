"""The guard on a queue that gangkeeper writes for a job."""

from collections.abc import Callable


def unless_stranding(queue: str, is_only_warned: bool, would_strand: Callable[[str], bool]) -> str:
    """Return the queue, or nothing if the job would then wait for ever in a queue of our choice.

    A job that the queue's rules can deny needs no such care, since its owner is told at once.
    """
    return "" if queue and is_only_warned and would_strand(queue) else queue
