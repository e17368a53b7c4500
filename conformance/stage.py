"""A control plane with one stack's programs, gangkeeper and a stand-in for the kubelet."""

import shutil
import socket
import subprocess
import tempfile
from base64 import b64encode
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import urllib3
import yaml

from conformance.drafts import make
from conformance.model import Stack
from conformance.programs import TRAINING_OPERATOR, Place, Program
from sandbox.control_plane import SETUP, USER, ControlPlane
from sandbox.controllers import (
    MANAGER_USER,
    kubelets,
    kubernetes_controllers,
    put_all,
    settled_pods,
)
from sandbox.https import Answer
from sandbox.processes import Process, free_port, wait_for
from sandbox.programs import CACHE
from sandbox.shipped import registrations
from sandbox.webhook_process import Webhook
from webhook.kube.fields import Json
from webhook.kube.patch import get
from webhook.policy.schema import policy_crd

UNWATCHED = "example.com/without-gangkeeper"  # A label of the namespaces that it leaves alone.
FINISH = "example.com/finish"  # An annotation that gives a bound pod this phase.
_OPENSSL = """openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=loopback -keyout tls.key
    -out tls.crt -addext subjectAltName=IP:127.0.0.1"""


class _Plane(ControlPlane):
    """It keeps its connections open. Handshakes would be a tenth of the API server's work."""

    def start_apiserver(self, *more_flags: str) -> None:
        super().start_apiserver("--enable-priority-and-fairness=false", *more_flags)

    @cached_property
    def _pool(self) -> urllib3.HTTPSConnectionPool:
        trusted = self.ca.read_text()
        return urllib3.HTTPSConnectionPool(
            "127.0.0.1", self.port, timeout=60, maxsize=8, ca_cert_data=trusted
        )

    def call(self, method: str, path: str, body: Any = None, user: str = SETUP) -> Answer:
        if path == "/readyz" or user not in self.tokens or "fieldManager=" in path:
            return super().call(method, path, body, user)
        form = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self.tokens[user]}", "Content-Type": form}
        response = self._pool.request(method, path, json=body, headers=headers)
        is_json = "json" in response.headers.get("Content-Type", "")
        answer = response.json() if is_json else response.data.decode()
        return Answer(response.status, answer, response.headers.getlist("Warning"))


class Stage(NamedTuple):
    plane: ControlPlane
    webhook: Webhook
    passes: Callable[[], int] | None = None  # How many the scheduler has made.

    def prepare(self, clusters: Sequence[Sequence[Json]]) -> None:
        """Store the objects, and wait until daemons run and every cache has seen them."""
        put_all(self.plane, clusters)
        for obj in (obj for objects in clusters for obj in objects):
            if obj["kind"] == "ResourceQuota":
                path = self.plane.path(obj)
                wait_for(partial(self._has_status, path), path)
        settled_pods(self.plane, quiet=4)

    def _has_status(self, path: str) -> bool:
        return bool(self.plane.call("GET", path).body["status"])

    def submit(self, job: Json) -> Answer:
        return self.plane.call("POST", self.plane.collection(job), job, USER)

    def bound_pods(self, quiet: float = 12) -> dict[str, list[Json]]:
        """Wait for the schedulers, and return by namespace the jobs' pods that have a node."""
        bound: dict[str, list[Json]] = defaultdict(list)
        for pod in settled_pods(self.plane, quiet, passes=self.passes):
            owners = [each["kind"] for each in pod["metadata"].get("ownerReferences", ())]
            is_live = pod["status"].get("phase") in ("Pending", "Running")
            if pod["spec"].get("nodeName") and is_live and "DaemonSet" not in owners:
                bound[pod["metadata"]["namespace"]].append(pod)
        return bound


def _phase(pod: Json) -> str:
    metadata = pod["metadata"]
    is_initializer = (
        metadata.get("labels", {})
        .get("jobset.sigs.k8s.io/replicatedjob-name", "")
        .endswith("initializer")
    )
    return str(
        metadata.get("annotations", {}).get(FINISH, "Succeeded" if is_initializer else "Running")
    )


def _manifests(folder: Path, program: Program) -> list[Json]:
    path = folder / f"{program.name}.yaml"
    return (
        list(filter(None, yaml.load_all(path.read_bytes(), yaml.CSafeLoader)))
        if path.exists()
        else []
    )


def _on_loopback(obj: Json, at: Place) -> Json:
    conversion = get(obj, ("spec", "conversion", "webhook"))
    for hook in (*obj.get("webhooks", ()), *([conversion] if conversion else [])):
        url = f"https://127.0.0.1:{at.port}{hook['clientConfig']['service'].get('path', '')}"
        bundle = b64encode((at.certs / "tls.crt").read_bytes()).decode()
        hook["clientConfig"] = {"url": url, "caBundle": bundle}
    return obj


def _listens(port: int) -> bool:
    with socket.create_connection(("127.0.0.1", port)):
        return True


