"""CustomResourceDefinitions, from which the installed version of a system can be told."""

from typing import Any

from webhook.cluster.state import ClusterState, Lookups
from webhook.kube.fields import Field, Json
from webhook.kube.kinds import Kind, Mask, Ref, keeping, pick
from webhook.kube.patch import get, put

CRD = Kind(
    "apiextensions.k8s.io",
    ("v1",),
    "CustomResourceDefinition",
    "customresourcedefinitions",
    trim=keeping(spec=True),
)

# Marks a CRD that tells its system's version, but is no schema to check objects against.
_ABRIDGED = "gangkeeper.dev/abridged"

NAME_ONLY: Mask = {"type": True}  # Keeps enough of a field's schema to show that it exists.


def _spec_properties(crd: Field) -> Field:
    versions = crd["spec", "versions"].each()
    stored = next((version for version in versions if version["storage"].value), None)
    schema = (stored or next(iter(versions), Field(None)))["schema", "openAPIV3Schema"]
    fields = schema["properties", "spec", "properties"]
    return fields if fields.mapping() else Field(None)  # With no fields, it tells no version.


def spec_fields(kind: Kind, cluster: Lookups) -> Field:
    """The schemas of the fields under a kind's `spec`; absent where its CRD is not known."""
    return fields_of(kind.resource, cluster)


def fields_of(name: str, cluster: Lookups) -> Field:
    # Not `find`: no live read is worth making for a CRD that the watch has not seen.
    crd = cluster.state.get(Ref(CRD, "", name))
    return crd.read(_spec_properties) if crd else Field(None)


def _served(crd: Field) -> frozenset[str]:
    versions = crd["spec", "versions"].each()
    return frozenset(each["name"].text() for each in versions if each["served"].flag())


def served_versions(name: str, cluster: Lookups) -> frozenset[str]:
    """Return nothing where the CRD is not known."""
    crd = cluster.state.get(Ref(CRD, "", name))
    return crd.read(_served) if crd else frozenset()


def abridged(crd: Json, kind: Kind) -> Json:
    """A few lines instead of thousands, for which `spec_fields` still tells the version."""
    fields = _spec_properties(Field(crd)).mapping()
    mask: Mask = {**dict.fromkeys(fields, NAME_ONLY), **(kind.version_marks or {})}
    kept = pick(fields, mask)
    version = put({}, ("schema", "openAPIV3Schema", "properties", "spec", "properties"), kept)
    served = [{"name": name, "served": True} for name in sorted(_served(Field(crd)))]
    return {
        "apiVersion": CRD.api_version,
        "kind": CRD.name,
        "metadata": {"name": crd["metadata"]["name"], "annotations": {_ABRIDGED: "true"}},
        "spec": {"versions": [version, *served]},
    }


def served_schemas(kind: Kind, state: ClusterState) -> dict[str, Json]:
    """The whole schema of each served version. Empty where the state has no such CRD."""
    crd = state.get(Ref(CRD, "", kind.resource))
    if crd is None or get(crd.obj, ("metadata", "annotations", _ABRIDGED)):
        return {}
    return {
        version["name"].text(): schema.mapping()
        for version in crd.field["spec", "versions"].each()
        if version["served"].flag() and (schema := version["schema", "openAPIV3Schema"])["type"]
    }


def without_descriptions(crd: Json) -> Json:
    """The whole schemas, at a fifth of their size."""
    mask: Mask = {"versions": {"name": True, "served": True, "storage": True, "schema": True}}
    return {
        "apiVersion": CRD.api_version,
        "kind": CRD.name,
        "metadata": {"name": crd["metadata"]["name"]},
        "spec": undescribed(pick(crd["spec"], mask)),
    }


def undescribed(value: Any) -> Any:
    if isinstance(value, list):
        return [undescribed(item) for item in value]
    if not isinstance(value, dict):
        return value
    # A field may itself be called description, and then has a schema for its value.
    kept = ((k, v) for k, v in value.items() if k != "description" or not isinstance(v, str))
    return {key: item if key == "default" else undescribed(item) for key, item in kept}
