"""The commands on 5,000 nodes and 50,000 real-sized pods, beside kubectl."""

import base64
import json
import sys
import uuid
from collections.abc import Iterable, Iterator
from datetime import date
from itertools import islice
from pathlib import Path
from urllib.request import urlopen

from benchmarks import objects
from benchmarks.measuring import Figure, cost
from benchmarks.objects import GPU, NAMESPACES, make
from sandbox.control_plane import ControlPlane
from sandbox.crds import small_crds
from sandbox.programs import program
from webhook import Request, environment_of, review
from webhook.kube.fields import Json
from webhook.registry import BUILT_IN

NODES, PODS, WAITING_GANGS = 5000, 50_000, 1000

_GANGKEEPER = Path(sys.executable).with_name("gangkeeper")
_CREATED = "2027-01-01T00:00:00Z"
_PODS_PER_JOB, _DAEMONS_PER_NODE, _WAITING_SHARE = 8, 5, 50
_SIZE = ("numNodes", "resourcesPerNode")
_RESOURCES = {"cpu": "8", "memory": "32Gi", GPU: "2"}


def _uid(*names: object) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, repr(names)))


def _owned(owner: Json) -> Json:
    name, namespace = owner["metadata"]["name"], owner["metadata"]["namespace"]
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    reference |= {"name": name, "uid": _uid(owner["kind"], name), "controller": True}
    return {"namespace": namespace, "ownerReferences": [reference]}


def _pod_spec(name: str, resources: Json) -> Json:
    volumes = [f"{each}-{_uid(name)[:5]}" for each in ("data", "cache", "kube-api-access")]
    container = {
        "name": "node",
        "image": "registry.example.com/team/train:1",
        "command": ["torchrun", "train.py", f"--run={name}"],
        "env": [{"name": f"SETTING_{n}", "value": f"{name}-{n}"} for n in range(12)],
        "resources": {"requests": resources, "limits": resources},
        "volumeMounts": [{"name": each, "mountPath": f"/mnt/{each}"} for each in volumes],
    }
    tolerations = [
        {"key": f"node.kubernetes.io/{each}", "operator": "Exists", "effect": "NoExecute"}
        for each in ("not-ready", "unreachable")
    ]
    volumes = [{"name": each, "emptyDir": {}} for each in volumes]
    return {"containers": [container], "tolerations": tolerations, "volumes": volumes}


def _pod(name: str, owner: Json, node: int | None, resources: Json, group: str = "") -> Json:
    """About 6 KB as the API server returns it."""
    job, uid = owner["metadata"]["name"], _uid(name)
    labels = {f"example.com/{key}": job for key in ("app", "name", "set", "role", "run")}
    labels |= {"example.com/index": name[-5:], "example.com/controller-uid": _uid(job)}
    notes = {"example.com/network-status": json.dumps([{"id": uid, "ips": ["10.0.0.1"]}])}
    notes |= {"scheduling.k8s.io/group-name": group} if group else {}
    spec, status = _pod_spec(name, resources), {"phase": "Pending"}
    if node is not None:
        spec["nodeName"] = f"gpu-{node:05}"
        steps = ("PodReadyToStartContainers", "Initialized", "Ready", "PodScheduled")
        container = {
            "name": "node",
            "state": {"running": {"startedAt": _CREATED}},
            "image": "registry.example.com/team/train:1",
            "imageID": f"registry.example.com/team/train@sha256:{uid}{uid}",
            "containerID": f"containerd://{uid}{uid}",
        }
        status = {
            "phase": "Running",
            "startTime": _CREATED,
            "conditions": [
                {"type": each, "status": "True", "lastTransitionTime": _CREATED} for each in steps
            ],
            "containerStatuses": [container],
        }
    metadata = {**_owned(owner), "labels": labels, "annotations": notes}
    return make("v1", "Pod", name, metadata, spec=spec, status=status)


def _job(index: int, admitted: Json, first_node: int | None) -> Iterator[Json]:
    """A TrainJob with all that is made of it. Without a node, it waits."""
    name, namespace = f"train-{index}", NAMESPACES[index % len(NAMESPACES)]
    job = admitted | {"metadata": admitted["metadata"] | {"name": name, "namespace": namespace}}
    job["spec"] = objects.train_job(index)["spec"] | {"runtimePatches": []}
    job["spec"]["trainer"] |= {key: admitted["spec"]["trainer"][key] for key in _SIZE}
    of_job = {"parallelism": _PODS_PER_JOB, "template": {"spec": _pod_spec(name, _RESOURCES)}}
    stages = {"replicatedJobs": [{"name": "node", "template": {"spec": of_job}}]}
    jobset = make("jobset.x-k8s.io/v1alpha2", "JobSet", name, _owned(job), spec=stages)
    child = make("batch/v1", "Job", f"{name}-node-0", _owned(jobset), spec=of_job)
    totals = json.loads(admitted["metadata"]["annotations"]["gangkeeper.dev/min-resources"])
    spec = {"minMember": _PODS_PER_JOB, "minResources": totals, "queue": "default"}
    status = {"phase": "Pending" if first_node is None else "Running"}
    yield from (job, jobset, child)
    yield make(
        "scheduling.volcano.sh/v1beta1", "PodGroup", name, _owned(job), spec=spec, status=status
    )
    for rank in range(_PODS_PER_JOB):
        node = None if first_node is None else first_node + rank // 4
        yield _pod(f"{name}-node-0-{rank}", child, node, _RESOURCES, name)


