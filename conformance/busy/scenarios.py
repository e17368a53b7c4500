"""Seeded busy scenarios: a few nodes, three teams, their jobs, and an event afterwards."""

from copy import deepcopy
from random import Random

from conformance.busy.model import JOB, TEAMS, BusyScenario, BusyStack, Edit, Event, Job
from conformance.drafts import OWNER, make, node_of, pod_template
from conformance.jobs import STEP, runtime_of
from conformance.model import GPU, Draft, Scenario
from conformance.stacks.stages import stages_of, with_stage
from webhook.kube.fields import Json
from webhook.model.annotations import TOPOLOGY_PREFERRED, TOPOLOGY_REQUIRED

_CORDON = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}
# These spare the API server a good part of its work on each pod.
_LIGHT = {"automountServiceAccountToken": False, "terminationGracePeriodSeconds": 0}
_SHAPES = ((2, 2), (2, 2), (3, 2), (3, 1), (2, 2, 1), (2, 2, 2), (3, 3), (2, 1, 2))
_SIZES = ((1, 8), (2, 8), (2, 8), (2, 8), (3, 8), (2, 4), (2, 4), (3, 4), (4, 4), (2, 2), (4, 8))


def _draft(rng: Random, cluster: Draft, name: str, kind: str, workers: int, gpus: int) -> Draft:
    def template(role: str, gpus: int) -> Json:
        made = pod_template(cluster.name, role, {"cpu": "2", "memory": "8Gi"}, gpus)
        made["metadata"]["labels"][JOB] = name
        del made["spec"]["nodeSelector"]  # The scenario has the control plane to itself.
        made["spec"] |= {**_LIGHT, "volumes": [{"name": "shm", "emptyDir": {"medium": "Memory"}}]}
        made["spec"]["containers"][0]["volumeMounts"] = [{"name": "shm", "mountPath": "/dev/shm"}]
        return made

    has_leader = kind != "Job" and name != "probe" and rng.random() < 0.3
    leader = template("leader", 0) if has_leader else None
    return Draft(rng, cluster.name, kind, cluster.nodes, workers, template("worker", gpus), leader)


def _vary(draft: Draft) -> None:
    rng = draft.rng
    if (roll := rng.random()) < 0.25:
        draft.annotations[TOPOLOGY_REQUIRED] = rng.choice(["rack", "rack", "auto", "block"])
    elif roll < 0.4:
        draft.annotations[TOPOLOGY_PREFERRED] = rng.choice(["rack", "auto"])
    if rng.random() < 0.04:
        draft.worker["spec"]["nodeSelector"] = {OWNER: "mistyped"}
    if rng.random() < 0.12:
        for template in draft.templates:
            template["spec"]["priorityClassName"] = f"{draft.name}-urgent"


def _with_mpi(built: Scenario, launcher_waits: bool) -> None:
    """As in Trainer's own MPI runtimes, the launcher is the trainer step."""
    workers, launcher = stages_of(built)
    launcher["name"] = "launcher"
    launcher["template"]["metadata"]["labels"][STEP] = workers["template"]["metadata"][
        "labels"
    ].pop(STEP)
    if launcher_waits:
        launcher["dependsOn"] = [{"name": "node", "status": "Ready"}]
    mpi = {"numProcPerNode": 1, "mpiImplementation": "OpenMPI", "sshAuthMountPath": "/root/.ssh"}
    runtime_of(built)["spec"]["mlPolicy"] = {"numNodes": 1, "mpi": mpi}


def _vary_stages(stack: BusyStack, draft: Draft, built: Scenario) -> None:
    rng, scheduler = draft.rng, stack.initializer_scheduler
    if draft.leader:
        _with_mpi(built, rng.random() < (0.6 if scheduler else 0.1))
    elif scheduler and rng.random() < 0.3:
        with_stage(built, "dataset-initializer", scheduler, "Complete")
        labels = {JOB: draft.worker["metadata"]["labels"][JOB], "role": "initializer"}
        stages_of(built)[0]["template"]["spec"]["template"]["metadata"] = {"labels": labels}


def _backs_off_by_index(built: Scenario) -> None:
    """Or the pause before evicted pods are replaced would double with each pod, into minutes."""
    kind, spec = built.job["kind"], built.job["spec"]
    stages = stages_of(built) if kind == "TrainJob" else spec.get("replicatedJobs", ())
    for each in [stage["template"]["spec"] for stage in stages] or [spec] * ("tasks" not in spec):
        each |= {"completionMode": "Indexed", "backoffLimitPerIndex": 6}
        each["template"]["spec"]["restartPolicy"] = "Never"


