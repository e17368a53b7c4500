"""KAI's kinds, and the labels and annotations that it reads."""

from webhook.kube.kinds import Kind, keeping, whole
from webhook.model.pod_group import min_member_field

NAME = "kai"
SCHEDULER_NAME = "kai-scheduler"

QUEUE_LABEL = "kai.scheduler/queue"
PROJECT_LABEL = "project"  # Names the queue where nothing else does.
NODE_POOL_LABEL = "kai.scheduler/node-pool"
PREEMPTIBILITY_LABEL = "kai.scheduler/preemptibility"
PRIORITY_CLASS_LABEL = "priorityClassName"

POD_GROUP = Kind(
    "scheduling.run.ai",
    ("v2alpha2",),
    "PodGroup",
    "podgroups",
    namespaced=True,
    version_marks={"subGroups": {"items": {"properties": {"name": {"pattern": True}}}}},
    size_fields=min_member_field,
    snapshot_spec=whole("""minMember minSubGroup preemptibility priorityClassName queue subGroups
        topologyConstraint"""),
)
QUEUE = Kind(
    "scheduling.run.ai",
    ("v2",),
    "Queue",
    "queues",
    trim=keeping(("labels",), spec={"parentQueue": True, "resources": True}),
)
TOPOLOGY = Kind("kai.scheduler", ("v1alpha1",), "Topology", "topologies", trim=keeping(spec=True))
