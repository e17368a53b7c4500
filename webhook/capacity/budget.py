"""The work that one review may spend on fit. It is counted, not timed, so every run agrees."""

from collections.abc import Iterator
from contextlib import contextmanager

from webhook.model.finding import Unknown

STEPS = 60_000  # One step is about as much as looking at one node.
_RESERVE = STEPS // 4


class OverBudget(Unknown):
    def __init__(self) -> None:
        super().__init__("the gang has too many different parts to be fitted within one review")


class Budget:
    __slots__ = ("_paid", "_reserve", "left")

    def __init__(self, steps: float = STEPS) -> None:
        self.left = steps
        self._reserve: float = _RESERVE
        self._paid: set[object] = set()

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < 0:
            raise OverBudget

    def spend_once(self, index: object, steps: int) -> None:
        """Pay for an index, even one that is cached, or the verdict would depend on the cache."""
        if index not in self._paid:
            self.spend(steps)
            self._paid.add(index)

    @contextmanager
    def on_reserve(self) -> Iterator[None]:
        """Spend the steps that are kept back for cheap bounds, once the others have run out."""
        left, self.left = self.left, self._reserve
        try:
            yield
        finally:
            self._reserve, self.left = self.left, left
