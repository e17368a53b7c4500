"""CustomResourceDefinitions, from which the installed version of a system can be told."""

from webhook.cluster.state import Lookups
from webhook.kube.fields import Field
from webhook.kube.kinds import Kind, Ref, keeping

CRD = Kind(
    "apiextensions.k8s.io",
    ("v1",),
    "CustomResourceDefinition",
    "customresourcedefinitions",
    trim=keeping(spec=True),
    only=("trainjobs.trainer.kubeflow.org", "podgroups.scheduling.volcano.sh"),
)


def _spec_properties(crd: Field) -> Field:
    versions = crd["spec", "versions"].each()
    stored = next((version for version in versions if version["storage"].value), None)
    schema = (stored or next(iter(versions), Field(None)))["schema", "openAPIV3Schema"]
    return schema["properties", "spec", "properties"]


def spec_fields(kind: Kind, cluster: Lookups) -> Field:
    """The schemas of the fields under a kind's `spec`; absent where its CRD is not known."""
    # Not `find`: no live read is worth making for a CRD that the watch has not seen.
    crd = cluster.state.get(Ref(CRD, "", kind.resource))
    return crd.read(_spec_properties) if crd else Field(None)
