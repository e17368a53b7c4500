"""The largest size of a job at each level, found by asking the engine about one size after another.

So the answer is what a review would say, with every scheduler's arithmetic and every policy.
"""

import re
from collections.abc import Callable, Iterator
from datetime import date
from functools import partial

from webhook.cluster.core import NODE
from webhook.engine.admission import Result, review
from webhook.engine.environment import Environment
from webhook.kube.fields import Json
from webhook.kube.kinds import ref_of
from webhook.model.finding import Finding
from webhook.model.gang import Gang
from webhook.model.request import Request
from webhook.model.topology import CLUSTER, Level
from webhook.model.waiting import Obstacle
from webhook.model.wording import quoted
from webhook.policy.model import Policy
from webhook.questions.answers import new_case
from webhook.questions.present import FIT_RULE, QUOTA_RULES, Present
from webhook.questions.probes import PROBE_NAME
from webhook.questions.trials import NOW, evicting, tried
from webhook.questions.variants import Sizing, at_level, largest_size, sizing_of, unconfined
from webhook.structs import Struct, replace

MOST = 100_000  # A Job cannot have more pods.

_NODE_RULES = (FIT_RULE, "topology-excludes-nodes", "kai-level-above-nodes")
_SIZE_RULES = (*_NODE_RULES, *QUOTA_RULES, "guaranteed-to-others")
_TOO_WIDE = "limit-level"
_IN_THE_PROBE = re.compile(rf" \(in \w+ \S*{PROBE_NAME}\b[^)]*\)")


class Largest(Struct, frozen=True):
    pods: int | None  # None: nothing that is known limits it.
    limited_by: str = ""
    reason: str = ""  # What one size more is told.


class AtLevel(Struct, frozen=True):
    name: str
    ever: Largest
    now: Largest | None  # None: the pods that run are not known.
    with_preemption: Largest | None  # If it takes all that its scheduler would evict for it.


class Capacity(Struct, frozen=True):
    gang: Gang  # At the size that it was given in.
    role: str  # Whose pods are counted.
    levels: list[AtLevel]
    unchecked: tuple[str, ...]
    counts_all: bool = False  # The count is of all roles together, as a LeaderWorkerSet's size is.


def _reviewed(job: Json, namespace: str, environment: Environment, today: date) -> Result:
    return review(Request(job, namespace=namespace), environment, today)


def _in_force(policy: Policy) -> Policy:
    """The answer is that of the policy once it is enforced, whichever modes it is in today.

    What the rules say of size holds for a scheduler even where a policy makes light of it.
    """
    dropped = (*(f"rules.{rule}" for rule in _SIZE_RULES), "builtinMode", "mutate")
    settings = {key: value for key, value in policy.settings.items() if key not in dropped}
    return replace(policy, settings=settings, mode="enforce")


def capacity_of(job: Json, namespace: str, environment: Environment, today: date) -> Capacity:
    environment = replace(environment, policies=tuple(map(_in_force, environment.policies)))
    present = Present(environment, today)
    ask = partial(_reviewed, namespace=namespace, environment=environment, today=today)
    sizing, gangs = sizing_of(unconfined(job, ask), ask, environment.registry)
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

    kind = environment.registry.kind_of(job)
    assert kind
    ref = replace(ref_of(kind, job, namespace), name=PROBE_NAME)

    def refusals(level: Level, size: int) -> list[Finding]:
        result = ask(at_level(sizing.of_size(size), level))
        found = [f for f in result.findings if f.severity == "error" or f.rule in _SIZE_RULES]
        return found or list(_moved(gangs, result.subject.gangs))

    def obstacles(level: Level, may_evict: bool, size: int) -> tuple[Obstacle, ...]:
        case = new_case(ref, ask(at_level(sizing.of_size(size), level)), present)
        return tried(case, evicting(case) if may_evict else NOW).obstacles

    rows: list[AtLevel] = []
    for level in (*levels, CLUSTER):
        wide = next((f for f in refusals(level, 2) if f.rule == _TOO_WIDE), None)
        if wide and rows:  # The policy lets no gang be wider than the level before this one.
            rows.append(_capped(rows[-1], level, _binding(wide)))
            continue
        most = MOST // sizing.per_unit
        ever, now, evicts = _ever(partial(refusals, level), most), None, None
        if present.knows_pods:
            now = _at_once(partial(obstacles, level, False), ever, most, 0)
            evicts = _at_once(partial(obstacles, level, True), ever, most, now.pods or 0)
        sizes = (each and _in_pods(each, sizing) for each in (now, evicts))
        rows.append(AtLevel(level.name, _in_pods(ever, sizing), *sizes))
    of_role = sum(each.pods for each in placing.pod_sets if each.name == sizing.role)
    counts_all = of_role < sizing.given * sizing.per_unit == sum(s.pods for s in placing.pod_sets)
    return Capacity(placing, sizing.role, rows, tuple(_unchecked(present)), counts_all)


def _moved(asked: tuple[Gang, ...], given: tuple[Gang, ...]) -> Iterator[Finding]:
    """A queue that gangkeeper would have written is left out where it cannot hold the job."""
    for was, now in zip(asked, given, strict=False):
        if was.queue and now.queue and was.queue.name != now.queue.name:
            message = f"queue {quoted(was.queue.name)} cannot hold the gang"
            yield Finding("queue-too-small", "error", (), message, "", offender=was.queue.name)


def _in_pods(largest: Largest, sizing: Sizing) -> Largest:
    return replace(largest, pods=largest.pods and largest.pods * sizing.per_unit)


def _capped(before: AtLevel, level: Level, limit: str) -> AtLevel:
    ever = replace(before.ever, limited_by=limit)
    now = before.now and replace(ever, pods=before.now.pods)
    return replace(before, name=level.name, ever=ever, now=now)


def _ever(refusals: Callable[[int], list[Finding]], most: int) -> Largest:
    size = largest_size(lambda each: not refusals(each), most)
    if size == most:
        return Largest(None)
    found = refusals(size + 1)
    reason = _IN_THE_PROBE.sub("", found[0].message)
    return Largest(size, " and ".join(dict.fromkeys(map(_binding, found))), reason)


def _at_once(
    obstacles: Callable[[int], tuple[Obstacle, ...]], ever: Largest, most: int, least: int
) -> Largest:
    most = most if ever.pods is None else ever.pods
    size = largest_size(lambda each: not obstacles(each), most, least)
    if size == most:
        return ever
    found = obstacles(size + 1)
    plain = [each for each in found if not each.is_derived] or found
    return Largest(size, " and ".join(dict.fromkeys(each.limited_by for each in plain)))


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
