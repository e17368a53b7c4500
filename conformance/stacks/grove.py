"""Grove, on KAI Scheduler."""

from conformance.jobs import built
from conformance.model import Draft, Scenario, Stack
from conformance.programs import Place, Program
from conformance.stacks import kai
from conformance.stacks.grove_scenes import SCENES
from conformance.stacks.kai_objects import LEVELS, QUEUE, SCHEDULER, topology
from sandbox.processes import free_port
from webhook.kube.fields import Json

_SIDES = ("required", "required", "preferred")


def _flags(at: Place) -> list[str]:
    def on_loopback(port: int) -> Json:
        return {"bindAddress": "127.0.0.1", "port": port}

    webhooks = {
        **on_loopback(at.port),
        "serverCertDir": str(at.certs),
        "certProvisionMode": "manual",
    }
    config = at.config(
        "operator.config.grove.io/v1alpha1",
        "OperatorConfiguration",
        leaderElection={"enabled": False},
        server={
            "webhooks": webhooks,
            "healthProbes": on_loopback(free_port()),
            "metrics": on_loopback(free_port()),
        },
        scheduler={"profiles": [{"name": "kai-scheduler"}]},
        topologyAwareScheduling={"enabled": True},
        runtimeClientConnection={"qps": 500, "burst": 500},
    )
    return [config]


GROVE = Program(
    "grove",
    "grove-system:grove-operator",
    _flags,
    True,
    environment={"GROVE_INIT_CONTAINER_IMAGE": "example.com/init"},
)


def _vary_cluster(draft: Draft) -> None:
    if (roll := draft.rng.random()) < 0.08:
        bound = next(each for each in draft.objects if each["kind"] == "ClusterTopologyBinding")
        reference = {"schedulerName": SCHEDULER, "topologyReference": f"{draft.name}-site"}
        bound["spec"]["schedulerTopologyBindings"] = [reference]
        draft.objects.insert(0, topology(draft, reference["topologyReference"]))
    elif roll < 0.16:
        draft.annotations[QUEUE] = draft.labels.pop(QUEUE)
    elif roll < 0.22:
        for template in draft.templates:
            del template["spec"]["schedulerName"]


def _vary_set(draft: Draft, scenario: Scenario) -> Scenario:
    """The set has started once each of its gangs has its minimum."""
    rng, spec = draft.rng, scenario.job["spec"]
    template, pods = spec["template"], scenario.pods
    worker = template["cliques"][0]
    level = {"topologyName": draft.name, "pack": {rng.choice(_SIDES): rng.choice(LEVELS[:2])}}
    if (roll := rng.random()) < 0.35:
        worker["spec"]["replicas"] = size = (draft.workers + 1) // 2
        group = {"name": "decode", "cliqueNames": ["worker"], "replicas": 2}
        group |= {"topologyConstraint": level} if rng.random() < 0.3 else {}
        template["podCliqueScalingGroups"] = [{**group, "minAvailable": rng.choice([1, 1, 2])}]
        pods += 2 * size - draft.workers
    elif roll < 0.5:
        worker["spec"]["minAvailable"] = draft.workers - 1
        pods -= 1
    elif roll < 0.6:
        worker["spec"]["autoScalingConfig"] = {"maxReplicas": draft.workers + 1}
    elif roll < 0.75:
        worker["topologyConstraint"] = level
    if rng.random() < 0.2:
        template["priorityClassName"] = rng.choice(["inference", "inference", "train", "gone"])
    if rng.random() < 0.1:
        worker["labels"]["priorityClassName"] = rng.choice(["inference", "train"])
    return scenario._replace(pods=pods)


def _complete(draft: Draft) -> Scenario:
    kai.vary(draft)
    _vary_cluster(draft)
    return _vary_set(draft, built(draft))


STACK = Stack(
    "grove",
    (*kai.PROGRAMS, GROVE),
    ("PodCliqueSet",),
    _complete,
    shared=kai.SHARED,
    end_of_pass=kai.END_OF_PASS,
    scenes=SCENES,
)
