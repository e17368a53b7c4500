"""Kueue, in front of Kubernetes' own scheduler."""

from copy import deepcopy
from dataclasses import replace

from conformance.drafts import make
from conformance.jobs import USUAL, built
from conformance.model import GPU, Draft, Scenario, Stack
from conformance.programs import Place, Program
from conformance.stacks import kueue_scenes as scenes
from conformance.stacks.kueue_objects import (
    API,
    PODSET,
    POOL,
    QUEUE,
    add_flavor,
    add_queue,
    add_topology,
    resource_group,
)
from conformance.stacks.run_times import kueue_ends_a_job_on_time
from conformance.stacks.stages import pod_spec, stages_of, with_stage
from webhook.kube.fields import Json
from webhook.kube.nodes import HOSTNAME

_FRAMEWORKS = {
    "trainer": ["trainer.kubeflow.org/trainjob"],
    "jobset": ["jobset.x-k8s.io/jobset"],
    "kuberay": ["ray.io/raycluster", "ray.io/rayjob"],
    "mpi-operator": ["kubeflow.org/mpijob"],
    "training-operator": ["kubeflow.org/pytorchjob", "kubeflow.org/tfjob"],
    "lws": ["leaderworkerset.x-k8s.io/leaderworkerset"],
}


def _flags(at: Place) -> list[str]:
    frameworks = [
        each for name in at.settings["present"].split() for each in _FRAMEWORKS.get(name, ())
    ]
    config = at.config(
        "config.kueue.x-k8s.io/v1beta2",
        **at.without_cert_management,
        namespace="kueue-system",
        featureGates={"VisibilityOnDemand": False},
        integrations={"frameworks": ["batch/job", "pod", *frameworks]},
        clientConnection={"qps": 500, "burst": 500},
    )
    return [config]


KUEUE = Program(
    "kueue", "kueue-system:kueue-controller-manager", _flags, True, ("/etc", "kueue/metrics/certs")
)


_CORDON = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}
_SPOT = {"key": "example.com/spot", "effect": "NoSchedule"}


def _cpu_node(draft: Draft) -> Json:
    node = deepcopy(draft.nodes[0])
    name = node["metadata"]["name"] = f"{draft.name}-cpu-{len(draft.nodes)}"
    node["metadata"]["labels"] |= {HOSTNAME: name, draft.level_label("rack"): "cpu"}
    node["status"]["allocatable"].pop(GPU, None)
    node["spec"] = {}
    draft.nodes.append(node)
    return node


def _resource_groups(draft: Draft) -> list[Json]:
    """One pool or two of GPU nodes, each with or without a topology, and perhaps one of CPUs."""
    rng, gpu_nodes = draft.rng, list(draft.nodes)
    pools = {"a": gpu_nodes}
    if rng.random() < 0.4:
        first = [n for n in gpu_nodes if n["metadata"]["labels"][draft.level_label("rack")] == "r0"]
        both = [first, [node for node in gpu_nodes if node not in first]]
        pools = dict(zip("ab", rng.sample(both, 2), strict=True))
    for pool, nodes in pools.items():
        spec = add_flavor(draft, pool, rng.random() < 0.85, nodes)
        if (roll := rng.random()) < 0.15:
            for node in nodes:
                node["spec"]["taints"] = [*node["spec"].get("taints", ()), _SPOT]
            spec |= {"tolerations": [{**_SPOT, "operator": "Exists"}]} if roll < 0.12 else {}
            spec |= {"nodeTaints": [_SPOT]} if roll > 0.09 else {}
    quotas = {pool: rng.choice([16, 32, 64, 64, 64, 64]) for pool in pools}
    cpu = rng.choice([500] * 9 + [24])
    if (roll := rng.random()) < 0.25:
        add_flavor(draft, "cpu", rng.random() < 0.25, [_cpu_node(draft) for _ in range(3)])
        return [resource_group(draft, {"cpu": 0, **quotas}, cpu=cpu)]
    if roll < 0.3:  # The GPUs are in a resource group of their own.
        spec = add_flavor(draft, "any", rng.random() < 0.4, [])
        del spec["nodeLabels"][POOL]
        rest = resource_group(draft, {"any": 0}, ("cpu", "memory"))
        return [rest, resource_group(draft, quotas, (GPU,))]
    return [resource_group(draft, quotas, cpu=cpu)]


