"""The webhook on a fixed state: beside OPA, and at 5,000 nodes against 50."""

import json
import time
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import count
from pathlib import Path

import jsonpatch

from benchmarks import objects
from benchmarks.dearest import DEAREST, other_schedulers
from benchmarks.measuring import Client, Figure, cpu_seconds, interleaved
from sandbox.control_plane import USER, ControlPlane
from sandbox.crds import small_crds
from sandbox.processes import Process, free_port, wait_for
from sandbox.programs import program
from sandbox.webhook_process import Webhook
from webhook.kube.fields import Json
from webhook.kube.resources import amount

_indexes = count()


def _webhook(directory: Path, nodes: int, *more: Json, has_dra: bool = True) -> Webhook:
    """A group gets no totals for GPUs that a DeviceClass serves, and OPA is compared on totals."""
    own = directory / f"webhook-{next(_indexes)}"
    own.mkdir()
    state = own / "cluster.json"
    kept = (each for each in objects.cluster(nodes) if has_dra or each["kind"] != "DeviceClass")
    state.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": [*kept, *more]}))
    return Webhook(own, "--cluster", state)


@contextmanager
def _opa(certs: Path) -> Iterator[tuple[Process, int]]:
    """With its request log off, which favours it."""
    port = free_port()
    flags = [f"--addr=https://127.0.0.1:{port}", "--log-level=error", "--skip-version-check"]
    flags += [f"--tls-cert-file={certs / 'tls.crt'}", f"--tls-private-key-file={certs / 'tls.key'}"]
    command = [program("opa"), "run", "--server", *flags, Path(__file__).with_name("peer.rego")]
    process = Process(command, certs.parent / "opa.log")
    process.wait_until(lambda: Client(port, certs / "ca.crt").send("/health", b"", "GET"), "OPA")
    try:
        yield process, port
    finally:
        process.kill()


def _patched_values(answer: bytes) -> Json:
    patch = json.loads(b64decode(json.loads(answer)["response"]["patch"]))
    (totals,) = (each["value"] for each in patch if each["path"] == "/spec/minResources")
    return {"paths": sorted(each["path"] for each in patch)} | {
        k: amount(v) for k, v in totals.items()
    }


def cpu_per_mutation(directory: Path) -> Iterator[Figure]:
    def milliseconds(process: Process, client: Client, path: str) -> float:
        bodies = [objects.admission_review(objects.pod_group(next(_indexes))) for _ in range(3000)]
        before = cpu_seconds(process)
        for body in bodies:
            client.send(path, body)
        return (cpu_seconds(process) - before) * 1000 / len(bodies)

    with (
        _webhook(directory, 50, has_dra=False) as webhook,
        _opa(webhook.cert_dir) as (opa, opa_port),
    ):
        ours, theirs = (
            Client(port, webhook.cert_dir / "ca.crt") for port in (webhook.port, opa_port)
        )
        sample = objects.admission_review(objects.pod_group(0))
        assert _patched_values(ours.send("/mutate", sample)) == _patched_values(
            theirs.send("/", sample)
        )
        cpu = interleaved(
            5,
            {
                "ours": partial(milliseconds, webhook.process, ours, "/mutate"),
                "opa": partial(milliseconds, opa, theirs, "/"),
            },
        )
    detail = f"{cpu['ours']:.2f} ms; OPA {cpu['opa']:.2f} ms"
    yield Figure("CPU per PodGroup mutation, to OPA's", cpu["ours"] / cpu["opa"], "x", 2, detail)


def _hook(name: str, url: str, ca: Path) -> Json:
    rule = {
        "apiGroups": ["scheduling.volcano.sh"],
        "apiVersions": ["*"],
        "resources": ["podgroups"],
    }
    return {
        "name": f"{name}.benchmark.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"url": url, "caBundle": b64encode(ca.read_bytes()).decode()},
        "rules": [{**rule, "operations": ["CREATE"]}],
        "objectSelector": {"matchLabels": {"hook": name}},
    }


