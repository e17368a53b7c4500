"""Merging a TrainJob with its runtime into the pods that will really exist."""

from typing import NamedTuple

from webhook.cluster.core import admitted
from webhook.contracts import Context
from webhook.kube.fields import ABSENT, Field
from webhook.kube.kinds import Kind, eventual_name
from webhook.kube.pods import Container, Pod, Requirements, read_requirements
from webhook.kube.selectors import ANY_NODE
from webhook.model.gang import Metadata, read_metadata
from webhook.model.job import Job, Stage
from webhook.systems.trainer.kinds import (
    CLUSTER_RUNTIME,
    GROUP,
    RUNTIME,
    SNAPSHOTS,
    Version,
    trainer_version,
)
from webhook.systems.trainer.overrides import (
    Override,
    injected_metadata,
    overridden,
    read_overrides,
)
from webhook.systems.trainer.runtime import NODE, TRAINER, Runtime, read_runtime

_RUNTIME_KINDS = {(GROUP, kind.name): kind for kind in (RUNTIME, CLUSTER_RUNTIME)}
_NO_METADATA = Metadata({}, {})
_GUESSED_STAGE = Stage(
    name=NODE,
    role=TRAINER,
    at=ABSENT,
    replicas=1,
    parallelism=1,
    pod=Pod((Container(NODE, Requirements()),), complete=False),
    requests={},
    node_filter=ANY_NODE,
    placement={},
    scheduler_name=ABSENT,
    priority_class=ABSENT,
    job_metadata=_NO_METADATA,
    pod_metadata=_NO_METADATA,
    waits=(),
    is_main=True,
    is_indexed=True,
)
# What stands in for a runtime that we do not have.
_GUESSED_RUNTIME = Runtime((_GUESSED_STAGE,), _NO_METADATA, ABSENT, Field({}), False, False, "")


class Merged(NamedTuple):
    """A TrainJob, and how it came by its stages."""

    job: Job
    runtime: Runtime
    runtime_kind: Kind | None  # None: the reference is to something that Trainer has not.
    overrides: list[Override]
    version: Version
    resized: tuple[str, ...]  # The stages that resourcesPerNode reaches.


def merge(obj: Field, context: Context, *, with_ours: bool = True) -> Merged:
    ref, trainer = obj["spec", "runtimeRef"], obj["spec", "trainer"]
    kind = _RUNTIME_KINDS.get((ref["apiGroup"].text(GROUP), ref["kind"].text(CLUSTER_RUNTIME.name)))
    name = ref["name"].text()
    stored = context.cluster.find(kind, name, context.namespace) if kind and name else None
    runtime = stored.read(read_runtime) if stored else _GUESSED_RUNTIME
    version = trainer_version(obj, context)
    overlays, overrides = read_overrides(obj, version, with_ours=with_ours)

    nodes = trainer["numNodes"].integer()
    block = trainer["resourcesPerNode"]
    resources = read_requirements(block) if block["requests"] or block["limits"] else None
    stages, resized = [], []
    for stage in runtime.stages:
        count, pod = stage.parallelism, stage.pod
        if stage.is_main and nodes is not None:
            count = max(nodes - 1, 1) if runtime.launcher_is_node else max(nodes, 0)
        if resources and _takes_resources(stage, runtime, version):
            pod = _resized(pod, resources, version)
            resized.append(stage.name)
        for override in overrides:
            if override.target.text() == stage.name:
                stage = overridden(stage, override)
        stages.append(_admitted(stage, count, pod, context))

    jobset_metadata = runtime.jobset_metadata
    for overlay in filter(any, overlays):
        jobset_metadata = jobset_metadata.overlaid(overlay)
    job = Job(
        obj,
        eventual_name(obj),
        context.namespace,
        read_metadata(obj["metadata"]),
        jobset_metadata,
        tuple(stages),
        runtime.gang_policy,
        size_at=trainer["numNodes"],
        is_estimate=stored is None,
        injected=injected_metadata(obj, version),
    )
    return Merged(job, runtime, kind, overrides, version, tuple(resized))


def template_job(obj: Field, runtime: Runtime, context: Context) -> Job:
    """The job that a TrainJob with no fields of its own would be."""
    return Job(
        obj,
        "",
        context.namespace,
        _NO_METADATA,
        runtime.jobset_metadata,
        tuple(_admitted(each, each.parallelism, each.pod, context) for each in runtime.stages),
        runtime.gang_policy,
        size_at=runtime.ml_policy["numNodes"] or obj["spec", "template"],
        is_template=True,
    )


def _takes_resources(stage: Stage, runtime: Runtime, version: Version) -> bool:
    is_target = stage.role == TRAINER or (runtime.launcher_is_node and stage.name == NODE)
    has_container = any(each.name == NODE and not each.is_init for each in stage.pod.containers)
    return is_target and has_container and (version < SNAPSHOTS or bool(runtime.ml_policy))


def _resized(pod: Pod, given: Requirements, version: Version) -> Pod:
    def resources(own: Requirements) -> Requirements:
        if version < SNAPSHOTS or not any(own):
            return given
        replaced = {
            at.path[-2:] for side in (given.requests, given.limits) for _, at in side.values()
        }
        kept = tuple(at for at in own.unusable if at.path[-2:] not in replaced)
        return Requirements(
            {**own.requests, **given.requests},
            {**own.limits, **given.limits},
            given.unusable + kept,
        )

    containers = (
        each._replace(resources=resources(each.resources))
        if each.name == NODE and not each.is_init
        else each
        for each in pod.containers
    )
    return pod._replace(containers=tuple(containers))


def _admitted(stage: Stage, count: int, pod: Pod, context: Context) -> Stage:
    pod, requests, nodes = admitted(pod, stage.node_filter, context.namespace, context.cluster)
    return stage._replace(parallelism=count, pod=pod, requests=requests, node_filter=nodes)


def is_measurable(job: Job) -> bool:
    """False where totals would be wrong, which matters when policy lets the errors through."""
    unusable = [block for stage in job.stages for block in stage.pod.blocks() if block.unusable]
    return not unusable and min([stage.pods for stage in job.stages], default=0) > 0
