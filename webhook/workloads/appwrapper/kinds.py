"""The facts and the schema of an AppWrapper."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from webhook.contracts import SpecSchema
from webhook.kube.excerpts import excerpt
from webhook.kube.fields import Field, Malformed, Path
from webhook.kube.kinds import Endings, Kind, SizeField, pick, whole
from webhook.kube.pod_fields import KEPT_OF_METADATA, KEPT_OF_TEMPLATE
from webhook.schemas import vocabulary as v
from webhook.workloads.appwrapper.components import (
    adapter_for,
    components_of,
    declared_template,
    pod_sets_of,
)

_IDENTITY = {**whole("apiVersion kind"), "metadata": whole("name generateName namespace")}


def _size_fields(wrapper: Field) -> Iterator[SizeField]:
    for component in components_of(wrapper):
        adapter, obj = adapter_for(component), component["template"]
        if adapter is None:
            yield from (SizeField(each.at.path) for each in pod_sets_of(component) if each.at.path)
            continue
        for own in adapter.kind.size_fields(Field(obj.value)):
            path, same, totals, derived = (
                tuple((*obj.path, *each) for each in paths)
                for paths in ([own.path], own.same, own.totals, own.derived)
            )
            beside = path[0][:-1]
            totals += tuple(
                each["replicas"].path
                for each in component["podSets"].each()
                if declared_template(component, each).path[: len(beside)] == beside
            )
            yield SizeField(path[0], same, totals, derived)


def _kept_of_component(component: Field) -> Iterator[tuple[Path, Any]]:
    adapter, obj = adapter_for(component), component["template"]
    yield obj.path, pick(obj.mapping(), _IDENTITY)
    for pod_set in component["podSets"].each():
        yield pod_set.path, pick(pod_set.mapping(), whole("path replicas"))
    if adapter:
        kind, spec = adapter.kind, {"spec": obj["spec"].mapping()}
        yield obj.path, pick(obj.value, {"metadata": KEPT_OF_METADATA})
        yield (
            obj.path,
            kind.trim(spec) if kind.trim else pick(spec, {"spec": kind.snapshot_spec or {}}),
        )
        return
    for each in pod_sets_of(component):
        yield each.template.path, pick(each.template.mapping(), KEPT_OF_TEMPLATE)
        if each.at:
            yield each.at.path, each.pods


def _kept_of_spec(spec: Any) -> Any:
    """Of a component with no pods, such as a Secret, only the kind and the name are kept."""
    wrapper, parts = Field({"spec": spec}), list[tuple[Path, Any]]()
    with suppress(Malformed):
        parts.append((("spec",), pick(wrapper["spec"].mapping(), whole("suspend managedBy"))))
        for component in components_of(wrapper):
            with suppress(Malformed):
                parts += _kept_of_component(component)
    return excerpt(parts).get("spec", {})


APP_WRAPPER = Kind(
    "workload.codeflare.dev",
    ("v1beta2",),
    "AppWrapper",
    "appwrappers",
    namespaced=True,
    size_fields=_size_fields,
    suspend_path=("spec", "suspend"),
    endings=Endings(phases=("Succeeded", "Failed")),
    snapshot_spec=_kept_of_spec,
)

_POD_SET = v.growing(path=v.Required(v.STRING), replicas=v.INTEGER, annotations=v.STRING_MAP)
_COMPONENT = v.growing(
    "podSetInfos",
    annotations=v.STRING_MAP,
    podSets=v.list_of(_POD_SET),
    template=v.Required(v.ANYTHING),
)
SCHEMA = SpecSchema(
    v.growing(suspend=v.BOOLEAN, managedBy=v.STRING, components=v.Required(v.list_of(_COMPONENT)))
)
