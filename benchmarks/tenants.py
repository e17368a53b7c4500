"""One team's flood of the dearest jobs, and how long another team waits meanwhile."""

import json
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from benchmarks import objects
from benchmarks.dearest import many_roles
from benchmarks.measuring import Client, Figure, peak_of
from sandbox.control_plane import USER, ControlPlane
from sandbox.crds import small_crds
from sandbox.webhook_process import Webhook, register

_AT_ONCE = 40


def _create(plane: ControlPlane, path: str, body: bytes) -> tuple[str, float]:
    """Return the status code of a dry run, and its seconds."""
    client, started = Client(plane.port, plane.ca, plane.tokens[USER]), time.perf_counter()
    try:
        client.send(f"{path}?dryRun=All", body)
        code = "201"
    except RuntimeError as refusal:
        code = str(refusal).split()[2]
    return code, time.perf_counter() - started


def flood(directory: Path) -> Iterator[Figure]:
    """Through kube-apiserver, with the shipped registrations and a live cache."""
    large, small = many_roles(0), objects.train_job(0)
    with ControlPlane(directory) as plane:
        plane.install(small_crds())
        for obj in (objects.make("v1", "Namespace", "flood"), *objects.cluster(50)):
            plane.put(obj)
        theirs = plane.collection(large, "flood"), json.dumps(large).encode()
        ours = plane.collection(small), json.dumps(small).encode()
        with Webhook(plane.directory, "--live", kubeconfig=plane.kubeconfig) as webhook:
            register(plane, webhook)
            one = median(_create(plane, *theirs)[1] for _ in range(5))
            waits = [_create(plane, *ours)]
            with ThreadPoolExecutor(_AT_ONCE) as pool:
                sent = [pool.submit(_create, plane, *theirs) for _ in range(_AT_ONCE)]
                while not all(each.done() for each in sent):
                    waits.append(_create(plane, *ours))
                    time.sleep(0.05)
            peak = peak_of(webhook.process) / 1.048576
    assert {code for code, _ in waits} == {"201"}, waits
    slowest = max(seconds for _, seconds in waits)
    codes = Counter(each.result()[0] for each in sent)
    assert codes.keys() <= {"201", "429"}, codes
    detail = f"{slowest:.2f} s, the slowest of {len(waits)}; one alone takes {one:.2f} s"
    measure = f"Another team's create beside {_AT_ONCE} JobSets of 1,024 roles, to one of those"
    yield Figure(measure, slowest / one, "x", 3, detail)
    detail = f"{codes['201']} reviewed, {codes['429']} told to try again"
    yield Figure("Peak memory meanwhile", peak, "MiB", 400, detail)
