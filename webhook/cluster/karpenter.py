"""Karpenter's NodePools. They say which nodes may come, and not how large those are."""

from webhook.cluster.indexes import index
from webhook.cluster.state import Collection
from webhook.kube.fields import Field
from webhook.kube.kinds import Kind, keeping
from webhook.kube.resources import read_resources
from webhook.kube.selectors import equal_to, read_requirement_list, read_taints
from webhook.model.pools import NodePool

_TEMPLATE = dict.fromkeys(("requirements", "taints", "startupTaints"), True)
NODE_POOL = Kind(
    "karpenter.sh",
    ("v1",),
    "NodePool",
    "nodepools",
    trim=keeping(
        spec={"limits": True, "template": {"metadata": {"labels": True}, "spec": _TEMPLATE}}
    ),
    is_optional=True,
)


def _read(obj: Field) -> NodePool:
    name, template = obj["metadata", "name"].text(), obj["spec", "template"]
    members = equal_to({"karpenter.sh/nodepool": name})
    labels = equal_to(template["metadata", "labels"].strings())
    limits = read_resources(obj["spec", "limits"])
    return NodePool(
        name,
        members + labels + read_requirement_list(template["spec", "requirements"]),
        tuple(read_taints(template["spec", "taints"])),
        allocatable=None,
        limits={resource: quantity.nanos for resource, quantity in limits.items()},
        startup_taints=frozenset(
            each.key for each in read_taints(template["spec", "startupTaints"])
        ),
        members=members,
    )


@index()
def karpenter_pools(pools: Collection) -> tuple[NodePool, ...]:
    return tuple(pool for _, pool in pools.read_all(_read)[0])
