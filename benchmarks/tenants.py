"""One team's flood of the dearest jobs, and how long another team waits meanwhile."""

import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from benchmarks import objects
from benchmarks.dearest import many_roles
from benchmarks.measuring import Client, Figure, peak_of
from sandbox.control_plane import USER, ControlPlane
from sandbox.crds import small_crds
from sandbox.webhook_process import Webhook, register
from webhook.kube.fields import Json
from webhook.kube.patch import put
from webhook.rules.size import TOO_LARGE

_AT_ONCE, _ROUNDS = 40, 5


def _create(plane: ControlPlane, obj: Json, namespace: str) -> Callable[[], bool]:
    """Return a dry run through the API server, which says whether it was reviewed."""
    path, body = f"{plane.collection(obj, namespace)}?dryRun=All", json.dumps(obj).encode()

    def send() -> bool:
        try:
            return bool(Client(plane.port, plane.ca, plane.tokens[USER]).send(path, body))
        except RuntimeError as refusal:
            if ": 429 " not in str(refusal) and TOO_LARGE.id not in str(refusal):
                raise
            return False

    return send


def _call(webhook: Webhook, obj: Json, user: str, *routes: str) -> Callable[[], bool]:
    """The same with no API server, and on a new connection for each route."""
    body = objects.admission_review(obj).replace(b'"someone"', json.dumps(user).encode())

    def send() -> bool:
        answers = [Client(webhook.port, webhook.cert_dir / "ca.crt").send(r, body) for r in routes]
        return all(json.loads(each)["response"]["allowed"] for each in answers)

    return send


def _timed(send: Callable[[], bool]) -> tuple[bool, float]:
    started = time.perf_counter()
    return send(), time.perf_counter() - started


def _seconds(send: Callable[[], bool]) -> float:
    is_reviewed, seconds = _timed(send)
    assert is_reviewed
    return seconds


def _flooded(
    large: Callable[[], bool], small: Callable[[], bool]
) -> tuple[list[float], list[float]]:
    """Return how long each small request took meanwhile, and each large one that was refused."""
    waits = [_seconds(small)]
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        sent = [pool.submit(_timed, large) for _ in range(_AT_ONCE)]
        while not all(each.done() for each in sent):
            waits.append(_seconds(small))
            time.sleep(0.05)
    return waits, [
        seconds for is_reviewed, seconds in (f.result() for f in sent) if not is_reviewed
    ]


def _slowest(large: Callable[[], bool], small: Callable[[], bool]) -> tuple[list[float], float]:
    """Return the slowest small request of each round, and the usual time of the last refusal."""
    rounds = [_flooded(large, small) for _ in range(_ROUNDS)]
    refusals = (max(refused, default=0) for _, refused in rounds)
    return sorted(max(waits) for waits, _ in rounds), median(refusals)


def _beside(
    large: Callable[[], bool], small: Callable[[], bool], how: str, note: str = ""
) -> Figure:
    one = median(_seconds(large) for _ in range(5))
    waits, refusal = _slowest(large, small)
    detail = (
        f"{median(waits):.2f} s, from {waits[0]:.2f} to {waits[-1]:.2f}; one alone {one:.2f} s; "
        f"the excess is refused within {refusal:.1f} s{note}"
    )
    measure = f"Another team's create beside {_AT_ONCE} JobSets of 1,024 roles, to one, {how}"
    return Figure(measure, median(waits) / one, "x", 3, detail)


def flood(directory: Path) -> Iterator[Figure]:
    """With the shipped registrations and a live cache."""
    large, small = many_roles(0), objects.train_job(0)
    with ControlPlane(directory) as plane:
        plane.install(small_crds())
        for obj in (objects.make("v1", "Namespace", "flood"), *objects.cluster(50)):
            plane.put(obj)
        with Webhook(plane.directory, "--live", kubeconfig=plane.kubeconfig) as webhook:
            register(plane, webhook)
            theirs = _call(webhook, large, "flood", "/validate")
            yield _beside(theirs, _call(webhook, small, "team", "/mutate", "/validate"), "direct")
            # With a role more it is refused unread, which shows the API server's own share.
            roles = large["spec"]["replicatedJobs"]
            unread = put(large, ("spec", "replicatedJobs"), [*roles, {**roles[0], "name": "more"}])
            ours = _create(plane, small, "default")
            bare = median(_slowest(_create(plane, unread, "flood"), ours)[0])
            note = f"; beside JobSets that are refused unread {bare:.2f} s"
            yield _beside(_create(plane, large, "flood"), ours, "through kube-apiserver", note)
            peak = peak_of(webhook.process) / 1.048576
    yield Figure("Peak memory meanwhile", peak, "MiB", 400, "master and worker")
