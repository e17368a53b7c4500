"""The largest size of a job at each level, found by asking the engine about one size after another.

So the answer is what a review would say, with every scheduler's arithmetic and every policy.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import date
from functools import partial

from webhook.cluster.core import NODE
from webhook.contracts import Registry
from webhook.engine.admission import Result, review
from webhook.engine.environment import Environment
from webhook.kube.fields import Json
from webhook.kube.kinds import SizeField
from webhook.kube.patch import get, update
from webhook.kube.resources import is_extended
from webhook.model.annotations import TOPOLOGY_PREFERRED, TOPOLOGY_REQUESTS, TOPOLOGY_REQUIRED
from webhook.model.finding import Finding
from webhook.model.gang import Gang
from webhook.model.request import Request
from webhook.model.topology import CLUSTER, Level
from webhook.model.wording import quoted
from webhook.policy.validation import NONE
from webhook.questions.present import FIT_RULE, QUOTA_RULES, Present
from webhook.questions.probes import PROBE_NAME
from webhook.questions.variants import resized, size_fields, without_constraint
from webhook.schedulers.kai.keys import TOPOLOGY_KEYS as KAI_TOPOLOGY_KEYS
from webhook.structs import Struct, replace

MOST = 100_000  # A Job cannot have more pods.

_NODE_RULES = (FIT_RULE, "topology-excludes-nodes", "kai-level-above-nodes")
_SIZE_RULES = (*_NODE_RULES, *QUOTA_RULES, "guaranteed-to-others")
_TOO_WIDE = "limit-level"
_IN_THE_PROBE = re.compile(rf" \(in \w+ \S*{PROBE_NAME}\b[^)]*\)")


class Unsized(Exception):
    """No field of the job can be shown to set its size."""


class Largest(Struct, frozen=True):
    pods: int | None  # None: nothing that is known limits it.
    limited_by: str = ""
    reason: str = ""  # What one size more is told.


class AtLevel(Struct, frozen=True):
    name: str
    ever: Largest
    now: Largest | None  # None: the pods that run are not known.


class Capacity(Struct, frozen=True):
    gang: Gang  # At the size that it was given in.
    role: str  # Whose pods are counted.
    levels: list[AtLevel]
    unchecked: tuple[str, ...]
    counts_all: bool = False  # The count is of all roles together, as a LeaderWorkerSet's size is.


class _Sizing(Struct, frozen=True):
    job: Json
    field: SizeField
    role: str
    per_unit: int  # How many pods each step of that field adds.
    given: int
    registry: Registry

    def of_size(self, size: int, level: Level) -> Json:
        job = resized(
            self.job, self.field, size, (size - self.given) * self.per_unit, self.registry
        )
        asked = {
            TOPOLOGY_REQUIRED: NONE if level is CLUSTER else level.name,
            TOPOLOGY_PREFERRED: NONE,
        }
        # KAI places no gang that names a topology and no level.
        nameless = {KAI_TOPOLOGY_KEYS[0]: None} if level is CLUSTER else {}
        return update(job, ("metadata", "annotations"), asked | nameless)


def _reviewed(job: Json, namespace: str, environment: Environment, today: date) -> Result:
    return review(Request(job, namespace=namespace), environment, today)


def _unconfined(job: Json, ask: Callable[[Json], Result]) -> Json:
    """A scheduler's own constraint would win over the level that is being asked about."""
    bare = update(job, ("metadata", "annotations"), dict.fromkeys(TOPOLOGY_REQUESTS, NONE))
    for gang in ask(bare).subject.gangs:
        at = gang.constraint.at
        is_ours = not at.path or at.path[-1] in TOPOLOGY_REQUESTS
        if not (is_ours or at.origin) and (cut := without_constraint(job, at.path)) != job:
            return _unconfined(cut, ask)
    return job


def _sizing(
    job: Json, ask: Callable[[Json], Result], registry: Registry
) -> tuple[_Sizing, tuple[Gang, ...]]:
    """Find, by trying them, the count that sizes the largest role, of those with devices if any."""
    result = ask(job)
    if not (gangs := result.subject.gangs) or not gangs[0].pod_sets or gangs[0].unknown_reason:
        causes = [f.message for f in result.findings if f.severity == "error"]
        causes += [gang.unknown_reason for gang in gangs if gang.unknown_reason]
        raise Unsized(next(iter(causes), "it is no gang, or does not say how large its pods are"))

    def pods(at: SizeField, size: int) -> Counter[str]:
        seen = ask(resized(job, at, size, 0, registry)).subject.gangs[:1]
        return Counter({each.name: each.pods for gang in seen for each in gang.pod_sets})

    sizes = {each.name: each.pods for each in gangs[0].pod_sets}
    found = [
        _Sizing(
            job, at, role, more, given if type(given := get(job, at.path)) is int else 1, registry
        )
        for at in size_fields(job, registry)
        for role, more in (pods(at, 3) - pods(at, 2)).most_common(1)
    ]
    if not found:
        raise Unsized("no one field of it sets its size")
    with_devices = {
        each.name
        for each in gangs[0].pod_sets
        if each.needs.devices or any(map(is_extended, each.requests))
    }
    return max(
        found, key=lambda s: (s.role in with_devices, sizes.get(s.role, 0), -s.per_unit)
    ), gangs


