"""The facts and the schema of a kind, as far as its definition gives them."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from webhook.contracts import SpecSchema
from webhook.definitions.model import DefinedKind, Definition, Keys
from webhook.kube.excerpts import excerpt
from webhook.kube.fields import Field, Json, Malformed, Path
from webhook.kube.kinds import Endings, Kind, SizeField, pick
from webhook.kube.patch import get
from webhook.kube.pod_fields import KEPT_OF_TEMPLATE
from webhook.schemas import vocabulary as v

# A definition does not say how its jobs end, so these are the words that operators commonly use.
_ENDED = ("Succeeded", "Complete", "Completed", "Failed")


def defined_kind(definition: Definition) -> Kind:
    return DefinedKind(
        definition.group,
        definition.versions,
        definition.kind,
        definition.resource,
        namespaced=True,
        size_fields=partial(size_fields_in, definition),
        suspend_path=definition.suspend,
        endings=Endings() if definition.is_server else Endings(_ENDED, _ENDED),
        children=(("*", "*"),),  # A definition does not say what its controller makes.
        snapshot_spec=partial(_kept_of_spec, definition),
    )


def size_fields_in(definition: Definition, obj: Field) -> Iterator[SizeField]:
    for paths, start in definition.places(obj):
        if paths.count and start[paths.template]:
            most = (start[paths.max_count].path,) if paths.max_count else ()
            yield SizeField(start[paths.count].path, same=most)


def _named_values(definition: Definition, obj: Field) -> Iterator[tuple[Path, Any]]:
    """A value of another type than is expected could hold anything, and is left out."""

    def typed(start: Field, keys: Keys, *types: type) -> Iterator[tuple[Path, Any]]:
        if keys and type(value := get(start.value, keys)) in types:
            yield (*start.path, *keys), pick(value, KEPT_OF_TEMPLATE)

    yield from typed(obj, definition.suspend, bool)
    for paths in definition.roles:
        with suppress(Malformed):
            for start in paths.starts(obj):
                yield start.path, {}
                yield from typed(start, paths.template, dict)
                yield from typed(start, paths.name_at, str)
                yield from typed(start, paths.count, int, float)
                yield from typed(start, paths.max_count, int, float)


def _kept_of_spec(definition: Definition, spec: Any) -> Any:
    return excerpt(_named_values(definition, Field({"spec": spec}))).get("spec", {})


def spec_schema(definition: Definition) -> SpecSchema:
    """List the fields that the definition names. The kind may have any others."""
    root = _with_field({}, definition.suspend, v.BOOLEAN)
    for paths in definition.roles:
        fields = {} if paths.each else root
        for keys, schema in (
            ((*paths.template, "metadata"), v.POD_TEMPLATE["properties"]["metadata"]),
            ((*paths.template, "spec"), v.POD_SPEC),
            (paths.count, v.INTEGER),
            (paths.max_count, v.INTEGER),
        ):
            fields = _with_field(fields, keys, schema)
        either = {"items": fields, "additionalProperties": fields}
        root = _with_field(root, paths.each, either) if paths.each else fields
    return SpecSchema(get(root, ("properties", "spec")) or v.growing())


def _with_field(parent: Json, keys: Keys, schema: Json) -> Json:
    if not keys:
        return parent
    known = parent.get("properties", {})
    child = _with_field(known.get(keys[0], {}), keys[1:], schema) if keys[1:] else schema
    return v.growing(**{**known, keys[0]: child})