def _placed(built: Scenario, name: str, team: str, cluster: Draft) -> Json:
    """Give the job and its runtime their name and namespace, and keep the runtime."""
    built.job["metadata"] |= {"name": name, "namespace": team}
    if built.job["kind"] == "TrainJob":
        runtime = runtime_of(built)
        runtime["metadata"] |= {"name": name, "namespace": team}
        built.job["spec"]["runtimeRef"]["name"] = name
        cluster.objects.append(runtime)
    return built.job


def _job(stack: BusyStack, cluster: Draft, name: str) -> Job:
    rng = cluster.rng
    kind, team, (workers, gpus) = rng.choice(stack.kinds), rng.choice(TEAMS), rng.choice(_SIZES)
    is_elastic = kind in ("Job", "VolcanoJob") and workers > 1 and rng.random() < 0.45
    least = rng.randint(1, workers - 1) if is_elastic else None
    draft = _draft(rng, cluster, name, kind, workers + is_elastic, gpus)
    _vary(draft)
    built = stack.send(draft, team, least)
    if kind == "TrainJob":
        _vary_stages(stack, draft, built)
    if stack.evicts_pods:
        _backs_off_by_index(built)
    return Job(_placed(built, name, team, cluster), team, draft.workers, gpus, least or built.pods)


def _probe(stack: BusyStack, cluster: Draft) -> Job:
    team, gpus = cluster.rng.choice(TEAMS), cluster.rng.choice([8, 4, 4])
    kind = cluster.rng.choice(["TrainJob", "Job"])
    draft = _draft(cluster.rng, cluster, "probe", kind, 2, gpus)
    if cluster.rng.random() < 0.2:
        draft.worker["spec"]["priorityClassName"] = f"{cluster.name}-urgent"
    built = stack.send(draft, team, None)
    return Job(_placed(built, "probe", team, cluster), team, 2, gpus, 2)


def _strays(cluster: Draft) -> list[Json]:
    rng, pods = cluster.rng, []
    for index, node in enumerate(rng.sample(cluster.nodes, rng.choice([0, 1, 1, 2, 3]))):
        resources = {"requests": {"cpu": "1"}, "limits": {GPU: str(rng.choice([1, 2, 4, 8]))}}
        container = {"name": "main", "image": "example.com/lab:1", "resources": resources}
        spec = {"containers": [container], "nodeName": node["metadata"]["name"], **_LIGHT}
        pods.append(make("v1", "Pod", f"notebook-{index}", rng.choice(TEAMS), spec=spec))
    return pods


def _event(rng: Random, nodes: list[Json], jobs: list[Job], of_queues: list[Event]) -> Event:
    cordon = Edit(
        rng.choice(nodes),
        {"spec": {"unschedulable": True, "taints": [_CORDON]}},
        {"spec": {"unschedulable": None, "taints": None}},
    )
    job = rng.choice(jobs[:2])
    events = [Event("cordon", cordon), Event("finish", job=job.name), *of_queues]
    if job.manifest["kind"] == "TrainJob":
        events.append(Event("suspend", job=job.name))
    return rng.choice(events)


def _policy(cluster: Draft) -> Json:
    rng, spec = cluster.rng, deepcopy(cluster.policy)
    spec["fixedCapacity"] = rng.random() < 0.5
    if rng.random() < 0.4:
        side, word = rng.choice([("preferred", "rack")] * 2 + [("required", "auto")])
        spec.setdefault("topology", {})[side] = word
    return make("gangkeeper.dev/v1alpha1", "GangPolicy", cluster.name, spec=spec)


def busy_scenario(stack: BusyStack, seed: str, index: int) -> BusyScenario:
    rng, name = Random(f"{stack.stack.name}/{seed}/{index}"), f"s{index}"
    shape = rng.choice(_SHAPES)
    nodes = [node_of(name, rack, at, 8) for rack, size in enumerate(shape) for at in range(size)]
    cluster = Draft(rng, name, "", nodes, 0, {}, None)
    cluster.objects.append(
        make("scheduling.k8s.io/v1", "PriorityClass", f"{name}-urgent", value=100)
    )
    of_queues = stack.furnish(cluster)
    count = rng.choice([3] * 7 + [4] * 6 + [5, 5, 5, 6, 7, 8])
    jobs = [_job(stack, cluster, f"job-{each}") for each in range(count)]
    probe = _probe(stack, cluster)
    namespaces = [make("v1", "Namespace", team) for team in TEAMS]
    return BusyScenario(
        f"{stack.stack.name}-{seed}-{index}",
        [*namespaces, *nodes, *cluster.objects, _policy(cluster)],
        _strays(cluster),
        jobs,
        _event(rng, nodes, jobs, of_queues),
        probe,
        rng.random() < 0.3,
    )
