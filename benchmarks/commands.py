"""`gangkeeper check` as a whole process."""

import sys
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import yaml

from benchmarks import objects
from benchmarks.measuring import Figure, interleaved, peak_megabytes, run_command
from sandbox.programs import program
from webhook.kube.fields import Json

_CHECK = (Path(sys.executable).with_name("gangkeeper"), "check")
_JUST_LOAD = "import sys, yaml; list(yaml.load_all(open(sys.argv[1], 'rb'), yaml.CSafeLoader))"


def _write(path: Path, manifests: Iterable[Json]) -> Path:
    path.parent.mkdir(exist_ok=True)
    path.write_text(yaml.dump_all(manifests, Dumper=yaml.CSafeDumper))
    return path


def many_jobs(directory: Path) -> Iterator[Figure]:
    jobs = _write(directory / "jobs.yaml", map(objects.train_job, range(10_000)))
    state = _write(directory / "cluster.yaml", objects.cluster(50))
    commands: dict[str, Iterable[object]] = {
        "check": (*_CHECK, jobs, "--cluster", state),
        "load": (sys.executable, "-c", _JUST_LOAD, jobs),
        "conftest": (
            program("conftest"),
            "test",
            "--policy",
            Path(__file__).with_name("conftest.rego"),
            jobs,
        ),
    }
    took = interleaved(
        3, {name: partial(run_command, command) for name, command in commands.items()}
    )
    detail = (
        f"{took['check']:.1f} s; loading {took['load']:.1f} s; conftest {took['conftest']:.1f} s"
    )
    yield Figure(
        "check on 10,000 TrainJobs, to loading them", took["check"] / took["load"], "x", 1.5, detail
    )


def one_file(directory: Path) -> Iterator[Figure]:
    file = _write(directory / "job.yaml", [objects.runtime_and_queues()[0], objects.train_job(0)])
    commands: dict[str, Iterable[object]] = {
        "check": (*_CHECK, file),
        "empty": (sys.executable, "-c", "pass"),
    }
    took = interleaved(
        41, {name: partial(run_command, command) for name, command in commands.items()}
    )
    detail = f"{took['check'] * 1000:.0f} ms; empty {took['empty'] * 1000:.1f} ms"
    yield Figure(
        "check on one file, to an empty interpreter", took["check"] / took["empty"], "x", 12, detail
    )


def _scaled(
    directory: Path, nodes: int = 50, policies: int = 1, files: int = 100
) -> tuple[object, ...]:
    folder = directory / f"files-{files}"
    for index in range(0 if folder.exists() else files):
        _write(folder / f"{index}.yaml", [objects.train_job(index)])
    state = [*objects.cluster(nodes), *map(objects.policy, range(policies))]
    return (
        *_CHECK,
        folder,
        "--cluster",
        _write(directory / f"state-{nodes}-{policies}.yaml", state),
    )


def ten_times(directory: Path) -> Iterator[Figure]:
    for what, size in (("nodes", 500), ("policies", 200), ("files", 500)):
        small, large = (_scaled(directory, **{what: count}) for count in (size, 10 * size))
        took = interleaved(
            3, {"small": partial(run_command, small), "large": partial(run_command, large)}
        )
        time_ratio = took["large"] / took["small"]
        memory_ratio = peak_megabytes(large) / peak_megabytes(small)
        detail = f"{size:,} to {10 * size:,}: time {time_ratio:.1f}x, memory {memory_ratio:.1f}x"
        yield Figure(f"check with 10x the {what}", max(time_ratio, memory_ratio), "x", 12, detail)
