"""The shipped manifests on a control plane, with processes for pods and a relay for the Service."""

from itertools import count
from pathlib import Path

import yaml

from sandbox.control_plane import ControlPlane
from sandbox.relay import Relay
from sandbox.shipped import MANIFESTS, registrations, shipped
from sandbox.webhook_process import Webhook, wait_until_called
from webhook.kube.fields import Json

# A replica takes 127.0.0.1 for its own pod, so the API server calls it from these.
TUNNELS = ("127.0.0.2", "127.0.0.3", "127.0.0.4")
_ACCOUNTS = "/api/v1/namespaces/gangkeeper-system/serviceaccounts"


class Installation:
    """Replicas reach the API server through `network`, and it reaches them through `service`."""

    def __init__(
        self, plane: ControlPlane, service: Relay, network: Relay, *, by_helm: bool = False
    ) -> None:
        """With `by_helm`, it takes the release that is installed, and applies nothing."""
        self.plane, self.service, self.network = plane, service, network
        self._rendered = yaml.safe_dump_all(self.stored("registrations")) if by_helm else ""
        if not by_helm:
            applied = plane.kubectl("apply", "--kustomize", MANIFESTS)
            if applied.returncode or applied.stderr:
                raise RuntimeError(applied.stderr)
        self.register()
        self._kubeconfig = self.kubeconfig_of("gangkeeper")
        self._numbers = count(1)

    def kubeconfig_of(self, account: str) -> Path:
        asked = {"spec": {"expirationSeconds": 86400}}
        token = self.plane.call("POST", f"{_ACCOUNTS}/{account}/token", asked).body["status"][
            "token"
        ]
        return self.plane.write_kubeconfig(f"service-account-{account}", token, self.network.port)

    def register(self) -> None:
        """With no caBundle, as shipped."""
        for registration in registrations(self.service.port, rendered=self._rendered):
            self.plane.put(registration)

    def replica(self, *more_arguments: str) -> Webhook:
        """With the Deployment's arguments and the ServiceAccount's rights. Not started yet."""
        (container,) = shipped("deployment")[0]["spec"]["template"]["spec"]["containers"]
        arguments = [each for each in container["args"][1:] if not each.startswith("--bind")]
        directory = self.plane.directory / f"replica-{next(self._numbers)}"
        directory.mkdir()
        return Webhook(directory, *arguments, *more_arguments, kubeconfig=self._kubeconfig)

    def route_to(self, *replicas: Webhook) -> None:
        self.service.targets = [replica.port for replica in replicas]
        wait_until_called(self.plane, *replicas)

    def stored(self, name: str) -> list[Json]:
        """What the API server now holds of the objects in one file of the base."""
        paths = map(self.plane.path, shipped(name))
        return [self.plane.call("GET", path).body for path in paths]
