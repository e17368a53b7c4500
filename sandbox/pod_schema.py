"""Writes webhook/schemas/pod.json from the OpenAPI that the sandbox's kube-apiserver serves.

The names and types of the fields are Kubernetes' own: copyright The Kubernetes Authors, under the
Apache License 2.0. Their descriptions are left out.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sandbox.control_plane import ControlPlane
from webhook.kube.fields import Json

FILE = Path(__file__).parent.parent / "webhook" / "schemas" / "pod.json"

_CREDIT = "From the OpenAPI of Kubernetes {}. Copyright The Kubernetes Authors, Apache-2.0."
_POD_SPEC = "io.k8s.api.core.v1.PodSpec"
_LEAVES = ("Quantity", "IntOrString")
# `check` compiles the schema on every run, so what no job has today is left open.
_OPEN = ("EphemeralContainer", "ObjectMeta", "WindowsSecurityContextOptions")
_VOLUME_SOURCES = (
    *("ConfigMap", "CSI", "DownwardAPI", "EmptyDir", "Ephemeral", "HostPath", "Image", "NFS"),
    *("PersistentVolumeClaim", "Projected", "Secret"),
)
# The OpenAPI calls these required, and the API server takes a pod without them.
_OPTIONAL = (
    ("HTTPHeader", "value"),
    ("PreferredSchedulingTerm", "preference"),
    ("SleepAction", "seconds"),
    ("Sysctl", "value"),
)


def _type_of(schema: Json, schemas: Json, types: Json) -> Any:
    """Return a name, `[items]` for a list or `{"*": values}` for a map, and add to `types`."""
    if reference := schema.get("allOf", [schema])[0].get("$ref"):
        return _named(reference.rpartition("/")[2], schemas, types)
    if schema["type"] == "array":
        return [_type_of(schema["items"], schemas, types)]
    if schema["type"] == "object":
        return {"*": _type_of(schema["additionalProperties"], schemas, types)}
    return schema["type"]


def _named(full_name: str, schemas: Json, types: Json) -> str:
    name, schema = full_name.rpartition(".")[2], schemas[full_name]
    source = name.removesuffix("VolumeSource")
    if name in _OPEN or (source != name and source not in _VOLUME_SOURCES):
        return "any"
    if name not in _LEAVES and name not in types:
        required = [key for key in schema.get("required", ()) if (name, key) not in _OPTIONAL]
        # A type is added after those that it uses. A required field ends in "!".
        types[name] = {
            key + "!" * (key in required): _type_of(inner, schemas, types)
            for key, inner in schema["properties"].items()
        }
    return name


def pod_schema(plane: ControlPlane) -> str:
    types: Json = {}
    _named(_POD_SPEC, plane.call("GET", "/openapi/v3/api/v1").body["components"]["schemas"], types)
    version = plane.call("GET", "/version").body
    credit = json.dumps(_CREDIT.format(f"{version['major']}.{version['minor']}"))
    lines = ",\n".join(f"  {json.dumps(name)}: {json.dumps(each)}" for name, each in types.items())
    return f'{{"source": {credit}, "types": {{\n{lines}\n}}}}\n'


if __name__ == "__main__":
    with TemporaryDirectory() as folder, ControlPlane(Path(folder)) as running:
        FILE.write_text(pod_schema(running))
