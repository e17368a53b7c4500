"""The work that one review may spend on fit. It is counted, not timed, so every run agrees."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from webhook.model.finding import Unknown

T = TypeVar("T")

STEPS = 60_000  # One step is about as much as looking at one node.
_RESERVE = STEPS // 4
_MOST_PER_ATTEMPT = STEPS // 4


class OverBudget(Unknown):
    def __init__(self) -> None:
        super().__init__("the gang has too many different parts to be fitted within one review")


class Budget:
    __slots__ = ("_answers", "_packing", "_paid", "_reserve", "left")

    def __init__(self, steps: float = STEPS) -> None:
        self.left = steps
        self._reserve: float = _RESERVE
        self._paid: set[object] = set()
        self._packing = steps / 2  # Its steps take about twice as long as the others.
        self._answers: dict[Hashable, bool | None] = {}

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < 0:
            raise OverBudget

    def spend_once(self, index: object, steps: int) -> None:
        """Pay for an index, even one that is cached, or the verdict would depend on the cache."""
        if index not in self._paid:
            self.spend(steps)
            self._paid.add(index)

    def attempt(self, work: Callable[["Budget"], T]) -> T | None:
        """Do some work of packing, or return None if it takes too long.

        Packing has steps of its own, so that it never costs a gang a proof or a bound. One attempt
        gets only half of those that are left, so that a hard one leaves some to the rest.
        """
        steps = min(self._packing / 2, _MOST_PER_ATTEMPT)
        own = Budget(steps)
        try:
            return work(own)
        except OverBudget:
            return None
        finally:
            self._packing -= steps - max(own.left, 0)

    def attempt_once(self, question: Hashable, work: Callable[["Budget"], bool]) -> bool | None:
        """Planning and several rules ask the same question, and must get the same answer."""
        if question not in self._answers:
            self._answers[question] = self.attempt(work)
        return self._answers[question]

    @contextmanager
    def on_reserve(self) -> Iterator[None]:
        """Spend the steps that are kept back for cheap bounds, once the others have run out."""
        left, self.left = self.left, self._reserve
        try:
            yield
        finally:
            self._reserve, self.left = self.left, left
