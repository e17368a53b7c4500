"""Building a registry's tables from its operators, schedulers and pairs."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from webhook.cluster import core, dra
from webhook.cluster.config_maps import CONFIG_MAP
from webhook.cluster.crds import CRD
from webhook.cluster.karpenter import NODE_POOL
from webhook.cluster.registrations import REGISTRATION
from webhook.contracts import Adapter, Check, Context, Operator, Pair, Registry, Scheduler
from webhook.definitions.schema import GANG_KIND
from webhook.kube.fields import Field
from webhook.model.finding import Rule
from webhook.policy.schema import GANG_POLICY
from webhook.record.handler import handler_of
from webhook.rules.catalogue import CHECKS, RULES_WITHOUT_CHECKS
from webhook.rules.gang_kinds import GANG_KIND_HANDLER
from webhook.rules.policies import POLICY_HANDLER
from webhook.structs import Part, replace

_SHARED_KINDS = (
    *core.KINDS,
    *dra.KINDS,
    CONFIG_MAP,
    NODE_POOL,
    CRD,
    REGISTRATION,
    GANG_POLICY,
    GANG_KIND,
)


def registry_of(
    operators: tuple[Operator, ...], schedulers: tuple[Scheduler, ...], pairs: tuple[Pair, ...]
) -> Registry:
    integrations = (*operators, *schedulers)
    pairs_by_kind = defaultdict(list)
    for pair in sorted(pairs, key=lambda pair: schedulers.index(pair.scheduler)):
        for kind in pair.kinds:
            pairs_by_kind[kind].append(pair)
    adapters = (adapter for operator in operators for adapter in operator.adapters)
    handlers = (
        POLICY_HANDLER,
        GANG_KIND_HANDLER,
        *(handler_of(_with_marks(each, pairs_by_kind[each.kind])) for each in adapters),
        *(handler for each in integrations for handler in each.handlers),
    )
    kinds = (*_SHARED_KINDS, *(kind for each in integrations for kind in each.kinds))
    listed = (*(each.checks for each in integrations), *(each.checks for each in pairs))
    checks = dict.fromkeys(check for each in (CHECKS, *listed) for check in each)
    notes = (rule for each in integrations for rule in each.note_rules)
    return Registry(
        operators,
        schedulers,
        pairs,
        {(kind.group, kind.name): kind for kind in kinds},
        {(each.kind.group, each.kind.name): each for each in handlers},
        dict(pairs_by_kind),
        _by_id({*RULES_WITHOUT_CHECKS, *notes, *(each.rule for each in checks)}),
        _by_part_type(checks),
        frozenset(user for each in integrations for user in each.controller_users),
    )


def extended(registry: Registry, operator: Operator, pairs: Iterable[Pair]) -> Registry:
    """Return a registry that knows one more operator's kinds."""
    return registry_of(
        (*registry.operators, operator), registry.schedulers, (*registry.pairs, *pairs)
    )


def _by_id(rules: set[Rule]) -> dict[str, Rule]:
    by_id: dict[str, Rule] = {}
    for rule in sorted(rules):
        if by_id.setdefault(rule.id, rule) is not rule:
            raise ValueError(f"two rules have the id {rule.id}")
    return by_id


def _by_part_type(checks: Iterable[Check[Any]]) -> dict[type[Part], list[Check[Any]]]:
    by_type = defaultdict(list)
    for each in checks:
        by_type[each.part_type].append(each)
    return dict(by_type)


def _with_marks(adapter: Adapter, pairs: Sequence[Pair]) -> Adapter:
    """Narrow a kind's scope to the objects that it or one of its pairs takes for a gang.

    The old object counts too, or one update could drop a mark and grow the gang.
    """
    if not adapter.marks:
        return adapter
    marks = (*adapter.marks, *(mark for pair in pairs for mark in pair.marks))
    names = sorted(name for pair in pairs for name in pair.scheduler.scheduler_names)
    path, own = adapter.scheduler_name_path, adapter.scope

    def is_gang(obj: Field, context: Context) -> bool:
        return (
            any(obj[mark] for mark in marks)
            or (bool(path) and obj[path].text() in names)
            or bool(own.includes and own.includes(obj, context))
        )

    def includes(obj: Field, context: Context) -> bool:
        return is_gang(obj, context) or is_gang(Field(context.request.old_object), context)

    tests = [f"{_in_cel(mark)}.hasValue()" for mark in marks]
    tests += [f'{_in_cel(path)}.orValue("") in {json.dumps(names)}'] if path else []
    tests += [own.condition] if own.condition else []
    # Within the loop, `object` is each of the two versions in turn.
    condition = "[object, oldObject].exists(object, object != null && (\n{}))"
    scope = replace(own, includes=includes, condition=condition.format("\n|| ".join(tests)))
    return replace(adapter, scope=scope)


def _in_cel(path: tuple[str, ...]) -> str:
    return f"object.?{'.?'.join(path[:-1])}[?{json.dumps(path[-1])}]"
