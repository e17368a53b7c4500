"""The ConfigMaps in which schedulers keep their configuration.

Anyone can create one of the same name in their own namespace, so that must decide nothing, and is
never even read.
"""

from collections.abc import Callable
from typing import TypeVar

from webhook.cluster.state import Lookups, Stored
from webhook.kube.fields import Field, Malformed
from webhook.kube.kinds import Kind, Ref, keeping
from webhook.kube.yaml.reader import Unreadable, read_documents
from webhook.structs import Struct

T = TypeVar("T")

CONFIG_MAP = Kind("", ("v1",), "ConfigMap", "configmaps", True, keeping(data=True, binaryData=True))


class ConfigMaps(Struct, frozen=True):
    """Where one scheduler's are."""

    names: tuple[str, ...]
    usual_namespaces: tuple[str, ...]
    setting: str  # The policy key that names another namespace.

    def refs(self, namespace: str) -> list[Ref]:
        return [Ref(CONFIG_MAP, namespace, name) for name in self.names]

    def find(self, cluster: Lookups, stated_namespace: str | None) -> Stored | None:
        """For a scheduler that has only one. Its absence is not worth a live read."""
        (ref,) = self.refs(stated_namespace or self.usual_namespaces[0])
        if stored := cluster.state.get(ref):
            cluster.consulted.add(ref)
        return stored


def read_yaml(config_map: Field, key: str, read: Callable[[Field], T]) -> T | None:
    """Return None where the scheduler could not load it either."""
    try:
        text = config_map["data", key].text()
        document = next(read_documents(text.encode(errors="replace")), None)
        return read(Field(document.value)) if document else None
    except (Malformed, Unreadable):
        return None
