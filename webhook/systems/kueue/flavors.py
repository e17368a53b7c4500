"""Which flavors a pod set can be given, and what that means for its nodes and its quota.

Whatever is not known counts in the job's favour, so that a "no" is always proved.
"""

from collections import Counter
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
    groups = route.queue.groups if route.queue else ()
    return [group for group in groups if not group.resources.isdisjoint(wanted)]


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


def usable(request: Request, group: ResourceGroup, route: Route) -> list[Flavor]:
    flavors = (route.flavors[name] for name in group.flavors)
    return [flavor for flavor in flavors if not objection(request, flavor, route)]


def node_filter(request: Request, route: Route) -> NodeFilter:
    """The nodes that the pods may use once Kueue has added a flavor's labels and tolerations."""
    selector, terms, tolerations = request.stage.node_filter
    if route.queue is None:
        return NodeFilter(selector, terms, ANY_NODE.tolerations)
    # A transformation in Kueue's configuration can lead to any flavor, and so to its tolerations.
    for flavor in route.flavors.values():
        tolerations += flavor.tolerations if flavor.is_known else ANY_NODE.tolerations
    for group in groups_of(request.stage, route):
        # A pod set that asks for no topology may yet be given one by us.
        flavors = [route.flavors[name] for name in group.flavors]
        flavors = usable(request, group, route) if request.written else flavors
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


def shortfalls(requests: Sequence[Request], route: Route, ceilings: Ceilings) -> list[Shortfall]:
    """Kueue reserves quota for all pod sets at once, and never splits one over flavors."""
    found: list[Shortfall] = []
    for group in route.queue.groups if route.queue else ():
        options = [
            (request.stage, flavors)
            for request in requests
            if not group.resources.isdisjoint(charge(request.stage))
            if (flavors := usable(request, group, route))
        ]
        is_small = prod(len(flavors) for _, flavors in options) <= _MOST_ASSIGNMENTS
        for together in [options] if is_small else [[each] for each in options]:
            found += _closest(together, ceilings)
    return found


def can_be_admitted(requests: Sequence[Request], route: Route, ceilings: Ceilings) -> bool:
    have_flavors = all(
        usable(request, group, route)
        for request in requests
        for group in groups_of(request.stage, route)
    )
    return have_flavors and not shortfalls(requests, route, ceilings)


def _closest(options: list[tuple[Stage, list[Flavor]]], ceilings: Ceilings) -> list[Shortfall]:
    """What is lacking under the assignment of flavors that comes closest to fitting."""
    charges = {stage.name: charge(stage) for stage, _ in options}
    had_choice = any(len(flavors) > 1 for _, flavors in options)
    outcomes = []
    for assignment in product(*(flavors for _, flavors in options)):
        given = {stage: flavor.name for stage, flavor in zip(charges, assignment, strict=False)}
        lacking = list(_over(charges, given, ceilings, had_choice))
        if not lacking:
            return []
        outcomes.append(lacking)
    return min(outcomes, key=lambda lacking: sum(1 - s.has / s.needs for s in lacking), default=[])


def _over(
    charges: dict[str, dict[str, int]], given: dict[str, str], ceilings: Ceilings, had_choice: bool
) -> Iterator[Shortfall]:
    used: Counter[Slot] = Counter()
    for stage, flavor in given.items():
        used.update({(flavor, resource): nanos for resource, nanos in charges[stage].items()})
    for slot, needs in sorted(used.items()):
        if needs > ceilings.get(slot, needs):
            flavor, resource = slot
            stages = tuple(s for s in given if given[s] == flavor and resource in charges[s])
            yield Shortfall(slot, needs, ceilings[slot], stages, had_choice)
