"""The job of TorchElastic's controller, whose definition is built in."""

from functools import partial

from webhook.contracts import Operator
from webhook.definitions.model import Definition, RolePaths
from webhook.kube.fields import Field
from webhook.kube.kinds import Endings, Kind, whole
from webhook.kube.pod_fields import KEPT_OF_TEMPLATE
from webhook.model.workload import Bound, Role
from webhook.structs import replace
from webhook.workloads.defined.kinds import size_fields_in
from webhook.workloads.defined.reading import adapter_of, kind_unusable

_DEFINITION = Definition(
    "elastic.pytorch.org",
    ("v1alpha1",),
    "ElasticJob",
    "elasticjobs",
    roles=(RolePaths(each=("spec", "replicaSpecs"), template=("template",), count=("replicas",)),),
)
ELASTIC_JOB = Kind(
    _DEFINITION.group,
    _DEFINITION.versions,
    _DEFINITION.kind,
    _DEFINITION.resource,
    namespaced=True,
    size_fields=partial(size_fields_in, _DEFINITION),
    endings=Endings(("Succeeded", "Failed")),
    snapshot_spec={
        "minReplicas": True,
        "replicaSpecs": {"Worker": {**whole("replicas"), "template": KEPT_OF_TEMPLATE}},
    },
)


def _with_minimum(job: Field, role: Role) -> Role:
    """Its `maxReplicas` only bounds the rendezvous, and adds no pods."""
    least = job["spec", "minReplicas"]
    return replace(role, minimum=Bound(max(least.integer(0), 1), least)) if least else role


TORCHELASTIC = Operator(
    name="torchelastic",
    kinds=(ELASTIC_JOB,),
    adapters=(adapter_of(ELASTIC_JOB, _DEFINITION, _with_minimum),),
    checks=(kind_unusable,),
)