def added_latency(directory: Path) -> Iterator[Figure]:
    """A label chooses which webhook, if any, a dry-run create goes to."""
    with ExitStack() as stack:
        plane = stack.enter_context(ControlPlane(directory))
        plane.install(small_crds())
        webhook = stack.enter_context(_webhook(directory, 50, has_dra=False))
        _, opa_port = stack.enter_context(_opa(webhook.cert_dir))
        urls = {
            "ours": f"https://127.0.0.1:{webhook.port}/mutate",
            "opa": f"https://127.0.0.1:{opa_port}/",
        }
        plane.put(
            {
                "apiVersion": "admissionregistration.k8s.io/v1",
                "kind": "MutatingWebhookConfiguration",
                "metadata": {"name": "benchmark"},
                "webhooks": [
                    _hook(name, url, webhook.cert_dir / "ca.crt") for name, url in urls.items()
                ],
            }
        )
        path = plane.collection(objects.pod_group(0)) + "?dryRun=All"
        client = Client(plane.port, plane.ca, plane.tokens[USER])

        def body(hook: str) -> bytes:
            return json.dumps(objects.pod_group(next(_indexes), {"hook": hook})).encode()

        wait_for(
            lambda: all(b"minResources" in client.send(path, body(hook)) for hook in urls),
            "both hooks",
        )
        p50 = interleaved(
            1500,
            {
                hook: partial(lambda each: client.timed(path, body(each)), hook)
                for hook in ("none", *urls)
            },
        )
    none, ours, opa = (
        1000 * (p50[hook] - (hook != "none") * p50["none"]) for hook in ("none", *urls)
    )
    detail = f"{ours:.2f} ms; OPA {opa:.2f} ms; on top of {none:.2f} ms"
    yield Figure(
        "Latency added through kube-apiserver, p50, to OPA's", ours / opa, "x", 1.6, detail
    )


def review_at_scale(directory: Path) -> Iterator[Figure]:
    """On /mutate, which also judges a TrainJob, to store its warnings."""

    def milliseconds(client: Client) -> float:
        bodies = [objects.admission_review(objects.train_job(next(_indexes))) for _ in range(1000)]
        return sum(client.timed("/mutate", body) for body in bodies) * 1000 / len(bodies)

    with _webhook(directory, 50) as small, _webhook(directory, 5000) as large:
        clients = {"small": small, "large": large}
        mean = interleaved(
            5,
            {
                name: partial(milliseconds, Client(w.port, w.cert_dir / "ca.crt"))
                for name, w in clients.items()
            },
        )
    detail = f"{mean['large']:.2f} ms; {mean['small']:.2f} ms at 50 nodes"
    yield Figure(
        "TrainJob review with fit, 5,000 nodes to 50", mean["large"] / mean["small"], "x", 2, detail
    )


def dearest_review(directory: Path) -> Iterator[Figure]:
    """Each object goes to both routes, as in a create, under a policy with a limit."""
    limited = objects.make(
        "gangkeeper.dev/v1alpha1", "GangPolicy", "all", spec={"limits": {"maxPods": 10**5}}
    )

    def milliseconds(build: Callable[[int], Json], times: int = 1) -> float:
        seconds = 0.0
        for _ in range(times):
            obj = build(next(_indexes))
            body, started = objects.admission_review(obj), time.perf_counter()
            answer = json.loads(client.send("/mutate", body))["response"]
            seconds += time.perf_counter() - started
            patched = jsonpatch.apply_patch(obj, json.loads(b64decode(answer.get("patch", "W10="))))
            seconds += client.timed("/validate", objects.admission_review(patched))
        return seconds * 1000 / times

    with _webhook(directory, 5000, limited, *other_schedulers()) as webhook:
        client = Client(webhook.port, webhook.cert_dir / "ca.crt")
        contenders = {name: partial(milliseconds, build) for name, build in DEAREST.items()}
        took = interleaved(5, {"": partial(milliseconds, objects.train_job, 200), **contenders})
    ordinary = took.pop("")
    ranked = sorted(took, key=took.__getitem__, reverse=True)
    detail = "; ".join(f"{name} {took[name]:.0f} ms" for name in ranked)
    measure = "The dearest review at 5,000 nodes, to an ordinary one"
    yield Figure(
        measure, took[ranked[0]] / ordinary, "x", 100, f"ordinary {ordinary:.1f} ms; {detail}"
    )
