"""Judging values with jsonschema, in the dialect of CRDs, and saying what to write instead."""

from collections.abc import Iterator
from typing import Any

import re2
from jsonschema import Draft4Validator, ValidationError, validators

from webhook.kube.fields import Field, Json, Malformed, dotted
from webhook.kube.quantity import QuantityError, parse_quantity
from webhook.model.finding import Problem
from webhook.model.wording import quoted, suggestion
from webhook.schemas.quick import repeated_items
from webhook.schemas.vocabulary import INT_OR_STRING, LIST_KEYS, LIST_TYPE

Errors = Iterator[ValidationError]

_TYPE_NAMES = {
    "object": "a mapping",
    "array": "a list",
    "string": "a string",
    "integer": "an integer",
    "number": "a number",
    "boolean": "true or false",
}
_BOUNDS = {
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "minLength": "must have at least {} characters",
    "maxLength": "must have at most {} characters",
    "minItems": "must have at least {} items",
    "maxItems": "must have at most {} items",
    "minProperties": "must have at least {} keys",
    "maxProperties": "must have at most {} keys",
}


def _type(validator: Any, name: str, value: Any, schema: Json) -> Errors:
    if not validator.is_type(value, name) and not (value is None and schema.get("nullable")):
        yield ValidationError("")


def _int_or_string(_: Any, is_set: bool, value: Any, __: Json) -> Errors:
    if is_set and type(value) not in (int, str):
        yield ValidationError("")


def _pattern(_: Any, pattern: str, value: Any, __: Json) -> Errors:
    if isinstance(value, str) and not re2.search(pattern, value):  # Go's syntax, not Python's.
        yield ValidationError("")


def _required(_: Any, keys: list[str], value: Any, __: Json) -> Errors:
    if isinstance(value, dict):
        yield from (ValidationError("", path=[key]) for key in keys if key not in value)


def _property_names(validator: Any, schema: Json, value: Any, _: Json) -> Errors:
    for key in value if isinstance(value, dict) else ():
        yield from validator.descend(key, schema, path=key)


def _list_type(_: Any, __: str, value: Any, schema: Json) -> Errors:
    for index in repeated_items(value, schema) if isinstance(value, list) else ():
        yield ValidationError("", path=[index])


_Validator = validators.extend(  # type: ignore[no-untyped-call]
    Draft4Validator,
    {
        "type": _type,
        "pattern": _pattern,
        "required": _required,
        "propertyNames": _property_names,
        INT_OR_STRING: _int_or_string,
        LIST_TYPE: _list_type,
    },
)


def value_problems(obj: Json, schema: Json) -> Iterator[tuple[Problem, bool]]:
    """One for each faulty field, with whether a cluster could have stored it all the same."""
    first: dict[tuple[Any, ...], ValidationError] = {}
    for error in _Validator(schema).iter_errors(obj):
        path = tuple(error.absolute_path)
        if path not in first or error.validator in ("type", INT_OR_STRING):
            first[path] = error
    for path, error in first.items():
        is_storable = error.validator not in ("type", INT_OR_STRING, "required")
        yield _explained(error, Field(error.instance, path)), is_storable


def _explained(error: ValidationError, at: Field) -> Problem:
    schema: Any = error.schema
    name = _name_of(at)
    is_quantity = INT_OR_STRING in schema and "pattern" in schema
    match keyword := str(error.validator):
        case "required":
            return Problem(at, f"{dotted(at.path)} is missing", "Add it: the field is required.")
        case "type":
            wrong = Malformed(at, _TYPE_NAMES[schema["type"]])
            return Problem(at, f"{name} {wrong}", _retyping(at.value, schema["type"]))
        case "x-kubernetes-int-or-string" if is_quantity and type(at.value) is float:
            message = f"{name}: {at.value} has no quotes, and a bare number must be whole"
            return Problem(at, message, _as_quantity(at.value))
        case "x-kubernetes-int-or-string":
            return Problem(at, f"{name} {Malformed(at, 'an integer or a string')}")
        case "enum":
            hint = suggestion(str(at.value), map(str, schema["enum"]))
            return Problem(at, f"{name} cannot be {quoted(at.value)}", hint)
        case "pattern" if is_quantity:
            hint = 'Write a quantity such as 8, "500m" or "64Gi".'
            return Problem(at, f"{quoted(at.value)} for {name} is not a quantity", hint)
        case "pattern":
            hint = schema.get("advice") or f"It must match {schema['pattern']}"
            return Problem(at, f"{quoted(at.value)} is not valid in {dotted(at.path[:2])}", hint)
        case "x-kubernetes-list-type":
            same = " and ".join(schema.get(LIST_KEYS, ["value"]))
            message = f"{name} has the same {same} as an earlier item"
            return Problem(at, message, "Remove one of the two, or merge them.")
    if keyword in _BOUNDS:
        bound = _BOUNDS[keyword].format(error.validator_value)
        return Problem(at, f"{name} {bound}".replace("have at least 1 characters", "not be empty"))
    return Problem(at, f"{name} does not satisfy its schema's {keyword}")


def _name_of(at: Field) -> str:
    return dotted(at.path[-2:]) if isinstance(at.path[-1], int) else at.path[-1]


def _as_quantity(number: float) -> str:
    try:
        return f'Write "{number}" in quotes, or {parse_quantity(number)}.'
    except QuantityError:
        return ""


def _retyping(value: Any, wanted: str) -> str:
    if wanted == "string" and isinstance(value, bool):
        return (
            "Put it in quotes: YAML reads a bare true, yes, on, y and their opposites as booleans."
        )
    if wanted == "string" and isinstance(value, int | float):
        return f'Put it in quotes: "{value}".'
    if wanted == "integer" and isinstance(value, str) and value.removeprefix("-").isdecimal():
        return f"Write {value[:20]} without quotes."
    if wanted == "boolean" and isinstance(value, str) and value.lower() in ("true", "false"):
        return f"Write {value.lower()} without quotes."
    if wanted == "array":
        return 'Write it as a list: each item on a line that starts with "- ".'
    return f"Write {_TYPE_NAMES[wanted]}."
