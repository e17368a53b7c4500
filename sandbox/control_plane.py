"""etcd and kube-apiserver, with no containers, controllers or kubelets."""

import json
import secrets
import subprocess
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from sandbox.https import Answer, request
from sandbox.processes import Process, free_port, wait_for
from sandbox.programs import program
from webhook.kube.fields import Json

# Both may do anything. The sandbox's registrations skip the second, which is for setting a scene.
USER, SETUP = "sandbox-user", "sandbox-setup"
# Installing large CRDs is mostly garbage collection, so this trades memory for time.
_LAZY_COLLECTOR = {"GOGC": "400", "GOMEMLIMIT": "2GiB"}


class ControlPlane:
    def __init__(
        self,
        directory: Path,
        users: Iterable[str] = (),
        *,
        runs_pods: bool = False,
        gates: Iterable[str] = (),
        flags: Iterable[str] = (),
    ) -> None:
        """`users` get tokens too. With `runs_pods`, controllers will be started beside it.

        `gates` are the feature gates to turn on, and `flags` are further ones for the API server.
        """
        self.directory = directory
        self.gate_flags = [f"--feature-gates={gate}=true" for gate in gates]
        self._flags = [*self.gate_flags, *flags]
        # With no controller manager, namespaces have no default ServiceAccount for Pods. With
        # one, nothing would remove the taint that a new node gets.
        self._disabled_plugin = "TaintNodesByCondition" if runs_pods else "ServiceAccount"
        self.port, self.etcd_port = free_port(), free_port()
        self.ca = directory / "apiserver" / "apiserver.crt"
        self.tokens = {user: secrets.token_hex(16) for user in (USER, SETUP, *users)}
        self.kubeconfig = self.write_kubeconfig("kubeconfig", self.tokens[USER])
        self._resources: dict[tuple[str, str], Json] = {}

    def __enter__(self) -> "ControlPlane":
        for name in ("etcd", "kube-apiserver", "kubectl"):
            program(name)
        key = rsa.generate_private_key(65537, 2048).private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        )
        (self.directory / "accounts.key").write_bytes(key)
        lines = (f"{token},{user},{user},system:masters\n" for user, token in self.tokens.items())
        (self.directory / "tokens.csv").write_text("".join(lines))
        self.etcd = self._start_etcd()
        try:
            self.start_apiserver()
        except BaseException:
            self.etcd.kill()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.apiserver.kill()
        self.etcd.kill()

    def _start_etcd(self) -> Process:
        clients, peers = f"http://127.0.0.1:{self.etcd_port}", f"http://127.0.0.1:{free_port()}"
        flags = [
            f"--data-dir={self.directory / 'etcd'}",
            f"--listen-client-urls={clients}",
            f"--advertise-client-urls={clients}",
            f"--listen-peer-urls={peers}",
            f"--initial-advertise-peer-urls={peers}",
            f"--initial-cluster=default={peers}",
            "--unsafe-no-fsync",
        ]
        return Process([program("etcd"), *flags], self.directory / "etcd.log")

    def start_apiserver(self, *more_flags: str) -> None:
        flags = [
            f"--etcd-servers=http://127.0.0.1:{self.etcd_port}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={self.port}",
            f"--cert-dir={self.ca.parent}",
            f"--token-auth-file={self.directory / 'tokens.csv'}",
            "--authorization-mode=RBAC",
            f"--service-account-key-file={self.directory / 'accounts.key'}",
            f"--service-account-signing-key-file={self.directory / 'accounts.key'}",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-cluster-ip-range=10.96.0.0/16",
            # A call to a Service then fails at once, for want of endpoints, and dials nothing.
            "--enable-aggregator-routing",
            f"--disable-admission-plugins={self._disabled_plugin}",
        ]
        command = [program("kube-apiserver"), *flags, *self._flags, *more_flags]
        self.apiserver = Process(command, self.directory / "apiserver.log", _LAZY_COLLECTOR)
        self.apiserver.wait_until(lambda: self.call("GET", "/readyz").ok, "kube-apiserver")

    def write_kubeconfig(self, name: str, token: str, port: int | None = None) -> Path:
        cluster = {
            "server": f"https://127.0.0.1:{port or self.port}",
            "certificate-authority": str(self.ca),
        }
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "sandbox", "cluster": cluster}],
            "users": [{"name": "sandbox", "user": {"token": token}}],
            "contexts": [{"name": "sandbox", "context": {"cluster": "sandbox", "user": "sandbox"}}],
            "current-context": "sandbox",
        }
        path = self.directory / name
        path.touch(0o600)
        path.write_text(json.dumps(config))
        return path

    def kubectl(
        self, *arguments: object, stdin: str | None = None
    ) -> subprocess.CompletedProcess[str]:
        flags = [f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.directory / 'kubectl'}"]
        command = [program("kubectl"), *flags, *map(str, arguments)]
        return subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=120)

    def call(self, method: str, path: str, body: Any = None, user: str = SETUP) -> Answer:
        """Any other user than the two is impersonated, with all rights. PATCH merges or applies."""
        headers = {"Authorization": f"Bearer {self.tokens.get(user, self.tokens[USER])}"}
        if user not in self.tokens:
            headers |= {"Impersonate-User": user, "Impersonate-Group": "system:masters"}
        if method == "PATCH":
            form = "apply-patch+yaml" if "fieldManager=" in path else "merge-patch+json"
            headers["Content-Type"] = f"application/{form}"
        return request(self.port, self.ca, method, path, body, headers)

    def collection(self, obj: Json, namespace: str = "default") -> str:
        version = obj["apiVersion"]
        root = f"/apis/{version}" if "/" in version else f"/api/{version}"

        def discovered() -> Json | None:
            answer = self.call("GET", root)
            for resource in answer.body["resources"] if answer.ok else ():
                if "/" not in resource["name"]:
                    self._resources[version, resource["kind"]] = resource
            return self._resources.get((version, obj["kind"]))

        resource = self._resources.get((version, obj["kind"])) or wait_for(discovered, obj["kind"])
        assert resource
        scope = f"/namespaces/{obj['metadata'].get('namespace', namespace)}"
        return f"{root}{scope if resource['namespaced'] else ''}/{resource['name']}"

    def path(self, obj: Json, namespace: str = "default") -> str:
        return f"{self.collection(obj, namespace)}/{obj['metadata']['name']}"

    def put(self, obj: Json, namespace: str = "default") -> Json:
        """Create or overwrite an object, with its status, past the webhook."""
        path = self.path(obj, namespace)
        metadata = {k: v for k, v in obj["metadata"].items() if k not in ("uid", "resourceVersion")}
        answer = self.call("POST", self.collection(obj, namespace), {**obj, "metadata": metadata})
        if answer.status == 409:
            metadata["resourceVersion"] = self.call("GET", path).body["metadata"]["resourceVersion"]
            answer = self.call("PUT", path, {**obj, "metadata": metadata})
        if answer.ok and obj.get("status") and answer.body.get("status") != obj["status"]:
            answer = self.call("PATCH", f"{path}/status", {"status": obj["status"]})
        if not answer.ok:
            raise RuntimeError(f"cannot store {path}: {answer.body}")
        stored: Json = answer.body
        return stored

    def remove(self, obj: Json, namespace: str = "default") -> None:
        path = self.path(obj, namespace)
        if obj["metadata"].get("finalizers"):
            self.call("PATCH", path, {"metadata": {"finalizers": None}})
        # By default a Job would wait for the garbage collector to orphan its pods.
        self.call("DELETE", f"{path}?gracePeriodSeconds=0&propagationPolicy=Background")

    def install(self, crds: Iterable[Json]) -> None:
        """And wait until they are served."""
        for path in [self.path(self.put(crd)) for crd in crds]:
            wait_for(partial(self._is_established, path), path)

    def _is_established(self, path: str) -> bool:
        conditions = self.call("GET", path).body["status"]["conditions"] or ()
        return any((each["type"], each["status"]) == ("Established", "True") for each in conditions)
