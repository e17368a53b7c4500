"""Synthetic clusters and jobs. The same index gives the same object, and no two are alike."""

import json
import random
from pathlib import Path

from webhook.cli.manifests import read_paths
from webhook.kube.fields import Json

GPU = "nvidia.com/gpu"
NODES_PER_RACK, RACKS_PER_BLOCK = 10, 20

_EXAMPLES = Path(__file__).parent.parent / "examples" / "cluster"
_MODELS = (("h100", 8, 192, 2048), ("a100", 8, 96, 1024), ("l40s", 4, 64, 512))


def _object(
    api_version: str, kind: str, name: str, metadata: Json | None = None, **fields: Json
) -> Json:
    return {
        "apiVersion": api_version,
        "kind": kind,
        "metadata": {"name": name, **(metadata or {})},
        **fields,
    }


def conditions(second: int) -> list[Json]:
    beat = f"2027-01-01T{second // 3600 % 24:02}:{second // 60 % 60:02}:{second % 60:02}Z"
    names = ("MemoryPressure", "DiskPressure", "PIDPressure", "Ready")
    common = {
        "lastHeartbeatTime": beat,
        "reason": "KubeletReported",
        "message": "kubelet is posting status",
    }
    return [{"type": name, "status": str(name == "Ready"), **common} for name in names]


def node(index: int, *, real_size: bool = False) -> Json:
    """One of three models, a rack at a time, with memory that differs from node to node."""
    rack, name = index // NODES_PER_RACK, f"gpu-{index:05}"
    model, gpus, cpus, gibibytes = _MODELS[rack % len(_MODELS)]
    memory = gibibytes * 2**20 - random.Random(index).randrange(2**20)
    room = {"cpu": str(cpus), "memory": f"{memory}Ki", "pods": "110", GPU: str(gpus)}
    labels = {
        "kubernetes.io/hostname": name,
        "example.com/rack": f"r{rack}",
        "example.com/model": model,
    }
    status: Json = {"allocatable": room}
    if real_size:  # About 12 KB as the API server returns it.
        labels |= {f"feature.node.kubernetes.io/feature-{n}": "true" for n in range(20)}
        images = (f"registry.example.com/team/image-{n}" for n in range(46))
        status |= {
            "capacity": room,
            "conditions": conditions(0),
            "images": [
                {"names": [f"{i}@sha256:{index:064}", f"{i}:1.0"], "sizeBytes": 10**9}
                for i in images
            ],
        }
    return _object("v1", "Node", name, {"labels": labels}, status=status)


