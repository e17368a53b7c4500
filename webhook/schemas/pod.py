"""The schema of a pod's spec. `python -m sandbox.pod_schema` takes its types from Kubernetes."""

from pathlib import Path
from typing import Any

import orjson

from webhook.kube.fields import Json

# It names one of Kubernetes' types. Each is one mapping wherever it is used, and is compiled once.
POD_TYPE = "x-gangkeeper-pod-type"

_TYPES: dict[str, Json] = orjson.loads(Path(__file__).with_name("pod.json").read_bytes())["types"]
# Releases after that of pod.json have these too.
_NEWER = {
    "PodSpec": ("workloadRef", "schedulingGroup"),
    "PodCertificateProjection": ("userAnnotations",),
}
# These have had the same fields for years, so another is a slip. The other types grow.
_SETTLED = (
    *("Affinity", "EnvVar", "NodeAffinity", "NodeSelector", "NodeSelectorRequirement"),
    *("LabelSelector", "NodeSelectorTerm", "ResourceRequirements", "Toleration"),
)
_BY_NAME = {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]}


def pod_types(quantity: Json, anything: Json) -> dict[str, Json]:
    """Return the schema of each type by its name, given those of a quantity and of any value.

    Where a quantity is any value, the types are as Kubernetes decodes its own kinds. There, a null
    in a list of strings is an empty string.
    """
    schemas: dict[str, Json] = {name: {"type": name} for name in ("string", "integer", "boolean")}
    schemas |= {"Quantity": quantity, "any": anything, "IntOrString": anything}

    def schema_of(written: Any) -> Json:
        if isinstance(written, str):
            return schemas[written]
        if isinstance(written, dict):
            return {"type": "object", "additionalProperties": schema_of(written["*"])}
        if written == ["string"] and quantity is anything:
            return {"type": "array", "items": {"type": "string", "nullable": True}}
        keys = _BY_NAME if written == ["Container"] else {}
        return {"type": "array", "items": schema_of(written[0]), **keys}

    for name, fields in _TYPES.items():
        properties = {key.rstrip("!"): schema_of(each) for key, each in fields.items()}
        schemas[name] = {
            POD_TYPE: name,
            "type": "object",
            "properties": properties | dict.fromkeys(_NEWER.get(name, ()), anything),
            "required": [key[:-1] for key in fields if key[-1] == "!"],
            **({} if name in _SETTLED else anything),  # It may have any other key.
        }
    return schemas
