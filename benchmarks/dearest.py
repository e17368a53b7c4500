"""The dearest reviews that we can construct. Each index gives another, so no cache helps."""

from collections.abc import Callable

from benchmarks.objects import GPU, make
from webhook.kube.fields import Json
from webhook.rules.size import LONGEST_LIST

HOST, RACK, BLOCK = "kubernetes.io/hostname", "example.com/rack", "example.com/block"
_KUEUE = "kueue.x-k8s.io/v1beta2"
_QUEUED = {"kueue.x-k8s.io/queue-name": "all"}
_AUTO = {"gangkeeper.dev/topology-required": "auto"}


def other_schedulers() -> list[Json]:
    """The queues and topologies of KAI, Grove and Kueue."""
    levels = [{"nodeLabel": label} for label in (BLOCK, RACK, HOST)]
    domains = [
        {"domain": d, "key": k} for d, k in (("block", BLOCK), ("rack", RACK), ("host", HOST))
    ]
    free = {name: {"quota": -1, "limit": -1} for name in ("gpu", "cpu", "memory")}
    quotas = [{"name": name, "nominalQuota": "1P"} for name in (GPU, "cpu", "memory")]
    models = ("h100", "a100", "l40s")
    group = {
        "coveredResources": [GPU, "cpu", "memory"],
        "flavors": [{"name": model, "resources": quotas} for model in models],
    }
    flavors = {
        m: {"nodeLabels": {"example.com/model": m}, "topologyName": "fabric"} for m in models
    }
    return [
        make("kai.scheduler/v1alpha1", "Topology", "fabric", spec={"levels": levels}),
        make("grove.io/v1alpha1", "ClusterTopologyBinding", "fabric", spec={"levels": domains}),
        make("scheduling.run.ai/v2", "Queue", "default-queue", spec={"resources": free}),
        make(_KUEUE, "Topology", "fabric", spec={"levels": levels}),
        *(make(_KUEUE, "ResourceFlavor", name, spec=spec) for name, spec in flavors.items()),
        make(
            _KUEUE, "ClusterQueue", "all", spec={"namespaceSelector": {}, "resourceGroups": [group]}
        ),
        make(_KUEUE, "LocalQueue", "all", spec={"clusterQueue": "all"}),
    ]


def _pod(number: int, scheduler: str = "kai-scheduler", **fields: object) -> Json:
    """Its memory is close to that of the nodes, which all differ."""
    resources = {"limits": {GPU: "1", "memory": f"{1_000_000 + 7 * number}Mi"}}
    container = {"name": "main", "image": "train:1", "resources": resources}
    return {"containers": [container], "schedulerName": scheduler, **fields}


def _jobset(
    index: int, pods: list[Json], *, chained: bool = False, labels: Json | None = None
) -> Json:
    jobs: list[Json] = [
        {
            "name": f"r{n}",
            "template": {"spec": {"parallelism": 2, "completions": 2, "template": {"spec": pod}}},
        }
        for n, pod in enumerate(pods)
    ]
    for earlier, job in zip(jobs, jobs[1:] if chained else (), strict=False):
        job["dependsOn"] = [{"name": earlier["name"], "status": "Complete"}]
    metadata = {"annotations": _AUTO, "labels": labels or {}}
    return make(
        "jobset.x-k8s.io/v1alpha2", "JobSet", f"j{index}", metadata, spec={"replicatedJobs": jobs}
    )


def _affinity(*terms: Json) -> Json:
    required = {"nodeSelectorTerms": list(terms)}
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}}


def subgroups_that_just_miss_a_host(index: int) -> Json:
    constraint = {"topology": "fabric", "requiredTopologyLevel": HOST}
    subgroups = [
        {"name": f"s{n}", "minMember": 2 + n, "topologyConstraint": constraint} for n in range(160)
    ]
    pod = f'{{"memory": "{1_048_000 + index}Mi"}}'
    spec = {"minMember": 160, "queue": "default-queue", "subGroups": subgroups}
    metadata = {"annotations": {"gangkeeper.dev/pod-resources": pod}}
    return make("scheduling.run.ai/v2alpha2", "PodGroup", f"g{index}", metadata, spec=spec)


def flat_subgroups(index: int) -> Json:
    group = subgroups_that_just_miss_a_host(index)
    group["spec"]["subGroups"] = [{"name": f"s{n}", "minMember": 1} for n in range(15_000)]
    return group


