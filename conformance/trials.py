"""Submitting scenarios with and without gangkeeper, many at a time, and keeping what was seen."""

import gzip
import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path
from typing import NamedTuple

from conformance.drafts import draft_of, make
from conformance.model import Run, Scenario, Stack
from conformance.outcomes import OUTCOMES, Verdict, outcome_of, verdict_on
from conformance.stage import UNWATCHED, Stage
from sandbox.https import Answer
from webhook.cluster.core import NODE
from webhook.engine.admission import review
from webhook.engine.environment import environment_of, is_list
from webhook.kube.fields import Json
from webhook.kube.patch import update
from webhook.kube.yaml.reader import read_documents
from webhook.kube.yaml.writer import dump_yaml
from webhook.model.request import Request
from webhook.model.wording import printable
from webhook.registry import BUILT_IN

RECORDINGS = Path(__file__).parent.parent / "tests/data/observed"


class Trial(NamedTuple):
    name: str
    scenario: Scenario
    verdict: Verdict
    without: Run
    patched: Run

    @property
    def outcome(self) -> str:
        return outcome_of(self.verdict, self.without, self.patched)


def scenario_of(
    stack: Stack, seed: str, index: int, kinds: Sequence[str], suffix: str = ""
) -> Scenario:
    return stack.complete(draft_of(f"{stack.name}/{seed}", f"s{index}{suffix}", kinds, index))


def _unwatched(scenario: Scenario) -> list[Json]:
    label = {UNWATCHED: "true"}
    return [
        update(o, ("metadata", "labels"), label) if o["kind"] == "Namespace" else o
        for o in scenario.cluster
    ]


def _never_denied(scenario: Scenario) -> list[Json]:
    """A denial is checked by letting the job through."""
    namespace = scenario.job["metadata"]["namespace"]
    spec = {"priority": 1000, "match": {"namespaces": [namespace]}, "builtinMode": "warn"}
    return [
        *scenario.cluster,
        make("gangkeeper.dev/v1alpha1", "GangPolicy", f"{namespace}-lenient", spec=spec),
    ]


def _seen(scenario: Scenario, answer: Answer, pods: list[Json]) -> Run:
    labels = {
        o["metadata"]["name"]: o["metadata"].get("labels", {})
        for o in scenario.cluster
        if o["kind"] == "Node"
    }
    workers = [pod for pod in pods if pod["metadata"].get("labels", {}).get("role") == "worker"]
    # A level binds each of Grove's gangs by itself.
    domains: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for pod in workers:
        gang = pod["metadata"]["labels"].get("grove.io/podgang", "")
        for key, value in labels.get(pod["spec"]["nodeName"], {}).items():
            domains[key.rpartition("/")[2]][gang].add(value)
    levels = (level for level in ("block", "rack", "hostname") if level in domains)
    spread: dict[str, int] = {level: max(map(len, domains[level].values())) for level in levels}
    return Run(
        len(pods) >= scenario.pods, spread, "" if answer.ok else str(answer.body["message"])[:300]
    )


def observe(stage: Stage, unwatched: Sequence[Scenario], watched: Sequence[Scenario]) -> list[Run]:
    stage.prepare([*map(_unwatched, unwatched), *map(_never_denied, watched)])
    scenarios = [*unwatched, *watched]
    answers = [stage.submit(each.job) for each in scenarios]
    pods = stage.bound_pods()
    return [
        _seen(s, a, pods[s.job["metadata"]["namespace"]])
        for s, a in zip(scenarios, answers, strict=True)
    ]


def run_batch(
    stage: Stage, stack: Stack, seed: str, indexes: Sequence[int], kinds: Sequence[str]
) -> Iterator[Trial]:
    """Each scenario gets two clusters of its own, so that the two submissions never meet."""
    twins, scenarios = (
        [scenario_of(stack, seed, i, kinds, suffix) for i in indexes] for suffix in ("x", "")
    )
    runs = observe(stage, twins, scenarios)
    for index, scenario, without, patched in zip(
        indexes, scenarios, runs, runs[len(twins) :], strict=False
    ):
        yield Trial(
            f"{stack.name}-{seed}-{index}",
            scenario,
            verdict_on(scenario, stack.shared),
            without,
            patched,
        )


