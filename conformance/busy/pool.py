"""Running busy scenarios on several control planes, each of which has one scenario at a time.

Volcano lets a job in against the room of the whole cluster, and KAI shares the whole cluster out
among all queues. So scenarios on one control plane would hold up or cover for each other.
"""

import multiprocessing
import os
import traceback
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from queue import Queue

import click

from conformance.busy.cluster import Cluster
from conformance.busy.judging import Seen, misses
from conformance.busy.kai import KAI
from conformance.busy.kueue import KUEUE
from conformance.busy.model import BusyScenario
from conformance.busy.recordings import read_recording, write_files, write_recording
from conformance.busy.runs import run
from conformance.busy.volcano import VOLCANO, VOLCANO_TOPOLOGY
from conformance.programs import JOBSET, TRAINER
from conformance.stage import staged

STACKS = {each.stack.name: each for each in (KUEUE, KAI, VOLCANO, VOLCANO_TOPOLOGY)}
OPERATORS = (TRAINER, JOBSET)
# Many programs share few cores, so each gets one thread, and etcd wakes seldom.
_FRUGAL = {
    "GOMAXPROCS": "1",
    "ETCD_BACKEND_BATCH_INTERVAL": "5s",
    "ETCD_HEARTBEAT_INTERVAL": "500",
    "ETCD_ELECTION_TIMEOUT": "2500",
}


def _work(name: str, todo: "Queue[BusyScenario | None]", folder: Path, out: Path) -> None:
    """A scenario that breaks off may leave anything behind, so the next gets a new stage."""
    os.environ.update(_FRUGAL)
    stack, scenario = STACKS[name], todo.get()
    while scenario:
        logs = out / "logs" / f"from-{scenario.name}"
        try:
            with staged(stack.stack, OPERATORS, folder, logs, has_kubelets=False) as stage:
                cluster = Cluster(stage, stack)
                while scenario:
                    _keep(run(cluster, scenario), out)
                    scenario = todo.get()
        except Exception:
            name = scenario.name if scenario else name
            click.echo(f"{name}: BROKE OFF\n{traceback.format_exc(-4)}")
            scenario = scenario and todo.get()


def _keep(seen: Seen, out: Path) -> None:
    name, found = seen.scenario.name, list(misses(seen))
    write_recording(out / "runs" / f"{name}.xz", {}, [seen])
    if found:
        write_files(seen, found, out)
    click.echo("\n".join(f"{name}: {each}" for each in found or ["holds"]))


def kept_run(scenario: BusyScenario, out: Path) -> Seen | None:
    path = out / "runs" / f"{scenario.name}.xz"
    return read_recording(path)[1][0] if path.exists() else None


def run_all(scenarios: dict[str, list[BusyScenario]], planes: int, folder: Path, out: Path) -> None:
    """Run the stacks side by side, each on so many control planes. Much of the time is waiting."""
    (out / "runs").mkdir(parents=True, exist_ok=True)
    with multiprocessing.Manager() as manager, ProcessPoolExecutor(planes * len(STACKS)) as pool:
        work = []
        for name, each in scenarios.items():
            todo = manager.Queue()
            for scenario in each:
                (out / "runs" / f"{scenario.name}.xz").unlink(missing_ok=True)
            for item in (*each, *[None] * planes):
                todo.put(item)
            work += [pool.submit(_work, name, todo, folder, out) for _ in range(planes)]
        for future in work:
            future.result()
