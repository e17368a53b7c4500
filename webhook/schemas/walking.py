"""Defaulting and pruning as the API server does, and a quick test that all is in order."""

import re
from collections.abc import Callable
from typing import Any

from webhook.kube.fields import Field, Json, Path
from webhook.schemas.vocabulary import INT_OR_STRING, LIST_KEYS, LIST_TYPE, PRESERVE

_TYPES = {
    "object": (dict,),
    "array": (list,),
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
}


def prepared(value: Any, schema: Json, unlisted: list[tuple[Field, Json]], path: Path = ()) -> Any:
    """`value` with its defaults, and without nulls and unknown keys.

    Keys that their mapping's schema does not list are added to `unlisted`, with that schema.
    """
    if isinstance(value, list) and "items" in schema:
        items = schema["items"]
        return [prepared(item, items, unlisted, (*path, i)) for i, item in enumerate(value)]
    if not isinstance(value, dict) or schema.get("type") != "object":
        return value
    properties, others = schema.get("properties", {}), schema.get("additionalProperties")
    result = {}
    for key, item in value.items():
        inner = properties.get(key, others)
        if isinstance(inner, dict):
            if item is not None or inner.get("nullable"):
                result[key] = prepared(item, inner, unlisted, (*path, key))
        elif inner is True or schema.get("x-kubernetes-embedded-resource"):
            result[key] = item
        else:
            unlisted.append((Field(item, (*path, key)), schema))
            if schema.get(PRESERVE):
                result[key] = item
    for key, inner in properties.items():
        if "default" in inner and key not in result:
            result[key] = prepared(inner["default"], inner, [])
    return result


def is_plainly_valid(value: Any, schema: Json) -> bool:
    """True is certain. False leaves the verdict to jsonschema, which is slow to import and run."""
    for keyword, argument in schema.items():
        test = _TESTS.get(keyword)
        if test and not test(value, argument, schema):
            return False
    return True


def _has_type(value: Any, name: str | list[str], _: Json) -> bool:
    if isinstance(name, list):
        return any(type(value) in _TYPES.get(each, ()) for each in name)
    return type(value) in _TYPES.get(name, ())


def _has_properties(value: Any, properties: Json, _: Json) -> bool:
    if type(value) is not dict:
        return False
    for key, item in value.items():
        if key not in properties or not is_plainly_valid(item, properties[key]):
            return False
    return True


def _has_values(value: Any, inner: Json | bool, schema: Json) -> bool:
    if isinstance(inner, bool):
        return inner or "properties" in schema
    return type(value) is dict and all(is_plainly_valid(item, inner) for item in value.values())


def _has_items(value: Any, inner: Json, _: Json) -> bool:
    """Of a list, or the keys of a mapping."""
    return type(value) in (list, dict) and all(is_plainly_valid(item, inner) for item in value)


def _matches(value: Any, pattern: str, _: Json) -> bool:
    if type(value) is not str:
        return True
    try:
        # Where Python's expressions differ from Go's: `$` before a line break, and `\d`.
        return value.isprintable() and bool(re.search(pattern, value, re.ASCII))
    except re.error:
        return False


def repeated_items(items: list[Any], schema: Json) -> list[int]:
    """The indexes of those that a list of type map or set has had before."""
    if schema.get(LIST_TYPE) not in ("map", "set"):
        return []
    keys, first = schema.get(LIST_KEYS), dict[str, int]()
    identities = (
        repr([item.get(key) for key in keys] if keys and isinstance(item, dict) else item)
        for item in items
    )
    return [i for i, identity in enumerate(identities) if first.setdefault(identity, i) != i]


_TESTS: dict[str, Callable[[Any, Any, Json], bool]] = {
    "type": _has_type,
    "properties": _has_properties,
    "additionalProperties": _has_values,
    "items": _has_items,
    "propertyNames": _has_items,
    "pattern": _matches,
    "required": lambda v, keys, _: type(v) is dict and all(v.get(key) is not None for key in keys),
    "enum": lambda v, words, _: type(v) is str and v in words,
    "minimum": lambda v, least, _: type(v) is int and v >= least,
    "maximum": lambda v, most, _: type(v) is int and v <= most,
    "anyOf": lambda v, choices, _: any(is_plainly_valid(v, choice) for choice in choices),
    INT_OR_STRING: lambda v, *_: type(v) in (int, str),
    LIST_TYPE: lambda v, _, schema: type(v) is list and not repeated_items(v, schema),
    **dict.fromkeys(
        ("minLength", "minItems", "minProperties"),
        lambda v, least, _: type(v) in (str, list, dict) and len(v) >= least,
    ),
    **dict.fromkeys(
        ("maxLength", "maxItems", "maxProperties"),
        lambda v, most, _: type(v) in (str, list, dict) and len(v) <= most,
    ),
    **dict.fromkeys(
        (
            "allOf",
            "oneOf",
            "not",
            "multipleOf",
            "uniqueItems",
            "exclusiveMinimum",
            "exclusiveMaximum",
        ),
        lambda *_: False,
    ),
}
