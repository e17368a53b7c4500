"""TrainJobs whose runtime has `podGroupPolicy.volcano`."""

from collections.abc import Iterator
from typing import NamedTuple

from webhook.cluster.core import NAMESPACE
from webhook.contracts import Context, Scheduler, Subject
from webhook.kube.fields import Field, Json
from webhook.kube.kinds import Ref
from webhook.kube.resources import render
from webhook.model.finding import Problem
from webhook.model.gang import Gang
from webhook.model.job import Injection, Job
from webhook.model.queue import QueueRef
from webhook.model.wording import quoted
from webhook.rules.registry import rule
from webhook.systems.volcano import topology as network
from webhook.systems.volcano.kinds import NAME, POD_GROUP, QUEUE_ANNOTATION
from webhook.systems.volcano.queues import DEFAULT_QUEUE, queue_ref

_RUNTIME_TOPOLOGY = ("spec", "podGroupPolicy", NAME, "networkTopology")
_RUNTIME_CRD_TIER = 1  # Trainer's CRD fills it in before any webhook sees the runtime.


class _MisplacedQueue(NamedTuple):
    at: Field
    used: str


def _misplaced(job: Job) -> Field:
    """Where people write the queue, and where Trainer does not look."""
    return job.metadata.annotation(QUEUE_ANNOTATION) or job.metadata.label(QUEUE_ANNOTATION)


def _claims(job: Job) -> bool:
    if job.is_estimate:
        return bool(_misplaced(job) or job.jobset_metadata.annotation(QUEUE_ANNOTATION))
    return bool(job.gang_policy[NAME])


def _queue_to_write(job: Job, context: Context) -> str:
    placed = job.jobset_metadata.annotation(QUEUE_ANNOTATION)
    if placed and job.is_own(placed):
        return ""
    return _misplaced(job).text() or ("" if placed else context.policy.default_queue)


def _queue(job: Job, context: Context) -> QueueRef | None:
    placed, misplaced = job.jobset_metadata.annotation(QUEUE_ANNOTATION), _misplaced(job)
    if placed:
        name = placed.text()
        if name == misplaced.value:  # Point at what the user wrote, not at our copy.
            return queue_ref(name, misplaced, "annotation", context, not job.is_estimate)
        source = "native" if job.is_own(placed) else "runtime"
        return queue_ref(name, placed, source, context, not job.is_estimate)
    if job.is_template or job.is_estimate:
        return None
    # Volcano's own webhook, which is off by default, may put the namespace's queue in.
    namespace = context.cluster.state.get(Ref(NAMESPACE, "", job.namespace))
    rerouted = namespace and namespace.field["metadata", "annotations", QUEUE_ANNOTATION]
    at = job.obj["metadata", "annotations", QUEUE_ANNOTATION]
    return queue_ref(DEFAULT_QUEUE, at, "default", context, not rerouted)


def _read(job: Job, gang: Gang, context: Context) -> Subject:
    topology = network.volcano_topology(context)
    written = network.NetworkTopology(job.gang_policy[NAME, "networkTopology"], topology)
    constraint = network.read_constraint(written, "runtime", context, _RUNTIME_CRD_TIER)
    queue = _queue(job, context)
    gang = gang._replace(
        topology=topology, queue=queue, group=gang.group._replace(constraint=constraint)
    )
    parts: list[object] = [written] if written.at else []
    if queue and _misplaced(job).text() not in ("", queue.name):
        parts.append(_MisplacedQueue(_misplaced(job), queue.name))
    return Subject((gang,), tuple(parts))


def _inject(job: Job, _: Gang, context: Context) -> Injection:
    """Only the queue. The topology waits in the record until Trainer writes the PodGroup."""
    queue = _queue_to_write(job, context)
    return Injection(jobset_annotations={QUEUE_ANNOTATION: queue} if queue else {})


def _complete_runtime(obj: Field) -> Json:
    at = obj[_RUNTIME_TOPOLOGY]
    runtime: Json = obj.value
    return network.with_defaults(runtime, at, _RUNTIME_CRD_TIER) if at else runtime


def _preview(_: Job, gang: Gang) -> Json:
    spec = {
        "minMember": gang.min_member,
        "minResources": render(gang.min_resources),
        "queue": gang.queue.name if gang.queue else None,
        "priorityClassName": gang.priority_classes[-1].value if gang.priority_classes else None,
        "networkTopology": network.as_network_topology(gang.constraint),
    }
    given = {key: value for key, value in spec.items() if value is not None}
    return {"apiVersion": POD_GROUP.api_version, "kind": POD_GROUP.name, "spec": given}


@rule(
    "queue-annotation-ignored",
    "warning",
    summary="The job's own metadata names one Volcano queue, and the job will use another.",
    remedy="Name the queue once. After creation, only an override can change it.",
).on(_MisplacedQueue)
def queue_annotation_ignored(queue: _MisplacedQueue, _: Context) -> Iterator[Problem]:
    message = f"the job will use queue {quoted(queue.used)}, not {quoted(queue.at.value)}"
    yield Problem(queue.at, message)


SCHEDULER = Scheduler(
    NAME,
    frozenset([NAME]),
    _claims,
    _read,
    _inject,
    default_constraint=network.soft_default,
    gang_policy=NAME,
    preview=_preview,
    complete_runtime=_complete_runtime,
)