def cliques(index: int) -> Json:
    listed = [
        {
            "name": f"c{n}",
            "topologyConstraint": {"topologyName": "fabric", "packDomain": "host"},
            "spec": {"roleName": f"c{n}", "replicas": 2, "podSpec": _pod(index + n)},
        }
        for n in range(128)
    ]
    spec = {"template": {"cliques": listed}}
    return make("grove.io/v1alpha1", "PodCliqueSet", f"s{index}", {"annotations": _AUTO}, spec=spec)


def nodes_pinned_by_name(index: int) -> Json:
    names = (f"gpu-{(index + n) % 5000:05}" for n in range(512))
    terms = (
        {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [n]}]} for n in names
    )
    return _jobset(index, [_pod(index, affinity=_affinity(*terms))])


def selectors(index: int) -> Json:
    def avoiding(number: int) -> Json:
        rule = {"key": HOST, "operator": "NotIn", "values": [f"gpu-{number % 5000:05}"]}
        return _pod(number, affinity=_affinity({"matchExpressions": [rule]}))

    return _jobset(index, [avoiding(20 * index + n) for n in range(20)])


def stages(index: int) -> Json:
    return _jobset(index, [_pod(index + n) for n in range(1000)], chained=True)


def many_roles(index: int) -> Json:
    """As many as a list may have."""
    return _jobset(index, [_pod(index + n, "volcano") for n in range(1024)])


def _roles(index: int, scheduler: str, labels: Json | None = None) -> Json:
    """As many as may be, each with as many fields as the limit on those leaves it."""
    tolerations = [{"key": f"k{n}", "operator": "Exists"} for n in range(2)]
    sidecar = [{"name": "s", "resources": {"limits": {"cpu": "1"}}}]
    pods = [
        _pod(index + n, scheduler, tolerations=tolerations, initContainers=sidecar)
        for n in range(LONGEST_LIST)
    ]
    return _jobset(index, pods, labels=labels)


def pod_sets_on_kueue(index: int, roles: int) -> Json:
    return _jobset(
        index, [_pod(index + n, "default-scheduler") for n in range(roles)], labels=_QUEUED
    )


def containers(index: int) -> Json:
    many = [{"name": f"c{n}", "resources": {"limits": {"cpu": f"{n + 1}m"}}} for n in range(1000)]
    return _jobset(index, [_pod(index + n, initContainers=many) for n in range(7)])


def tolerations(index: int) -> Json:
    many = [{"key": f"k{index}-{n}", "operator": "Exists"} for n in range(1000)]
    return _jobset(index, [_pod(index + n, tolerations=many) for n in range(14)])


def resource_names(index: int) -> Json:
    limits = {f"example.com/r{index}-{n}": 1 for n in range(7000)}
    return _jobset(
        index, [_pod(index, containers=[{"name": "main", "resources": {"limits": limits}}])]
    )


def the_largest_request(index: int) -> Json:
    return _jobset(index, [_pod(index + n) for n in range(10_000)])


DEAREST: dict[str, Callable[[int], Json]] = {
    "160 KAI subgroups that just miss a host": subgroups_that_just_miss_a_host,
    "15,000 KAI subgroups": flat_subgroups,
    "128 Grove cliques": cliques,
    "512 nodes pinned by name": nodes_pinned_by_name,
    "20 selectors": selectors,
    "1,000 stages": stages,
    "1,024 roles on KAI": lambda index: _roles(index, "kai-scheduler"),
    "1,024 roles on Volcano": lambda index: _roles(index, "volcano"),
    "1,024 roles on YuniKorn": lambda index: _roles(index, "yunikorn"),
    "1,024 roles on Kueue": lambda index: _roles(index, "default-scheduler", _QUEUED),
    "128 gangs on Volcano": lambda index: _jobset(
        index, [_pod(index + n, "volcano") for n in range(128)]
    ),
    "300 roles on Kueue": lambda index: pod_sets_on_kueue(index, 300),
    "8 pod sets on Kueue": lambda index: pod_sets_on_kueue(index, 8),
    "7,000 containers": containers,
    "14,000 tolerations": tolerations,
    "7,000 resource names": resource_names,
    "10,000 roles, which are refused": the_largest_request,
}
