"""`gangkeeper serve` on loopback, and registering it with the sandbox's API server."""

import sys
from base64 import b64encode
from pathlib import Path
from typing import Any

from sandbox.control_plane import SETUP, USER, ControlPlane
from sandbox.https import Answer, request
from sandbox.processes import Process, free_port, wait_for
from webhook.kube.fields import Json
from webhook.systems.table import HANDLERS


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

    def __enter__(self) -> "Webhook":
        command = [sys.executable, "-m", "webhook", "serve", *self._arguments]
        self.process = Process(command, self.log, self._env)
        self.process.wait_until(lambda: self.call("GET", "/readyz").ok, "gangkeeper serve")
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()

    def call(self, method: str, path: str, body: Any = None) -> Answer:
        return request(self.port, self.cert_dir / "ca.crt", method, path, body)

    def review(
        self, route: str, obj: Json, old: Json | None = None, namespace: str = "default"
    ) -> Json:
        """Ask as the API server would, and return the response."""
        call = {"uid": "1", "operation": "UPDATE" if old else "CREATE", "namespace": namespace}
        call_with_objects = {**call, "object": obj, "oldObject": old}
        review = {
            "apiVersion": "admission.k8s.io/v1",
            "kind": "AdmissionReview",
            "request": call_with_objects,
        }
        response: Json = self.call("POST", route, review).body["response"]
        return response


def _registration(webhook: Webhook, kind: str, route: str) -> Json:
    rules = [
        {
            "apiGroups": [handler.kind.group],
            "apiVersions": list(handler.kind.versions),
            "resources": [handler.kind.plural],
            "operations": ["CREATE", "UPDATE"],
        }
        for handler in HANDLERS.values()
    ]
    hook = {
        "name": f"{route}.gangkeeper.dev",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {
            "url": f"https://127.0.0.1:{webhook.port}/{route}",
            "caBundle": b64encode((webhook.cert_dir / "ca.crt").read_bytes()).decode(),
        },
        "rules": rules,
        "matchConditions": [
            {"name": "not-setup", "expression": f"request.userInfo.username != '{SETUP}'"}
        ],
        **({"reinvocationPolicy": "IfNeeded"} if route == "mutate" else {}),
    }
    return {
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": kind,
        "metadata": {"name": "gangkeeper"},
        "webhooks": [hook],
    }


def register(plane: ControlPlane, webhook: Webhook) -> None:
    """And wait until the API server calls both routes."""
    plane.put(_registration(webhook, "MutatingWebhookConfiguration", "mutate"))
    plane.put(_registration(webhook, "ValidatingWebhookConfiguration", "validate"))
    name = f"probe-{free_port()}"
    probe = {
        "apiVersion": "gangkeeper.dev/v1alpha1",
        "kind": "GangPolicy",
        "metadata": {"name": name},
    }

    def both_are_called() -> bool:
        plane.call("POST", plane.collection(probe) + "?dryRun=All", probe, USER)
        lines = [line for line in webhook.log.read_text().splitlines() if name in line]
        return all(any(route in line for line in lines) for route in ("/mutate", "/validate"))

    wait_for(both_are_called, "the registrations to apply")
