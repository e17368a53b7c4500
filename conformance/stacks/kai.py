"""KAI Scheduler."""

from conformance.drafts import make
from conformance.jobs import USUAL, built, runtime_of
from conformance.model import Draft, Scenario, Stack
from conformance.programs import Place, Program
from conformance.stacks.kai_objects import (
    MIN_MEMBER,
    POOL,
    PREEMPTIBILITY,
    PREFERRED,
    QUEUE,
    REQUIRED,
    SCHEDULER,
    TOPOLOGY,
    on_kai,
    set_gpus,
    set_racks,
)
from conformance.stacks.kai_scenes import SCENES
from conformance.stacks.stages import with_stage
from sandbox.processes import free_port


def _probes(_: Place) -> list[str]:
    return [
        "--metrics-bind-address=0",
        f"--health-probe-bind-address=127.0.0.1:{free_port()}",
        "--qps=500",
        "--burst=500",
    ]


def _scheduler_flags(at: Place) -> list[str]:
    """It keeps its own plugins. Where scenarios share it, it evicts no job for another."""
    config = at.directory / "config.yaml"
    config.write_text(f"actions: {at.settings.get('actions', 'allocate, stalegangeviction')}\n")
    return [
        f"--scheduler-conf={config}",
        f"--schedule-period={at.settings.get('period', '1s')}",
        f"--listen-address=127.0.0.1:{free_port()}",
        f"--plugin-server-port={free_port()}",
        "--qps=500",
        "--burst=500",
    ]


END_OF_PASS = ("kai-scheduler", b"End scheduling")
PROGRAMS = (
    Program(
        "kai-scheduler",
        "kai-scheduler:scheduler",
        _scheduler_flags,
    ),
    Program("kai-binder", "kai-scheduler:binder", _probes),
    Program("kai-podgrouper", "kai-scheduler:pod-grouper", _probes),
    Program(
        "kai-queuecontroller",
        "kai-scheduler:queue-controller",
        lambda _: [f"--metrics-listen-address=127.0.0.1:{free_port()}", "--enable-webhook=false"],
    ),
)
_CLASSES = {"train": 50, "build-preemptible": 75, "build": 100, "inference": 125}
SHARED = tuple(
    make("scheduling.k8s.io/v1", "PriorityClass", name, value=value)
    for name, value in _CLASSES.items()
)


def _vary_nodes(draft: Draft) -> None:
    rng, node = draft.rng, draft.rng.choice(draft.nodes)
    if (roll := rng.random()) < 0.12:
        set_racks(draft, "0" * len(draft.nodes))
    elif roll < 0.22:
        del node["metadata"]["labels"][draft.level_label("block")]
    elif roll < 0.34:
        for each in rng.sample(draft.nodes, min(2, len(draft.nodes) - 1)):
            each["metadata"]["labels"][POOL] = "other"


def _vary_priority(draft: Draft) -> None:
    rng = draft.rng
    for template in draft.templates if rng.random() < 0.15 else ():
        template["spec"]["priorityClassName"] = "build"
    if (roll := rng.random()) < 0.12:
        draft.labels["priorityClassName"] = rng.choice(["train", "inference", "inference", "gone"])
    elif roll < 0.2:
        draft.labels[PREEMPTIBILITY] = rng.choice(["preemptible", "non-preemptible"])


def _vary_pods(draft: Draft) -> None:
    rng = draft.rng
    if draft.leader and draft.gpus and rng.random() < 0.4:
        set_gpus(draft.leader, 1)
    if rng.random() < 0.06:
        requests = draft.worker["spec"]["containers"][0]["resources"]["requests"]
        draft.worker["spec"]["resources"] = {"requests": {"cpu": requests.pop("cpu")}}
        own = next(each for each in draft.objects if each["spec"].get("parentQueue"))
        own["spec"]["resources"]["cpu"] = {"quota": -1, "limit": 2000, "overQuotaWeight": 1}


def _ask_kai_itself(draft: Draft) -> None:
    rng = draft.rng
    if not draft.annotations and rng.random() < 0.2:
        level = draft.level_label(rng.choice(["rack", "block"]))
        draft.annotations[rng.choice([REQUIRED, REQUIRED, PREFERRED])] = level
        draft.annotations.update({TOPOLOGY: draft.name} if rng.random() < 0.85 else {})


def vary(draft: Draft) -> None:
    """Send the job to KAI, and aim at what KAI does differently from other schedulers."""
    rng = draft.rng
    limits = rng.choice([-1, -1, -1, -1, 16, 32]), rng.choice([-1, -1, -1, -1, -1, 24])
    on_kai(draft, rng.choice([-1, 8, 16]), *limits)
    if (roll := rng.random()) < 0.03:
        draft.labels[QUEUE] += "-typo"
    elif roll < 0.06:
        for each in (each for each in draft.objects if each["kind"] == "Queue"):
            each["metadata"]["labels"] = {POOL: "other"}
    for step in (_vary_nodes, _vary_priority, _vary_pods, _ask_kai_itself):
        step(draft)


def _vary_stages(draft: Draft, scenario: Scenario) -> Scenario:
    rng, is_jobset = draft.rng, draft.kind == "JobSet"
    spec = (scenario.job if is_jobset else runtime_of(scenario)["spec"]["template"])["spec"]
    stages, roll = spec["replicatedJobs"], rng.random()
    if roll < 0.12 and not is_jobset:
        scenario = with_stage(scenario, "dataset-initializer", SCHEDULER, "Complete")
    elif len(stages) < 2:
        return scenario
    elif roll < 0.55:
        stages[1]["name"] = rng.choice(["leader", "starter"])  # Before "node", or after it.
        if rng.random() < 0.7:
            stages[1]["dependsOn"] = [{"name": "node", "status": "Ready"}]
        else:
            spec["startupPolicy"] = {"startupPolicyOrder": "InOrder"}
    else:
        more = rng.randint(0, 3)
        stages[1]["template"]["spec"] |= {"parallelism": 1 + more, "completions": 1 + more}
        return scenario._replace(pods=scenario.pods + more)
    if rng.random() < 0.6:
        scenario.job["metadata"]["annotations"][MIN_MEMBER] = "1"
    return scenario


def _complete(draft: Draft) -> Scenario:
    vary(draft)
    scenario = built(draft)
    if draft.kind == "Job":
        least = draft.workers - draft.rng.choice([0, 0, 1])
        scenario.job["metadata"]["annotations"][MIN_MEMBER] = str(least)
        return scenario._replace(pods=least)
    return _vary_stages(draft, scenario) if draft.kind in ("TrainJob", "JobSet") else scenario


_KINDS = (*USUAL, "JobSet", "XGBoostJob", "RayService", "JAXJob")
STACK = Stack(
    "kai", PROGRAMS, _KINDS, _complete, shared=SHARED, end_of_pass=END_OF_PASS, scenes=SCENES
)
