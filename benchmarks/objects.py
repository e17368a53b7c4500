"""Synthetic clusters and jobs. The same index gives the same object, and no two are alike."""

import json
import random
from collections.abc import Iterator
from datetime import date
from functools import cache
from pathlib import Path

from webhook import Request, environment_of, review
from webhook.cli.manifests import read_paths
from webhook.kube.fields import Json

GPU = "nvidia.com/gpu"
NODES_PER_RACK, RACKS_PER_BLOCK = 10, 20

_EXAMPLES = Path(__file__).parent.parent / "examples" / "cluster"
_MODELS = (("h100", 8, 192, 2048), ("a100", 8, 96, 1024), ("l40s", 4, 64, 512))
_CLAIMED_MODEL = "l40s"
NAMESPACES = ("default", *(f"team-{index}" for index in range(49)))


def make(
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
        "example.com/block": f"b{rack // RACKS_PER_BLOCK}",
        "example.com/model": model,
    }
    if model == _CLAIMED_MODEL:  # A ResourceSlice has its GPUs.
        del room[GPU]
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
    return make("v1", "Node", name, {"labels": labels}, status=status)


def hyper_nodes(nodes: int) -> list[Json]:
    def hyper_node(name: str, tier: int, members: list[Json]) -> Json:
        spec = {"tier": tier, "tierName": ("rack", "block")[tier - 1], "members": members}
        return make("topology.volcano.sh/v1alpha1", "HyperNode", name, spec=spec)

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