def capacity_of(job: Json, namespace: str, environment: Environment, today: date) -> Capacity:
    present = Present(environment, today)
    # What the rules say of size holds for a scheduler even where a policy makes light of it.
    policies = tuple(
        replace(
            each,
            settings={
                k: v
                for k, v in each.settings.items()
                if k.removeprefix("rules.") not in _SIZE_RULES and k != "builtinMode"
            },
        )
        for each in environment.policies
    )
    empty = replace(environment, policies=policies)
    ask = partial(_reviewed, namespace=namespace, environment=empty, today=today)
    sizing, gangs = _sizing(_unconfined(job, ask), ask, environment.registry)
    placing = max(
        reversed(gangs),
        key=lambda gang: gang.topology.support.required and bool(gang.topology.levels),
    )
    topology = placing.topology
    levels = [
        each
        for each in topology.levels
        if topology.support.required and each is not topology.root.level
    ]

    def obstacles(size: int, level: Level, on: Environment) -> list[Finding]:
        result = _reviewed(sizing.of_size(size, level), namespace, on, today)
        found = [f for f in result.findings if f.severity == "error" or f.rule in _SIZE_RULES]
        return found or list(_moved(gangs, result.subject.gangs))

    def now_obstacles(size: int, level: Level) -> list[Finding]:
        found = obstacles(size, level, present.busy)
        return [each for each in found if each.rule in (*_NODE_RULES, *QUOTA_RULES)]

    rows: list[AtLevel] = []
    for level in (*levels, CLUSTER):
        wide = next((f for f in obstacles(2, level, empty) if f.rule == _TOO_WIDE), None)
        if wide and rows:  # The policy lets no gang be wider than the level before this one.
            capped = replace(rows[-1].ever, limited_by=_binding(wide))
            now = rows[-1].now
            rows.append(AtLevel(level.name, capped, now and replace(capped, pods=now.pods)))
            continue
        ever = _largest(partial(obstacles, level=level, on=empty), MOST // sizing.per_unit)
        now = None
        if present.knows_pods:
            most = MOST // sizing.per_unit if ever.pods is None else ever.pods
            now = _largest(partial(now_obstacles, level=level), most)
            now = ever if now.pods is None else replace(now, reason="")
        rows.append(AtLevel(level.name, _in_pods(ever, sizing), now and _in_pods(now, sizing)))
    of_role = sum(each.pods for each in placing.pod_sets if each.name == sizing.role)
    counts_all = of_role < sizing.given * sizing.per_unit == sum(s.pods for s in placing.pod_sets)
    return Capacity(placing, sizing.role, rows, tuple(_unchecked(present)), counts_all)


def _moved(asked: tuple[Gang, ...], given: tuple[Gang, ...]) -> Iterator[Finding]:
    """A queue that gangkeeper would have written is left out where it cannot hold the job."""
    for was, now in zip(asked, given, strict=False):
        if was.queue and now.queue and was.queue.name != now.queue.name:
            message = f"queue {quoted(was.queue.name)} cannot hold the gang"
            yield Finding("queue-too-small", "error", (), message, "", offender=was.queue.name)


def _in_pods(largest: Largest, sizing: _Sizing) -> Largest:
    return replace(largest, pods=largest.pods and largest.pods * sizing.per_unit)


def _largest(obstacles: Callable[[int], list[Finding]], most: int) -> Largest:
    """Double until a size is refused, since small jobs are quicker to ask about, and then halve."""
    good, bad = 0, 1
    while bad <= most and not obstacles(bad):
        good, bad = bad, min(bad * 2, most) if bad < most else most + 1
    if bad > most:
        return Largest(None)
    size = good + bisect_left(range(good + 1, bad), True, key=lambda each: bool(obstacles(each)))
    found = obstacles(size + 1)
    reason = _IN_THE_PROBE.sub("", found[0].message)
    return Largest(size, " and ".join(dict.fromkeys(map(_binding, found))), reason)


def _binding(finding: Finding) -> str:
    owner = finding.offender.partition(" ")[0]
    if finding.rule.startswith("limit-"):
        return f"policy {finding.policy}"
    if finding.rule == "resource-quota-too-small":
        return f"ResourceQuota {owner}"
    if finding.rule.startswith(("queue-", "guaranteed-")):
        return f"queue {owner}".rstrip()
    return "nodes" if finding.rule in _NODE_RULES else f"rule {finding.rule}"


def _unchecked(present: Present) -> Iterator[str]:
    if not present.state[NODE].complete:
        yield "The cluster's Nodes are not known, so only queues, quotas and policies were counted."
    elif not present.knows_pods:
        yield "The cluster's Pods are not all known, so what is free now cannot be told."
