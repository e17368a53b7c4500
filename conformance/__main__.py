"""`make conformance`. It runs in a network namespace that has only loopback."""

import socket
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

import click

from conformance import waits
from conformance.busy import command as busy_command
from conformance.jobs import KINDS
from conformance.model import Stack
from conformance.outcomes import AGREE, FALSE_DENIAL, WRONG_PATCH, verdict_on
from conformance.programs import Program
from conformance.stacks import coscheduling, grove, kai, kueue, native, volcano
from conformance.stage import Stage, staged
from conformance.trials import (
    RECORDINGS,
    Trial,
    observe,
    read_case,
    replay,
    run_batch,
    tally,
    write_case,
    write_recording,
)
from sandbox.programs import kubernetes_minor

STACKS = {
    stack.name: stack
    for stack in (
        kueue.STACK,
        kai.STACK,
        volcano.DEFAULT,
        volcano.WITH_TOPOLOGY,
        grove.STACK,
        coscheduling.STACK,
        native.STACK,
        native.WITHOUT_LEVELS,
    )
}
_BATCH = 25  # Scenarios on one control plane.


class Options(NamedTuple):
    folder: Path
    out: Path
    kinds: tuple[str, ...]

    def has(self, programs: Sequence[Program]) -> bool:
        return all((self.folder / program.name).exists() for program in programs)

    def kinds_of(self, stack: Stack) -> list[str]:
        return [k for k in stack.kinds if self.has(KINDS[k][1]) and k in (self.kinds or KINDS)]

    def staged(self, stack: Stack) -> AbstractContextManager[Stage]:
        operators = [program for kind in self.kinds_of(stack) for program in KINDS[kind][1]]
        return staged(stack, operators, self.folder, self.out / "logs" / stack.name)


def _random(stack: Stack, options: Options, seed: str, indexes: Sequence[int]) -> Iterator[Trial]:
    for start in range(0, len(indexes), _BATCH):
        with options.staged(stack) as stage:
            yield from run_batch(
                stage, stack, seed, indexes[start : start + _BATCH], options.kinds_of(stack)
            )


def _case(stack: Stack, options: Options, path: Path) -> Trial:
    """Its names are not ours to choose, so each submission gets a control plane of its own."""
    scenario, runs = read_case(path, stack.shared), []
    for is_watched in (False, True):
        with options.staged(stack) as stage:
            runs += observe(stage, [scenario] * (not is_watched), [scenario] * is_watched)
    return Trial(path.stem, scenario, verdict_on(scenario, stack.shared), *runs)


def _renew(stack: Stack, options: Options) -> bool:
    """What a job did without gangkeeper stays true, so only the other submission is made again."""
    about, recorded = replay(RECORDINGS / f"{stack.name}.jsonl.gz")
    trials = {trial.name: trial for trial, _ in recorded}
    stale = [trial for trial, patch in recorded if trial.verdict.patch != patch]
    kinds = {
        "VolcanoJob" if "volcano" in job["apiVersion"] else job["kind"]
        for job in (trial.scenario.job for trial in stale)
    }
    if missing := kinds - set(options.kinds_of(stack)):
        click.echo(f"{stack.name}: left out. It needs the operators of {', '.join(missing)}.")
        return False
    for batch in (stale[start : start + _BATCH] for start in range(0, len(stale), _BATCH)):
        with options._replace(kinds=tuple(kinds)).staged(stack) as stage:
            runs = observe(stage, [], [trial.scenario for trial in batch])
        trials |= {t.name: t._replace(patched=run) for t, run in zip(batch, runs, strict=True)}
    if stale:
        write_recording(stack, list(trials.values()), about)
    return _report(stack, list(trials.values()), options.out)


def _scenes_hold(stack: Stack, options: Options, names: Sequence[str]) -> bool:
    held = True
    for scene in (each for each in stack.scenes if each.__name__ in names or "all" in names):
        with options.staged(stack) as stage:
            try:
                scene(stage)
                click.echo(f"{stack.name}: holds: {scene.__name__}")
            except AssertionError:
                click.echo(f"{stack.name}: FAILS: {scene.__name__}\n{traceback.format_exc()}")
                held = False
    return held