def daemon_sets() -> list[Json]:
    """Every third runs on one model of node only."""

    def daemon_set(index: int) -> Json:
        requests = {"cpu": f"{100 + 10 * index}m", "memory": f"{128 + index}Mi"}
        pod = {
            "containers": [
                {"name": "agent", "image": "agent:1", "resources": {"requests": requests}}
            ],
            "priorityClassName": "system-node-critical",
            "nodeSelector": {} if index % 3 else {"example.com/model": _MODELS[index // 3 % 3][0]},
        }
        labels = {"app": f"agent-{index}"}
        spec = {
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": pod},
        }
        return make(
            "apps/v1", "DaemonSet", f"agent-{index}", {"namespace": "kube-system"}, spec=spec
        )

    return [daemon_set(index) for index in range(10)]


def namespaces_with_quotas() -> Iterator[Json]:
    for name in NAMESPACES:
        yield make("v1", "Namespace", name)
        hard = {f"requests.{GPU}": "4096", "pods": "5000"}
        yield make("v1", "ResourceQuota", "gpus", {"namespace": name}, spec={"hard": hard})


def devices(nodes: int) -> Iterator[Json]:
    """One pool's GPUs are served by ResourceSlices, under their usual name."""
    driver, version = "gpu.nvidia.com", "resource.k8s.io/v1"
    selector = {"cel": {"expression": f"device.driver == '{driver}'"}}
    yield make(
        version, "DeviceClass", driver, spec={"selectors": [selector], "extendedResourceName": GPU}
    )
    for index in range(nodes):
        model, gpus, *_ = _MODELS[index // NODES_PER_RACK % len(_MODELS)]
        if model == _CLAIMED_MODEL:
            name = f"gpu-{index:05}"
            listed = [
                {
                    "name": f"gpu-{each}",
                    "attributes": {
                        "productName": {"string": model},
                        "uuid": {"string": f"{index}-{each}"},
                    },
                    "capacity": {"memory": {"value": "48Gi"}},
                }
                for each in range(gpus)
            ]
            pool = {"name": name, "generation": 1, "resourceSliceCount": 1}
            spec = {"driver": driver, "nodeName": name, "pool": pool, "devices": listed}
            yield make(version, "ResourceSlice", name, spec=spec)


def platform(nodes: int) -> list[Json]:
    """All of the cluster but its nodes."""
    fixed = (*runtime_and_queues(), *namespaces_with_quotas(), *daemon_sets())
    return [*fixed, *hyper_nodes(nodes), *devices(nodes)]


def cluster(nodes: int) -> list[Json]:
    return [*platform(nodes), *map(node, range(nodes))]


def policy(index: int) -> Json:
    spec = {"match": {"namespaces": [f"team-{index}-*"]}, "limits": {"maxPods": 64 + index}}
    return make("gangkeeper.dev/v1alpha1", "GangPolicy", f"policy-{index}", spec=spec)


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
    return make("scheduling.volcano.sh/v1beta1", "PodGroup", f"group-{index}", metadata, spec=spec)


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
    return make("trainer.kubeflow.org/v1alpha1", "TrainJob", f"train-{index}", metadata, spec=spec)


def _managed(value: object) -> Json:
    return {f"f:{k}": _managed(v) for k, v in value.items()} if isinstance(value, dict) else {}


def manager_of(obj: Json) -> Json:
    """Return its entry in managedFields."""
    written = {key: value for key, value in obj.items() if key not in ("apiVersion", "kind")}
    written["metadata"] = {k: v for k, v in obj["metadata"].items() if k != "name"}
    return {
        "manager": "kubectl-create",
        "operation": "Update",
        "apiVersion": obj["apiVersion"],
        "time": "2027-01-01T00:00:00Z",
        "fieldsType": "FieldsV1",
        "fieldsV1": _managed(written),
    }


def admission_review(obj: Json) -> bytes:
    """With all that the API server adds to a `kubectl create`."""
    group, _, version = obj["apiVersion"].partition("/")
    kind = {"group": group, "version": version, "kind": obj["kind"]}
    resource = {"group": group, "version": version, "resource": obj["kind"].lower() + "s"}
    metadata = {**obj["metadata"], "namespace": "default", "managedFields": [manager_of(obj)]}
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


def mixed_job(index: int) -> Json:
    """The example of each kind in turn, under a name and with an environment of its own."""
    examples = _kind_examples()
    if index % (len(examples) + 1) == len(examples):
        return train_job(index)
    rng, text = random.Random(index), examples[index % (len(examples) + 1)]
    env = [{"name": f"SETTING_{n}", "value": f"value-{rng.random()}"} for n in range(10)]

    def varied(value: Json) -> Json:
        if "image" in value:
            value["env"] = [dict(each) for each in env]
            requests = value.setdefault("resources", {}).setdefault("requests", {})
            requests.setdefault("memory", f"{rng.randint(1024, 65536)}Mi")
        return value

    job: Json = json.loads(text, object_hook=varied)
    job["metadata"]["name"] = f"job-{index}"
    return job


@cache
def _kind_examples() -> list[str]:
    """Kubernetes' own groups are left out, since each is several objects that name each other."""
    files = [
        str(f) for f in sorted(_EXAMPLES.parent.glob("kinds/good/*")) if "native" not in f.name
    ]
    return [json.dumps(each.obj) for each in read_paths(files).manifests]


def waiting(jobs: list[Json], nodes: int) -> Iterator[Json]:
    """A pod on every node, and each job as it is stored while it waits, with its PodGroup."""
    environment = environment_of(cluster(nodes))
    for index in range(nodes):
        rng = random.Random(index)
        limits = {"cpu": str(rng.randint(8, 60)), GPU: str(rng.choice([2, 4, 4]))}
        spec = {
            "nodeName": f"gpu-{index:05}",
            "containers": [{"name": "main", "resources": {"limits": limits}}],
        }
        yield make("v1", "Pod", f"pod-{index}", spec=spec, status={"phase": "Running"})
    for job in jobs:
        name, stored = (
            job["metadata"]["name"],
            review(Request(job), environment, date.today()).object,
        )
        owner = {
            "apiVersion": job["apiVersion"],
            "kind": job["kind"],
            "name": name,
            "controller": True,
        }
        spec = {"minMember": job["spec"]["trainer"]["numNodes"]}
        yield stored
        yield make(
            "scheduling.volcano.sh/v1beta1",
            "PodGroup",
            name,
            {"ownerReferences": [owner]},
            spec=spec,
            status={"phase": "Pending"},
        )
