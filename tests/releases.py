"""Abridged CRDs, which show the installed release of a project."""

from tests.support import make
from webhook.kube.patch import put


def crd(name, *fields, served=()):
    """Each field is a dotted path in the schema of its spec."""
    properties = {"other": {"type": "string"}}
    for path in fields:
        properties = put(properties, tuple(path.split(".")), {"type": "string"})
    stored = put({}, ("schema", "openAPIV3Schema", "properties", "spec", "properties"), properties)
    spec = {"versions": [stored, *({"name": each, "served": True} for each in served)]}
    metadata = {"annotations": {"gangkeeper.dev/abridged": "true"}}
    return make("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, metadata, spec=spec)


KAI_0_14 = crd("podgroups.scheduling.run.ai", "preemptibility")
KAI_0_17 = crd(
    "podgroups.scheduling.run.ai", "preemptibility", "subGroups.items.properties.name.pattern"
)
KUBERAY_1_5 = crd("rayclusters.ray.io", "authOptions")
KUBERAY_1_7 = crd("rayclusters.ray.io", "authOptions", "upgradeStrategy")
