"""The catalogue of rules, from which the CLI, the docs and policy validation all read."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from webhook.deferring import import_deferred
from webhook.engine.interfaces import Context
from webhook.model.finding import Problem, Severity
from webhook.structs import Struct

Part = TypeVar("Part")
Check = Callable[[Part, Context], Iterable[Problem]]


class Rule(Struct, frozen=True, order=True):
    """Creating a rule adds it to the catalogue."""

    id: str
    severity: Severity
    summary: str
    remedy: str
    # On a runtime by itself, where references and sizes are still open, it only warns.
    needs_job: bool = False
    is_limit: bool = False  # Its problems name a policy, which alone decides what follows.
    is_fixed: bool = False  # It has weighed the policies itself, so none changes its severity.
    raised_by: str = ""  # A policy setting that makes it an error.

    def __post_init__(self) -> None:
        if _CREATED.setdefault(self.id, self) is not self:
            raise ValueError(f"the rule {self.id} is registered twice")

    def on(self, part: type[Part]) -> Callable[[Check[Part]], Check[Part]]:
        """Run the decorated function on each part of a subject that has this type."""

        def register(check: Check[Part]) -> Check[Part]:
            CHECKS[part].append((self, check))
            return check

        return register


class _Catalogue(Mapping[str, Rule]):
    """It has the rules of deferred code too, which is imported as soon as that matters."""

    def __getitem__(self, rule_id: str) -> Rule:
        if rule_id not in _CREATED:
            import_deferred()
        return _CREATED[rule_id]

    def __iter__(self) -> Iterator[str]:
        import_deferred()
        return iter(sorted(_CREATED))

    def __len__(self) -> int:
        import_deferred()
        return len(_CREATED)


_CREATED: dict[str, Rule] = {}
RULES: Mapping[str, Rule] = _Catalogue()
CHECKS: dict[type, list[tuple[Rule, Check[Any]]]] = defaultdict(list)
