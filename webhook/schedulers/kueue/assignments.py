"""Giving each pod set its flavors: every way that quota allows, and those that Kueue tries.

Kueue reserves quota for all pod sets at once, and never splits one over flavors.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import prod

from webhook.model.wording import amount_text, listed
from webhook.schedulers.kueue.cohorts import Ceilings
from webhook.schedulers.kueue.flavors import charge, objection
from webhook.schedulers.kueue.objects import Flavor, ResourceGroup, Route, Slot
from webhook.schedulers.kueue.podsets import PodSetRequest, units_of
from webhook.structs import Struct

Assignment = Mapping[str, tuple[Flavor, ...]]  # By role: a flavor of each resource group.

_MOST_ASSIGNMENTS = 512
_MOST_TRIES = 16


class FlavorWant(Struct, frozen=True):
    """Pod sets that take one flavor of a resource group together."""

    group: ResourceGroup
    charges: dict[str, dict[str, int]]  # By role, of the group's resources.
    objections: dict[str, str]  # By flavor, in the queue's order. Empty for one that suits them.

    @property
    def flavors(self) -> list[str]:
        return [name for name, why in self.objections.items() if not why]

    @property
    def is_forgotten(self) -> bool:
        """Kueue notes the last flavor that it tried under each resource of each pod set.

        For a group it looks under one resource of one pod set, and starts over if there is no note.
        """
        names = {name for amounts in self.charges.values() for name in amounts}
        return len(self.charges) > 1 and any(
            min(names, key=_kueue_order) not in amounts for amounts in self.charges.values()
        )

    def usage(self, flavor: str) -> Counter[Slot]:
        usage = Counter[Slot]()
        for amounts in self.charges.values():
            usage.update({(flavor, resource): nanos for resource, nanos in amounts.items()})
        return usage

    def why_not(self, flavor: str, ceilings: Ceilings) -> str:
        """Say why they could not have this flavor, even with the queue to themselves."""
        over = (
            f"has a quota of only {amount_text(ceilings[slot], slot[1])} {slot[1]}"
            for slot, needs in self.usage(flavor).items()
            if needs > ceilings.get(slot, needs)
        )
        return " and ".join(filter(None, (next(over, ""), self.objections[flavor])))


def _kueue_order(resource: str) -> int:
    """From 0.19, Kueue goes through resources in the order of their FNV-1a hashes."""
    digest = 0xCBF29CE484222325
    for byte in resource.encode(errors="replace"):
        digest = (digest ^ byte) * 0x100000001B3 % 2**64
    return digest


def flavor_wants(requests: Sequence[PodSetRequest], route: Route) -> list[FlavorWant]:
    """Return them in the order in which Kueue assigns their flavors."""
    wants = []
    for unit, group in product(units_of(requests), route.groups):
        charges = {
            request.role.name: {r: n for r, n in charge(request).items() if r in group.resources}
            for request in unit
        }
        if any(charges.values()):
            objections = {
                name: next(
                    filter(None, (objection(r, route.flavors[name], route) for r in unit)), ""
                )
                for name in group.flavors
            }
            wants.append(FlavorWant(group, charges, objections))
    return wants


def reasons_against(
    want: FlavorWant, ceilings: Ceilings, otherwise: str, but: str = ""
) -> list[str]:
    """Return a clause for each flavor but one. `otherwise` is for those that would do alone."""
    names = (name for name in want.objections if name != but)
    return [f"{name} {want.why_not(name, ceilings) or otherwise}" for name in names]


def _fits(usage: Mapping[Slot, int], ceilings: Ceilings) -> bool:
    return all(needs <= ceilings.get(slot, needs) for slot, needs in usage.items())


def _assignment(wants: Sequence[FlavorWant], names: Sequence[str], route: Route) -> Assignment:
    assignment: dict[str, tuple[Flavor, ...]] = defaultdict(tuple)
    for want, name in zip(wants, names, strict=True):
        flavor = route.flavors[name]
        for role, amounts in want.charges.items():
            # A pod set that requests nothing is placed with the other one of its group.
            assignment[role] += (flavor,) if amounts or flavor.topology else ()
    return dict(assignment)


def allowed_assignments(
    wants: Sequence[FlavorWant], route: Route, ceilings: Ceilings
) -> list[Assignment] | None:
    """Return all that are within quota, or None where there are too many to list."""
    if prod(len(want.flavors) for want in wants) > _MOST_ASSIGNMENTS:
        return None
    return [
        _assignment(wants, names, route)
        for names in product(*(want.flavors for want in wants))
        if _fits(sum(map(FlavorWant.usage, wants, names), Counter[Slot]()), ceilings)
    ]


def tried_assignments(
    wants: Sequence[FlavorWant], route: Route, ceilings: Ceilings
) -> Iterator[Assignment]:
    """Yield what Kueue tries on an idle queue, for as long as it cannot place the pods.

    Each pod set gets the first flavor that has quota. After a failure all of them move on to
    their next flavor in step, so some combinations are never tried.
    """
    limits = [ceilings]
    if route.queue and route.queue.avoids_borrowing:
        limits.insert(0, {slot: quota.nominal for slot, quota in route.queue.quotas.items()})
    starts, seen = (0,) * len(wants), set[tuple[int, ...]]()
    while starts not in seen and len(seen) < _MOST_TRIES:
        seen.add(starts)
        used, names, nexts = Counter[Slot](), [], [0] * len(wants)
        for index, (want, start) in enumerate(zip(wants, starts, strict=True)):
            order = want.group.flavors
            fitting = (
                (name, place + 1 if most is limits[0] else 0)
                for most in limits
                for place, name in enumerate(order[start:], start)
                if not want.objections[name]
                if _fits({slot: used[slot] + n for slot, n in want.usage(name).items()}, most)
            )
            if (found := next(fitting, None)) is None:
                break
            names.append(found[0])
            nexts[index] = 0 if want.is_forgotten else found[1] % len(order)
            used.update(want.usage(found[0]))
        else:
            yield _assignment(wants, names, route)
        starts = tuple(nexts)


def topology_fault(request: PodSetRequest, assignment: Assignment, route: Route) -> str:
    """Kueue places a pod set through exactly one flavor that has a topology."""
    name = request.role.name
    flavors = assignment.get(name, ())
    with_topology = [flavor.name for flavor in flavors if flavor.topology]
    if len(with_topology) > 1:
        return f"the pods of {name} need two flavors that have a topology ({listed(with_topology)})"
    is_placed = request.written or route.always_places
    if is_placed and not with_topology and all(flavor.is_known for flavor in flavors):
        return f"the pods of {name} request nothing that leads to a flavor with a topology"
    return ""


class QuotaShortfall(Struct, frozen=True):
    slot: Slot
    needs: int
    has: int
    roles: tuple[str, ...]
    want: FlavorWant  # The one that takes most of it.


def quota_shortfalls(
    wants: Sequence[FlavorWant], route: Route, ceilings: Ceilings
) -> list[QuotaShortfall]:
    """Return nothing if some assignment is within quota."""
    found: list[QuotaShortfall] = []
    for group in route.groups:
        within = [want for want in wants if want.group is group and want.flavors]
        is_small = prod(len(want.flavors) for want in within) <= _MOST_ASSIGNMENTS
        for together in [within] if is_small else [[want] for want in within]:
            found += _closest(together, ceilings)
    return found


def _closest(wants: list[FlavorWant], ceilings: Ceilings) -> list[QuotaShortfall]:
    """What is lacking under the assignment of flavors that comes closest to fitting."""
    outcomes = []
    for names in product(*(want.flavors for want in wants)):
        lacking = list(_lacking(wants, names, ceilings))
        if not lacking:
            return []
        outcomes.append(lacking)
    return min(outcomes, key=lambda lacking: sum(1 - each.has / each.needs for each in lacking))


def _lacking(
    wants: list[FlavorWant], names: Sequence[str], ceilings: Ceilings
) -> Iterator[QuotaShortfall]:
    takers: dict[Slot, list[tuple[int, str, FlavorWant]]] = defaultdict(list)
    for want, flavor in zip(wants, names, strict=True):
        for role, amounts in want.charges.items():
            for resource, nanos in amounts.items():
                takers[flavor, resource] += [(nanos, role, want)] if nanos else []
    for slot, shares in sorted(takers.items()):
        needs = sum(nanos for nanos, _, _ in shares)
        if needs > ceilings.get(slot, needs) and shares:
            roles = tuple(role for _, role, _ in shares)
            largest = max(shares, key=lambda share: share[0])[2]
            yield QuotaShortfall(slot, needs, ceilings[slot], roles, largest)
