"""Node pools. Each has a scheduler of its own, which sees only what has the pool's label.

The default scheduler sees what lacks the label. Here its pool is None.
"""

from collections.abc import Iterable

from webhook.cluster.core import NODE, nodes_in
from webhook.cluster.indexes import index
from webhook.cluster.state import Collection
from webhook.contracts import Context
from webhook.kube.fields import Field
from webhook.kube.selectors import Requirement, Selector
from webhook.model.wording import quoted
from webhook.model.workload import Role
from webhook.schedulers.kai.kinds import NODE_POOL_LABEL

Pool = str | None


def pool_at(label: Field) -> Pool:
    return label.text() if label else None


def pools_of(own: Field, roles: Iterable[Role]) -> list[Pool]:
    """Return the pools that a gang may be in. Without a label of its own, any pod can decide."""
    labels = (own or role.pod_metadata.label(NODE_POOL_LABEL) for role in roles)
    return list(dict.fromkeys(map(pool_at, labels))) or [pool_at(own)]


@index()
def pools_in(nodes: Collection) -> frozenset[Pool]:
    return frozenset(node.labels.get(NODE_POOL_LABEL) for node in nodes_in(nodes))


def selector_for(pools: list[Pool], context: Context) -> Selector:
    """Return what selects the nodes of the gang's pool, or nothing if that is open or is all."""
    if len(pools) > 1 or (pools == [None] and pools_in(context.cluster[NODE]) <= {None}):
        return ()
    if pools[0] is None:
        return (Requirement(NODE_POOL_LABEL, "DoesNotExist"),)
    return (Requirement(NODE_POOL_LABEL, "In", (pools[0],)),)


def spoken(pool: Pool) -> str:
    return f"no label {NODE_POOL_LABEL}" if pool is None else f"{NODE_POOL_LABEL}={quoted(pool)}"
