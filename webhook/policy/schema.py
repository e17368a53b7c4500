"""The GangPolicy JSON Schema, and the CRD that is made from it."""

import json
from functools import cache
from pathlib import Path

from webhook.kube.fields import Json
from webhook.kube.kinds import Kind

GANG_POLICY = Kind(
    "gangkeeper.dev",
    ("v1alpha1",),
    "GangPolicy",
    "gangpolicies",
    # Everything but the metadata is kept, or a mistyped key would go unnoticed.
    trim=lambda obj: {**obj, "metadata": {"name": obj["metadata"]["name"]}},
    is_optional=True,
)


@cache
def policy_schema() -> Json:
    schema: Json = json.loads(Path(__file__).with_name("gangpolicy.schema.json").read_bytes())
    return schema


def policy_crd() -> Json:
    columns = [("Priority", "integer", ".spec.priority"), ("Mode", "string", ".spec.mode")]
    return crd_of(GANG_POLICY, policy_schema(), columns)


def crd_of(kind: Kind, schema: Json, columns: list[tuple[str, str, str]]) -> Json:
    """Make the CRD of one of our own kinds. A column is a name, a type and a path."""
    columns = [*columns, ("Age", "date", ".metadata.creationTimestamp")]
    version = {
        "name": kind.versions[0],
        "served": True,
        "storage": True,
        "additionalPrinterColumns": [
            {"name": name, "type": type_, "jsonPath": path} for name, type_, path in columns
        ],
        "schema": {"openAPIV3Schema": _structural(schema)},
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": kind.resource},
        "spec": {
            "group": kind.group,
            "scope": "Cluster",
            "names": {"kind": kind.name, "plural": kind.plural, "singular": kind.name.lower()},
            "versions": [version],
        },
    }


def _structural(schema: Json) -> Json:
    """Translate to the dialect of CRDs."""
    result: Json = {}
    for key, value in schema.items():
        if key == "properties":
            result[key] = {name: _structural(inner) for name, inner in value.items()}
        elif key == "additionalProperties" and value is False:
            # The API server would prune a mistyped key before the webhook could point it out.
            result["x-kubernetes-preserve-unknown-fields"] = True
        elif key in ("items", "additionalProperties"):
            result[key] = _structural(value)
        elif key == "type" and isinstance(value, list):
            result["x-kubernetes-int-or-string"] = True
        elif key != "$schema":
            result[key] = value
    return result
