"""Volcano's kinds, and which generation of it is installed."""

from webhook.cluster.crds import CRD, spec_fields
from webhook.cluster.state import Lookups
from webhook.kube.kinds import Endings, Kind, Mask, keeping, whole
from webhook.model.pod_group import min_member_field

NAME = "volcano"
QUEUE_ANNOTATION = "scheduling.volcano.sh/queue-name"

QUEUE_LABEL = "volcano.sh/queue-name"
GROUP_ANNOTATIONS = ("scheduling.k8s.io/group-name", "scheduling.volcano.sh/group-name")
MIN_MEMBER_ANNOTATION = "scheduling.volcano.sh/group-min-member"
TOPOLOGY_MODE = "volcano.sh/network-topology-mode"

_MARKS: Mask = {"networkTopology": {"properties": {"highestTierAllowed": {"default": True}}}}
# Deployments and servers get their groups from these controllers, so they never wait for us.
_UNREVIEWED_NAMES = (
    "-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$",  # Volcano's own end in a UID.
    "^ray-.+-pg$",  # KubeRay
    "-[0-9]+-[4-9bcdf]{6,10}$",  # LeaderWorkerSet's end in an index and a hash.
)

POD_GROUP = Kind(
    "scheduling.volcano.sh",
    ("v1beta1",),
    "PodGroup",
    "podgroups",
    True,
    version_marks=_MARKS,
    is_looked_up=True,
    named_by=GROUP_ANNOTATIONS,
    unreviewed_names="|".join(_UNREVIEWED_NAMES),
    is_named_after_jobs=True,
    size_fields=min_member_field,
    endings=Endings(phases=("Completed",)),
    snapshot_spec=whole(
        """minMember minResources minTaskMember networkTopology priorityClassName queue
        subGroupPolicy"""
    ),
)
QUEUE = Kind(
    "scheduling.volcano.sh",
    ("v1beta1",),
    "Queue",
    "queues",
    trim=keeping(
        spec=dict.fromkeys(("parent", "capability", "guarantee"), True), status={"state": True}
    ),
)
HYPER_NODE = Kind(
    "topology.volcano.sh", ("v1alpha1",), "HyperNode", "hypernodes", trim=keeping(spec=True)
)


def is_before_1_14(cluster: Lookups) -> bool:
    """1.12 and 1.13 default the tier to 1 in the CRD, and have no virtual root or tier names."""
    if not cluster[CRD].objects:
        return False
    fields = spec_fields(POD_GROUP, cluster)
    return bool(fields and fields["networkTopology", "properties", "highestTierAllowed", "default"])
