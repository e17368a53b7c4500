"""The webhook on a live cluster of 5,000 real-sized nodes."""

import json
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from itertools import count
from pathlib import Path

from benchmarks import objects
from benchmarks.measuring import Client, Figure, cpu_seconds, interleaved, megabytes, percentile
from sandbox.control_plane import SETUP, ControlPlane
from sandbox.crds import small_crds
from sandbox.processes import wait_for
from sandbox.webhook_process import Webhook
from webhook.live.listing import KEPT_KINDS

NODES = 5000
UPDATES_PER_SECOND = 100

_ROUND_SECONDS = 5
_RBAC = "rbac.authorization.k8s.io"
_indexes = count()


def _populate(plane: ControlPlane) -> None:
    plane.install(small_crds())
    for obj in (*objects.runtime_and_queues(), *objects.hyper_nodes(NODES)):
        plane.put(obj)

    def create(indexes: range) -> None:
        client = Client(plane.port, plane.ca, plane.tokens[SETUP])
        for index in indexes:
            client.send("/api/v1/nodes", json.dumps(objects.node(index, real_size=True)).encode())

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(create, (range(first, NODES, 4) for first in range(4))))


def _allow_reading(plane: ControlPlane, *, nodes: bool) -> None:
    """Granting Nodes late makes a replica that already answers reviews fill that cache."""
    rules = [
        {"apiGroups": [kind.group], "resources": [kind.plural], "verbs": ["get", "list", "watch"]}
        for kind in KEPT_KINDS
        if nodes or kind.name != "Node"
    ]
    header = {"apiVersion": f"{_RBAC}/v1", "metadata": {"name": "benchmark"}}
    role = {"apiGroup": _RBAC, "kind": "ClusterRole", "name": "benchmark"}
    account = {"kind": "ServiceAccount", "name": "benchmark", "namespace": "default"}
    plane.put({**header, "kind": "ClusterRole", "rules": rules})
    plane.put({**header, "kind": "ClusterRoleBinding", "roleRef": role, "subjects": [account]})


def _replica(plane: ControlPlane) -> Webhook:
    account = plane.put(
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "benchmark"}}
    )
    token = plane.call("POST", f"{plane.path(account)}/token", {"spec": {}}).body["status"]["token"]
    _allow_reading(plane, nodes=False)
    time.sleep(1)  # For the authorizer's cache.
    return Webhook(plane.directory, "--live", kubeconfig=plane.write_kubeconfig("replica", token))


def _knows_nodes(client: Client) -> bool:
    too_large = objects.pod_group(0)
    too_large["spec"] |= {"minMember": 10**6}
    return b"gang-does-not-fit" in client.send("/validate", objects.admission_review(too_large))


def _review_seconds(client: Client) -> float:
    return client.timed("/mutate", objects.admission_review(objects.train_job(next(_indexes))))


def _update_nodes(port: int, ca: Path, token: str, first: int) -> float:
    """Heartbeats, as kubelets send them. Returns the rate that was reached."""
    client, started = Client(port, ca, token), time.monotonic()
    updates = UPDATES_PER_SECOND * _ROUND_SECONDS
    for number in range(first, first + updates):
        time.sleep(max(started + (number - first) / UPDATES_PER_SECOND - time.monotonic(), 0))
        body = json.dumps({"status": {"conditions": objects.conditions(number)}}).encode()
        client.send(f"/api/v1/nodes/gpu-{number % NODES:05}/status", body, "PATCH")
    return updates / (time.monotonic() - started)


def _filling(plane: ControlPlane) -> Iterator[Figure]:
    with _replica(plane) as webhook:
        client = Client(webhook.port, webhook.cert_dir / "ca.crt")
        assert not _knows_nodes(client)
        cpu, memory = cpu_seconds(webhook.process), megabytes(webhook.process)
        _allow_reading(plane, nodes=True)
        wait_for(lambda: _knows_nodes(client), "the nodes")
        cpu, memory = cpu_seconds(webhook.process) - cpu, megabytes(webhook.process) - memory
    yield Figure("Filling the cache: CPU", cpu, "s", 3, "list, trim, index and first review")
    yield Figure("Filling the cache: memory kept", memory, "MB", 30, "growth of resident memory")


def _serving(plane: ControlPlane) -> Iterator[Figure]:
    with _replica(plane) as webhook, ProcessPoolExecutor(1) as kubelets:
        client = Client(webhook.port, webhook.cert_dir / "ca.crt")
        for _ in range(100):
            _review_seconds(client)
        _allow_reading(plane, nodes=True)
        waits, deadline, left = [], time.monotonic() + 120, 200
        while left and time.monotonic() < deadline:  # On past the fill, into the first uses of it.
            waits.append(_review_seconds(client))
            started = time.perf_counter()
            left -= _knows_nodes(client)
            waits.append(time.perf_counter() - started)
            time.sleep(0.005)
        assert not left
        yield Figure(
            "Filling the cache: slowest review", max(waits) * 1000, "ms", 50, f"of {len(waits)}"
        )

        rates: list[float] = []

        def p99() -> float:
            waits, end = [], time.monotonic() + _ROUND_SECONDS
            while time.monotonic() < end:
                waits.append(_review_seconds(client))
                time.sleep(0.002)
            return percentile(waits, 99) * 1000

        def busy_p99() -> float:
            first = 1 + len(rates) * UPDATES_PER_SECOND * _ROUND_SECONDS
            updating = kubelets.submit(
                _update_nodes, plane.port, plane.ca, plane.tokens[SETUP], first
            )
            result = p99()
            rates.append(updating.result())
            return result

        ms = interleaved(5, {"quiet": p99, "busy": busy_p99})
        detail = f"{ms['busy']:.1f} ms at {min(rates):.0f} updates/s; quiet {ms['quiet']:.1f} ms"
        yield Figure(
            "TrainJob review under node updates, p99, to quiet",
            ms["busy"] / ms["quiet"],
            "x",
            3,
            detail,
        )
        detail = (
            f"master and worker; {megabytes(webhook.process, 'Pss'):.0f} MB with shared pages once"
        )
        yield Figure(
            "Resident memory at 5,000 nodes", megabytes(webhook.process), "MB", 150, detail
        )


def live_cluster(directory: Path) -> Iterator[Figure]:
    with ControlPlane(directory) as plane:
        _populate(plane)
        yield from _filling(plane)
        yield from _serving(plane)
