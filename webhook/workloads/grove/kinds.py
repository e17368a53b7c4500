"""Grove's kinds, and the fields that we read of them."""

from collections.abc import Iterator

from webhook.cluster.crds import NAME_ONLY
from webhook.kube.fields import Field
from webhook.kube.kinds import Kind, Mask, SizeField, keeping, whole
from webhook.kube.pod_fields import trim_job_pod

NAME = "grove"


_GROUP, _VERSIONS = "grove.io", ("v1alpha1",)

_trim_levels = keeping(spec={"levels": True, "schedulerTopologyBindings": True})

_FORMS = dict.fromkeys(("pack", "packDomain", "topologyName"), NAME_ONLY)
_MARKS: Mask = {"template": {"properties": {"topologyConstraint": {"properties": _FORMS}}}}

_KEPT_OF_SET: Mask = {
    "replicas": True,
    "template": {
        **whole("priorityClassName topologyConstraint"),
        "podCliqueScalingGroups": {
            **whole("name cliqueNames replicas minAvailable topologyConstraint"),
            "scaleConfig": whole("minReplicas maxReplicas"),
        },
        "cliques": {
            **whole("name labels annotations topologyConstraint"),
            "spec": {
                **whole("replicas minAvailable"),
                "autoScalingConfig": whole("minReplicas maxReplicas"),
                "podSpec": trim_job_pod,
            },
        },
    },
}
_KEPT_OF_GANG: Mask = {
    **whole("priorityClassName topologyConstraint topologyConstraintGroupConfigs"),
    "podgroups": whole("name minReplicas topologyConstraint"),
}


def _size_fields(clique_set: Field) -> Iterator[SizeField]:
    template = clique_set["spec", "template"]
    cliques = (clique["spec"] for clique in template["cliques"].each())
    for each in (*cliques, *template["podCliqueScalingGroups"].each()):
        yield SizeField(each["replicas"].path, same=(each["minAvailable"].path,))


POD_CLIQUE_SET = Kind(
    _GROUP,
    _VERSIONS,
    "PodCliqueSet",
    "podcliquesets",
    True,
    keeping(("uid", "labels"), spec=_KEPT_OF_SET),
    version_marks=_MARKS,
    size_fields=_size_fields,
    snapshot_spec=_KEPT_OF_SET,
)
POD_CLIQUE = Kind(
    _GROUP,
    _VERSIONS,
    "PodClique",
    "podcliques",
    True,
    keeping(("deletionTimestamp",), spec={"replicas": True}),
    is_optional=True,
    scale_path=("spec", "replicas"),
)
POD_GANG = Kind(
    "scheduler.grove.io", _VERSIONS, "PodGang", "podgangs", True, snapshot_spec=_KEPT_OF_GANG
)
BINDING = Kind(
    _GROUP, _VERSIONS, "ClusterTopologyBinding", "clustertopologybindings", trim=_trim_levels
)
# What a binding was called up to v0.1.0-alpha.8.
CLUSTER_TOPOLOGY = Kind(
    _GROUP, _VERSIONS, "ClusterTopology", "clustertopologies", trim=_trim_levels
)
