"""How many devices of a request each node has, by its ResourceSlices."""

from collections import Counter
from collections.abc import Iterator, Mapping

from webhook.capacity.demand import PLENTY
from webhook.cluster.device_selectors import Verdict, verdict_on
from webhook.cluster.dra import (
    CLAIM_TEMPLATE,
    DEVICE_CLASS,
    SLICE,
    Device,
    Slice,
    classes_in,
    current_slices,
    read_claim,
)
from webhook.cluster.indexes import index
from webhook.cluster.state import ClusterState, Collection
from webhook.kube.nodes import Node
from webhook.kube.selectors import NodeTerm
from webhook.model.needs import DeviceChoice, DeviceRequest
from webhook.structs import Struct, replace

_MOST_REMEMBERED = 16  # Lists of selectors, on each slice.


class Matches(Struct, frozen=True):
    """The devices that pass a list of selectors."""

    sure: Mapping[str, int]  # By node: those that a pod is certain to be able to get.
    possible: Mapping[str, int]
    remote: tuple[tuple[tuple[NodeTerm, ...], int], ...]  # Those that several nodes can use.
    unfinished: frozenset[str]  # The nodes whose slices are not all known. Empty stands for all.
    fails: bool  # On some device a selector is an error.
    drivers: frozenset[str] = frozenset()

    def at_most(self, node: Node) -> int:
        if node.name in self.unfinished or "" in self.unfinished:
            return PLENTY
        return self.possible.get(node.name, 0) + sum(
            count
            for terms, count in self.remote
            if not terms or any(term.holds(node.name, node.labels) for term in terms)
        )

    def at_least(self, node: Node) -> int:
        return 0 if self.fails or node.name in self.unfinished else self.sure.get(node.name, 0)


def _verdicts(of_slice: Slice, selectors: tuple[str, ...]) -> Iterator[tuple[Device, Verdict]]:
    known = of_slice.verdicts
    if (found := known.get(selectors)) is None:
        if len(known) >= _MOST_REMEMBERED:
            known.clear()
        found = known[selectors] = [verdict_on(device, selectors) for device in of_slice.devices]
    return zip(of_slice.devices, found, strict=True)


@index(32)
def matches_in(slices: Collection, selectors: tuple[str, ...]) -> Matches:
    current, unfinished = current_slices(slices)
    sure, possible, remote = Counter[str](), Counter[str](), Counter[tuple[NodeTerm, ...]]()
    fails, drivers = False, set()
    for device, verdict in (pair for each in current for pair in _verdicts(each, selectors)):
        fails |= verdict == "fails"
        if verdict == "no":
            continue
        drivers.add(device.driver)
        count = PLENTY if device.is_shared else 1
        if device.node:
            possible[device.node] += count
            sure[device.node] += verdict == "yes" and device.is_plain
        else:
            remote[device.terms] += count
    unknown = unfinished if slices.complete else frozenset([""])
    return Matches(sure, possible, tuple(remote.items()), unknown, fails, frozenset(drivers))


def matches_of(choice: DeviceChoice, classes: Collection, slices: Collection) -> Matches:
    """A class that does not exist has no devices, and one that is not known may have any."""
    if (found := classes_in(classes).get(choice.class_name)) is None:
        return Matches({}, {}, (), frozenset([] if classes.complete else [""]), False)
    return matches_in(slices, found.selectors + choice.selectors)


class Offer(Struct, frozen=True):
    """What the nodes have for one request."""

    request: DeviceRequest
    by_choice: tuple[Matches, ...]

    @property
    def drivers(self) -> frozenset[str]:
        """Two requests can compete for a device only if they have one of these in common."""
        return frozenset().union(*(each.drivers for each in self.by_choice))

    @property
    def most_taken(self) -> int:
        """Return how many devices one pod may take."""
        request = self.request
        return PLENTY if request.takes_all else max(each.devices for each in request.choices)

    def on(self, node: Node, is_sure: bool, taken: int = 0) -> int:
        """Count devices for a plain request, and pods for any other, beside those `taken`."""
        request = self.request
        counts = [
            max((each.at_least(node) if is_sure else each.at_most(node)) - taken, 0)
            for each in self.by_choice
        ]
        if request.takes_all and taken:
            return 0
        if request.is_plain:
            return counts[0]
        if request.is_admin:
            return PLENTY * any(counts)
        if request.takes_all and len(counts) == 1:
            return PLENTY if counts[0] >= PLENTY else min(counts[0], 1)
        # Choices that differ only in their number draw on the same devices, so the least counts.
        pods: dict[tuple[object, ...], int] = {}
        for choice, count in zip(request.choices, counts, strict=True):
            wanted = choice.class_name, choice.selectors
            pods[wanted] = max(pods.get(wanted, 0), count // choice.devices)
        return sum(pods.values())


def offer_for(request: DeviceRequest, classes: Collection, slices: Collection) -> Offer:
    return Offer(request, tuple(matches_of(each, classes, slices) for each in request.choices))


def warm_selectors(state: ClusterState) -> None:
    """Evaluate the selectors of the stored templates, as far as they can be remembered."""
    claims = state[CLAIM_TEMPLATE].read_all(read_claim)[0]
    choices = Counter(
        replace(c, devices=1) for _, claim in claims for r in claim.requests for c in r.choices
    )
    for choice, _ in choices.most_common(_MOST_REMEMBERED // 2):
        matches_of(choice, state[DEVICE_CLASS], state[SLICE])
