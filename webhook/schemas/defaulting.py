"""Defaulting and pruning, as the API server does before it calls a webhook."""

from typing import Any

from webhook.kube.fields import Field, Json, Path
from webhook.schemas.vocabulary import PRESERVE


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
