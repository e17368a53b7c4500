"""The nodes that pools may yet add. They count towards "may fit", and never towards a proof."""

from collections.abc import Iterator, Mapping

from webhook.capacity.demand import PLENTY
from webhook.capacity.rooms import without_daemons
from webhook.cluster.daemons import Daemon
from webhook.cluster.indexes import index
from webhook.cluster.state import Collection
from webhook.kube.pod_validation import STANDARD_RESOURCES
from webhook.kube.quantity import NANO
from webhook.kube.selectors import matches
from webhook.model.needs import DEVICES, SLOTS
from webhook.model.pools import NodePool
from webhook.model.topology import Domain
from webhook.structs import Struct

_ENDLESS = PLENTY * NANO * 2**20
# Every node has these, so a pool that does not state one has not said that it has none.
_USUAL = dict.fromkeys((*STANDARD_RESOURCES, "hugepages-", DEVICES), _ENDLESS)


class Spare(Struct, frozen=True):
    pool: NodePool
    room: Mapping[str, int]
    nodes: int
    open_keys: frozenset[str]  # The labels that its nodes may have beside those that it states.


@index(8)
def spare_nodes(
    _: Collection, root: Domain, pools: tuple[NodePool, ...], daemons: tuple[Daemon, ...]
) -> tuple[Spare, ...]:
    levels = frozenset(domain.level.label for domain in root.walk())
    return tuple(spare for pool in pools for spare in _of_pool(pool, root, levels, daemons))


def _of_pool(
    pool: NodePool, root: Domain, levels: frozenset[str], daemons: tuple[Daemon, ...]
) -> Iterator[Spare]:
    # A pool with no labels cannot tell its own nodes, so all of them may be still to come.
    members = [node for node in root.nodes if pool.members and matches(pool.members, node.labels)]
    open_keys = levels.union(*(node.labels for node in members))
    count = PLENTY if pool.max_nodes is None else pool.max_nodes - len(members)
    if count < 1:
        return
    if pool.allocatable is None:  # It stands for one node, as large as the pool's limits.
        left = {
            name: max(most - sum(node.room.get(name, 0) for node in members), 0)
            for name, most in (pool.limits or {}).items()
        }
        yield Spare(pool, {**dict.fromkeys(("", *SLOTS), _ENDLESS), **left}, 1, open_keys)
        return
    labels = {each.key: each.values[0] for each in pool.requirements}
    sure = (
        daemon.on_node_with(pool.taints)
        for daemon in daemons
        if all(each.key in labels for each in daemon.nodes.on_labels)
        if daemon.nodes.admits("", labels, pool.taints)
    )
    yield Spare(
        pool, without_daemons({**_USUAL, **pool.allocatable}, sure, False), count, open_keys
    )
