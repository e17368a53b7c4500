"""Whose end would start a waiting job. Each set that is named has been tried."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import combinations, islice
from typing import TypeVar

from webhook.capacity.holdings import scarce_first
from webhook.kube.conditions import conditions_of
from webhook.kube.kinds import Ref
from webhook.kube.nodes import Node
from webhook.kube.patch import get
from webhook.kube.quantity import ZERO
from webhook.kube.resources import describe
from webhook.model.waiting import ROOM, Obstacle
from webhook.model.wording import amount_text, listed
from webhook.questions.answers import Case, Holder
from webhook.questions.families import Family, requests_of, taken_by
from webhook.questions.present import Change
from webhook.questions.rivals import rivals, waits
from webhook.questions.trials import Trial, applicants, tried
from webhook.rules.homeless_pods import spoken

T = TypeVar("T")

_MOST_SPARE = 8  # Holders that are named beyond those that are enough.
_ADMITTED = ("Admitted", "True")
_TIME_LIMITS = (
    ("spec", "activeDeadlineSeconds"),
    ("spec", "runPolicy", "activeDeadlineSeconds"),
    ("spec", "maximumExecutionTimeSeconds"),
)
_NO_LIMIT = 2**31 - 1  # gangkeeper writes this to make Kueue read a job again.


def most_trials(case: Case) -> int:
    """A trial takes time in proportion to the cluster, so a large one gets fewer."""
    size = len(case.present.rooms.nodes) + len(case.present.families.groups)
    return min(max(100_000 // (size + 1), 16), 200)


def fewest(
    candidates: Sequence[T], is_enough: Callable[[Iterable[T]], bool], trials: int
) -> list[T]:
    """Return a small part that is enough. All together are, and the likeliest come first."""
    most = 1
    while most < len(candidates) and not is_enough(candidates[:most]):
        most *= 2
    sizes = range(most // 2 + 1, min(most, len(candidates)))
    size = sizes.start + bisect_left(sizes, True, key=lambda each: is_enough(candidates[:each]))
    chosen = list(candidates[:size])
    for each in chosen[-2::-1][:trials]:
        if is_enough(rest := [other for other in chosen if other != each]):
            chosen = rest
    smaller = (each for n in range(1, len(chosen)) for each in combinations(candidates, n))
    return list(next(filter(is_enough, islice(smaller, trials // 2)), chosen))


def usable_nodes(now: Trial, best: Trial) -> list[Node]:
    """Return those that it may use, starting with the domain that is closest to holding it.

    `best` is a trial that it passes, since a domain that is too small is no use to wait for.
    """
    large_enough = {d.name for p in best.placings for d in p.domains if p.fit.holds(d)}
    domains = [(p.fit, d) for p in now.placings for d in p.domains if d.name in large_enough]
    found: dict[str, Node] = {}
    for fit, domain in sorted(domains, key=lambda each: -each[0].measured(each[1]).share):
        for node in domain.nodes:
            if any(f.admits(node.name, node.labels, node.taints) for f in fit.demand.filters):
                found.setdefault(node.name, node)
    return list(found.values())


class _Search:
    def __init__(self, case: Case, now: Trial) -> None:
        self.case, self.now, self.families = case, now, case.present.families
        self.others = case.present.families.takers - {case.job.ref}
        wanted = scarce_first({name for gang in case.gangs for name in gang.min_resources})
        self.resource = next(filter(None, (*(o.resource for o in now.obstacles), *wanted)), "pods")
        self.ahead = [self.families.top_of_group(ref) for o in now.obstacles for ref in o.ahead]
        self.on_nodes: dict[Ref, dict[str, int]] = defaultdict(dict)
        self._known: dict[frozenset[Ref], bool] = {}

    def is_enough(self, ended: Iterable[Ref]) -> bool:
        if (key := frozenset((*ended, *self.ahead))) not in self._known:
            self._known[key] = not tried(self.case, Change(key)).obstacles
        return self._known[key]

    def in_queue(self, top: Ref) -> int:
        """Return what it holds or asks of any queue."""
        groups = (group.status for group in self.families.of(top).groups)
        amounts = (each.held or each.reserved or each.requested for each in groups)
        return sum(each.get(self.resource, ZERO).nanos for each in amounts)

    def of_quota(self) -> list[Ref]:
        """Those in its own queue and namespace come first."""
        queues = {each.limited_by for each in self.now.obstacles}
        queues |= {f"queue {each.status.queue}" for each in self.case.family.groups}

        def rank(top: Ref) -> tuple[object, ...]:
            family = self.families.of(top)
            is_near = any(f"queue {group.status.queue}" in queues for group in family.groups)
            is_here = top.namespace == self.case.job.ref.namespace
            return not is_near, not is_here, not family.bound, -amounts[top], top.sort_key

        namespace = self.case.job.ref.namespace
        amounts = {
            top: self.in_queue(top)
            or (top.namespace == namespace and taken_by(self.families.of(top).pods)[self.resource])
            for top in self.others
        }
        return sorted((top for top, held in amounts.items() if held), key=rank)

    def of_room(self, best: Trial) -> list[Ref]:
        """Those of the closest domain come first, and there those that free most nodes."""
        rooms, weights, places = self.case.present.rooms, Counter[Ref](), dict[Ref, int]()
        nodes = usable_nodes(self.now, best)
        first = {
            node.name
            for p in self.now.placings
            for d in p.domains
            if nodes and nodes[0] in d.nodes
            for node in d.nodes
        }
        for place, node in enumerate(nodes):
            taken = rooms.taken_on(node.name, self.now.counts_pins)
            holding = [top for top, each in taken.items() if each[self.resource]]
            for top in (each for each in taken if each in self.others):
                places.setdefault(top, place)
                self.on_nodes[top][node.name] = taken[top][self.resource]
                if top in holding and node.name in first:
                    weights[top] += 1000 // len(holding)
        return sorted(
            places, key=lambda t: (-weights[t], not any(self.on_nodes[t].values()), places[t])
        )

    def candidates(self, best: Trial) -> list[Ref]:
        causes = {each.cause for each in self.now.obstacles if not each.is_derived}
        of_room, of_quota = self.of_room(best), self.of_quota()
        is_about_room = "quota" not in causes and not causes.isdisjoint(ROOM)
        likely = (*of_room, *of_quota) if is_about_room else (*of_quota, *of_room)
        rest = sorted(self.others, key=lambda top: top.sort_key)
        return [top for top in dict.fromkeys((*likely, *rest)) if top not in self.ahead]

    def holder(self, top: Ref, is_needed: bool) -> Holder:
        family, on_nodes = self.families.of(top), self.on_nodes.get(top, {})
        queue = next((each.status.queue for each in family.groups if each.status.queue), "")
        held = self.in_queue(top) or taken_by(family.pods)[self.resource]
        where = f"queue {queue}" if queue else ""
        if self.now.obstacles[0].cause != "quota" and any(on_nodes.values()):
            held = sum(on_nodes.values())
            where = f"on {listed(name for name, nanos in on_nodes.items() if nanos)}"
        if is_waiting := waits(family) or bool(family.unbound and not family.bound):
            is_reserved = any(each.status.reserved for each in family.groups)
            where = "waits, with a reservation" if is_reserved else "waits too, and may come first"
            where = "ahead in the queue" if top in self.ahead else where
        amount = f"{amount_text(held, self.resource)} {spoken(self.resource)}" if held else ""
        if not held and (requests := requests_of(family.pods)):
            amount = describe(requests)
        return Holder(top, amount, where, is_needed, is_waiting, *self._time_limit(top, family))

    def _time_limit(self, top: Ref, family: Family) -> tuple[int | None, datetime | None]:
        stored = self.case.present.state.get(top)
        objects = [each.status.obj for each in family.queued] + ([stored.obj] if stored else [])
        limits = [
            (seconds, obj)
            for obj in objects
            for path in _TIME_LIMITS
            if type(seconds := get(obj, path)) is int and 0 < seconds < _NO_LIMIT
        ]
        if not limits:
            return None, None
        seconds, obj = min(limits, key=lambda each: each[0])
        admitted = (c for c in conditions_of(obj) if (c.get("type"), c.get("status")) == _ADMITTED)
        times = (
            get(obj, ("status", "startTime")),
            *(c.get("lastTransitionTime") for c in admitted),
        )
        with suppress(ValueError, OverflowError):
            start = datetime.fromisoformat(str(next(filter(None, times), "")))
            return seconds, start + timedelta(seconds=seconds) if start.tzinfo else None
        return seconds, None


def holders_of(case: Case, now: Trial) -> tuple[Holder, ...]:
    """The smallest set that was found to be enough comes first, and then who could stand in."""
    search, trials = _Search(case, now), most_trials(case)
    best = tried(case, Change(search.others))
    if best.obstacles:
        return tuple(search.holder(top, False) for top in _partly(search, now.obstacles[0]))
    candidates = search.candidates(best)
    enough = [] if search.is_enough([]) else fewest(candidates, search.is_enough, trials)
    swaps = ((new, old) for new in candidates if new not in enough for old in enough[-3:])
    helpful = (
        new
        for new, old in islice(swaps, trials // 2)
        if search.is_enough([new, *(each for each in enough if each != old)])
    )
    spare = list(dict.fromkeys(helpful))[:_MOST_SPARE]
    first = (*search.ahead, *enough)
    others = rivals(case, set(first), search.resource, trials)
    needed = () if others is None else (*first, *others)
    return tuple(search.holder(t, t in needed) for t in dict.fromkeys((*first, *needed, *spare)))


def why_overlooked(case: Case, holders: Iterable[Holder]) -> str:
    """Say why its scheduler would not notice that these have ended, if it would not."""
    families = [case.present.families.of(each.ref) for each in holders if not each.is_waiting]
    pods = [pod.stored.obj for each in families for pod in each.bound]
    ended = [group.status for each in families for group in each.queued]
    context = case.context(case.present.empty)
    reasons = (
        s.waiting.overlooks(each, ended, pods, context) for s, each in applicants(case) if s.waiting
    )
    return next(filter(None, reasons), "")


def _partly(search: _Search, leading: Obstacle) -> list[Ref]:
    """Not all who hold the quota can be seen, so name those that can and that lessen the lack."""
    if leading.cause != "quota" or search.case.present.knows_pods:
        return search.ahead
    likely = search.of_quota()[:_MOST_SPARE]
    return [
        t for t in likely if leading not in tried(search.case, Change(frozenset([t]))).obstacles
    ]
