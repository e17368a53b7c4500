"""Setting what gangkeeper said in a busy scenario against what was seen there."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from conformance.busy.model import BusyScenario, Fate
from conformance.busy.tries import EVICTS, OVERTAKEN, STARTS, WORKED
from conformance.outcomes import (
    AGREE,
    FALSE_DENIAL,
    NEEDLESS_WARNING,
    SILENT_PASS,
    WRONG_PATCH,
    Verdict,
    environment_with,
    verdict_in,
)
from webhook.kube.fields import Json

WRONG_EFFECT = "wrong effect"
OUTCOMES = (AGREE, WRONG_PATCH, FALSE_DENIAL, SILENT_PASS, WRONG_EFFECT, NEEDLESS_WARNING)
# Why a job waited with gangkeeper at a step where it ran without. The last two are wrong patches.
LEVEL, TURN, PLACEMENT = "its required level", "its turn", "other placement"
NEIGHBOUR, OWN_PATCH = "a neighbour that cannot start", "its own patch"


class Seen(NamedTuple):
    """All that one scenario showed. Jobs go by their names."""

    scenario: BusyScenario
    verdicts: dict[str, Verdict]  # As they were when it was run.
    without: list[list[str]]  # The jobs that ran after each step, without gangkeeper.
    watched: list[list[str]]  # The same, with it.
    fates: dict[str, Fate]  # With gangkeeper. A job that never got its turn was tried alone.
    runs_without: list[str]
    delays: dict[str, str]
    states: list[list[Json]]  # The snapshots that were asked about. `causes` is about the first.
    causes: dict[str, Json]
    remedies: list[Json]
    figures: list[Json]


def verdicts_on(scenario: BusyScenario, shared: Sequence[Json]) -> dict[str, Verdict]:
    environment = environment_with([*shared, *scenario.cluster])
    return {job.name: verdict_in(environment, job.manifest) for job in scenario.jobs}


def is_stale(seen: Seen, shared: Sequence[Json]) -> bool:
    """Return whether gangkeeper would now write a patch that was never run."""
    today = verdicts_on(seen.scenario, shared)
    return any(today[name].patch != then.patch for name, then in seen.verdicts.items())


def outcome_of(name: str, verdict: Verdict, seen: Seen) -> str:
    fate = seen.fates[name]
    if fate == "runs":
        if verdict.is_denied:
            return FALSE_DENIAL
        if seen.delays.get(name) in (NEIGHBOUR, OWN_PATCH):
            return WRONG_PATCH
        return NEEDLESS_WARNING if verdict.alarms else AGREE
    # A gang with only some of its pods placed holds room, and it is never placed whole either.
    effects = {fate, "never-starts"} if fate == "hangs" else {fate}
    is_foretold = verdict.is_denied if fate == "refused" else bool(effects & set(verdict.effects))
    if name in seen.runs_without and not (verdict.is_named and is_foretold):
        return FALSE_DENIAL if fate == "refused" else WRONG_PATCH
    # A refusal by another project reaches the user at once, so it is not silent.
    if is_foretold or fate == "refused":
        return AGREE
    return WRONG_EFFECT if verdict.alarms else SILENT_PASS


def is_true_cause(given: str, true: Sequence[str]) -> bool:
    """`why -A` leaves out a job that has ended, as it does one that runs."""
    return given in true or (given, list(true)) == ("running", ["ended"])


def is_exact(figure: Json) -> bool:
    """A job of that size started, and one with a pod more did not. Only one figure may evict."""
    pods, tried = figure["given"], figure["tried"]
    starts = (STARTS, EVICTS) if figure["key"] == "withPreemption" else (STARTS,)
    if pods is None:
        return False
    return (not pods or tried[str(pods)] in starts) and tried[str(pods + 1)] not in starts


def _asked_causes(seen: Seen) -> dict[str, Json]:
    """That a running job runs is too easy to count, unless the answer is wrong."""
    return {
        name: each
        for name, each in seen.causes.items()
        if each["given"] != "running" or each["true"] not in (["running"], ["ended"])
    }


def misses(seen: Seen) -> Iterator[str]:
    for name, verdict in seen.verdicts.items():
        if (outcome := outcome_of(name, verdict, seen)) != AGREE:
            what = seen.delays.get(name, seen.fates[name])
            yield f"{outcome}: {name}: {what}. {' '.join(verdict.sentences)}"
    for name, each in seen.causes.items():
        if not is_true_cause(each["given"], each["true"]):
            yield f"wrong cause: {name}: {each['given']}, and it is {' or '.join(each['true'])}"
    yield from (
        f"remedy {each['result']}: {each}" for each in seen.remedies if each["result"] != WORKED
    )
    yield from (f"wrong figure: {e}" for e in seen.figures if not is_exact(e))


def tally_jobs(runs: Sequence[Seen]) -> dict[str, int]:
    outcomes = Counter(
        outcome_of(name, verdict, seen) for seen in runs for name, verdict in seen.verdicts.items()
    )
    return {
        "scenarios": len(runs),
        "jobs": outcomes.total(),
        "never start": sum(fate != "runs" for seen in runs for fate in seen.fates.values()),
        "start later": sum(len(seen.delays) for seen in runs),
        **{outcome: outcomes[outcome] for outcome in OUTCOMES},
    }


def tally_answers(runs: Sequence[Seen]) -> dict[str, int]:
    causes = [each for seen in runs for each in _asked_causes(seen).values()]
    results = [each["result"] for seen in runs for each in seen.remedies]
    figures = [each for seen in runs for each in seen.figures]
    return {
        "causes right": sum(is_true_cause(each["given"], each["true"]) for each in causes),
        "causes": len(causes),
        "remedies that worked": results.count(WORKED),
        "remedies": len(results),
        "overtaken": results.count(OVERTAKEN),
        "figures exact": sum(is_exact(each) for each in figures),
        "figures": len(figures),
    }
