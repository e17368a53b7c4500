"""Reading a TrainingRuntime or ClusterTrainingRuntime."""

from collections.abc import Sequence
from hashlib import sha256
from typing import NamedTuple

from webhook.kube.fields import Field
from webhook.kube.pods import Amounts, read_pod
from webhook.kube.resources import read_resources, render
from webhook.kube.selectors import read_node_filter
from webhook.model.annotations import encode
from webhook.model.gang import Metadata, read_metadata
from webhook.model.job import Stage, Wait

ROLE_LABEL = "trainer.kubeflow.org/trainjob-ancestor-step"
TRAINER = "trainer"
NODE = "node"  # The name of the container that a job's resources go to, and of MPI's workers.
PLACEMENT = ("nodeSelector", "affinity", "tolerations")

_SINGLE_REPLICA_ROLES = (TRAINER, "dataset-initializer", "model-initializer")


class Runtime(NamedTuple):
    stages: tuple[Stage, ...]  # As they are for a job that sets nothing. No requests yet.
    jobset_metadata: Metadata
    gang_policy: Field
    ml_policy: Field
    is_mpi: bool
    launcher_is_node: bool
    digest: str


def read_runtime(obj: Field) -> Runtime:
    spec = obj["spec"]
    ml_policy, jobset = spec["mlPolicy"], spec["template", "spec"]
    in_order = jobset["startupPolicy", "startupPolicyOrder"]
    stages: list[Stage] = []
    for item in jobset["replicatedJobs"].each():
        stage = _read_stage(item, ml_policy)
        if stages and in_order.text() == "InOrder":
            stage = stage._replace(waits=(*stage.waits, Wait(stages[-1].name, "Ready", in_order)))
        stages.append(stage)

    is_mpi = bool(ml_policy["mpi"])
    sized = (i for i, s in enumerate(stages) if (s.name == NODE if is_mpi else s.role == TRAINER))
    if (main := next(sized, None)) is not None:
        stages[main] = stages[main]._replace(is_main=True)
    launcher_is_node = ml_policy["mpi", "runLauncherAsNode"].flag()
    gang_policy = spec["podGroupPolicy"]
    flags = [bool(ml_policy), is_mpi, launcher_is_node, sorted(gang_policy.entries())]
    return Runtime(
        tuple(stages),
        read_metadata(spec["template", "metadata"]),
        gang_policy,
        ml_policy,
        is_mpi,
        launcher_is_node,
        _digest(stages, flags),
    )


def _read_stage(item: Field, ml_policy: Field) -> Stage:
    job = item["template"]
    pod = job["spec", "template"]
    spec = pod["spec"]
    role = job["metadata", "labels", ROLE_LABEL].text()
    count = ml_policy["numNodes"] if role == TRAINER and ml_policy else job["spec", "parallelism"]
    return Stage(
        name=item["name"].text(),
        role=role,
        at=item,
        # Trainer leaves a 0 out of the JobSet, whose CRD then makes it 1.
        replicas=1 if role in _SINGLE_REPLICA_ROLES else max(item["replicas"].integer(1), 1),
        parallelism=max(count.integer(1), 1),
        pod=read_pod(spec),
        requests={},
        node_filter=read_node_filter(spec),
        placement={key: spec[key].value for key in PLACEMENT if spec[key].value},
        scheduler_name=spec["schedulerName"],
        priority_class=spec["priorityClassName"],
        job_metadata=read_metadata(job["metadata"]),
        pod_metadata=read_metadata(pod["metadata"]),
        waits=tuple(
            Wait(each["name"].text(), each["status"].text(), each)
            for each in item["dependsOn"].each()
        ),
        is_main=False,
        is_indexed=job["spec", "completionMode"].text("Indexed") == "Indexed",
    )


def _digest(stages: Sequence[Stage], flags: list[object]) -> str:
    """Of what decides a job's totals, by value.

    So a new image is no change, and a manifest, a stored object and a snapshot all agree.
    """

    def values(amounts: Amounts) -> list[tuple[str, int]]:
        return sorted((name, each.quantity.nanos) for name, each in amounts.items())

    facts = [
        [
            (stage.name, stage.role, stage.replicas, stage.parallelism),
            (stage.scheduler_name.text(), stage.pod.runtime_class.text()),
            [(wait.stage, wait.until) for wait in stage.waits],
            [(each.name, each.is_init, each.is_sidecar) for each in stage.pod.containers],
            [(values(block.requests), values(block.limits)) for block in stage.pod.blocks()],
            render(read_resources(stage.pod.overhead)),
        ]
        for stage in stages
    ]
    return "sha256:" + sha256(encode([flags, facts]).encode()).hexdigest()[:16]
