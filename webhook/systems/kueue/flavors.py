"""Which flavors a pod set can be given, and what that means for its nodes and its quota.

Whatever is not known counts in the job's favour, so that a "no" is always proved.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

from webhook.kube.fields import Field, Json
from webhook.kube.quantity import NANO
from webhook.kube.selectors import (
    ANY_NODE,
    NodeFilter,
    NodeTerm,
    Selector,
    equal_to,
    matches,
    read_node_filter,
)
from webhook.model.job import Stage
from webhook.model.wording import listed
from webhook.systems.kueue.cohorts import Ceilings
from webhook.systems.kueue.kinds import GROUP
from webhook.systems.kueue.objects import Flavor, ResourceGroup, Route, Slot
from webhook.systems.kueue.podsets import Request

_ADMITTED_LABEL = f"{GROUP}/podset"
_MOST_TERMS = 64
_MOST_ASSIGNMENTS = 512


def charge(stage: Stage) -> dict[str, int]:
    """What a pod set counts against quota, in nano-units."""
    each = {name: quantity.nanos for name, quantity in stage.requests.items() if quantity}
    return {name: nanos * stage.pods for name, nanos in (each | {"pods": NANO}).items()}


def groups_of(stage: Stage, route: Route) -> list[ResourceGroup]:
    """Those from each of which it needs a flavor."""
    wanted = charge(stage)
    return [group for group in route.groups if not group.resources.isdisjoint(wanted)]


def node_objection(stage: Stage, flavor: Flavor) -> str:
    """Why the pods cannot run on the flavor's nodes. Empty if they can."""
    own = read_node_filter(Field(stage.placement))

    def allows(selector: Selector) -> bool:  # Kueue compares only the keys that the flavor has.
        return matches(tuple(each for each in selector if each.key in flavor.labels), flavor.labels)

    if not allows(own.selector) or (own.terms and not any(allows(t.labels) for t in own.terms)):
        return "has other node labels than the pods select"
    if stage.pod_metadata.label(_ADMITTED_LABEL):  # Kueue's entry has replaced their tolerations.
        return ""
    for taint in flavor.taints:
        if not any(each.tolerates(taint) for each in (*own.tolerations, *flavor.tolerations)):
            return f"has the taint {taint.key}, which the pods do not tolerate"
    return ""


def objection(request: Request, flavor: Flavor, route: Route) -> str:
    """Why Kueue would never give the pod set this flavor. Empty if it might."""
    if not flavor.is_known:
        return ""
    if not request.written:
        has_plain = any(each.is_known and not each.topology for each in route.flavors.values())
        if flavor.topology and has_plain:
            return "takes only pods that ask for a topology"
    elif not flavor.topology:
        covered = (group.resources for group in route.groups if flavor.name in group.flavors)
        if any(resources & request.stage.requests.keys() for resources in covered):
            return "has no topology"  # One that only counts pods needs none.
    elif flavor.levels and (lacking := request.labels.keys() - flavor.levels):
        return f"has no level {listed(sorted(lacking))}"
    return node_objection(request.stage, flavor)


def _choices(request: Request, route: Route) -> Iterator[list[Flavor]]:
    """The flavors that the pod set may get, for each resource group."""
    for group in groups_of(request.stage, route):
        flavors = [route.flavors[name] for name in group.flavors]
        if request.written:
            yield [flavor for flavor in flavors if not objection(request, flavor, route)]
        else:  # It may yet be given a topology by us.
            yield [flavor for flavor in flavors if not node_objection(request.stage, flavor)]


def as_admitted(request: Request, route: Route) -> Stage:
    """The stage once Kueue has added a flavor's labels and tolerations, whichever it picks."""
    stage, choices = request.stage, [each for each in _choices(request, route) if each]
    return stage._replace(
        node_filter=_node_filter(stage.node_filter, choices, route),
        placement=_placement(stage.placement, choices),
    )