def read_case(path: Path, shared: Sequence[Json]) -> Scenario:
    """A case does not say how many pods its job has, so that comes from gangkeeper's reading."""
    *cluster, job = (document.value for document in read_documents(path.read_bytes()))
    namespace = job["metadata"].setdefault("namespace", "team-a")
    gangs = review(
        Request(job, namespace=namespace),
        environment_of([*shared, *cluster], namespace=namespace),
        date.today(),
    ).subject.gangs
    for obj in cluster:
        if (kind := BUILT_IN.kind_of(obj)) and kind.namespaced:
            obj["metadata"].setdefault("namespace", namespace)
        if kind is NODE:
            status = obj["status"]
            status.setdefault("capacity", status["allocatable"])
            status.setdefault("conditions", [{"type": "Ready", "status": "True"}])
    named = {
        namespace,
        *(obj["metadata"].get("namespace", namespace) for obj in cluster if "metadata" in obj),
    }
    stored = [obj for obj in cluster if not is_list(obj) and obj["kind"] != "Pod"]
    has = {obj["metadata"]["name"] for obj in stored if obj["kind"] == "Namespace"}
    stored.sort(key=lambda obj: obj["kind"] != "Namespace")
    pods = sum(each.pods for each in gangs[0].pod_sets if each.is_concurrent) if gangs else 0
    return Scenario(
        [*(make("v1", "Namespace", name) for name in sorted(named - has)), *stored],
        job,
        max(pods, 1),
    )


def write_case(trial: Trial, shared: Sequence[Json], folder: Path) -> Path:
    """Write it with the result that the scheduler shows to be right."""
    starts = trial.patched.starts or (trial.without.starts and not trial.verdict.is_named)
    header = [
        f"expect: {'allow' if starts else 'report'}",
        f"why: {trial.outcome}. Without gangkeeper: {trial.without}. With it: {trial.patched}.",
        *(f"said: {sentence}" for sentence in trial.verdict.sentences),
    ]
    path = folder / f"{trial.name}.yaml"
    documents = dump_yaml([*shared, *trial.scenario.cluster, trial.scenario.job])
    path.write_text("".join(f"# {printable(line)}\n" for line in header) + documents)
    return path


def write_recording(stack: Stack, trials: Sequence[Trial], about: Json) -> None:
    """The first line says how it was made. Each other is a scenario, and what was seen."""
    lines: list[Json] = [{**about, "stack": stack.name, "shared": stack.shared}]
    for name, scenario, verdict, without, patched in trials:
        seen = {"without": without._asdict(), "patched": patched._asdict(), "patch": verdict.patch}
        lines.append({"name": name, **seen, **scenario._asdict()})
    text = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
    RECORDINGS.mkdir(exist_ok=True)
    (RECORDINGS / f"{stack.name}.jsonl.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


def replay(path: Path) -> tuple[Json, list[tuple[Trial, str]]]:
    """Judge a recording with today's engine. Each trial comes with the patch that was run."""
    about, *lines = map(json.loads, gzip.decompress(path.read_bytes()).splitlines())
    trials = []
    for line in lines:
        scenario = Scenario(line["cluster"], line["job"], line["pods"])
        verdict, without = verdict_on(scenario, about["shared"]), Run(**line["without"])
        # A job that is no longer patched at all is the one that was run without gangkeeper.
        is_bare = line["patch"] and not verdict.patch
        patched, patch = (without, "") if is_bare else (Run(**line["patched"]), line["patch"])
        trials.append((Trial(line["name"], scenario, verdict, without, patched), patch))
    return about, trials


def tally(trials: Sequence[Trial]) -> dict[str, int]:
    outcomes = Counter(trial.outcome for trial in trials)
    return {
        "scenarios": len(trials),
        "never start": sum(not trial.patched.starts for trial in trials),
        "level injected": sum(trial.verdict.has_level for trial in trials),
        **{outcome: outcomes[outcome] for outcome in OUTCOMES},
    }
