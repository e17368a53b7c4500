"""The catalogue of rules, from which the CLI, the docs and policy validation all read."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

from webhook.contracts import Context
from webhook.model.finding import Problem, Severity

Part = TypeVar("Part")
Check = Callable[[Part, Context], Iterable[Problem]]


class Rule(NamedTuple):
    id: str
    severity: Severity
    summary: str
    remedy: str
    # On a runtime by itself, where references and sizes are still open, it only warns.
    needs_job: bool = False
    is_limit: bool = False  # Its problems name a policy, which alone decides what follows.
    raised_by: str = ""  # A policy setting that makes it an error.

    def on(self, part: type[Part]) -> Callable[[Check[Part]], Check[Part]]:
        """Run the decorated function on each part of a subject that has this type."""

        def register(check: Check[Part]) -> Check[Part]:
            CHECKS[part].append((self, check))
            return check

        return register


RULES: dict[str, Rule] = {}
CHECKS: dict[type, list[tuple[Rule, Check[Any]]]] = defaultdict(list)


def rule(
    rule_id: str,
    severity: Severity,
    *,
    summary: str,
    remedy: str,
    needs_job: bool = False,
    is_limit: bool = False,
    raised_by: str = "",
) -> Rule:
    if rule_id in RULES:
        raise ValueError(f"the rule {rule_id} is registered twice")
    RULES[rule_id] = Rule(rule_id, severity, summary, remedy, needs_job, is_limit, raised_by)
    return RULES[rule_id]