def _node_filter(own: NodeFilter, choices: list[list[Flavor]], route: Route) -> NodeFilter:
    selector, terms, tolerations = own
    if route.queue is None:
        return NodeFilter(selector, terms, ANY_NODE.tolerations)
    # A transformation in Kueue's configuration can lead to any flavor, and so to its tolerations.
    for flavor in route.flavors.values():
        tolerations += flavor.tolerations if flavor.is_known else ANY_NODE.tolerations
    for flavors in choices:
        if all(f.labels for f in flavors) and len(flavors) * max(len(terms), 1) <= _MOST_TERMS:
            terms = tuple(
                NodeTerm(term.labels + equal_to(flavor.labels), term.fields)
                for term in terms or [NodeTerm((), ())]
                for flavor in flavors
            )
    return NodeFilter(selector, terms, tuple(dict.fromkeys(tolerations)))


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
            written = {key: value for key, value in toleration._asdict().items() if value}
            tolerations += [] if written in tolerations else [written]
    added = {"nodeSelector": selector, "tolerations": tolerations}
    return own | {key: value for key, value in added.items() if value}


class Shortfall(NamedTuple):
    slot: Slot
    needs: int
    has: int
    stages: tuple[str, ...]
    had_choice: bool  # Other flavors were tried, and do no better.


class _Claim(NamedTuple):
    """Pod sets that take one flavor of a resource group together."""

    charges: dict[str, dict[str, int]]  # By stage.
    flavors: list[str]


def _claims(requests: Sequence[Request], group: ResourceGroup, route: Route) -> list[_Claim]:
    units: dict[tuple[str, str], list[Request]] = {}
    for request in requests:
        if not group.resources.isdisjoint(charge(request.stage)):
            units.setdefault(request.unit, []).append(request)
    return [
        _Claim(
            {request.stage.name: charge(request.stage) for request in unit},
            [
                name
                for name in group.flavors
                if not any(objection(request, route.flavors[name], route) for request in unit)
            ],
        )
        for unit in units.values()
    ]


def shortfalls(requests: Sequence[Request], route: Route, ceilings: Ceilings) -> list[Shortfall]:
    """Kueue reserves quota for all pod sets at once, and never splits one over flavors."""
    found: list[Shortfall] = []
    for group in route.groups:
        claims = [claim for claim in _claims(requests, group, route) if claim.flavors]
        is_small = prod(len(claim.flavors) for claim in claims) <= _MOST_ASSIGNMENTS
        for together in [claims] if is_small else [[claim] for claim in claims]:
            found += _closest(together, ceilings)
    return found


def can_be_admitted(requests: Sequence[Request], route: Route, ceilings: Ceilings) -> bool:
    claims = (claim for group in route.groups for claim in _claims(requests, group, route))
    return all(claim.flavors for claim in claims) and not shortfalls(requests, route, ceilings)


def _closest(claims: list[_Claim], ceilings: Ceilings) -> list[Shortfall]:
    """What is lacking under the assignment of flavors that comes closest to fitting."""
    outcomes = []
    for assignment in product(*(claim.flavors for claim in claims)):
        lacking = list(_lacking(claims, assignment, ceilings))
        if not lacking:
            return []
        outcomes.append(lacking)
    return min(outcomes, key=lambda lacking: sum(1 - each.has / each.needs for each in lacking))


def _lacking(
    claims: list[_Claim], assignment: Sequence[str], ceilings: Ceilings
) -> Iterator[Shortfall]:
    takers: dict[Slot, dict[str, int]] = defaultdict(dict)
    for claim, flavor in zip(claims, assignment, strict=True):
        for stage, amounts in claim.charges.items():
            for resource, nanos in amounts.items():
                takers[flavor, resource][stage] = nanos
    had_choice = any(len(claim.flavors) > 1 for claim in claims)
    for slot, by_stage in sorted(takers.items()):
        needs = sum(by_stage.values())
        if needs > ceilings.get(slot, needs):
            yield Shortfall(slot, needs, ceilings[slot], tuple(by_stage), had_choice)
