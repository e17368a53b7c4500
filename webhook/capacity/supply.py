"""Setting a group against the cluster: the one place that decides which nodes and room count."""

import math

from webhook.capacity.budget import STEPS, Budget
from webhook.capacity.census import census_of, looks_of, survey_of
from webhook.capacity.demand import demand_of
from webhook.capacity.fit import Fit
from webhook.capacity.rooms import Site, usable
from webhook.capacity.spare import Spare, spare_nodes
from webhook.cluster.core import DAEMON_SET, NODE
from webhook.cluster.daemons import Daemons, daemons_in
from webhook.cluster.dra import DEVICE_CLASS, SLICE, classes_in
from webhook.cluster.indexes import index
from webhook.cluster.karpenter import NODE_POOL, karpenter_pools
from webhook.cluster.state import Collection, Lookups
from webhook.model.gang import Group, PodSet
from webhook.model.needs import DEVICES, DeviceChoice, DeviceRequest
from webhook.model.pools import NodePool
from webhook.model.topology import CLUSTER, Domain
from webhook.structs import Struct, replace


class Supply(Struct, frozen=True):
    """What one review has to fit gangs into."""

    cluster: Lookups
    stated_pools: tuple[NodePool, ...]  # By a policy.
    budget: Budget

    @property
    def pools(self) -> tuple[NodePool, ...]:
        return self.stated_pools + karpenter_pools(self.cluster[NODE_POOL])

    def site(self, pod_sets: list[PodSet], is_sure: bool) -> Site:
        """The most that any of the pods may preempt is what they all are taken to."""
        priority, requests = None, set[DeviceRequest]()
        for each in pod_sets:
            requests.update(each.needs.devices)
            if not is_sure and (own := each.needs.priority) is not None:
                priority = own if priority is None else max(priority, own)
        cluster = self.cluster
        startup = frozenset([taint for pool in self.pools for taint in pool.startup_taints])
        devices = cluster[DEVICE_CLASS], cluster[SLICE], frozenset(requests)
        return _site(cluster[DAEMON_SET], daemons_in(cluster), priority, *devices, startup, is_sure)


@index(12)
def _site(
    _: Collection,
    daemons: Daemons,
    priority: int | None,
    classes: Collection,
    slices: Collection,
    requests: frozenset[DeviceRequest],
    startup_taints: frozenset[str],
    is_sure: bool,
) -> Site:
    known = classes_in(classes)
    special = frozenset(
        request
        for each in requests
        for request in (each, DeviceRequest((DeviceChoice(each.choices[0].class_name),)))
        if request.resource.removeprefix(DEVICES) not in known
    )
    asked = slices if known or requests else None
    return Site(daemons.not_below(priority), classes, asked, special, startup_taints, is_sure)


def pod_sets_in(group: Group) -> list[PodSet]:
    """Return those that the group needs, in its subgroups too."""
    found = [each for each in group.pod_sets if each.pods > 0]
    for subgroup in group.subgroups:
        if subgroup.copies > 0:
            found += pod_sets_in(subgroup)
    return found


def fit_of(
    group: Group,
    root: Domain,
    supply: Supply | None = None,
    *,
    is_sure: bool = False,
    nodes: Collection | None = None,
) -> Fit | None:
    """Return None where the group asks for nothing, or no node is known.

    With no supply, the nodes count as they are, and there is no limit on the work. The indexes
    of the tree are then kept on `nodes`, if that is given.
    """
    nodes = supply.cluster[NODE] if supply else nodes or Collection()
    budget = supply.budget if supply else Budget(math.inf)
    demand = demand_of(group, budget)
    spare: tuple[Spare, ...] = ()
    if not demand.shapes and not demand.totals:
        return None
    if supply:
        site = supply.site(pod_sets_in(group), is_sure)
        if not is_sure and supply.pools and (root.nodes or not supply.cluster[NODE].objects):
            spare = spare_nodes(nodes, root, supply.pools, site.daemons)
        budget.spend_once((root, site), _size(root) * (1 + 2 * len(site.requests)))
        root = usable(nodes, root, site)
    if not root.nodes and not spare:
        return None
    if demand.parts and not root.children:  # With no tree, a subgroup's level is unknown.
        demand = replace(demand, parts=())
    filters = demand.filters
    spaced = frozenset([each.key for shape, _ in demand.shapes for each in shape.spacing])
    looks = looks_of(nodes, root, filters, spaced)
    budget.spend_once((root, looks), _size(root) * (1 + len(spaced) + len(looks.labels) // 4))
    survey = survey_of(nodes, root, looks)
    tests = sum([1 + len(f.on_labels) + len(f.terms) + len(f.of_volumes) for f in filters])
    budget.spend(tests * (len(survey.samples) + len(spare)))
    return Fit(demand, census_of(nodes, root, survey, filters, spare), budget, is_sure)


def _size(root: Domain) -> int:
    """Beyond this an ordinary review would use up its budget, so the largest clusters get more."""
    return min(len(root.nodes), STEPS // 12)


def warm(root: Domain, cluster: Lookups) -> None:
    """Index a tree for the commonest gang, so that no review has to."""
    for is_sure in (False, True):
        group = Group("", (PodSet("", 1, {}),))
        if fit := fit_of(group, root, Supply(cluster, (), Budget(math.inf)), is_sure=is_sure):
            fit.census.alike(fit.census.root, CLUSTER.rank)
