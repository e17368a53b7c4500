"""Short ways to write a schema in the dialect of CRDs, and Kubernetes' own shared types."""

from webhook.kube.fields import Json
from webhook.schemas.pod import POD_TYPE, pod_types
from webhook.structs import Struct

PRESERVE = "x-kubernetes-preserve-unknown-fields"
INT_OR_STRING = "x-kubernetes-int-or-string"
LIST_TYPE, LIST_KEYS = "x-kubernetes-list-type", "x-kubernetes-list-map-keys"

ANYTHING: Json = {PRESERVE: True}
STRING: Json = {"type": "string"}
BOOLEAN: Json = {"type": "boolean"}
INTEGER: Json = {"type": "integer"}
NAME: Json = {**STRING, "minLength": 1}

_NUMBER = r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)"
QUANTITY: Json = {
    INT_OR_STRING: True,
    "pattern": f"^{_NUMBER}([KMGTPE]i|[numkMGTPE]|[eE]{_NUMBER})?$",
}


class Required(Struct, frozen=True):
    schema: Json


def closed(others: str = "", /, **fields: Json | Required) -> Json:
    """A mapping of which we know every key. `others` are those whose values we do not check."""
    required = {key: each.schema for key, each in fields.items() if isinstance(each, Required)}
    properties = {**dict.fromkeys(others.split(), ANYTHING), **fields, **required}
    schema = {"type": "object", "properties": properties}
    return {**schema, "required": list(required)} if required else schema


def growing(others: str = "", /, **fields: Json | Required) -> Json:
    """A mapping that some supported version may have more keys in."""
    return {**closed(others, **fields), PRESERVE: True}


def list_of(items: Json, keyed_by: str = "") -> Json:
    keys = {LIST_TYPE: "map", LIST_KEYS: [keyed_by]} if keyed_by else {}
    return {"type": "array", "items": items, **keys}


def map_of(values: Json) -> Json:
    return {"type": "object", "additionalProperties": values}


def one_of(*words: str) -> Json:
    return {**STRING, "enum": list(words)}


def at_least(minimum: int) -> Json:
    return {**INTEGER, "minimum": minimum}


STRINGS = list_of(STRING)
STRING_MAP = map_of(STRING)
RESOURCE_LIST = map_of(QUANTITY)

_POD_TYPES, _LENIENT_POD_TYPES = (pod_types(each, ANYTHING) for each in (QUANTITY, ANYTHING))
POD_SPEC, AFFINITY = _POD_TYPES["PodSpec"], _POD_TYPES["Affinity"]
RESOURCES, ENV = _POD_TYPES["ResourceRequirements"], list_of(_POD_TYPES["EnvVar"])
TOLERATIONS, VOLUMES = list_of(_POD_TYPES["Toleration"]), list_of(_POD_TYPES["Volume"])
VOLUME_MOUNTS = list_of(_POD_TYPES["VolumeMount"])
_REQUIREMENTS = list_of(closed(key=Required(STRING), operator=Required(STRING), values=STRINGS))
LABEL_SELECTOR = closed(matchLabels=STRING_MAP, matchExpressions=_REQUIREMENTS)
TEMPLATE_METADATA = closed("name namespace finalizers", labels=STRING_MAP, annotations=STRING_MAP)
# Some kinds take a whole ObjectMeta there, and generated manifests then have a creationTimestamp.
_ANY_METADATA = closed(
    """name generateName namespace finalizers ownerReferences creationTimestamp deletionTimestamp
    deletionGracePeriodSeconds generation managedFields resourceVersion selfLink uid""",
    labels=STRING_MAP,
    annotations=STRING_MAP,
)
POD_TEMPLATE = closed(metadata=_ANY_METADATA, spec=POD_SPEC)


def with_any_quantity(schema: Json) -> Json:
    """Kubernetes' own kinds take a bare 0.5 for a quantity, which a CRD refuses."""
    if schema is QUANTITY:
        return ANYTHING
    if POD_TYPE in schema:
        return _LENIENT_POD_TYPES[schema[POD_TYPE]]
    return {k: with_any_quantity(v) if isinstance(v, dict) else v for k, v in schema.items()}