def _causes_hold(stack: Stack, options: Options, record: bool) -> bool:
    if stack.name not in waits.QUEUEING:
        return True
    with options._replace(kinds=tuple(each.kind for each in waits.STORIES)).staged(stack) as stage:
        told = list(waits.answers(stage, stack.name, record=record))
    for story, answer in told:
        verdict = "right" if answer["cause"] == story.cause else f"WRONG, it is {story.cause}"
        click.echo(f"{stack.name}: {verdict}: {story.name}: {answer['summary']}")
    return all(answer["cause"] == story.cause for story, answer in told)


def _report(stack: Stack, trials: Sequence[Trial], out: Path) -> bool:
    for trial in (each for each in trials if each.outcome != AGREE):
        click.echo(
            f"{trial.outcome}: {trial.scenario.job['kind']}: {write_case(trial, stack.shared, out)}"
        )
    for trial in (each for each in trials if each.without.refusal):
        click.echo(f"refused without gangkeeper: {trial.name}: {trial.without.refusal}")
    counts = tally(trials)
    click.echo(f"{stack.name}: " + ", ".join(f"{count} {what}" for what, count in counts.items()))
    return not (counts[WRONG_PATCH] or counts[FALSE_DENIAL])


@click.command()
@click.argument(
    "folder", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
)
@click.option(
    "--stack", "names", multiple=True, type=click.Choice(list(STACKS)), help="Default: all."
)
@click.option(
    "--kind", "kinds", multiple=True, type=click.Choice(list(KINDS)), help="Default: all."
)
@click.option("--seed", default="1")
@click.option("--count", default=25, help="How many random scenarios to run on each stack.")
@click.option("--only", multiple=True, type=int, help="Run the scenario of this number alone.")
@click.option(
    "--case",
    "cases",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="Run this file instead.",
)
@click.option("--scene", "scenes", multiple=True, help="Run this scene, or all, instead.")
@click.option("--why", is_flag=True, help="Make jobs wait, and ask gangkeeper why, instead.")
@click.option("--busy", is_flag=True, help="Run scenarios with the jobs of several teams instead.")
@click.option("--planes", default=2, help="How many control planes each stack has for --busy.")
@click.option(
    "--resume", is_flag=True, help="With --busy, keep the scenarios that --out has already."
)
@click.option("--renew", is_flag=True, help="Run the recorded scenarios whose patch has changed.")
@click.option(
    "--out",
    default="conformance-results",
    type=click.Path(path_type=Path),
    help="For cases and logs.",
)
@click.option("--record", is_flag=True, help="Keep the run as test data, with FOLDER/versions.txt.")
def main(
    folder: Path,
    names: tuple[str, ...],
    kinds: tuple[str, ...],
    seed: str,
    count: int,
    only: tuple[int, ...],
    cases: tuple[Path, ...],
    scenes: tuple[str, ...],
    why: bool,
    busy: bool,
    planes: int,
    resume: bool,
    renew: bool,
    out: Path,
    record: bool,
) -> None:
    """Hold gangkeeper against the upstream programs in FOLDER."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise click.UsageError("Some programs listen on every interface. Use `make conformance`.")
    if busy:
        run = busy_command.Run(folder, out, seed, only or range(count), planes, record, resume)
        sys.exit(not (busy_command.renew if renew else busy_command.holds)(names, run))
    options, held = Options(folder, out, kinds), True
    for stack in (STACKS[name] for name in names or STACKS):
        if not options.has(stack.programs) or not options.kinds_of(stack):
            needed = ", ".join(program.name for program in stack.programs)
            click.echo(f"{stack.name}: left out. It needs {needed}, and a kind's operator.")
        elif kubernetes_minor() < stack.kubernetes:
            click.echo(f"{stack.name}: left out. It needs Kubernetes 1.{stack.kubernetes}.")
        elif renew:
            held &= _renew(stack, options)
        elif why:
            held &= _causes_hold(stack, options, record)
        elif scenes:
            held &= _scenes_hold(stack, options, scenes)
        else:
            trials = [_case(stack, options, path) for path in cases] or list(
                _random(stack, options, seed, only or range(count))
            )
            held &= _report(stack, trials, out)
            if record:
                versions = (folder / "versions.txt").read_text().splitlines()
                write_recording(stack, trials, {"seed": seed, "versions": versions})
    sys.exit(not held)


main()
