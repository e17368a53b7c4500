"""A gang's pods as KAI counts them, on nodes and in queues."""

from collections.abc import Mapping

from webhook.capacity.supply import fit_of
from webhook.contracts import Context
from webhook.kube.pods import aggregate
from webhook.kube.resources import Resources, total
from webhook.kube.selectors import Selector
from webhook.model.gang import Group, PodSet, flattened, mapped
from webhook.model.topology import CLUSTER, Domain
from webhook.model.workload import Role
from webhook.schedulers.kai.gpu_sharing import GPU, Share, gpus, share_of
from webhook.schedulers.kai.node_pools import Pool, selector_for
from webhook.structs import Struct, replace

_MOST_SHARERS = 10  # Of one GPU. With more, rounding could count a place that is not there.


def may_fit(group: Group, root: Domain, context: Context) -> bool:
    """Return False only where it is proved that no domain of its required level holds the group."""
    fit = fit_of(group, root, context.supply)
    level = (group.constraint.required if root.children else None) or CLUSTER
    return fit is None or fit.holds_at(level.rank)


class Sizes(Struct, frozen=True):
    shares: Mapping[str, Share]  # By role.
    is_one_share: bool  # All pods that use a GPU take the same part of it.
    pool: Pool
    selector: Selector  # For the nodes of that pool, where there are others.
    is_pool_open: bool

    def on_nodes(self, group: Group) -> Group:
        is_plain = not (self.shares or self.selector or self.is_pool_open)
        return group if is_plain else mapped(group, self._placed)

    def _placed(self, pod_set: PodSet) -> PodSet:
        nodes, unmodelled = pod_set.node_filter, pod_set.needs.unmodelled
        if self.is_pool_open:
            unmodelled = "its pods name different node pools"
        if share := self.shares.get(pod_set.name):
            sharers = 1000 // max(share.least, 1)
            # What is left of a GPU serves no other pod of this size.
            part = 1000 // sharers if self.is_one_share and share.least else share.least
            pod_set = _with_gpus(pod_set, part * share.devices)
            is_exact = sharers == 1000 // max(share.most, 1) <= _MOST_SHARERS
            if not (self.is_one_share and is_exact and share.devices == 1):
                unmodelled = "it is not known how its pods will share GPUs"
        return replace(
            pod_set,
            node_filter=replace(nodes, selector=nodes.selector + self.selector),
            needs=replace(pod_set.needs, unmodelled=unmodelled),
        )

    def in_queue(self, group: Group) -> Resources:
        return total(self._charged(each).total for each in flattened(group))

    def _charged(self, pod_set: PodSet) -> PodSet:
        """KAI reads the containers' requests, and not the pod's own."""
        if (pod := pod_set.pod) and pod.pod_level.requests:
            asked = aggregate(pod, lambda own: own.requests)
            kept = {n: q for n, q in pod_set.requests.items() if n not in pod.pod_level.requests}
            pod_set = replace(pod_set, requests={**asked, **kept})
        share = self.shares.get(pod_set.name)
        return _with_gpus(pod_set, share.least * share.devices) if share else pod_set


def _with_gpus(pod_set: PodSet, thousandths: int) -> PodSet:
    if not thousandths:
        return pod_set
    return replace(pod_set, requests={**pod_set.requests, GPU: gpus(thousandths)})


def sizes_of(roles: list[Role], pools: list[Pool], context: Context) -> Sizes:
    shares = {role.name: share for role in roles if (share := share_of(role, context))}
    is_one_share = len(set(shares.values())) == 1 and not any(GPU in r.requests for r in roles)
    return Sizes(shares, is_one_share, pools[0], selector_for(pools, context), len(pools) > 1)
