"""Kueue's kinds, and the fields that we read of them."""

from webhook.cluster.crds import NAME_ONLY
from webhook.kube.kinds import Endings, Kind, Mask, keeping, whole
from webhook.kube.pod_fields import KEPT_OF_TEMPLATE

NAME = "kueue"
GROUP = "kueue.x-k8s.io"
DEFAULT_QUEUE = "default"  # Kueue's webhook fills it in, where a LocalQueue has this name.
QUEUE_LABEL = f"{GROUP}/queue-name"
PRIORITY_LABEL = f"{GROUP}/priority-class"

ELASTIC_ANNOTATION = f"{GROUP}/elastic-job"

_VERSIONS = ("v1beta2", "v1beta1")
_CONDITIONS: Mask = {"conditions": whole("type status reason")}
_QUOTAS: Mask = {"resourceGroups": True}

LOCAL_QUEUE = Kind(
    GROUP,
    _VERSIONS,
    "LocalQueue",
    "localqueues",
    namespaced=True,
    trim=keeping(spec={"clusterQueue": True, "stopPolicy": True}),
)
CLUSTER_QUEUE = Kind(
    GROUP,
    _VERSIONS,
    "ClusterQueue",
    "clusterqueues",
    trim=keeping(
        spec={
            **_QUOTAS,
            **dict.fromkeys(("cohortName", "cohort"), True),  # The second is v1beta1's.
            **dict.fromkeys(("namespaceSelector", "stopPolicy"), True),
            **dict.fromkeys(("admissionChecksStrategy", "admissionChecks"), True),
            "flavorFungibility": {"whenCanBorrow": True},
        },
        status=_CONDITIONS,
    ),
    version_marks={"resourceGroups": NAME_ONLY},  # It is the served versions that tell.
)
COHORT = Kind(
    GROUP,
    _VERSIONS,
    "Cohort",
    "cohorts",
    trim=keeping(spec={**_QUOTAS, "parentName": True}),
    is_optional=True,
)
FLAVOR = Kind(GROUP, _VERSIONS, "ResourceFlavor", "resourceflavors", trim=keeping(spec=True))
TOPOLOGY = Kind(GROUP, _VERSIONS, "Topology", "topologies", trim=keeping(spec={"levels": True}))
ADMISSION_CHECK = Kind(
    GROUP,
    _VERSIONS,
    "AdmissionCheck",
    "admissionchecks",
    trim=keeping(spec={"controllerName": True}, status=_CONDITIONS),
)
WORKLOAD_PRIORITY = Kind(
    GROUP, _VERSIONS, "WorkloadPriorityClass", "workloadpriorityclasses", trim=keeping(value=True)
)
# Only `why` and `capacity` read it.
WORKLOAD = Kind(
    GROUP,
    _VERSIONS,
    "Workload",
    "workloads",
    namespaced=True,
    endings=Endings(("Finished",)),
    snapshot_spec={
        **whole("active queueName priority priorityClassName priorityClassRef"),
        "podSets": {**whole("name count minCount topologyRequest"), "template": KEPT_OF_TEMPLATE},
    },
)

KINDS = (
    WORKLOAD,
    LOCAL_QUEUE,
    CLUSTER_QUEUE,
    COHORT,
    FLAVOR,
    TOPOLOGY,
    ADMISSION_CHECK,
    WORKLOAD_PRIORITY,
)