def _trouble_in_queue(draft: Draft, queue: Json) -> None:
    rng, name = draft.rng, draft.name
    if (roll := rng.random()) < 0.12:
        queue["cohortName"] = name
        cohort = {"resourceGroups": queue["resourceGroups"]}
        if roll < 0.02:
            draft.objects.append(make(API, "Cohort", f"{name}-up", spec={"parentName": name}))
            cohort["parentName"] = f"{name}-up"
        draft.objects.append(make(API, "Cohort", name, spec=cohort))
    elif roll < 0.14:
        check = {"controllerName": "example.com/budget"}
        draft.objects.append(make(API, "AdmissionCheck", name, spec=check))
        queue["admissionChecksStrategy"] = {"admissionChecks": [{"name": f"{name}-gone"}]}
    elif roll < 0.22:
        draft.objects.append(make(API, "WorkloadPriorityClass", name, value=100))
        draft.labels["kueue.x-k8s.io/priority-class"] = name if roll < 0.195 else f"{name}-typo"


def _trouble_on_nodes(draft: Draft) -> None:
    rng, node = draft.rng, draft.rng.choice(draft.nodes)
    if (roll := rng.random()) < 0.08:
        del node["metadata"]["labels"][draft.level_label("block")]
    elif roll < 0.14:
        node["spec"]["unschedulable"] = True
        node["spec"]["taints"] = [*node["spec"].get("taints", ()), _CORDON]


def _trouble_in_pods(draft: Draft) -> None:
    rng, asked = draft.rng, draft.worker["metadata"]["annotations"]
    if (roll := rng.random()) < 0.1:
        resources = draft.worker["spec"]["containers"][0]["resources"]
        resources.setdefault("limits", {})["cpu"] = resources["requests"].pop("cpu")
        limits = [{"type": "Container", "defaultRequest": {"cpu": rng.choice(["1", "1", "6"])}}]
        draft.objects.append(
            make("v1", "LimitRange", "defaults", draft.name, spec={"limits": limits})
        )
    elif roll < 0.17:
        asked[f"{PODSET}-slice-required-topology"] = draft.level_label("rack")
        asked[f"{PODSET}-slice-size"] = "2"
    elif roll < 0.23:
        asked[f"{PODSET}-{rng.choice(['required', 'preferred'])}-topology"] = draft.level_label(
            "rack"
        )
        asked |= {f"{PODSET}-group-name": "alone"} if roll > 0.215 else {}


def _trouble_in_train_job(draft: Draft, scenario: Scenario) -> Scenario:
    rng = draft.rng
    if rng.random() < 0.3:  # The runtime keeps its requests, which Kueue then overlooks.
        resources = pod_spec(stages_of(scenario)[0])["containers"][0]["resources"]
        if limits := resources.pop("limits", None):
            scenario.job["spec"]["trainer"]["resourcesPerNode"] = {"limits": limits}
    if (roll := rng.random()) < 0.4:
        scenario = with_stage(scenario, "dataset-initializer", "default-scheduler", "Complete")
        if roll < 0.1:
            del pod_spec(stages_of(scenario)[0])["containers"][0]["resources"]
    return scenario


def _complete(draft: Draft) -> Scenario:
    rng = draft.rng
    if rng.random() < 0.6:  # Most jobs should come as far as Kueue's placement.
        draft = replace(draft, workers=min(draft.workers, rng.randint(2, 3)))
    if draft.leader and rng.random() < 0.6:
        draft.leader["spec"]["containers"][0]["resources"].setdefault("requests", {"cpu": "1"})
    add_topology(draft, ("block", "rack", "host")[: 3 if rng.random() < 0.85 else 2])
    _trouble_in_queue(draft, add_queue(draft, "research", *_resource_groups(draft)))
    _trouble_on_nodes(draft)
    _trouble_in_pods(draft)
    draft.labels[QUEUE] = "research" if rng.random() < 0.98 else "reserch"
    scenario = built(draft)
    return _trouble_in_train_job(draft, scenario) if draft.kind == "TrainJob" else scenario


STACK = Stack(
    "kueue",
    (KUEUE,),
    USUAL,
    _complete,
    scenes=(
        scenes.a_second_apply_keeps_the_job_startable,
        scenes.waiting_jobs_can_move_and_grow,
        scenes.the_default_queue_gets_a_level_or_a_warning,
        scenes.a_preference_leaves_gpu_nodes_to_gpu_jobs,
        scenes.remedies_start_the_job,
        kueue_ends_a_job_on_time,
    ),
)
