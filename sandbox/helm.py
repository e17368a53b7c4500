"""Running Helm against a control plane, for the release that the manual installs."""

import os
import subprocess

from sandbox.control_plane import ControlPlane
from sandbox.programs import program

NAMESPACE = "gangkeeper-system"


def helm(plane: ControlPlane, action: str, *arguments: object) -> str:
    """Return what it printed, or raise that."""
    release = ["gangkeeper", f"--namespace={NAMESPACE}", f"--kubeconfig={plane.kubeconfig}"]
    done = subprocess.run(
        [program("helm"), action, *release, *map(str, arguments)],
        env={**os.environ, "HOME": str(plane.directory)},
        capture_output=True,
        text=True,
        timeout=120,
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout
