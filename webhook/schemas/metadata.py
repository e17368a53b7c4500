"""The part of every object that the API server checks by itself, and that no CRD spells out."""

from webhook.kube.fields import Json
from webhook.schemas.vocabulary import (
    ANYTHING,
    BOOLEAN,
    STRING,
    STRINGS,
    Required,
    closed,
    list_of,
    map_of,
)


def _text(pattern: str, longest: int, advice: str) -> Json:
    return {**STRING, "pattern": f"^({pattern})$", "maxLength": longest, "advice": advice}


_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_SUBDOMAIN = rf"{_LABEL}(\.{_LABEL})*"
_WORD = "[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_ENDS = "with a letter or digit at each end."
_WORD_ADVICE = f"up to 63 letters, digits, dashes, underscores and dots, {_ENDS}"
_KEY_ADVICE = f"After an optional prefix such as example.com/, use {_WORD_ADVICE}"
_NAME_ADVICE = f"Use lower-case letters, digits, dashes and dots, {_ENDS}"

_METADATA = closed(
    """creationTimestamp deletionGracePeriodSeconds deletionTimestamp generation managedFields
    resourceVersion selfLink uid""",
    name=_text(f"{_SUBDOMAIN}|", 253, _NAME_ADVICE),
    generateName=_text(f"{_SUBDOMAIN}-*|", 253, _NAME_ADVICE),
    namespace=_text(f"{_LABEL}|", 63, f"Use lower-case letters, digits and dashes, {_ENDS}"),
    labels={
        **map_of(_text(f"{_WORD}|", 63, f"Use {_WORD_ADVICE}")),
        "propertyNames": _text(f"({_SUBDOMAIN}/)?{_WORD}", 317, _KEY_ADVICE),
    },
    annotations={
        **map_of(STRING),
        "propertyNames": _text(f"(?i:{_SUBDOMAIN}/)?{_WORD}", 317, _KEY_ADVICE),
    },
    finalizers=STRINGS,
    ownerReferences=list_of(
        closed(
            apiVersion=Required(STRING),
            kind=Required(STRING),
            name=Required(STRING),
            uid=Required(STRING),
            controller=BOOLEAN,
            blockOwnerDeletion=BOOLEAN,
        )
    ),
)


def with_metadata(schema: Json) -> Json:
    """Status is left unchecked: controllers write it, and most kinds drop it on creation."""
    common = {"apiVersion": STRING, "kind": STRING, "metadata": _METADATA, "status": ANYTHING}
    return {**schema, "properties": {**schema.get("properties", {}), **common}}
