"""Keeping busy runs: for CI to replay, and as files to look into."""

import json
import lzma
from collections.abc import Sequence
from pathlib import Path

from conformance.busy.judging import Seen
from conformance.busy.model import BusyScenario, Edit, Event, Job
from conformance.outcomes import Verdict
from conformance.trials import RECORDINGS
from webhook.kube.fields import Json
from webhook.kube.yaml.writer import dump_yaml


def path_of(stack: str) -> Path:
    return RECORDINGS / f"busy-{stack}.jsonl.xz"


def write_recording(path: Path, about: Json, runs: Sequence[Seen]) -> None:
    """The first line says how it was made. Each other is a scenario, and what was seen."""
    lines = [about, *(seen._asdict() for seen in runs)]
    text = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
    path.write_bytes(lzma.compress(text.encode()))


def _seen(line: Json) -> Seen:
    scenario = BusyScenario(*line["scenario"])
    name, edit, job = scenario.event
    whole = scenario._replace(
        jobs=[Job(*each) for each in scenario.jobs],
        event=Event(name, Edit(*edit) if edit else None, job),
        probe=Job(*scenario.probe),
    )
    verdicts = {name: Verdict(*each) for name, each in line["verdicts"].items()}
    return Seen(**{**line, "scenario": whole, "verdicts": verdicts})


def read_recording(path: Path) -> tuple[Json, list[Seen]]:
    about, *lines = map(json.loads, lzma.decompress(path.read_bytes()).splitlines())
    return about, [_seen(line) for line in lines]


def write_files(seen: Seen, misses: Sequence[str], out: Path) -> Path:
    """Write the scenario and its snapshots as files that gangkeeper's commands read."""
    scenario = seen.scenario
    folder = out / scenario.name
    folder.mkdir(parents=True, exist_ok=True)
    files = {
        "cluster": scenario.cluster,
        **{job.name: [job.manifest] for job in (*scenario.jobs, scenario.probe)},
        **{f"state-{index}": state for index, state in enumerate(seen.states)},
    }
    for name, documents in files.items():
        (folder / f"{name}.yaml").write_text(dump_yaml(documents))
    facts = {
        key: value
        for key, value in seen._asdict().items()
        if key not in ("scenario", "states", "verdicts")
    }
    event = f"{scenario.event.name} {scenario.event.job}".strip()
    lines = [*misses, f"event: {event}", *(f"{key}: {value}" for key, value in facts.items())]
    (folder / "seen.txt").write_text("".join(f"{line}\n" for line in lines))
    return folder
