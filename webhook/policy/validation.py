"""Everything that can be wrong with a GangPolicy by itself."""

import re
from collections.abc import Callable, Collection, Iterator
from datetime import date
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from webhook.kube.fields import Field, Malformed, dotted
from webhook.kube.names import DNS_SUBDOMAIN, LABEL_WORD
from webhook.kube.pod_validation import is_resource_name
from webhook.kube.resources import amount, is_quota_key
from webhook.kube.selectors import read_label_selector
from webhook.model.finding import Problem
from webhook.model.wording import quoted, suggestion
from webhook.policy.durations import seconds_in
from webhook.policy.expressions import faults_in
from webhook.policy.model import level_word, read_levels
from webhook.policy.schema import policy_schema
from webhook.schemas.validation import validator_of

if TYPE_CHECKING:
    from jsonschema import ValidationError
    from jsonschema.protocols import Validator

AUTO, NONE = "auto", "none"
_LABEL_KEY = re.compile(f"({DNS_SUBDOMAIN}/)?{LABEL_WORD}")


@cache
def _is_sound() -> Callable[[Any], bool]:
    return validator_of(policy_schema()).is_valid


@cache
def _validator() -> "Validator":
    from jsonschema import Draft202012Validator  # Slow to import, and only faults need it.

    return Draft202012Validator(policy_schema())


