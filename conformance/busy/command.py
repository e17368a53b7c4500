"""`make conformance` with `--busy`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import click

from conformance.busy.judging import Seen, is_stale, tally_answers, tally_jobs
from conformance.busy.pool import OPERATORS, STACKS, kept_run, run_all
from conformance.busy.recordings import path_of, read_recording, write_recording
from conformance.busy.scenarios import busy_scenario
from conformance.outcomes import FALSE_DENIAL, WRONG_PATCH


class Run(NamedTuple):
    folder: Path
    out: Path
    seed: str
    indexes: Sequence[int]
    planes: int
    record: bool
    resume: bool


def _is_runnable(name: str, folder: Path) -> bool:
    if name not in STACKS:
        raise click.UsageError(f"--busy takes the stacks {', '.join(STACKS)}.")
    needed = [each.name for each in (*OPERATORS, *STACKS[name].stack.programs)]
    if missing := [each for each in needed if not (folder / each).exists()]:
        click.echo(f"{name}: left out. It needs {', '.join(missing)}.")
    return not missing


def _report(name: str, runs: Sequence[Seen]) -> bool:
    jobs = tally_jobs(runs)
    delays = Counter(f"later for {each}" for seen in runs for each in seen.delays.values())
    for counts in filter(None, (jobs, delays, tally_answers(runs))):
        click.echo(f"{name}: " + ", ".join(f"{count} {what}" for what, count in counts.items()))
    return not (jobs[WRONG_PATCH] or jobs[FALSE_DENIAL])


def holds(names: Sequence[str], run: Run) -> bool:
    scenarios = {
        name: [busy_scenario(STACKS[name], run.seed, index) for index in run.indexes]
        for name in names or STACKS
        if _is_runnable(name, run.folder)
    }
    versions = (run.folder / "versions.txt").read_text().splitlines() if run.record else []
    todo = {
        name: [each for each in listed if not (run.resume and kept_run(each, run.out))]
        for name, listed in scenarios.items()
    }
    run_all(todo, run.planes, run.folder, run.out)
    held = bool(scenarios)
    for name, listed in scenarios.items():
        runs = [seen for each in listed if (seen := kept_run(each, run.out))]
        held &= _report(name, runs) and len(runs) == len(listed)
        if run.record:
            about = {"seed": run.seed, "versions": versions, "shared": STACKS[name].stack.shared}
            write_recording(path_of(name), about, runs)
    return held


def renew(names: Sequence[str], run: Run) -> bool:
    """Run again the recorded scenarios in which gangkeeper would now write another patch."""
    recorded = {
        name: read_recording(path_of(name))
        for name in names or STACKS
        if _is_runnable(name, run.folder)
    }
    stale = {
        name: [seen.scenario for seen in runs if is_stale(seen, about["shared"])]
        for name, (about, runs) in recorded.items()
    }
    run_all(stale, run.planes, run.folder, run.out)
    held = True
    for name, (about, before) in recorded.items():
        renewed = {each.name: kept_run(each, run.out) for each in stale[name]}
        runs = [renewed.get(seen.scenario.name) or seen for seen in before]
        write_recording(path_of(name), about, runs)
        held &= _report(name, runs) and all(renewed.values())
    return held
