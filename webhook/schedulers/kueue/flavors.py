"""Which flavors a pod set can be given, and which nodes they leave it.

Whatever is not known counts in the job's favour, so that a "no" is always proved.
"""

from collections.abc import Iterable, Iterator, Sequence

from webhook.kube.fields import Field, Json
from webhook.kube.quantity import NANO
from webhook.kube.selectors import (
    ANY_NODE,
    NodeFilter,
    NodeTerm,
    Requirement,
    Selector,
    equal_to,
    matches,
)
from webhook.model.wording import listed
from webhook.model.workload import Role
from webhook.schedulers.kueue.kinds import GROUP
from webhook.schedulers.kueue.objects import Flavor, ResourceGroup, Route
from webhook.schedulers.kueue.podsets import PodSetRequest
from webhook.structs import asdict, replace

NEEDS_TOPOLOGY = "takes only pods that ask for a topology"

_ADMITTED_LABEL = f"{GROUP}/podset"
_MOST_TERMS = 64


def is_admitted(role: Role) -> bool:
    """Return whether Kueue has written a flavor's labels and tolerations on the template."""
    return bool(role.pod_metadata.label(_ADMITTED_LABEL))


def charge(request: PodSetRequest) -> dict[str, int]:
    """What a pod set counts against quota, in nano-units."""
    each = {**request.size, "pods": NANO}
    return {name: nanos * request.role.pods for name, nanos in each.items()}


def groups_of(request: PodSetRequest, route: Route) -> list[ResourceGroup]:
    """Those from each of which it needs a flavor."""
    wanted = charge(request)
    return [group for group in route.groups if not group.resources.isdisjoint(wanted)]


def node_objection(request: PodSetRequest, flavor: Flavor) -> str:
    """Why the pods cannot run on the flavor's nodes. Empty if they can."""
    own = request.own_filter

    def allows(selector: Selector) -> bool:  # Kueue compares only the keys that the flavor has.
        return matches(tuple(each for each in selector if each.key in flavor.labels), flavor.labels)

    is_excluded = own.terms and not any(allows(term.labels) for term in own.terms)
    if is_excluded or (own.selector and not allows(own.selector)):
        return "has other node labels than the pods select"
    if flavor.taints and is_admitted(request.role):  # Kueue's entry has replaced their tolerations.
        return ""
    for taint in flavor.taints:
        if not any(each.tolerates(taint) for each in (*own.tolerations, *flavor.tolerations)):
            return f"has the taint {taint.key}, which the pods do not tolerate"
    return ""


def objection(request: PodSetRequest, flavor: Flavor, route: Route) -> str:
    """Why Kueue would never give the pod set this flavor. Empty if it might."""
    if not flavor.is_known:
        return ""
    if reason := node_objection(request, flavor):
        return reason
    if not request.written:
        has_plain = any(each.is_known and not each.topology for each in route.flavors.values())
        if flavor.topology and has_plain:
            return NEEDS_TOPOLOGY
    elif not flavor.topology:
        covered = (group.resources for group in route.groups if flavor.name in group.flavors)
        if any(resources & request.size.keys() for resources in covered):
            return "has no topology"  # One that only counts pods needs none.
    elif flavor.levels and (lacking := request.labels.keys() - flavor.levels):
        return f"has no level {listed(sorted(lacking))}"
    return ""


def _choices(request: PodSetRequest, route: Route) -> Iterator[list[Flavor]]:
    """The flavors that the pod set may get, for each resource group."""
    for group in groups_of(request, route):
        flavors = [route.flavors[name] for name in group.flavors]
        if request.written:
            yield [flavor for flavor in flavors if not objection(request, flavor, route)]
        else:  # gangkeeper may still give it a level.
            yield [flavor for flavor in flavors if not node_objection(request, flavor)]


def as_admitted(request: PodSetRequest, route: Route, may_grow: bool) -> Role:
    """The role once Kueue has added a flavor's labels and tolerations, whichever it picks."""
    role, choices = request.role, [each for each in _choices(request, route) if each]
    return replace(
        role,
        node_filter=node_filter(request, choices, route, may_grow),
        placement=_placement(role.placement, choices),
    )


def with_labels(keys: Iterable[str]) -> Selector:
    return tuple(Requirement(key, "Exists") for key in keys)


def node_filter(
    request: PodSetRequest, choices: Sequence[Sequence[Flavor]], route: Route, may_grow: bool
) -> NodeFilter:
    """Return the nodes that the pods could get, with any one flavor from each of the choices.

    Where the cluster `may_grow`, it is not known which level labels the new nodes will have.
    """
    role = request.role
    selector, terms, tolerations = (
        role.node_filter.selector,
        role.node_filter.terms,
        role.node_filter.tolerations,
    )
    if route.queue is None:
        return replace(role.node_filter, tolerations=ANY_NODE.tolerations)
    if not is_admitted(role) and any(all(f.picks_nodes for f in each) for each in choices):
        tolerations = request.own_filter.tolerations
    # A transformation in Kueue's configuration can lead to a flavor of any other resource group.
    needed = {name for group in groups_of(request, route) for name in group.flavors if choices}
    possible = {flavor.name for flavors in choices for flavor in flavors}
    for flavor in route.flavors.values():
        if flavor.name in possible or flavor.name not in needed:
            tolerations += flavor.tolerations if flavor.is_known else ANY_NODE.tolerations
    for first, *others in choices:
        if not may_grow:
            levels = (k for k in first.levels or () if all(k in (f.levels or ()) for f in others))
            selector += with_labels(levels)
        flavors = (first, *others)
        if all(f.labels for f in flavors) and len(flavors) * max(len(terms), 1) <= _MOST_TERMS:
            terms = tuple(
                NodeTerm(term.labels + equal_to(flavor.labels), term.fields)
                for term in terms or [NodeTerm((), ())]
                for flavor in flavors
            )
    return NodeFilter(selector, terms, tuple(dict.fromkeys(tolerations)), role.node_filter.volumes)


def _placement(own: Json, choices: list[list[Flavor]]) -> Json:
    """With the labels that all the flavors have, and the tolerations that any has."""
    selector = dict(Field(own)["nodeSelector"].strings())
    tolerations = [each.value for each in Field(own)["tolerations"].each()]
    for first, *others in choices:
        shared = (
            pair for pair in first.labels.items() if all(pair in f.labels.items() for f in others)
        )
        selector.update(shared)
        for toleration in (each for flavor in (first, *others) for each in flavor.tolerations):
            written = {key: value for key, value in asdict(toleration).items() if value}
            tolerations += [] if written in tolerations else [written]
    added = {"nodeSelector": selector, "tolerations": tolerations}
    return own | {key: value for key, value in added.items() if value}
