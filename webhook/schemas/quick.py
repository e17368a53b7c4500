"""Clearing a sound object without jsonschema, which is slow to import and to run."""

import re
from collections.abc import Callable
from typing import Any

from webhook.kube.fields import Json
from webhook.schemas.vocabulary import INT_OR_STRING, LIST_KEYS, LIST_TYPE

Test = Callable[[Any], bool]

_TYPES = {
    "object": (dict,),
    "array": (list,),
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
}


def quick_test(schema: Json) -> Test:
    """Its True is certain, and means no unlisted key either. False leaves the verdict open."""
    keywords = [key for key in schema if key in _BUILDERS and not _is_implied(key, schema)]
    tests = [_BUILDERS[key](schema[key], schema) for key in keywords]
    if len(tests) == 1:
        return tests[0]

    def passes_all(value: Any) -> bool:
        for test in tests:  # noqa: SIM110 (all() would double the time of the whole walk.)
            if not test(value):
                return False
        return True

    return passes_all


def _is_implied(keyword: str, schema: Json) -> bool:
    """The test of `properties` passes only a mapping, and only with listed keys."""
    argument = schema[keyword]
    return "properties" in schema and (
        (keyword == "type" and argument == "object")
        or (keyword == "additionalProperties" and isinstance(argument, bool))
    )


def _of_type(names: str | list[str], _: Json) -> Test:
    types = {t for name in ([names] if isinstance(names, str) else names) for t in _TYPES[name]}
    return lambda value: type(value) in types


def _with_properties(properties: Json, _: Json) -> Test:
    tests: dict[str, Test] = {}  # Filled as keys are met: a CRD has thousands, an object a few.

    def test(value: Any) -> bool:
        if type(value) is not dict:
            return False
        for key, item in value.items():
            if key not in tests:
                if key not in properties:
                    return False
                tests[key] = quick_test(properties[key])
            if not tests[key](item):
                return False
        return True

    return test


def _with_values(inner: Json | bool, _: Json) -> Test:
    if isinstance(inner, bool):
        return lambda _: inner
    test = quick_test(inner)
    return lambda value: type(value) is dict and all(map(test, value.values()))


def _with_items(inner: Json, _: Json) -> Test:
    """Of a list, or the keys of a mapping."""
    test = quick_test(inner)
    return lambda value: type(value) in (list, dict) and all(map(test, value))


def _with_keys(keys: list[str], _: Json) -> Test:
    return lambda value: type(value) is dict and None not in map(value.get, keys)


def _matching(pattern: str, _: Json) -> Test:
    try:
        search = re.compile(pattern, re.ASCII).search
    except re.error:  # It is in Go's syntax.
        return lambda _: False
    # Unlike Go's, Python's `$` matches before a line break.
    return lambda value: type(value) is not str or (value.isprintable() and bool(search(value)))


def _any_of(choices: list[Json], _: Json) -> Test:
    tests = [quick_test(choice) for choice in choices]
    return lambda value: any(test(value) for test in tests)


def repeated_items(items: list[Any], schema: Json) -> list[int]:
    """The indexes of those that a list of type map or set has had before."""
    if len(items) < 2 or schema.get(LIST_TYPE) not in ("map", "set"):
        return []
    keys, first = schema.get(LIST_KEYS), dict[str, int]()
    identities = [
        repr([*map(item.get, keys)] if keys and type(item) is dict else item) for item in items
    ]
    return [i for i, identity in enumerate(identities) if first.setdefault(identity, i) != i]


_SIZED = (str, list, dict)
_BUILDERS: dict[str, Callable[[Any, Json], Test]] = {
    "type": _of_type,
    "properties": _with_properties,
    "additionalProperties": _with_values,
    "items": _with_items,
    "propertyNames": _with_items,
    "required": _with_keys,
    "pattern": _matching,
    "anyOf": _any_of,
    "enum": lambda words, _: lambda v: type(v) is str and v in words,
    "minimum": lambda least, _: lambda v: type(v) is int and v >= least,
    "maximum": lambda most, _: lambda v: type(v) is int and v <= most,
    INT_OR_STRING: lambda *_: lambda v: type(v) in (int, str),
    LIST_TYPE: lambda _, schema: lambda v: type(v) is list and not repeated_items(v, schema),
    **dict.fromkeys(
        ("minLength", "minItems", "minProperties"),
        lambda least, _: lambda v: type(v) in _SIZED and len(v) >= least,
    ),
    **dict.fromkeys(
        ("maxLength", "maxItems", "maxProperties"),
        lambda most, _: lambda v: type(v) in _SIZED and len(v) <= most,
    ),
    # Too rare to be worth a test of their own.
    **dict.fromkeys(("exclusiveMinimum", "exclusiveMaximum"), lambda *_: lambda _: False),
    **dict.fromkeys(
        ("allOf", "oneOf", "not", "multipleOf", "uniqueItems"), lambda *_: lambda _: False
    ),
}
