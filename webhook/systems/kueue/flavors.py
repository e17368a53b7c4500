"""Which flavors a pod set can be given, and what that means for its nodes and its quota.

Whatever is not known counts in the job's favour, so that a "no" is always proved.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

from webhook.kube.fields import Field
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
        return "has no topology"
    elif flavor.levels and (lacking := request.labels.keys() - flavor.levels):
        return f"has no level {listed(sorted(lacking))}"
    return node_objection(request.stage, flavor)


def node_filter(request: Request, route: Route) -> NodeFilter:
    """The nodes that the pods may use once Kueue has added a flavor's labels and tolerations."""
    selector, terms, tolerations = request.stage.node_filter
    if route.queue is None:
        return NodeFilter(selector, terms, ANY_NODE.tolerations)
    # A transformation in Kueue's configuration can lead to any flavor, and so to its tolerations.
    for flavor in route.flavors.values():
        tolerations += flavor.tolerations if flavor.is_known else ANY_NODE.tolerations
    for group in groups_of(request.stage, route):
        flavors = [route.flavors[name] for name in group.flavors]
        if request.written:  # One that asks for no topology may yet be given one by us.
            flavors = [flavor for flavor in flavors if not objection(request, flavor, route)]
        choices = [equal_to(flavor.labels) for flavor in flavors]
        if choices and all(choices) and len(choices) * max(len(terms), 1) <= _MOST_TERMS:
            terms = tuple(
                NodeTerm(term.labels + labels, term.fields)
                for term in terms or [NodeTerm((), ())]
                for labels in choices
            )
    return NodeFilter(selector, terms, tuple(dict.fromkeys(tolerations)))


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
