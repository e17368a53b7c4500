"""What gangkeeper reads of YuniKorn: two ConfigMaps, and the keys that it gives meaning on pods."""

from webhook.cluster.config_maps import ConfigMaps

NAME = "yunikorn"
NAMES = frozenset([NAME])  # As a pod's schedulerName.

# The second overrides the first, key by key. Both are in the scheduler's namespace.
CONFIG_MAPS = ConfigMaps(
    ("yunikorn-defaults", "yunikorn-configs"),
    ("yunikorn", "yunikorn-system", "kube-system"),
    "yunikorn.namespace",
)

PREFIX = "yunikorn.apache.org/"

# On pods.
APP_ID = PREFIX + "app-id"
QUEUE = PREFIX + "queue"
TASK_GROUPS = PREFIX + "task-groups"
TASK_GROUP_NAME = PREFIX + "task-group-name"
GANG_OPTIONS = PREFIX + "schedulingPolicyParameters"
ALLOW_PREEMPTION = PREFIX + "allow-preemption"  # On PriorityClasses too.
PLACEHOLDER = f"internal.{PREFIX}placeholder"

# On namespaces.
PARENT_QUEUE = PREFIX + "parentqueue"
NAMESPACE_QUOTA = PREFIX + "namespace.quota"
NAMESPACE_GUARANTEED = PREFIX + "namespace.guaranteed"
NAMESPACE_MAX = PREFIX + "namespace.max."  # With cpu or memory: the older form of the quota.
