"""The tree as it is now, with running pods subtracted. Only `explain` asks."""

from collections import Counter, defaultdict

from webhook.capacity.demand import POD_SLOTS
from webhook.capacity.tree import with_nodes
from webhook.cluster.core import holds_room
from webhook.cluster.state import Collection
from webhook.kube.fields import Field
from webhook.kube.nodes import Node
from webhook.kube.pods import defaulted, effective_request, read_pod
from webhook.kube.quantity import NANO
from webhook.model.topology import Domain
from webhook.structs import replace


def _footprint(pod: Field) -> tuple[str, dict[str, int]]:
    """Return its node, and what it holds there."""
    if not holds_room(pod.value):
        return "", {}
    request = effective_request(defaulted(read_pod(pod["spec"]), ()))
    held = {name: quantity.nanos for name, quantity in request.items()}
    return pod["spec", "nodeName"].text(), held | {POD_SLOTS: NANO}


def free_room(root: Domain, pods: Collection) -> Domain:
    """A cordoned or unready node stays in the tree, with no room."""
    used: dict[str, Counter[str]] = defaultdict(Counter)
    for _, (node_name, held) in pods.read_all(_footprint)[0]:
        used[node_name].update(held)

    def left_on(node: Node) -> Node:
        if not node.available:
            return replace(node, room={POD_SLOTS: 0})
        taken = used[node.name]
        return replace(node, room={r: max(has - taken[r], 0) for r, has in node.room.items()})

    return with_nodes(root, {node: left_on(node) for node in root.nodes}.get)
