"""What Kueue does with a job when its queue and the nodes are idle."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import permutations

from webhook.capacity.demand import shape_of
from webhook.capacity.proof import is_proved
from webhook.capacity.rooms import usable
from webhook.capacity.supply import fit_of
from webhook.cluster.core import NODE
from webhook.contracts import Context
from webhook.kube.nodes import HOSTNAME
from webhook.kube.quantity import Quantity
from webhook.kube.selectors import equal_to
from webhook.model.gang import Group, PodSet
from webhook.model.topology import CLUSTER, Constraint, Topology
from webhook.model.wording import listed, quoted
from webhook.model.workload import Workload
from webhook.schedulers.kueue.assignments import (
    Assignment,
    flavor_wants,
    topology_fault,
    tried_assignments,
)
from webhook.schedulers.kueue.flavors import with_labels
from webhook.schedulers.kueue.keys import REQUIRED
from webhook.schedulers.kueue.kinds import NAME
from webhook.schedulers.kueue.objects import Flavor, Route
from webhook.schedulers.kueue.pairing import KueuePairing
from webhook.schedulers.kueue.placement import Pinned, Pinning
from webhook.schedulers.kueue.places import flavor_nodes
from webhook.schedulers.kueue.podsets import PodSetRequest, units_of
from webhook.schedulers.kueue.queues import cohorts_in
from webhook.schedulers.kueue.topology import levels_in, tree_of
from webhook.structs import Part, Struct, replace


class QueuedPodSets(Part, frozen=True):
    """A job in a Kueue queue. The topology is that of its main pod set."""

    workload: Workload
    main: PodSetRequest
    requests: tuple[PodSetRequest, ...]
    route: Route
    topology: Topology
    pod_sets: Mapping[str, PodSet]  # By role, before any flavor has narrowed their nodes.

    def sees_nodes(self, context: Context) -> bool:
        is_here = context.cluster[NODE].complete and not self.workload.runs_elsewhere
        return is_here and self.route.is_known

    def unpinned(self, pod_set: PodSet) -> PodSet:
        """Return the pods that need room at once if Kueue picks no nodes. A sweep needs one."""
        is_sweep = pod_set.name in self.workload.pairing(NAME, KueuePairing).sweeps
        return replace(pod_set, pods=min(pod_set.pods, 1)) if is_sweep else pod_set


class Forecast(Struct, frozen=True):
    assignment: Assignment | None  # None: Kueue does not admit the job.
    trouble: str = ""  # Why its pods do not all start.
    hint: str = ""
    doubt: str = ""  # Why it is not certain that they do. This is only looked for in a proof.


def forecast(
    queued: QueuedPodSets, requests: Sequence[PodSetRequest], context: Context, *, proves: bool
) -> Forecast:
    """A proof is for the largest size that the job can reach."""
    route, requests = queued.route, [each for each in requests if each.role.pods > 0]
    assert route.queue is not None
    wants, ceilings = flavor_wants(requests, route), cohorts_in(context.cluster).likely(route.queue)
    refusals = []
    for assignment in tried_assignments(wants, route, ceilings):
        context.budget.spend(len(wants))
        faults = (topology_fault(request, assignment, route) for request in requests)
        outcome = Forecast(None, next(filter(None, faults), ""))
        if not outcome.trouble and not queued.sees_nodes(context):
            return Forecast(assignment)
        if not outcome.trouble:
            outcome = _Try(queued, assignment, context, proves).outcome(requests)
        if outcome.assignment is not None:
            return outcome
        refusals.append(outcome.trouble)
    why = "; ".join(list(dict.fromkeys(refusals))[:4])
    return Forecast(None, why or "no flavors that it tries suit all the pods and have their quota")


class _Try(Struct, frozen=True):
    """One assignment of flavors, on the nodes."""

    queued: QueuedPodSets
    assignment: Assignment
    context: Context
    proves: bool

    def flavors(self, request: PodSetRequest) -> tuple[Flavor, ...]:
        return self.assignment.get(request.role.name, ())

    def loses_tolerations(self, request: PodSetRequest) -> bool:
        """Kueue's override replaces the list. Only a Job that exists by then keeps its own."""
        is_replaced = any(flavor.tolerations for flavor in self.flavors(request))
        is_late = self.queued.workload.link and request.role.waits
        return bool(is_replaced and is_late and request.own_filter.tolerations)

    def real(self, request: PodSetRequest) -> PodSet:
        role, flavors = request.role, self.flavors(request)
        selector, tolerations = role.node_filter.selector, role.node_filter.tolerations
        if self.loses_tolerations(request):
            tolerations = tuple(t for t in tolerations if t not in request.own_filter.tolerations)
        nodes = replace(
            role.node_filter,
            selector=selector + tuple(r for f in flavors for r in equal_to(f.labels)),
            tolerations=tolerations + tuple(t for f in flavors for t in f.tolerations),
        )
        pods = role.most if self.proves else role.pods
        return replace(self.queued.pod_sets[role.name], pods=pods, node_filter=nodes)

    def counted(self, request: PodSetRequest, flavor: Flavor) -> PodSet:
        own = request.own_filter
        nodes = replace(
            own,
            selector=own.selector + equal_to(flavor.labels) + with_labels(flavor.levels or ()),
            tolerations=own.tolerations + flavor.tolerations,
        )
        size = {name: Quantity(nanos, "decimal") for name, nanos in request.size.items()}
        return PodSet(request.role.name, self.real(request).pods, size, nodes)

    def pinned(self, request: PodSetRequest) -> Iterator[Pinned]:
        for flavor in (each for each in self.flavors(request) if each.topology):
            real, context = self.real(request), self.context
            tree, site = (
                tree_of(flavor, self.queued.topology, context),
                context.supply.site([real], True),
            )
            context.budget.spend_once((tree, site), len(tree.nodes) * (1 + 2 * len(site.requests)))
            shapes = shape_of(self.counted(request, flavor)), shape_of(real)
            every = context.cluster[NODE]
            nodes = flavor_nodes(
                every, usable(every, tree, site), equal_to(flavor.labels), flavor.picks_nodes
            )
            yield Pinned(request, real.pods, flavor, nodes, *shapes, real.is_concurrent)

    def outcome(self, requests: Sequence[PodSetRequest]) -> Forecast:
        units = [[pin for each in unit for pin in self.pinned(each)] for unit in units_of(requests)]
        pins = [pin for unit in units for pin in unit]
        loose = [each for each in requests if not any(f.topology for f in self.flavors(each))]
        if pins and not loose and self.has_room_to_spare(pins):
            return Forecast(self.assignment, doubt=self.unmodelled(requests))
        pinning = Pinning(self.context.budget)
        for unit in filter(None, units):
            if refusal := pinning.place(unit):
                return Forecast(None, refusal)
        if stuck := pinning.stuck():
            hint = (
                "Kueue counts only what the pods request. Make each pod request all that it needs: "
                "over half a node, if it must have the node to itself."
            )
            if any(pin.request.role.exclusive for pin in pins):
                hint = "Remove the exclusive topology, or make each Job fill its domain."
            elif any(pin.real.node_filter.volumes for pin in pins):
                hint += " It sees no volumes, so select their nodes in the nodeSelector."
            elif not all(pin.flavor.picks_nodes for pin in pins):
                hint = f"Kueue sees single nodes only in a Topology that ends with {HOSTNAME}."
            return self.troubled(stuck, hint, [pin.request for pin in pins])
        if crowded := self.crowded(loose):
            names = listed(quoted(f.name) for each in crowded for f in self.flavors(each))
            trouble = (
                f"Kueue would admit {listed(each.role.name for each in crowded)} to flavor "
                f"{names}, the first with quota, whose nodes cannot hold the pods"
            )
            hint = "Select another flavor's nodes in the nodeSelector, or make the pods suit these."
            return self.troubled(trouble, hint, crowded)
        doubt = self.proves and (self.unmodelled(requests) or self.doubt(pinning, pins, loose))
        return Forecast(self.assignment, doubt=doubt or "")

    def troubled(self, trouble: str, hint: str, suspects: Sequence[PodSetRequest]) -> Forecast:
        if stripped := [each.role.name for each in suspects if self.loses_tolerations(each)]:
            trouble += f" (the flavor's tolerations replace those of {listed(stripped)})"
            hint = "Ask an operator to add the pods' tolerations to the ResourceFlavor."
        return Forecast(self.assignment, trouble, hint)

    def has_room_to_spare(self, pins: Sequence[Pinned]) -> bool:
        """Where one domain holds all the pods in any order, it does not matter where they go."""
        flavor, topology = pins[0].flavor, self.queued.topology
        if not all(pin.flavor == flavor and self.is_counted_right(pin) for pin in pins):
            return False
        if any(pin.request.slices for pin in pins):
            return False
        required = {pin.request.at(REQUIRED).text() for pin in pins}
        tightest = next((lv for lv in levels_in(flavor, topology) if lv.label in required), None)
        pod_sets = tuple(self.counted(pin.request, flavor) for pin in pins)
        tree = tree_of(flavor, topology, self.context)
        return is_proved(Group("", pod_sets, Constraint(tightest)), tree, self.context.supply)

    def is_counted_right(self, pin: Pinned) -> bool:
        own, pods = pin.request.own_filter, pin.request.role.node_filter
        is_alike = (own.selector, own.terms) == (pods.selector, pods.terms) and not pods.volumes
        is_alike &= pin.counted.requests == pin.real.requests
        is_plain = len(self.flavors(pin.request)) == 1 and not pin.real.spacing
        keeps_tolerations = not self.loses_tolerations(pin.request)
        return pin.flavor.picks_nodes and is_alike and is_plain and keeps_tolerations

    def crowded(self, loose: Sequence[PodSetRequest]) -> list[PodSetRequest]:
        """With no topology, Kueue looks at no node before it admits the pods."""
        together = [each for each in loose if self.real(each).is_concurrent]
        root = self.queued.topology.root
        for some in (*([each] for each in loose), together):
            pod_sets = tuple(self.queued.unpinned(self.real(each)) for each in some)
            fit = fit_of(Group("", pod_sets), root, self.context.supply)
            if fit and not fit.holds_at(CLUSTER.rank):
                return some
        return []

    def unmodelled(self, requests: Sequence[PodSetRequest]) -> str:
        pod_sets = (self.queued.pod_sets[each.role.name] for each in requests)
        return next(filter(None, (s.needs.unmodelled for s in pod_sets if s.is_concurrent)), "")

    def doubt(
        self, pinning: Pinning, pins: Sequence[Pinned], loose: Sequence[PodSetRequest]
    ) -> str:
        """On a busy cluster Kueue picks other nodes, and any that it may pick must do."""
        for pin in pins:
            if pin.real.spacing:
                return f"Kueue does not heed the {pin.real.spacing[0].rule} rule of {pin.name}"
            if not self.is_counted_right(pin) and pinning.overcounts(pin):
                return f"Kueue could pin more pods of {pin.name} to one place than can run there"
        for pin, other in permutations((each for each in pins if each.is_concurrent), 2):
            is_off = any(each.counted.requests != each.real.requests for each in (pin, other))
            if is_off and pin.flavor == other.flavor and pinning.overcounts_beside(pin, other):
                return f"Kueue could pin more pods of {pin.name} beside {other.name} than can run"
        others = tuple(each for each in map(self.real, loose) if each.is_concurrent)
        for each in others:
            if pinning.is_exposed_to(shape_of(each), each.pods):
                return f"the pods of {each.name} could take room that Kueue has given to others"
        if others and not is_proved(
            Group("", others), self.queued.topology.root, self.context.supply
        ):
            return f"the ready nodes are not shown to hold {listed(s.name for s in others)}"
        return ""
