"""`gangkeeper serve` on loopback, and registering it with the sandbox's API server."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from prometheus_client.parser import text_string_to_metric_families

from sandbox.control_plane import USER, ControlPlane
from sandbox.https import Answer, request
from sandbox.processes import Process, free_port, wait_for
from sandbox.shipped import registrations
from webhook.kube.fields import Json


class Webhook:
    """With the port and directory of an earlier one, it takes over that one's registration."""

    def __init__(
        self, directory: Path, *arguments: object, port: int = 0, kubeconfig: Path | None = None
    ) -> None:
        self.port = port or free_port()
        self.cert_dir = directory / "certs"
        self.log = directory / "webhook.log"
        self._arguments = [
            f"--bind=127.0.0.1:{self.port}",
            f"--cert-dir={self.cert_dir}",
            *arguments,
        ]
        self._env = {"KUBECONFIG": str(kubeconfig)} if kubeconfig else {}

    def start(self) -> None:
        command = [sys.executable, "-m", "webhook", "serve", *self._arguments]
        self.process = Process(command, self.log, self._env)

    def wait_until(self, route: str = "/readyz") -> None:
        self.process.wait_until(lambda: self.call("GET", route).ok, "gangkeeper serve")

    def __enter__(self) -> "Webhook":
        self.start()
        self.wait_until()
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()

    @property
    def worker(self) -> int:
        """The id of the process that answers."""
        command = ["ps", "-A", "-o", "ppid=,pid="]
        pairs = map(str.split, subprocess.check_output(command, text=True).splitlines())
        return next((int(pid) for parent, pid in pairs if int(parent) == self.process.popen.pid), 0)

    def call(self, method: str, path: str, body: Any = None) -> Answer:
        return request(self.port, self.cert_dir / "ca.crt", method, path, body)

    def review(
        self, route: str, obj: Json, old: Json | None = None, namespace: str = "default"
    ) -> Json:
        """Ask as the API server would, and return the response."""
        review = review_of(obj, old, namespace)
        response: Json = self.call("POST", route, review).body["response"]
        return response

    def metric(self, series: str, /, **labels: str) -> float:
        """The sum of the samples that have these labels."""
        families = text_string_to_metric_families(self.call("GET", "/metrics").body)
        samples = (each for family in families for each in family.samples if each.name == series)
        return sum(each.value for each in samples if labels.items() <= each.labels.items())

    def logged(self, event: str) -> list[Json]:
        whole = self.log.read_text().split("\n")[:-1]
        # What is wrong with the flags is said in plain text, before the log starts.
        lines = (json.loads(line) for line in whole if not line.startswith("Warning: "))
        return [line for line in lines if line["event"] == event]


def review_of(obj: Json, old: Json | None = None, namespace: str = "default") -> Json:
    call = {"uid": "1", "operation": "UPDATE" if old else "CREATE", "namespace": namespace}
    return {
        "apiVersion": "admission.k8s.io/v1",
        "kind": "AdmissionReview",
        "request": {**call, "object": obj, "oldObject": old},
    }


def register(plane: ControlPlane, webhook: Webhook) -> None:
    """With the shipped registrations."""
    for registration in registrations(webhook.port, (webhook.cert_dir / "ca.crt").read_bytes()):
        plane.put(registration)
    wait_until_called(plane, webhook)


def wait_until_called(plane: ControlPlane, *webhooks: Webhook) -> None:
    """A registration takes a moment to apply. This needs the CRD of Volcano's PodGroup."""
    name = f"probe-{free_port()}"
    probe = {
        "apiVersion": "scheduling.volcano.sh/v1beta1",
        "kind": "PodGroup",
        "metadata": {"name": name},
        "spec": {"minMember": 1},
    }

    def both_are_called() -> bool:
        plane.call("POST", plane.collection(probe) + "?dryRun=All", probe, USER)
        lines = (line for webhook in webhooks for line in webhook.logged("review"))
        return {line["route"] for line in lines if line["name"] == name} == {"/mutate", "/validate"}

    wait_for(both_are_called, "the registrations to apply")
