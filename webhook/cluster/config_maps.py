"""The ConfigMaps in which schedulers keep their configuration.

Anyone can create one of the same name in their own namespace, so that must decide nothing, and is
never even read.
"""

from webhook.kube.kinds import Kind, Ref, keeping
from webhook.structs import Struct

CONFIG_MAP = Kind("", ("v1",), "ConfigMap", "configmaps", True, keeping(data=True, binaryData=True))


class ConfigMaps(Struct, frozen=True):
    """Where one scheduler's are."""

    names: tuple[str, ...]
    usual_namespaces: tuple[str, ...]
    setting: str  # The policy key that names another namespace.

    def refs(self, namespace: str) -> list[Ref]:
        return [Ref(CONFIG_MAP, namespace, name) for name in self.names]
