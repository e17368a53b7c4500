"""Asking `why` and `capacity` about a snapshot, and keeping only what an answer claims."""

import json
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from click.testing import CliRunner

from conformance.busy.model import Job
from webhook.cli.main import main
from webhook.kube.fields import Json
from webhook.kube.yaml.reader import read_documents


def _gangkeeper(*arguments: object, stdin: str | None = None) -> bytes:
    """It runs in this process, since most of a command's time goes into starting."""
    result = CliRunner().invoke(main, list(map(str, arguments)), stdin, catch_exceptions=False)
    if result.exit_code:
        raise RuntimeError(f"gangkeeper {arguments[0]}: {result.stderr}")
    return result.stdout_bytes


def take_snapshot(kubeconfig: Path) -> list[Json]:
    text = _gangkeeper(f"--kubeconfig={kubeconfig}", "snapshot", "--include=status")
    return [each.value for each in read_documents(text)]


@contextmanager
def _as_file(state: Sequence[Json]) -> Iterator[str]:
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        file.write("\n".join(map(json.dumps, state)))
        file.flush()
        yield file.name


def _ask(state: Sequence[Json], *arguments: str, stdin: str | None = None) -> Json:
    with _as_file(state) as file:
        answer: Json = json.loads(_gangkeeper(*arguments, "--cluster", file, "-ojson", stdin=stdin))
    return answer


def why(state: Sequence[Json], job: Job) -> Json:
    is_volcano_job = job.manifest["apiVersion"].startswith("batch.volcano.sh/")
    kind = "vcjob" if is_volcano_job else job.manifest["kind"]
    answer: Json = _ask(state, "why", f"{kind}/{job.name}", "-n", job.team)["results"][0]
    return answer


def causes_given(state: Sequence[Json], jobs: Sequence[Job]) -> dict[str, str]:
    """A job that `why -A` does not list is said not to wait."""
    listed = {each["name"]: each["cause"] for each in _ask(state, "why", "-A")["results"]}
    return {job.name: listed.get(job.name, "running") for job in jobs}


def remedies_in(answer: Json) -> list[Json]:
    """Return, without their wording, the actions that are each claimed to start the job now."""
    keys = ("apiVersion", "kind", "namespace", "name")
    sufficient = [each for each in answer["holders"] if each["sufficient"]]
    # Those that wait go first, or they would slip in between the deletions.
    sufficient.sort(key=lambda each: (not each["waiting"], each["name"]))
    holders = [{key: each[key] for key in keys} for each in sufficient]
    ending = [{"action": "end", "objects": holders}]
    advice = [
        {key: each[key] for key in ("action", "pods", "objects", "set") if key in each}
        for each in answer["remedies"]
    ]
    return [*(ending if holders else ()), *advice]


def capacity(state: Sequence[Json], probe: Job) -> list[Json]:
    """Return the figures of each level. The last is the whole cluster."""
    asked = ("capacity", "--like", "-", "-n", probe.team)
    levels = _ask(state, *asked, stdin=json.dumps(probe.manifest))["levels"]
    keys = ("name", "ever", "now", "withPreemption")
    return [{key: level[key] for key in keys} for level in levels]