def hyper_nodes(nodes: int) -> list[Json]:
    def hyper_node(name: str, tier: int, members: list[Json]) -> Json:
        spec = {"tier": tier, "tierName": ("rack", "block")[tier - 1], "members": members}
        return _object("topology.volcano.sh/v1alpha1", "HyperNode", name, spec=spec)

    racks = [f"r{index}" for index in range(nodes // NODES_PER_RACK)]
    found = [
        hyper_node(
            rack,
            1,
            [
                {
                    "type": "Node",
                    "selector": {"labelMatch": {"matchLabels": {"example.com/rack": rack}}},
                }
            ],
        )
        for rack in racks
    ]
    for start in range(0, len(racks), RACKS_PER_BLOCK):
        children = racks[start : start + RACKS_PER_BLOCK]
        members = [
            {"type": "HyperNode", "selector": {"exactMatch": {"name": each}}} for each in children
        ]
        found.append(hyper_node(f"block-{start}", 2, members))
    return found


def runtime_and_queues() -> list[Json]:
    files = [str(_EXAMPLES / name) for name in ("runtime.yaml", "queues.yaml")]
    return [manifest.obj for manifest in read_paths(files).manifests]


def cluster(nodes: int) -> list[Json]:
    return [*runtime_and_queues(), *hyper_nodes(nodes), *map(node, range(nodes))]


def policy(index: int) -> Json:
    spec = {"match": {"namespaces": [f"team-{index}-*"]}, "limits": {"maxPods": 64 + index}}
    return _object("gangkeeper.dev/v1alpha1", "GangPolicy", f"policy-{index}", spec=spec)


def pod_group(index: int, labels: Json | None = None) -> Json:
    rng = random.Random(index)
    pod = {
        "cpu": str(rng.randint(1, 16)),
        "memory": f"{rng.randint(1024, 65536)}Mi",
        GPU: str(rng.randint(1, 8)),
    }
    metadata = {
        "labels": labels or {},
        "annotations": {"gangkeeper.dev/pod-resources": json.dumps(pod)},
    }
    spec = {"minMember": rng.randint(2, 8), "queue": "default", "networkTopology": {"mode": "hard"}}
    return _object(
        "scheduling.volcano.sh/v1beta1", "PodGroup", f"group-{index}", metadata, spec=spec
    )


def train_job(index: int) -> Json:
    """About 1.7 KB of YAML. Some fit a rack, some a block, and some select a model of node."""
    rng = random.Random(index)
    limits = {
        "cpu": str(rng.randint(1, 48)),
        "memory": f"{rng.randint(1024, 400_000)}Mi",
        GPU: str(rng.choice([1, 2, 4, 8])),
    }
    pod_spec = (
        {"nodeSelector": {"example.com/model": rng.choice(_MODELS)[0]}}
        if rng.random() < 0.3
        else {}
    )
    stage = {"name": "node", "template": {"spec": {"template": {"spec": pod_spec}}}}
    patch = {
        "manager": "example.com/launcher",
        "trainingRuntimeSpec": {"template": {"spec": {"replicatedJobs": [stage]}}},
    }
    trainer = {
        "image": f"registry.example.com/team/train:{index}",
        "command": ["torchrun", "train.py", *(f"--option-{n}={rng.random()}" for n in range(8))],
        "env": [{"name": f"SETTING_{n}", "value": f"value-{rng.random()}"} for n in range(10)],
        "numNodes": rng.randint(2, 24),
        "resourcesPerNode": {"requests": dict(limits), "limits": limits},
    }
    metadata = {
        "labels": {"app.kubernetes.io/name": "train", "example.com/run": f"run-{index}"},
        "annotations": {"gangkeeper.dev/topology-required": rng.choice(["rack", "block", "auto"])},
    }
    spec = {"runtimeRef": {"name": "torch-gang"}, "trainer": trainer, "runtimePatches": [patch]}
    return _object(
        "trainer.kubeflow.org/v1alpha1", "TrainJob", f"train-{index}", metadata, spec=spec
    )


def _managed(value: object) -> Json:
    return {f"f:{k}": _managed(v) for k, v in value.items()} if isinstance(value, dict) else {}


def admission_review(obj: Json) -> bytes:
    """With all that the API server adds to a `kubectl create`."""
    group, _, version = obj["apiVersion"].partition("/")
    kind = {"group": group, "version": version, "kind": obj["kind"]}
    resource = {"group": group, "version": version, "resource": obj["kind"].lower() + "s"}
    written = {
        "metadata": {k: v for k, v in obj["metadata"].items() if k != "name"},
        "spec": obj["spec"],
    }
    owner = {"manager": "kubectl-create", "operation": "Update", "apiVersion": obj["apiVersion"]}
    owner |= {
        "time": "2027-01-01T00:00:00Z",
        "fieldsType": "FieldsV1",
        "fieldsV1": _managed(written),
    }
    metadata = {**obj["metadata"], "namespace": "default", "managedFields": [owner]}
    options = {"kind": "CreateOptions", "apiVersion": "meta.k8s.io/v1"}
    request = {
        "uid": f"uid-{obj['metadata']['name']}",
        "kind": kind,
        "resource": resource,
        "requestKind": kind,
        "requestResource": resource,
        "name": obj["metadata"]["name"],
        "namespace": "default",
        "operation": "CREATE",
        "userInfo": {"username": "someone", "groups": ["team-a", "system:authenticated"]},
        "object": {**obj, "metadata": metadata},
        "oldObject": None,
        "dryRun": False,
        "options": options | {"fieldManager": "kubectl-create", "fieldValidation": "Strict"},
    }
    review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}
    return json.dumps(review).encode()