def _admitted() -> Json:
    sample = objects.train_job(0)
    sample["spec"]["runtimePatches"] = []
    sample["spec"]["trainer"] |= {
        "numNodes": _PODS_PER_JOB,
        "resourcesPerNode": {"limits": _RESOURCES},
    }
    sample["metadata"]["annotations"]["gangkeeper.dev/topology-required"] = "rack"
    return review(Request(sample), environment_of(objects.cluster(30)), date.today()).object


def busy(nodes: int, pods: int) -> Iterator[Json]:
    """Gangs fill the GPUs, and 2% of all pods wait. The rest are daemons and services."""
    admitted = _admitted()
    platform = [
        each for each in objects.platform(nodes) if "resource.k8s.io" not in each["apiVersion"]
    ]
    yield from platform
    with_gpus = []
    for index in range(nodes):
        yield (node := objects.node(index, real_size=True))
        with_gpus += [index] * (GPU in node["status"]["allocatable"])
    places = [*with_gpus[::2], *[None] * (pods // _WAITING_SHARE // _PODS_PER_JOB)]
    for index, first_node in enumerate(places):
        yield from _job(index, admitted, first_node)
    daemons, small = objects.daemon_sets()[:_DAEMONS_PER_NODE], {"cpu": "100m", "memory": "128Mi"}
    for index in range(pods - len(places) * _PODS_PER_JOB):
        owner = make("apps/v1", "ReplicaSet", f"web-{index // 5}", {"namespace": "default"})
        owner = daemons[index // nodes] if index // nodes < len(daemons) else owner
        yield _pod(f"{owner['metadata']['name']}-{index:05}", owner, index % nodes, small)


def _entry(obj: Json) -> Json:
    """Return the object under the key that the API server keeps it under."""
    kind, metadata = BUILT_IN.kind_of(obj), obj["metadata"]
    metadata = metadata | {"uid": _uid(kind.name, metadata["name"]), "creationTimestamp": _CREATED}
    metadata |= {"managedFields": [objects.manager_of(obj)]}
    folder = "minions" if kind.name == "Node" else kind.plural
    folder = f"{kind.group}/{folder}" if "." in kind.group else folder
    if kind.namespaced:
        folder += "/" + metadata.setdefault("namespace", "default")
    pair = {
        "key": f"/registry/{folder}/{metadata['name']}",
        "value": json.dumps(obj | {"metadata": metadata}),
    }
    return {"request_put": {k: base64.b64encode(v.encode()).decode() for k, v in pair.items()}}


def store(plane: ControlPlane, stored: Iterable[Json]) -> None:
    """Write to its etcd, since creating each pod and then its status would take ten minutes."""
    entries = map(_entry, stored)
    while batch := list(islice(entries, 64)):
        body = json.dumps({"success": batch}).encode()
        urlopen(f"http://127.0.0.1:{plane.etcd_port}/v3/kv/txn", body).close()


def busy_cluster(directory: Path) -> Iterator[Figure]:
    with ControlPlane(directory) as plane:
        plane.install(small_crds())
        plane.apiserver.kill()
        plane.start_apiserver("--watch-cache=false")  # It would only compete for memory.
        store(plane, busy(NODES, PODS))
        access, file = f"--kubeconfig={plane.kubeconfig}", directory / "snapshot.yaml"
        listing = ("get", "pods", "-A", "-o", "json", f"--cache-dir={directory / 'kubectl'}")
        theirs = cost((program("kubectl"), access, *listing))
        commands = {
            "why -A": ("why", "-A", access),
            "snapshot --include status": ("snapshot", "--include=status", "--file", file, access),
            "why -A on that snapshot": ("why", "-A", "--cluster", file),
        }
        costs = {name: cost((_GANGKEEPER, *words)) for name, words in commands.items()}
        for name, ours in costs.items():
            for index, (what, unit, limit) in enumerate((("CPU", "s", 0.3), ("memory", "MB", 0.1))):
                detail = f"{ours[index]:.1f} {unit}; kubectl {theirs[index]:.1f} {unit}"
                measure = f"{name} at {PODS:,} pods: {what}, to kubectl"
                yield Figure(measure, ours[index] / theirs[index], "x", limit, detail)
        status, why = cost((_GANGKEEPER, "status", access))[0], costs["why -A"][0]
        detail = f"{status:.1f} s; why -A {why:.1f} s"
        yield Figure("status there: CPU, to why -A", status / why, "x", 1.5, detail)
        yield _reporter(plane, access)


def _reporter(plane: ControlPlane, access: str) -> Figure:
    admitted, more = _admitted(), range(WAITING_GANGS - PODS // _WAITING_SHARE // _PODS_PER_JOB)
    store(plane, (obj for index in more for obj in _job(PODS + index, admitted, None)))
    seconds, megabytes = cost((_GANGKEEPER, "report", "--once", access))
    events = plane.call("GET", "/api/v1/events?fieldSelector=source=gangkeeper").body["items"]
    detail = f"{len(events):,} Events, {seconds:.0f} s of CPU"
    measure = f"The reporter there, with {WAITING_GANGS:,} waiting gangs: peak memory"
    return Figure(measure, megabytes, "MB", 400, detail)
