"""Is a group certain to start? "No bound rules it out" is not enough to confine a gang.

Schedulers place one pod at a time and never go back, so a proof must hold in any order.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping

from webhook.capacity.census import Batch, Rounding, may_land, places_for
from webhook.capacity.demand import POD_SLOTS, Shape, demand_of, offered, shape_of
from webhook.capacity.devices import offer_for
from webhook.capacity.fit import Fit
from webhook.capacity.supply import Supply, fit_of, pod_sets_in
from webhook.cluster.dra import DEVICE_CLASS, SLICE, classes_in
from webhook.kube.quantity import NANO
from webhook.kube.resources import largest
from webhook.kube.selectors import NodeFilter, Toleration
from webhook.model.gang import Group, PodSet, mapped
from webhook.model.needs import DeviceChoice, DeviceRequest, Needs, Spacing
from webhook.model.topology import CLUSTER, Domain, Level
from webhook.structs import replace


def unmodelled_in(group: Group) -> str:
    """Name something about the pods that bears on their placement and is not counted."""
    pod_sets, rules, requests = pod_sets_in(group), set[Spacing](), set[DeviceRequest]()
    for each in pod_sets:
        if each.needs.unmodelled:
            return each.needs.unmodelled
        rules.update(each.needs.spacing)
        requests.update(each.needs.devices)
    if group.at_least or not pod_sets:
        return "the size of its pods is not stated"
    if len(rules) > 1 or (rules and not _is_simple(group)):
        return f"its pods' {min(rules).rule} rule meets other rules or other pods"
    return "its claims choose between devices" if requests and _choose(requests) else ""


def _is_simple(group: Group) -> bool:
    return len({shape_of(each) for each in pod_sets_in(group)}) == 1 and not any(
        inner.constraint.required for sub in group.subgroups for inner in sub.walk()
    )


def _choose(requests: set[DeviceRequest]) -> bool:
    claims = {(r.choices[0].class_name, r.resource) for r in requests}
    return len(claims) > len(dict(claims)) or any(len(request.choices) > 1 for request in requests)


def _unaided(pod_set: PodSet) -> PodSet:
    nodes, assumed = pod_set.node_filter, set(pod_set.needs.assumed)
    own = tuple(each for each in nodes.tolerations if each not in assumed)
    return replace(pod_set, node_filter=replace(nodes, tolerations=own))


def as_largest(group: Group) -> Group:
    """Make every pod as large as the largest, in each resource."""
    most = largest(each.requests for each in pod_sets_in(group))
    return mapped(group, lambda each: replace(each, requests=most))


def _as_one_shape(group: Group) -> Group | None:
    """If pods that each need all that any of them needs have room, so have the real ones."""
    pod_sets = pod_sets_in(group)
    filters = [each.node_filter for each in pod_sets]
    terms = {each.terms for each in filters if each.terms}
    devices = {each.needs.devices for each in pod_sets if each.needs.devices}
    if len(terms) > 1 or len(devices) > 1:
        return None
    shared = set(filters[0].tolerations).intersection(*(each.tolerations for each in filters))
    nodes = NodeFilter(
        tuple(sorted({requirement for each in filters for requirement in each.selector})),
        terms.pop() if terms else (),
        tuple(t for t in filters[0].tolerations if t in shared),
        tuple(sorted({volume for each in filters for volume in each.volumes})),
    )
    slots = tuple(sorted({slot for each in pod_sets for slot in each.needs.slots}))
    needs = Needs(slots, devices.pop() if devices else ())
    return mapped(as_largest(group), lambda each: replace(each, node_filter=nodes, needs=needs))


def _loss(
    shape: Shape, other: Shape, beside: Mapping[str, int], batches: list[tuple[Batch, Batch]]
) -> int:
    """Return the most places of `shape` that one pod of `other` can spoil.

    `beside` is what all other pods ask for. Where that fits in what is left over, they spoil none.
    Each batch comes with the largest that its nodes may be.
    """
    mine = {**dict(shape.requests), POD_SLOTS: NANO}
    theirs = {**dict(other.requests), POD_SLOTS: NANO}
    for batch, at_most in batches:
        if shape.node_filter not in batch.admits or not may_land(other, [at_most]):
            continue
        room, pods = batch.room, shape.count_in(batch.room)
        names = (name for name in mine if name != POD_SLOTS or name in room)
        if pods and any(offered(room, n) - pods * mine[n] < beside.get(n, 0) for n in names):
            return max(-(-theirs.get(name, 0) // need) for name, need in mine.items())
    return 0


def _holds_in_any_order(fit: Fit, domain: Domain, view: Rounding) -> bool:
    shapes = fit.demand.shapes
    if len(shapes) == 1:
        has_room = bool(fit.copies(fit.demand, domain, view))
        return has_room and (not fit.demand.parts or bool(fit.arranges(domain)))
    if fit.demand.parts:
        return False
    batches = fit.batches(domain, view, len(shapes) ** 2)
    at_most = fit.batches(domain, "up") if view == "down" else batches
    paired = list(zip(batches, at_most, strict=True))
    for shape, count in shapes:
        others = [(other, pods) for other, pods in shapes if other is not shape]
        beside = Counter[str]()
        for other, pods in others:
            beside.update(
                {name: need * pods for name, need in (*other.requests, (POD_SLOTS, NANO))}
            )
        lost = sum(pods * _loss(shape, other, beside, paired) for other, pods in others)
        if places_for(shape, batches) - lost < count:
            return False
    return True


def may_start_in(fit: Fit, domain: Domain, view: Rounding) -> bool:
    """Return whether any one of the pods could land in the domain."""
    batches = fit.batches(domain, view, len(fit.demand.shapes))
    return any(may_land(shape, batches) for shape, _ in fit.demand.shapes)


def _holds_at(fit: Fit, rank: int, picks_blindly: bool) -> bool:
    domains = fit.census.alike(fit.census.root, rank)
    if picks_blindly:
        domains = [a for a in domains if may_start_in(fit, a[0], "up")]
        return bool(domains) and all(_hold(fit, alike, all) for alike in domains)
    return any(_hold(fit, alike, any) for alike in domains)


def _hold(fit: Fit, alike: list[Domain], enough: Callable[[Iterator[bool]], bool]) -> bool:
    if _holds_in_any_order(fit, alike[0], "down"):
        return True
    return bool(fit.copies(fit.demand, alike[0], "up")) and enough(
        _holds_in_any_order(fit, domain, "exact") for domain in alike
    )


def _is_shown(
    group: Group, fit: Fit | None, root: Domain, supply: Supply, rank: int, picks_blindly: bool
) -> bool:
    if fit is None:
        return False
    if _holds_at(fit, rank, picks_blindly):
        return True
    equal = _as_one_shape(group) if len(fit.demand.shapes) > 1 and not picks_blindly else None
    of_equal = fit_of(equal, root, supply, is_sure=True) if equal else None
    return of_equal is not None and _holds_at(of_equal, rank, False)


def _compete_for_devices(group: Group, supply: Supply) -> bool:
    """Return whether two things that are counted apart may be served by the same devices."""
    classes, pod_sets = supply.cluster[DEVICE_CLASS], pod_sets_in(group)
    requests = {r.resource: r for each in pod_sets for r in each.needs.devices}
    if len(requests) + len(classes.objects) < 2:
        return False
    asked = {name for each in pod_sets for name in each.requests}
    for name, device_class in classes_in(classes).items():
        if device_class.extended_name in asked:
            requests[device_class.extended_name] = DeviceRequest((DeviceChoice(name),))
    if len(requests) < 2:
        return False
    offers = (offer_for(each, classes, supply.cluster[SLICE]) for each in requests.values())
    drivers = [driver for offer in offers for driver in offer.drivers]
    return len(set(drivers)) < len(drivers)


def _is_felt(assumed: set[Toleration], fit: Fit) -> bool:
    taints = {taint for node, _ in fit.census.survey.samples for taint in node.taints}
    return any(toleration.tolerates(taint) for toleration in assumed for taint in taints)


def is_proved(group: Group, root: Domain, supply: Supply, picks_blindly: bool = False) -> bool:
    """Return True only if the group starts, within its required level, on today's idle nodes."""
    required = group.constraint.required
    if unmodelled_in(group) or (required and not root.children):
        return False
    # We cannot see whether the plugin is on that adds tolerations for extended resources.
    assumed = {toleration for each in pod_sets_in(group) for toleration in each.needs.assumed}
    rank, unaided = (required or CLUSTER).rank, mapped(group, _unaided) if assumed else group
    bare = fit_of(unaided, root, supply, is_sure=True)
    if bare is None or _compete_for_devices(group, supply):
        return False
    is_shown = _is_shown(unaided, bare, root, supply, rank, picks_blindly)
    # If the pods have no room at all without it, it is on.
    if not (assumed and _is_felt(assumed, bare)) or (not is_shown and bare.holds_at(CLUSTER.rank)):
        return is_shown
    # More nodes are no sure help, since a pod may go where it strands the others.
    aided = fit_of(group, root, supply, is_sure=True)
    return _is_shown(group, aided, root, supply, rank, picks_blindly)