def _without_nulls(value: Any) -> Any:
    """As the API server stores it: `limits:` with nothing after it is no key at all."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


def policy_problems(obj: Field, rule_ids: Collection[str]) -> list[Problem]:
    stored = _without_nulls(obj.value)
    errors = () if _is_sound()(stored) else _validator().iter_errors(stored)
    problems = [problem for error in errors for problem in _explained(error, obj.origin)]
    for check in _CHECKS:
        try:
            problems += check(obj, rule_ids)
        except Malformed as malformed:
            if not problems:  # Otherwise the schema has said so already.
                problems.append(Problem(malformed.at, f"{dotted(malformed.at.path)} {malformed}"))
    return problems


def _explained(error: "ValidationError", origin: str) -> Iterator[Problem]:
    at = Field(error.instance, tuple(error.absolute_path), origin)
    schema: Any = error.schema
    name = dotted(at.path[-1:])
    match error.validator:
        case "additionalProperties":
            for key in sorted(at.mapping().keys() - schema["properties"].keys()):
                hint = suggestion(key, schema["properties"])
                yield Problem(at[key], f"{quoted(key)} is not a key of GangPolicy here", hint)
        case "enum":
            hint = suggestion(str(at.value), schema["enum"])
            yield Problem(at, f"{name} cannot be {quoted(at.value)}", hint)
        case "type":
            expected = schema["type"]
            expected = " or ".join(expected) if isinstance(expected, list) else expected
            yield Problem(at, f"{name} must be of type {expected}", schema.get("description", ""))
        case _:
            yield Problem(at, error.message[:200], schema.get("description", ""))


def _name(obj: Field, _: Collection[str]) -> Iterator[Problem]:
    if not obj["metadata", "name"].text() and not obj["metadata", "generateName"].text():
        yield Problem(obj["metadata", "name"], "the policy has no name", "Set metadata.name.")


def _rule_ids(obj: Field, rule_ids: Collection[str]) -> Iterator[Problem]:
    named = list(obj["spec", "rules"].entries().items())
    for waiver in obj["spec", "exceptions"].each():
        named += [(item.text(), item) for item in waiver["rules"].each()]
    own = [item["name"].text() for item in obj["spec", "validations"].each()]
    for rule, at in named:
        if rule not in rule_ids and rule not in own:
            hint = suggestion(rule, (*rule_ids, *own), "`gangkeeper rules` lists the ids.")
            yield Problem(at, f"there is no rule {quoted(rule)}", hint, rule)


def _quantities(obj: Field, _: Collection[str]) -> Iterator[Problem]:
    for pool in obj["spec", "nodePools"].each():
        for name, at in pool["allocatable"].entries().items():
            if amount(at.value) is None:
                yield Problem(
                    at, f"{quoted(at.value)} is not an amount of {name}", 'Write 8 or "64Gi".'
                )
    yield from _totals(obj["spec", "limits", "maxResources"], "limits", "maxPods")
    yield from _totals(obj["spec", "match", "minResources"], "matches", "minPods")


def _totals(totals: Field, verb: str, for_pods: str) -> Iterator[Problem]:
    for name, at in totals.entries().items():
        if amount(at.value) is None:
            hint = 'Write a quantity such as 128 or "2Ti".'
            yield Problem(at, f"{quoted(at.value)} is not an amount of {name}", hint)
        elif is_quota_key(name) or not is_resource_name(name):
            hint = (
                f"Use a name from a pod's requests, such as nvidia.com/gpu. For pods, {for_pods}."
            )
            yield Problem(at, f"no pod requests {quoted(name)}, so this {verb} nothing", hint)


def _run_times(obj: Field, _: Collection[str]) -> Iterator[Problem]:
    for at in (obj["spec", side, "maxRunTime"] for side in ("defaults", "limits")):
        if at and seconds_in(at.text()) is None:
            hint = "Write a duration such as 90m, 1h30m, 72h or 7d, of up to 3650d."
            yield Problem(at, f"{quoted(at.value)} is not a run time", hint)


def _label_keys(obj: Field, _: Collection[str]) -> Iterator[Problem]:
    for at in obj["spec", "limits", "requiredLabels"].each():
        if not _LABEL_KEY.fullmatch(at.text()):
            hint = "Give the key alone, such as cost-center. A validation can check its value."
            yield Problem(at, f"no label can have the key {quoted(at.value)}", hint)


def _validations(obj: Field, rule_ids: Collection[str]) -> Iterator[Problem]:
    taken = set(rule_ids)
    for item in obj["spec", "validations"].each():
        name, at = item["name"].text(), item["expression"]
        if name in taken:
            message = f"there is another rule with the name {quoted(name)}"
            yield Problem(item["name"], message, "Give each validation a name of its own.")
        taken.add(name)
        for fault, hint in faults_in(at.text()) if at.text() else ():
            yield Problem(at, f"the expression of {quoted(name)} {fault}", hint)


def _dates(obj: Field, _: Collection[str]) -> Iterator[Problem]:
    for waiver in obj["spec", "exceptions"].each():
        at = waiver["expires"]
        try:
            date.fromisoformat(at.text(date.max.isoformat()))
        except ValueError:
            yield Problem(at, f"{quoted(at.value)} is not a date", "Write it as YYYY-MM-DD.")


def level_references(obj: Field) -> list[tuple[str, Field]]:
    """The level names that a policy uses."""
    asked = (obj["spec", "topology", key] for key in ("required", "preferred"))
    used = [at for at in asked if at.value not in (AUTO, NONE)]
    used.append(obj["spec", "limits", "widestLevel"])
    words = ((level_word(at), at) for at in used if at)
    return [(word, at) for word, at in words if not (word.isascii() and word.isdigit())]


def _levels(obj: Field, _: Collection[str]) -> Iterator[Problem]:
    at = obj["spec", "topology", "levels"]
    levels = read_levels(at)
    names = [level.name for level in levels]
    for index, (name, item) in enumerate(zip(names, at.each(), strict=True)):
        if name in (AUTO, NONE, *names[:index]) or name.isdigit():
            hint = "Give each level a name of its own, other than auto, none or a number."
            yield Problem(item["name"], f"a level cannot be called {quoted(name)} here", hint)
    tiers = [level.tier for level in levels if level.tier is not None]
    if any(wider <= tighter for wider, tighter in pairwise(tiers)):
        hint = "List the widest level, which has the highest tier, first."
        yield Problem(at, "the tiers do not fall from one level to the next", hint)
    for word, used_at in level_references(obj):
        unknown = levels and word not in (*names, *(level.label for level in levels))
        if unknown or word in (AUTO, NONE, "") or word.startswith("-"):
            hint = suggestion(word, names, "Name a level or a tier.")
            yield Problem(used_at, f"there is no level {quoted(word)}", hint, word)


def _selectors(obj: Field, _: Collection[str]) -> Iterator[Problem]:
    for key in ("namespaceSelector", "objectSelector"):
        for item in obj["spec", "match", key, "matchExpressions"].each():
            operator = item["operator"].text()
            if (operator in ("In", "NotIn")) != bool(item["values"].each()):
                hint = "In and NotIn need values; Exists and DoesNotExist take none."
                yield Problem(item, f"the values do not go with {quoted(operator)}", hint)


def _relaxations(obj: Field, _: Collection[str]) -> Iterator[Problem]:
    spec = obj["spec"]
    match = spec["match"]
    is_by_gang = any(match[key].value for key in ("minPods", "minResources", "queues"))
    if not is_by_gang and not read_label_selector(match["objectSelector"]):
        return
    strictest = [(spec["builtinMode"], "enforce"), (spec["fixedCapacity"], True)]
    strictest += [(spec["operators"], True), (spec["nodePools"], True)]
    strictest += [(at, "error") for at in spec["rules"].entries().values()]
    message = "a policy with an objectSelector cannot relax rules: anyone can add its label"
    if is_by_gang:
        message = "a policy that matches by size or queue cannot relax rules: users choose both"
        strictest += [(spec[key], True) for key in ("mutate", "kueue", "volcano", "yunikorn")]
    for at, value in strictest:
        if at and at.value != value:
            yield Problem(at, message, "Match by namespace instead, or remove this key.")


def _circular_queue(obj: Field, _: Collection[str]) -> Iterator[Problem]:
    if obj["spec", "match", "queues"].value and (at := obj["spec", "defaults", "queue"]):
        message = "a policy that matches by queue cannot choose the queue"
        yield Problem(at, message, "Put the default queue in a policy of its own.")


_CHECKS = (
    _name,
    _rule_ids,
    _quantities,
    _run_times,
    _label_keys,
    _validations,
    _dates,
    _levels,
    _selectors,
    _relaxations,
    _circular_queue,
)
