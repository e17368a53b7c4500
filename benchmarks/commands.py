"""The commands, each as a whole process."""

import sys
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import yaml

from benchmarks import objects
from benchmarks.measuring import Figure, cost, interleaved, run_command
from sandbox.programs import program
from webhook.kube.fields import Json

_GANGKEEPER = Path(sys.executable).with_name("gangkeeper")
_CHECK = (_GANGKEEPER, "check")
_JUST_LOAD = "import sys, yaml; list(yaml.load_all(open(sys.argv[1], 'rb'), yaml.CSafeLoader))"


def _write(path: Path, manifests: Iterable[Json]) -> Path:
    path.parent.mkdir(exist_ok=True)
    path.write_text(yaml.dump_all(manifests, Dumper=yaml.CSafeDumper))
    return path


def many_jobs(directory: Path) -> Iterator[Figure]:
    jobs = _write(directory / "jobs.yaml", map(objects.mixed_job, range(10_000)))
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
        "check on 10,000 jobs of mixed kinds, to conftest",
        took["check"] / took["conftest"],
        "x",
        0.7,
        detail,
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
        "check on one file, to an empty interpreter", took["check"] / took["empty"], "x", 14, detail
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
        memory_ratio = cost(large)[1] / cost(small)[1]
        detail = f"{size:,} to {10 * size:,}: time {time_ratio:.1f}x, memory {memory_ratio:.1f}x"
        yield Figure(f"check with 10x the {what}", max(time_ratio, memory_ratio), "x", 12, detail)


def _beside_check(measure: str, check: Iterable[object], other: Iterable[object]) -> Figure:
    took = interleaved(
        3, {"check": partial(run_command, check), "other": partial(run_command, other)}
    )
    detail = f"{took['other']:.1f} s; check {took['check']:.1f} s"
    return Figure(measure, took["other"] / took["check"], "x", 3, detail)


def why_all(directory: Path) -> Iterator[Figure]:
    """Both commands are given the same state, in which every node has a pod."""
    jobs = list(map(objects.train_job, range(1000)))
    state = _write(
        directory / "cluster.yaml", [*objects.cluster(5000), *objects.waiting(jobs, 5000)]
    )
    renamed = (
        job | {"metadata": job["metadata"] | {"name": f"new-{i}"}} for i, job in enumerate(jobs)
    )
    yield _beside_check(
        "why -A on 5,000 nodes and 1,000 waiting jobs, to check",
        (*_CHECK, _write(directory / "jobs.yaml", renamed), "--cluster", state),
        (_GANGKEEPER, "why", "-A", "--cluster", state),
    )


def impact(directory: Path) -> Iterator[Figure]:
    """Both trees hold all the jobs, and the change is a policy that refuses some."""
    jobs = _write(directory / "before/jobs.yaml", map(objects.mixed_job, range(10_000)))
    state = _write(directory / "cluster.yaml", objects.cluster(50))
    for tree, most in (("before", 64), ("after", 16)):
        policy = objects.policy(0) | {"spec": {"limits": {"maxPods": most}}}
        _write(directory / tree / "policy.yaml", [policy])
    (directory / "after/jobs.yaml").write_bytes(jobs.read_bytes())
    yield _beside_check(
        "impact on 10,000 jobs, to check",
        (*_CHECK, directory / "before", "--cluster", state),
        (_GANGKEEPER, "impact", directory / "before", directory / "after", "--cluster", state),
    )
