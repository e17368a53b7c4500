"""Judging values with jsonschema-rs, in the dialect of CRDs, and saying what to write instead."""

from collections.abc import Iterator
from typing import Any

from jsonschema_rs import Draft7Validator, RegexOptions, ValidationError

from webhook.kube.fields import Field, Json, Malformed, Path, dotted
from webhook.kube.patch import get
from webhook.kube.quantity import QuantityError, parse_quantity
from webhook.model.finding import Problem
from webhook.model.wording import quoted, suggestion
from webhook.schemas.pod import POD_TYPE
from webhook.schemas.vocabulary import INT_OR_STRING, LIST_KEYS, LIST_TYPE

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


class _ListType:
    """The one keyword of CRDs that JSON Schema has no equal of."""

    def __init__(self, schema: Json, *_: object) -> None:
        self._schema = schema

    def validate(self, items: Any) -> None:
        if _repeated_items(items, self._schema):
            raise ValueError("an item is repeated")


def _repeated_items(items: Any, schema: Json) -> list[int]:
    """Return the indexes of the items that a list of type map or set has had before."""
    if not isinstance(items, list) or schema[LIST_TYPE] not in ("map", "set"):
        return []
    keys, first = schema.get(LIST_KEYS), dict[str, int]()
    identities = [
        repr([*map(item.get, keys)] if keys and type(item) is dict else item) for item in items
    ]
    return [i for i, identity in enumerate(identities) if first.setdefault(identity, i) != i]


def validator_of(schema: Json, *, refuses_unlisted: bool = False) -> Draft7Validator:
    """Compile a CRD's schema. Patterns run in linear time, as they do in the API server."""
    shared: Json = {}
    root = _standard(schema, refuses_unlisted, shared)
    return Draft7Validator(
        {**root, "definitions": shared} if shared else root,
        pattern_options=RegexOptions(),
        validate_formats=False,
        keywords={LIST_TYPE: _ListType},
    )


def _standard(schema: Any, is_closed: bool, shared: Json) -> Any:
    """Translate from the dialect of CRDs. A pod's types go into `shared`, once each."""
    if not isinstance(schema, dict):
        return schema
    if POD_TYPE not in schema:
        return _translated(schema, is_closed, shared)
    if (name := str(id(schema))) not in shared:
        shared[name] = _translated(schema, is_closed, shared)
    return {"$ref": f"#/definitions/{name}"}


def _translated(schema: Json, is_closed: bool, shared: Json) -> Json:
    """Each keyword stays at its path."""
    result = {key: value for key, value in schema.items() if not key.startswith("$")}
    for key in result.keys() & {"items", "additionalProperties", "not"}:
        result[key] = _standard(schema[key], is_closed, shared)
    for key in result.keys() & {"allOf", "anyOf", "oneOf"}:
        result[key] = [_standard(each, False, shared) for each in schema[key]]
    if "properties" in schema:
        result["properties"] = {
            k: _standard(v, is_closed, shared) for k, v in schema["properties"].items()
        }
        result.setdefault("additionalProperties", not is_closed)
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if result.pop(exclusive, False) and bound in result:
            result[exclusive] = result.pop(bound)
    if types := ["integer", "string"] if schema.get(INT_OR_STRING) else schema.get("type"):
        result["type"] = [*([types] if isinstance(types, str) else types)]
        result["type"] += ["null"] if schema.get("nullable") else []
        if "integer" in result["type"]:  # To JSON Schema 1e19 is an integer, and to Go it is none.
            return {"minimum": -(2**63), "maximum": 2**63 - 1, **result}
    return result


def value_problems(
    obj: Json, schema: Json, validator: Draft7Validator
) -> Iterator[tuple[Problem, bool]]:
    """Yield one for each faulty field, with whether a cluster could have stored it all the same."""
    first: dict[Path, tuple[str, Field, Json]] = {}
    for error in validator.iter_errors(obj):
        steps = tuple(step for step in error.evaluation_path if step != "$ref")
        keyword, inner = str(steps[-1]), get(schema, steps[:-1])
        if keyword in ("minimum", "maximum") and keyword not in inner:
            keyword = "type"
        for at in _faulty_fields(error, keyword, inner):
            if at.path not in first or keyword == "type":
                first[at.path] = keyword, at, inner
    for keyword, at, inner in first.values():
        yield _explained(keyword, at, inner), keyword not in ("type", "required")


def _faulty_fields(error: ValidationError, keyword: str, schema: Json) -> list[Field]:
    """Some errors are reported on a mapping or a list, and are about one of its children."""
    path, value = tuple(error.instance_path), error.instance
    details: Any = error.kind.as_dict()
    if keyword == "required":
        return [Field(None, (*path, details["property"]))]
    if error.kind.name == "propertyNames":
        return [Field(details["error"].instance, (*path, details["error"].instance))]
    if keyword == LIST_TYPE:
        return [Field(None, (*path, index)) for index in _repeated_items(value, schema)]
    return [Field(value, path)]


def _explained(keyword: str, at: Field, schema: Json) -> Problem:
    name = _name_of(at)
    is_quantity = INT_OR_STRING in schema and "pattern" in schema
    match INT_OR_STRING if keyword == "type" and schema.get(INT_OR_STRING) else keyword:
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
        bound = _BOUNDS[keyword].format(schema[keyword])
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
        return "Put it in quotes."  # The value may be a secret, or 1.1 where 1.10 was written.
    if wanted == "integer" and isinstance(value, str) and value.removeprefix("-").isdecimal():
        return f"Write {value[:20]} without quotes."
    if wanted == "boolean" and isinstance(value, str) and value.lower() in ("true", "false"):
        return f"Write {value.lower()} without quotes."
    if wanted == "array":
        return 'Write it as a list: each item on a line that starts with "- ".'
    return f"Write {_TYPE_NAMES[wanted]}."
