"""Setting gangkeeper's verdict against what the scheduler did, in a run or in a recording."""

import json
from collections.abc import Sequence
from datetime import date
from hashlib import sha256
from typing import NamedTuple

from conformance.model import Run, Scenario
from webhook.engine.admission import Result, review
from webhook.engine.environment import Environment, environment_of
from webhook.kube.fields import Json
from webhook.kube.patch import get, update
from webhook.live.listing import KEPT_KINDS
from webhook.model import annotations
from webhook.model.request import Request
from webhook.policy.validation import AUTO, NONE

AGREE, WRONG_PATCH, FALSE_DENIAL = "agree", "wrong patch", "false denial"
SILENT_PASS, NEEDLESS_WARNING = "silent pass", "needless warning"
OUTCOMES = (AGREE, WRONG_PATCH, FALSE_DENIAL, SILENT_PASS, NEEDLESS_WARNING)
# No container runs here, so no run can try what these say.
_IN_CONTAINERS = ("shared-memory-missing", "cluster-dns-missing", "launch-nodes-differ")


class Verdict(NamedTuple):
    is_denied: bool
    alarms: tuple[str, ...]  # The rules that say that it will not start, or may not.
    effects: tuple[str, ...]  # What those say will become of it.
    advice: tuple[str, ...]
    level: str  # That the patch requires. Empty for none.
    is_named: bool  # The user asked for that very level.
    has_level: bool  # It requires or prefers one.
    patch: str  # A digest of what a scheduler can see of it. Empty for none.
    sentences: tuple[str, ...]


def _for_schedulers(result: Result) -> object:
    """Of the record, only what goes into a TrainJob's PodGroup has any effect."""
    kept = (annotations.MIN_MEMBER, annotations.MIN_RESOURCES, annotations.TOPOLOGY)
    dropped = [key for key in annotations.RECORD if key not in kept]
    return update(result.object, ("metadata", "annotations"), dict.fromkeys(dropped))


def environment_with(objects: Sequence[Json], namespace: str = "default") -> Environment:
    # The API server lists these kinds, so a scenario that has none of them is known to have none.
    nothing = [
        {"apiVersion": k.api_version, "kind": f"{k.name}List"}
        for k in KEPT_KINDS
        if "." not in k.group
    ]
    return environment_of([*nothing, *objects], namespace=namespace)


def verdict_on(scenario: Scenario, shared: Sequence[Json]) -> Verdict:
    namespace = scenario.job["metadata"]["namespace"]
    return verdict_in(environment_with([*shared, *scenario.cluster], namespace), scenario.job)


def verdict_in(environment: Environment, job: Json) -> Verdict:
    namespace = job["metadata"]["namespace"]
    result = review(Request(job, namespace=namespace), environment, date.today())
    said = [f for f in result.findings if f.severity != "info" and f.rule not in _IN_CONTAINERS]
    ours = [
        g.constraint
        for g in result.subject.gangs
        if g.constraint.source in ("annotation", "policy")
    ]
    level = next((each.required.name for each in ours if each.required), "")
    asked = get(job, ("metadata", "annotations", annotations.TOPOLOGY_REQUIRED))
    digest = sha256(json.dumps(_for_schedulers(result), sort_keys=True).encode()).hexdigest()[:12]
    return Verdict(
        not result.allowed,
        tuple(sorted({each.rule for each in said if each.effect != "runs-otherwise"})),
        tuple(sorted({each.effect for each in said if each.effect != "runs-otherwise"})),
        tuple(sorted({each.rule for each in said if each.effect == "runs-otherwise"})),
        level,
        asked not in (None, AUTO, NONE),
        any(each.is_set for each in ours),
        digest if result.patch else "",
        tuple(f"{each.severity}: {each.sentence}" for each in said),
    )


def outcome_of(verdict: Verdict, without: Run, patched: Run) -> str:
    """`patched` is the job with gangkeeper's patch, let through even where it would be denied."""
    if patched.starts:
        if verdict.is_denied:
            return FALSE_DENIAL
        if patched.domains.get(verdict.level, 1) > 1 and not verdict.advice:
            return WRONG_PATCH  # It did nothing, and nobody was told.
        return NEEDLESS_WARNING if verdict.alarms else AGREE
    if without.starts and not (verdict.is_named and verdict.alarms):
        return WRONG_PATCH
    # A refusal by another project reaches the user at once, so it is not silent.
    return AGREE if verdict.alarms or patched.refusal else SILENT_PASS
