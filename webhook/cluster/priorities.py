"""The priority that the API server gives a pod."""

from webhook.cluster.core import PRIORITY_CLASS
from webhook.cluster.indexes import index
from webhook.cluster.state import Collection, Lookups
from webhook.kube.fields import Field
from webhook.structs import Struct

HIGHEST = 2**31


class Priority(Struct, frozen=True):
    class_name: str
    value: int
    preempts: bool = True
    is_default: bool = False


# Every cluster has these, whether or not a hand-written state lists them.
SYSTEM_CLASSES = {
    "system-cluster-critical": Priority("system-cluster-critical", 2_000_000_000),
    "system-node-critical": Priority("system-node-critical", 2_000_001_000),
}


def _read(obj: Field) -> Priority:
    name, preempts = obj["metadata", "name"].text(), obj["preemptionPolicy"].value != "Never"
    return Priority(name, obj["value"].integer(0), preempts, obj["globalDefault"].flag())


@index()
def priorities_in(classes: Collection) -> dict[str, Priority]:
    """Return them by name. Under the empty name is that of a pod that names no class."""
    named = {ref.name: each for ref, each in classes.read_all(_read)[0]}
    defaults = (each for each in named.values() if each.is_default)
    return (
        SYSTEM_CLASSES | named | {"": min(defaults, key=lambda p: p.value, default=Priority("", 0))}
    )


def priority_of(name: str, cluster: Lookups) -> Priority | None:
    """Return None for a class that is not known."""
    return priorities_in(cluster[PRIORITY_CLASS]).get(name)
