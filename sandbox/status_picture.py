"""`make status-picture` photographs the page of `status` on a made-up cluster of 128 nodes."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from sandbox.browser import photograph
from webhook.kube.fields import Json

PICTURE = Path(__file__).parent.parent / "docs" / "status.png"

_GPU, _KUEUE = "nvidia.com/gpu", "kueue.x-k8s.io/v1beta2"
_LEVELS = ("example.com/block", "example.com/rack", "kubernetes.io/hostname")
_QUOTAS = {"pretraining": 512, "research": 256, "evaluation": 256}
_PULLING = {"containerStatuses": [{"state": {"waiting": {"reason": "ImagePullBackOff"}}}]}
# Each has a queue, a name, the GPUs of one pod, its age in minutes, and its nodes or else its size.
_JOBS: list[tuple[str, str, int, int, range | int]] = [
    ("pretraining", "base-70b", 8, 4000, range(48)),
    ("pretraining", "long-context", 8, 48, range(64, 80)),
    ("pretraining", "base-8b", 8, 310, 32),
    ("research", "ablations", 8, 700, range(80, 108)),
    ("research", "tokenizer", 4, 90, range(48, 56)),
    ("research", "distill", 8, 200, range(112, 118)),
    ("research", "wide-nodes", 16, 1500, 4),
    ("evaluation", "nightly", 2, 20, range(121, 125)),
]


def _make(
    api_version: str, kind: str, name: str, metadata: Json | None = None, **rest: Json
) -> Json:
    metadata = {"name": name, **(metadata or {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **rest}


def _platform() -> Iterator[Json]:
    for index in range(128):
        values = (f"block-{index // 64 + 1}", f"rack-{index // 16 + 1}", f"gpu-{index}")
        labels = {"pool": "gpu", **dict(zip(_LEVELS, values, strict=True))}
        spec, status = {"unschedulable": index == 110}, {"allocatable": {_GPU: "8", "pods": "110"}}
        yield _make("v1", "Node", values[-1], {"labels": labels}, spec=spec, status=status)
    yield _make(_KUEUE, "Topology", "fabric", spec={"levels": [{"nodeLabel": e} for e in _LEVELS]})
    flavor = {"nodeLabels": {"pool": "gpu"}, "topologyName": "fabric"}
    yield _make(_KUEUE, "ResourceFlavor", "gpu", spec=flavor)
    for name, gpus in _QUOTAS.items():
        flavors = [{"name": "gpu", "resources": [{"name": _GPU, "nominalQuota": gpus}]}]
        groups = [{"coveredResources": [_GPU], "flavors": flavors}]
        queue = {"cohortName": "shared", "namespaceSelector": {}, "resourceGroups": groups}
        yield _make(_KUEUE, "ClusterQueue", name, spec=queue)
        yield _make(_KUEUE, "LocalQueue", name, {"namespace": name}, spec={"clusterQueue": name})


def _job(queue: str, name: str, gpus: int, minutes: int, on: range | int) -> Iterator[Json]:
    size, nodes = (on, range(0)) if isinstance(on, int) else (len(on), on)
    pod = {"containers": [{"name": "main", "image": "x", "resources": {"limits": {_GPU: gpus}}}]}
    created = (datetime.now(UTC) - timedelta(minutes=minutes)).isoformat()
    labels = {"kueue.x-k8s.io/queue-name": queue}
    of_job = {"parallelism": size, "completions": size, "template": {"spec": pod}}
    spec = {"suspend": not nodes, "replicatedJobs": [{"name": "n", "template": {"spec": of_job}}]}
    metadata = {"namespace": queue, "labels": labels, "creationTimestamp": created}
    yield _make("jobset.x-k8s.io/v1alpha2", "JobSet", name, metadata, spec=spec)
    owner = {"apiVersion": "jobset.x-k8s.io/v1alpha2", "kind": "JobSet", "name": name}
    owned = {"namespace": queue, "ownerReferences": [owner | {"controller": True}]}
    usage = {"flavors": {_GPU: "gpu"}, "resourceUsage": {_GPU: gpus * size}}
    admission = {"admission": {"clusterQueue": queue, "podSetAssignments": [usage]}}
    yield _make(_KUEUE, "Workload", name, owned, spec={}, status=admission if nodes else {})
    for node in nodes:
        status = {"phase": "Pending", **_PULLING} if node == 70 else {"phase": "Running"}
        placed = {**pod, "nodeName": f"gpu-{node}"}
        yield _make("v1", "Pod", f"{name}-{node}", owned, spec=placed, status=status)


if __name__ == "__main__":
    state = [*_platform(), *(obj for job in _JOBS for obj in _job(*job))]
    page = subprocess.check_output(
        [sys.executable, "-m", "webhook", "status", "--cluster", "-", "-o", "html"],
        input=json.dumps({"apiVersion": "v1", "kind": "List", "items": state}).encode(),
    )
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "status.html")).write_bytes(page)
        photograph(file, PICTURE, 1240, 1280)
