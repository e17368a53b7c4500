"""Kubernetes' controller manager and scheduler beside a control plane, and a kubelet's stand-in."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

from sandbox.control_plane import ControlPlane
from sandbox.processes import Process
from sandbox.programs import program
from webhook.kube.fields import Json

MANAGER_USER = "system:kube-controller-manager"
_CONTROLLERS = (
    *("job", "cronjob", "daemonset", "statefulset", "garbagecollector", "resourcequota"),
    *(
        "serviceaccount",
        "serviceaccount-token",
        "root-ca-cert-publisher",
        "resource-claim-controller",
    ),
)
_LOOPBACK_ONLY = (
    "--secure-port=0",
    "--leader-elect=false",
    "--kube-api-qps=500",
    "--kube-api-burst=500",
)


@contextmanager
def kubernetes_controllers(plane: ControlPlane) -> Iterator[None]:
    """The plane must have a token for MANAGER_USER."""
    config = plane.write_kubeconfig("manager.kubeconfig", plane.tokens[MANAGER_USER])
    commands = {
        "kube-controller-manager": [
            f"--controllers={','.join(_CONTROLLERS)}",
            f"--service-account-private-key-file={plane.directory / 'accounts.key'}",
            f"--root-ca-file={plane.ca}",
        ],
        "kube-scheduler": [],
    }
    with ExitStack() as stack:
        for name, flags in commands.items():
            command = [program(name), f"--kubeconfig={config}", *_LOOPBACK_ONLY, *flags]
            command += plane.gate_flags
            stack.callback(Process(command, plane.directory / f"{name}.log").kill)
        yield


def pods_of(plane: ControlPlane, selector: str = "") -> list[Json]:
    items: list[Json] = plane.call("GET", f"/api/v1/pods?resourceVersion=0&{selector}").body[
        "items"
    ]
    return items


def report_phase(plane: ControlPlane, pod: Json, phase: str) -> None:
    is_ready = phase == "Running"
    state: Json = (
        {"running": {}} if is_ready else {"terminated": {"exitCode": int(phase == "Failed")}}
    )
    containers = [
        {
            "name": each["name"],
            "ready": is_ready,
            "state": state,
            "restartCount": 0,
            "image": "",
            "imageID": "",
        }
        for each in pod["spec"]["containers"]
    ]
    conditions = [{"type": name, "status": str(is_ready)} for name in ("Ready", "ContainersReady")]
    status = {
        "phase": phase,
        "conditions": [*conditions, {"type": "PodScheduled", "status": "True"}],
        "containerStatuses": containers,
    }
    plane.call(
        "PATCH",
        plane.path({**pod, "apiVersion": "v1", "kind": "Pod"}) + "/status",
        {"metadata": {"uid": pod["metadata"]["uid"]}, "status": status},
    )


def tend(plane: ControlPlane, pod: Json, wanted: str) -> None:
    """Give a bound pod the wanted phase, or let go of it if it is deleted."""
    is_live = (phase := pod["status"].get("phase")) in ("Pending", "Running")
    if pod["metadata"].get("deletionTimestamp"):
        if is_live:
            report_phase(plane, pod, "Failed")
        if pod["metadata"]["deletionGracePeriodSeconds"]:
            path = plane.path({**pod, "apiVersion": "v1", "kind": "Pod"})
            options = {"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}}
            plane.call("DELETE", path, options)
    elif is_live and wanted != phase:
        report_phase(plane, pod, wanted)


@contextmanager
def kubelets(plane: ControlPlane, phase_of: Callable[[Json], str]) -> Iterator[None]:
    """Tend each bound pod once a second. Nothing is run."""
    stop = threading.Event()

    def loop() -> None:
        while not stop.wait(1):
            with suppress(OSError):
                for pod in pods_of(plane, "fieldSelector=spec.nodeName!="):
                    tend(plane, pod, phase_of(pod))

    thread = threading.Thread(target=loop)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def put_all(plane: ControlPlane, groups: Iterable[Iterable[Json]]) -> None:
    """Store each group in its order, and the groups side by side."""
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda objects: [plane.put(obj) for obj in objects], groups))


def settled_pods(
    plane: ControlPlane,
    quiet: float,
    longest: float = 180,
    passes: Callable[[], int] | None = None,
) -> list[Json]:
    """Wait until no pod has appeared, moved, joined a group or changed phase for so many seconds.

    With `passes`, the scheduler must also have made two whole passes since the last change.
    """
    deadline, changed, before, enough = time.monotonic() + longest, time.monotonic(), None, 0
    while True:
        pods = pods_of(plane)
        now = {
            (
                pod["metadata"]["uid"],
                len(pod["metadata"].get("annotations", ())),
                pod["spec"].get("nodeName"),
                pod["status"].get("phase"),
                "schedulingGates" in pod["spec"],
            )
            for pod in pods
        }
        if now != before:
            before, changed, enough = now, time.monotonic(), passes() + 3 if passes else 0
        is_idle = time.monotonic() > changed + quiet and (not passes or passes() >= enough)
        if is_idle or time.monotonic() > deadline:
            return pods
        time.sleep(1)
