"""What gangkeeper reads of YuniKorn: two ConfigMaps, and the keys that it gives meaning on pods."""

from webhook.kube.kinds import Kind, keeping

NAME = "yunikorn"

# The second overrides the first, key by key. Both are in the scheduler's namespace.
CONFIG_MAP_NAMES = ("yunikorn-defaults", "yunikorn-configs")
CONFIG_MAP = Kind(
    "",
    ("v1",),
    "ConfigMap",
    "configmaps",
    namespaced=True,
    trim=keeping(data=True, binaryData=True),
    only=CONFIG_MAP_NAMES,
)
