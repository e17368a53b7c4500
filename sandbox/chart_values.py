"""What the chart needs to know about its own values.yaml: the schema, and the defaults."""

from typing import Any

from webhook.definitions.schema import gang_kind_schema
from webhook.kube.fields import Json, Path
from webhook.policy.schema import policy_schema

# Mappings that are passed on whole. Any key is allowed, and one that the user removed stays away.
_PASSED_ON = {("resources",), ("nodeSelector",), ("podSecurityContext",)}
_BYTE = "(25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])"
_IPV4 = rf"({_BYTE}\.){{3}}{_BYTE}(/(3[0-2]|[12]?[0-9]))?"
_CIDR = f"^({_IPV4}|[0-9a-fA-F]*:[0-9a-fA-F:]+(/[0-9]+)?)$"
_TYPES = {bool: "boolean", int: "integer", str: "string", list: "array", dict: "object"}


def _narrower() -> dict[Path, Json]:
    """Return what a default's type does not say. Specs are here since no webhook is up at first."""
    policy = policy_schema()["properties"]["spec"]
    # With --reuse-values, Helm takes null for "as before", so false removes a policy too.
    or_removed = {"type": ["object", "boolean", "null"], "not": {"const": True}}
    return {
        ("failurePolicy",): {"enum": ["Fail", "Ignore"]},
        ("workloads", "failurePolicy"): {"enum": ["", "Fail", "Ignore"]},
        ("reporter", "interval"): {"pattern": "^[1-9][0-9]{0,4}[smh]$"},
        ("callers", "trusted"): {"items": {"type": "string", "pattern": _CIDR}},
        ("replicas",): {"minimum": 1},
        ("policies",): {"additionalProperties": policy | or_removed},
        ("kinds",): {"items": gang_kind_schema()["properties"]["spec"]},
    }


def _is_section(value: Any, path: Path) -> bool:
    return isinstance(value, dict) and bool(value) and path not in _PASSED_ON


def values_schema(values: Json) -> Json:
    narrower = _narrower()

    def schema_of(value: Any, path: Path) -> Json:
        schema = {"type": _TYPES[type(value)]} | narrower.get(path, {})
        if _is_section(value, path):
            inner = {key: schema_of(each, (*path, key)) for key, each in value.items()}
            schema |= {"additionalProperties": False, "properties": inner}
        return schema

    return schema_of({**values, "global": {}}, ())  # Helm gives `global` to a subchart.


def defaults_of(section: Json, path: Path = ()) -> Json:
    """Return what the templates put in the place of a value that is missing."""
    return {
        key: defaults_of(value, (*path, key)) if _is_section(value, (*path, key)) else value
        for key, value in section.items()
        if (*path, key) not in _PASSED_ON
    }
