"""Where Kueue pins a job's pods on idle nodes, and whether they can then run there.

It takes the pod sets in order and never goes back. It counts requests alone, so pods that need
more than that, such as a host port, can be pinned where they do not all fit.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from webhook.capacity.budget import Budget
from webhook.capacity.demand import Shape
from webhook.kube.nodes import Node
from webhook.model.needs import Spacing
from webhook.model.topology import Domain
from webhook.model.wording import counted, quoted
from webhook.rules.homeless_pods import spoken, unmountable, volumes_text
from webhook.schedulers.kueue.keys import PREFERRED, REQUIRED
from webhook.schedulers.kueue.objects import Flavor
from webhook.schedulers.kueue.places import (
    Allocatable,
    FlavorNodes,
    Shares,
    admits,
    fewest_overcounted,
    fewest_overcounted_beside,
    idle_places,
    less,
    totals_of,
)
from webhook.schedulers.kueue.podsets import PodSetRequest
from webhook.structs import Struct

_LEAVES_PER_STEP = 8  # Comparing totals is much less work than looking at a node.
_SAMPLE = 16  # Leaves from which to tell which resource runs out.


class Pinned(Struct, frozen=True):
    """A pod set that has a flavor with a topology."""

    request: PodSetRequest
    pods: int
    flavor: Flavor
    nodes: FlavorNodes  # With the room that is certain.
    counted: Shape  # What Kueue takes each pod to need.
    real: Shape
    is_concurrent: bool

    @property
    def name(self) -> str:
        return self.request.role.name


def _tightest_first(domains: Sequence[Domain], totals: Shares, pods: int) -> list[Domain]:
    return sorted((each for each in domains if totals[each] >= pods), key=totals.__getitem__)


def _shared_out(domains: Sequence[Domain], totals: Shares, pods: int, packs: bool) -> Shares:
    """Fill the largest domains and end in the one that fits best, or with `packs` the smallest."""
    order = sorted(domains, key=lambda each: (totals[each] * (1 if packs else -1), each.name))
    shares: Shares = {}
    for index, domain in enumerate(order):
        if totals[domain] >= pods:
            return shares | {_tightest_first(order[index:], totals, pods)[0]: pods}
        if totals[domain]:
            shares[domain] = totals[domain]
            pods -= totals[domain]
    return shares


def _on_leaves(each: Pinned, top: Domain, totals: Shares) -> Shares:
    request, pods = each.request, each.pods
    packs, shares = request.mode not in (REQUIRED, PREFERRED), {top: pods}
    if packs and not request.slices:
        leaves = list(idle_places(each.nodes, each.counted))
        if holding := _tightest_first(leaves, totals, pods):
            return {holding[0]: pods}
        return _shared_out(leaves, totals, pods, packs)
    while shares and next(iter(shares)).children:
        if request.slices:  # A slice stays in the domain that it was given.
            parts = (_shared_out(d.children, totals, n, packs) for d, n in shares.items())
            shares = {domain: n for part in parts for domain, n in part.items()}
        else:
            shares = _shared_out([c for d in shares for c in d.children], totals, pods, packs)
    return shares


def _largest_first(domain: Domain, totals: Shares) -> Iterator[Domain]:
    """Yield its leaves, starting where the workers will go."""
    for child in sorted(domain.children, key=totals.__getitem__, reverse=True):
        yield from _largest_first(child, totals)
    if not domain.children:
        yield domain


def _rounds(each: Pinned) -> Iterator[list[Domain]]:
    """Yield the domains that Kueue chooses between. A preference goes on to wider levels."""
    request, domains = each.request, [each.nodes.root]
    wanted = request.at(request.mode).text() if request.mode in (REQUIRED, PREFERRED) else ""
    levels = [domains]
    while wanted and domains and domains[0].level.label != wanted:
        levels.append(domains := [child for domain in domains for child in domain.children])
    yield from levels[-1:] if request.mode == REQUIRED else reversed(levels)


def _by_label(key: str, each: Pinned, shares: Shares) -> Counter[str]:
    """Count the pinned pods by the value that their nodes have for a label."""
    pods = Counter[str]()
    for domain, share in shares.items():
        if value := each.nodes.leaves[domain].nodes[0].labels.get(key):
            pods[value] += share
    return pods


def _under_spread(
    rule: Spacing, shape: Shape, nodes: Sequence[Node], rooms: Mapping[Node, Allocatable]
) -> int:
    """Count the pods that can run on the nodes of one leaf, which are all that they select."""
    places = Counter[str]()
    for node in (each for each in nodes if shape.node_filter.selects(each.name, each.labels)):
        places[node.labels[rule.key]] += shape.count_in(rooms[node]) if node in rooms else 0
    least = min(places.values()) if len(places) >= max(rule.min_domains, 1) else 0
    return sum(min(each, least + rule.pods) for each in places.values())


class Pinning:
    """The pins of one job. Each method that returns text says what goes wrong, or nothing."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._pins: list[tuple[Pinned, Shares]] = []
        self._left: dict[str, Allocatable] = {}  # By Kueue's count, in the leaves that it has used.
        self._real: dict[Node, Allocatable] = {}

    def _room(self, each: Pinned, domain: Domain) -> Allocatable:
        leaf = each.nodes.leaves[domain]
        return self._left.get(leaf.key, leaf.room)

    def _totals(self, each: Pinned) -> Shares:
        size = len(each.nodes.leaves)
        self._budget.spend_once((each.nodes, each.counted), size // 2)
        self._budget.spend(1 + len(self._left) + size // _LEAVES_PER_STEP)
        slices = tuple((layer.label, layer.size) for layer in each.request.slices)
        return totals_of(each.nodes, each.counted, slices, self._left)

    def _pin(self, each: Pinned, shares: Shares) -> None:
        self._budget.spend(len(shares))
        self._pins.append((each, shares))
        for domain, pods in shares.items():
            key = each.nodes.leaves[domain].key
            self._left[key] = less(self._room(each, domain), each.counted, pods)

    def place(self, unit: Sequence[Pinned]) -> str:
        """Place a pod set, or a group of one with a leader."""
        workers, *leaders = sorted(unit, key=lambda each: -each.pods)
        totals, most = self._totals(workers), 0
        for domains in _rounds(workers):
            most = max(map(totals.__getitem__, domains), default=0)
            for top in (
                _tightest_first(domains, totals, workers.pods) if most >= workers.pods else ()
            ):
                within = top
                if leaders:
                    if not (found := self._together(leaders[0], workers, top, totals)):
                        continue
                    within, seat = found
                    self._pin(leaders[0], {seat: 1})
                    totals = self._totals(workers)
                self._pin(workers, _on_leaves(workers, within, totals))
                return ""
        return self._no_room(workers, leaders, most)

    def _together(
        self, leader: Pinned, workers: Pinned, top: Domain, totals: Shares
    ) -> tuple[Domain, Domain] | None:
        """Return the tightest domain in `top` that holds them all, and the leader's leaf in it."""
        seat = self._seat(leader, workers, top, totals)
        if seat is None or totals[top] - seat[0] < workers.pods:
            return None
        children = _tightest_first(top.children, totals, workers.pods)
        inner = (self._together(leader, workers, each, totals) for each in children)
        return next(filter(None, inner), (top, seat[1]))

    def _seat(
        self, leader: Pinned, workers: Pinned, top: Domain, totals: Shares
    ) -> tuple[int, Domain] | None:
        """Find a leaf where the leader costs the workers few places, and say how many."""
        places, best = idle_places(workers.nodes, workers.counted), None
        spare = totals[top] - workers.pods
        for domain in (each for each in _largest_first(top, totals) if each in places):
            self._budget.spend(1)
            if leader.counted.count_in(room := self._room(workers, domain)):
                cost = totals[domain] - workers.counted.count_in(less(room, leader.counted, 1))
                best = (cost, domain) if best is None or cost < best[0] else best
                if cost <= spare:
                    break
        return best

    def _no_room(self, workers: Pinned, leaders: Sequence[Pinned], most: int) -> str:
        request, usable = workers.request, idle_places(workers.nodes, workers.counted)
        where = f"flavor {quoted(workers.flavor.name)}"
        rooms = [self._room(workers, domain) for domain in islice(usable, _SAMPLE)]
        if not rooms:
            return f"{where} has no ready node with every level's label that {workers.name} can use"
        if request.mode == REQUIRED:
            where = f"one {request.at(REQUIRED).text()} of {where}"
        if most >= workers.pods:
            return f"{where} has no room for {leaders[0].name} beside the pods of {workers.name}"
        earlier = [each.name for each, _ in self._pins if each.flavor == workers.flavor]
        after = f"once it has placed {' and '.join(earlier)}, " if earlier else ""
        scarce = Counter(
            map(workers.counted.scarcest_in, [*self._left.values()][:_SAMPLE] or rooms)
        )
        return (
            f"{after}the ready nodes in {where} hold {most} of the {counted(workers.pods, 'pod')} "
            f"of {workers.name} before {spoken(scarce.most_common(1)[0][0])} runs out"
        )

    def stuck(self) -> str:
        """Run the pods where they are pinned, with all that they really need."""
        for each, shares in self._pins:
            taken = self._real if each.is_concurrent else {}
            reasons = (self._run(each, domain, pods, taken) for domain, pods in shares.items())
            if reason := next(filter(None, reasons), "") or self._breaks_spacing(each, shares):
                return reason
        return self._breaks_exclusivity()

    def _breaks_exclusivity(self) -> str:
        """Each Job with an exclusive topology needs one domain, and needs it to itself."""
        taken: set[tuple[str, str]] = set()
        for each, shares in self._pins:
            rule, flavor = each.request.role.exclusive, each.flavor
            if not (rule and each.is_concurrent):
                continue
            is_pinned = flavor.picks_nodes or rule.key in (flavor.levels or ())
            for value, pods in _by_label(rule.key, each, shares).items() if is_pinned else ():
                if pods != each.request.role.parallelism or (rule.key, value) in taken:
                    return (
                        f"Kueue would pin {counted(pods, 'pod')} of {each.name} to {value}, but "
                        f"exclusive topology gives each {rule.key} to exactly one whole Job"
                    )
                taken.add((rule.key, value))
        return ""

    def _run(self, each: Pinned, domain: Domain, pods: int, taken: dict[Node, Allocatable]) -> str:
        leaf, running = each.nodes.leaves[domain], 0
        rooms = {node: taken.get(node, node.room) for node in leaf.nodes if admits(each.real, node)}
        for node, room in rooms.items():
            if here := min(pods - running, each.real.count_in(room)):
                taken[node], running = less(room, each.real, here), running + here
        where = leaf.nodes[0].name if each.flavor.picks_nodes else domain.name
        spreads = (rule for rule in each.real.spacing if rule.rule == "spread")
        allowed = (
            (_under_spread(rule, each.real, leaf.nodes, rooms), rule.key) for rule in spreads
        )
        most, key = min(allowed, default=(pods, ""))
        if running == pods <= most:
            return ""
        why = "which they do not select or tolerate"
        if volumes := unmountable(each.real.node_filter, leaf.nodes):
            why = f"which cannot mount {volumes_text(volumes)}"
        if running == pods:
            why = f"where {most} can run under their spread constraint on {key}"
        elif rooms:
            scarcest = spoken(each.real.scarcest_in(next(iter(rooms.values()))))
            why = f"where {running} can run because of {scarcest}"
        return f"Kueue would pin {counted(pods, 'pod')} of {each.name} to {where}, {why}"

    def _breaks_spacing(self, each: Pinned, shares: Shares) -> str:
        for spacing in each.real.spacing if each.flavor.picks_nodes else ():
            rule, key = spacing.rule, spacing.key
            by_value = _by_label(key, each, shares)
            is_crowded = rule == "anti-affinity" and max(by_value.values(), default=0) > 1
            if is_crowded or (rule == "affinity" and len(by_value) > 1):
                return f"Kueue would pin the pods of {each.name} against their {rule} on {key}"
        return ""

    def overcounts(self, each: Pinned) -> bool:
        """Return whether some leaf runs fewer of the pods than Kueue could send it one day."""
        self._budget.spend_once((each.nodes, each.real), len(each.nodes.root.nodes) // 2)
        fewest = fewest_overcounted(each.nodes, each.counted, each.real)
        return fewest is not None and fewest < each.pods

    def overcounts_beside(self, each: Pinned, other: Pinned) -> bool:
        """The same, on a node to which it has sent one pod of another pod set."""
        shapes = (each.counted, each.real), (other.counted, other.real)
        self._budget.spend_once((each.nodes, shapes), len(each.nodes.leaves) // 2)
        fewest = fewest_overcounted_beside(each.nodes, *shapes)
        return fewest is not None and fewest < each.pods

    def is_exposed_to(self, shape: Shape, pods: int) -> bool:
        """Return whether pods that are not pinned could take room that the pinned ones need."""
        return any(
            admits(shape, node) and shape.count_in(left) < min(pods, shape.count_in(node.room))
            for node, left in self._real.items()
        )
