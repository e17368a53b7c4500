"""Finding the programs that the sandbox, the tests and the benchmarks run."""

import fcntl
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

# The conda-forge package of each program.
PACKAGES = {
    "etcd": "etcd",
    "etcdctl": "etcd",
    "kube-apiserver": "kubernetes-server",
    "kube-controller-manager": "kubernetes-server",
    "kube-scheduler": "kubernetes-server",
    "kubectl": "kubernetes-client",
    "helm": "kubernetes-helm",
    "actionlint": "actionlint",
    "opa": "opa",
    "conftest": "conftest",
}

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gangkeeper"


class MissingProgram(Exception):
    pass


@cache
def program(name: str) -> str:
    """From KUBEBUILDER_ASSETS or PATH, or else installed into the user's cache."""
    prefix = CACHE / PACKAGES[name]
    places = [os.environ.get("KUBEBUILDER_ASSETS"), os.environ.get("PATH"), str(prefix / "bin")]
    search = os.pathsep.join(filter(None, places))
    if not shutil.which(name, path=search) and shutil.which("micromamba"):
        _install(name, prefix)
    if found := shutil.which(name, path=search):
        return found
    raise MissingProgram(
        f"{name} was not found. Put it on PATH or in $KUBEBUILDER_ASSETS, or install micromamba, "
        f"and it will be fetched from conda-forge (package {PACKAGES[name]})."
    )


def _install(name: str, prefix: Path) -> None:
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Test workers start together.
        if not (prefix / "bin" / name).exists():
            print(f"Installing {PACKAGES[name]} from conda-forge into {prefix}", file=sys.stderr)
            create = ["micromamba", "create", "-qy", "-p", str(prefix), "-c", "conda-forge"]
            subprocess.run([*create, PACKAGES[name]], check=False, stdout=sys.stderr)


@cache
def kubernetes_minor() -> int:
    """Return 34 for the kube-apiserver of Kubernetes 1.34.3."""
    said = subprocess.check_output([program("kube-apiserver"), "--version"], text=True)
    return int(said.split(".")[1])