def holds_wherever_it_starts(
    group: Group, first: Group, root: Domain, level: Level, supply: Supply
) -> bool:
    """Return False if a domain could take the `first` pods, and is not shown to hold the rest."""
    fit = fit_of(group, root, supply, is_sure=True)
    if fit is None or (start := demand_of(first, supply.budget)) == fit.demand:
        return True
    if not start.filters <= fit.demand.filters:  # It is not known which pods come first.
        return False
    for alike in fit.census.alike(fit.census.root, level.rank):
        if fit.copies(start, alike[0], "up") and not _holds_in_any_order(fit, alike[0], "down"):
            taken = (domain for domain in alike if fit.copies(start, domain, "exact"))
            if not all(_holds_in_any_order(fit, domain, "exact") for domain in taken):
                return False
    return True


def has_room_to_grow(first: Group, whole: Group, root: Domain, supply: Supply) -> bool:
    """Return True only if the whole group starts in any domain that may take its first pods.

    A scheduler picks the domain for those, with no regard for the pods that join later.
    """
    fit = fit_of(Group(whole.name, subgroups=(first, whole)), root, supply, is_sure=True)
    if fit is None:
        return False
    least, fit = (
        demand_of(first, supply.budget),
        replace(fit, demand=demand_of(whole, supply.budget)),
    )
    return all(
        _holds_in_any_order(fit, alike[0], "down")
        or all(_holds_in_any_order(fit, domain, "exact") for domain in alike)
        for alike in fit.census.alike(fit.census.root, (whole.constraint.required or CLUSTER).rank)
        if fit.copies(least, alike[0], "up")
    )
