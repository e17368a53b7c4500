"""A kind that only a GangKind describes, and a cluster in which Kueue can give it a level."""

from tests.support import GPU, make, node, policy

QUEUED = {"labels": {"kueue.x-k8s.io/queue-name": "research"}}
KUEUE = "kueue.x-k8s.io/v1beta2"
RUN_TIME = "kueue.x-k8s.io/max-exec-time-seconds"
LEVEL = "kueue.x-k8s.io/podset-required-topology"
POOLS = {
    "each": "spec.pools",
    "nameAt": "name",
    "template": "template",
    "count": "size",
    "maxCount": "maxSize",
}


def gang_kind(name="sweeps.example.com", **changes):
    spec = {
        "group": "example.com",
        "versions": ["v1"],
        "kind": "Sweep",
        "resource": "sweeps",
        "suspend": "spec.suspend",
        "roles": [{"name": "driver", "template": "spec.driver"}, POOLS],
    }
    return make("gangkeeper.dev/v1alpha1", "GangKind", name, spec=spec | changes)


def template(gpus=4, **container):
    resources = {"limits": {GPU: str(gpus)}}
    main = {"name": "main", "image": "train:1", "resources": resources, **container}
    return {"spec": {"restartPolicy": "Never", "containers": [main]}}


def pool(size, name="workers", **fields):
    return {"name": name, "size": size, "template": template(), **fields}


def sweep(*pools, metadata=None, name="train", **spec):
    return make("example.com/v1", "Sweep", name, metadata, spec={"pools": list(pools), **spec})


def kueue_cluster(gpus=64):
    """Two racks of two nodes, with 4 GPUs on each node."""
    levels = [{"nodeLabel": "rack"}, {"nodeLabel": "kubernetes.io/hostname"}]
    flavor = {"name": "gpu", "resources": [{"name": GPU, "nominalQuota": str(gpus)}]}
    quota = [{"coveredResources": [GPU], "flavors": [flavor]}]
    labels = {
        name: {"rack": name[0], "pool": "gpu", "kubernetes.io/hostname": name}
        for name in ("a1", "a2", "b1", "b2")
    }
    on_racks = {"nodeLabels": {"pool": "gpu"}, "topologyName": "racks"}
    return [
        policy("fixed", fixedCapacity=True),
        *(
            node(name, each, {"cpu": "64", GPU: "4", "pods": "110"})
            for name, each in labels.items()
        ),
        make(KUEUE, "Topology", "racks", spec={"levels": levels}),
        make(KUEUE, "ResourceFlavor", "gpu", spec=on_racks),
        make(KUEUE, "ClusterQueue", "all", spec={"namespaceSelector": {}, "resourceGroups": quota}),
        make(
            KUEUE, "LocalQueue", "research", {"namespace": "team-a"}, spec={"clusterQueue": "all"}
        ),
    ]