def _start(folder: Path, program: Program, at: Place, logs: Path) -> Process:
    command = [str(folder / program.name), *program.flags(at)]
    if program.fixed_certs:  # It gets a private folder in place of the real one.
        top, rest = program.fixed_certs
        shutil.copytree(at.certs, at.directory / "private" / rest)
        script = 'exec 3<"$2" && mount --bind "$0" "$1" && shift 2 && exec /proc/self/fd/3 "$@"'
        command = [
            "unshare",
            "--mount",
            "sh",
            "-c",
            script,
            str(at.directory / "private"),
            top,
            *command,
        ]
    environment = {
        "KUBECONFIG": str(at.kubeconfig),
        "TMPDIR": str(at.certs.parent.parent),
        "GOGC": "400",  # This trades memory for time.
        "DEBUG_SOCKET_DIR": str(at.directory),
    }
    process = Process(
        command, logs / f"{program.name}.log", environment | dict(program.environment)
    )
    if program.serves_webhooks:
        process.wait_until(partial(_listens, at.port), program.name)
    return process


def _pass_counter(logs: Path, program: str, line: bytes) -> Callable[[], int]:
    """The log grows long, so each call reads only what is new."""
    offset = count = 0

    def passes() -> int:
        nonlocal offset, count
        with (logs / f"{program}.log").open("rb") as log:
            log.seek(offset)
            whole_lines = log.read().rpartition(b"\n")[0]
        offset, count = offset + len(whole_lines), count + whole_lines.count(line)
        return count

    return passes


def _register(plane: ControlPlane, webhook: Webhook) -> None:
    for registration in registrations(webhook.port, (webhook.cert_dir / "ca.crt").read_bytes()):
        for hook in registration["webhooks"]:
            hook["namespaceSelector"]["matchExpressions"].append(
                {"key": UNWATCHED, "operator": "DoesNotExist"}
            )
        plane.put(registration)


@contextmanager
def staged(
    stack: Stack,
    operators: Sequence[Program],
    folder: Path,
    logs: Path,
    *,
    has_kubelets: bool = True,
) -> Iterator[Stage]:
    """Each stage is new, which is quicker than clearing one. The programs' logs are kept."""
    programs = list({each.name: each for each in (*operators, *stack.programs)}.values())
    shutil.rmtree(logs, ignore_errors=True)
    logs.mkdir(parents=True)
    CACHE.mkdir(parents=True, exist_ok=True)
    with ExitStack() as exits:
        home = Path(exits.enter_context(tempfile.TemporaryDirectory(dir=CACHE)))
        certs = home / "k8s-webhook-server/serving-certs"
        certs.mkdir(parents=True)
        subprocess.run(_OPENSSL.split(), cwd=certs, check=True, capture_output=True)
        users = [MANAGER_USER, *(program.user for program in programs)]
        served = [f"--runtime-config={each}=true" for each in stack.api_versions]
        plane = _Plane(home, users, runs_pods=True, gates=stack.gates, flags=served)
        exits.enter_context(plane)
        present = {"present": " ".join(each.name for each in programs)}
        places, manifests = {}, list[Json]()
        for program in programs:
            (home / program.name).mkdir()
            config = plane.write_kubeconfig(
                f"{program.name}.kubeconfig", plane.tokens[program.user]
            )
            at = places[program.name] = Place(
                home / program.name, config, certs, free_port(), {**stack.settings, **present}
            )
            for obj in _manifests(folder, program):
                if "webhooks" in obj and not program.awaits_registrations:
                    obj["metadata"]["name"] += "-loopback"  # Or it puts in a CA of its own.
                manifests.append(_on_loopback(obj, at))
            plane.put(make("v1", "Namespace", program.account.partition(":")[0]))
        plane.install([policy_crd(), *(obj for obj in manifests if "webhooks" not in obj)])
        # Training Operator does not start until it has a Secret to put a certificate in.
        if TRAINING_OPERATOR in programs:
            plane.put(make("v1", "Secret", "training-operator-webhook-cert", "kubeflow"))
        put_all(plane, [[obj for obj in manifests if "webhooks" in obj]])
        webhook = Webhook(home, "--live", kubeconfig=plane.kubeconfig)
        webhook.log = logs / "gangkeeper.log"
        _register(plane, exits.enter_context(webhook))
        started = []
        for program in sorted(programs, key=lambda each: not each.serves_webhooks):
            started.append(_start(folder, program, places[program.name], logs))
            exits.callback(started[-1].kill)
        exits.enter_context(kubernetes_controllers(plane))
        if has_kubelets:
            exits.enter_context(kubelets(plane, _phase))
        put_all(plane, [stack.shared])
        yield Stage(plane, webhook, stack.end_of_pass and _pass_counter(logs, *stack.end_of_pass))
        # Without its scheduler no job starts, which would look like a result.
        if dead := [str(each.log) for each in started if each.popen.poll() is not None]:
            raise RuntimeError(f"a program exited: see {', '.join(dead)}")
