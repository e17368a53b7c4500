"""TrainJobs that Kueue admits.

A policy's default queue is never written here. The label decides whether Kueue manages the job,
and one that is added after Kueue's webhook has run would not keep the job from starting.
"""

from collections.abc import Iterator
from typing import NamedTuple

from webhook.contracts import Context, Scheduler, Subject
from webhook.kube.fields import ABSENT, Field
from webhook.model.finding import Problem
from webhook.model.gang import Gang
from webhook.model.job import Job
from webhook.model.topology import Dialect
from webhook.model.wording import quoted
from webhook.rules.registry import rule
from webhook.systems.choosing import Front
from webhook.systems.kueue.constraints import Placed, with_constraints
from webhook.systems.kueue.flavors import as_admitted
from webhook.systems.kueue.injecting import default_would_strand, inject
from webhook.systems.kueue.kinds import NAME, QUEUE_LABEL
from webhook.systems.kueue.objects import route_of
from webhook.systems.kueue.podsets import Requests, read_request
from webhook.systems.kueue.queues import Queued, queue_ref
from webhook.systems.kueue.topology import topology_for
from webhook.systems.trainer.stages import main_stage

_DEFAULT_QUEUE = "default"  # Kueue's webhook fills it in, where a LocalQueue has this name.


class _Misplaced(NamedTuple):
    at: Field
    label: str


def _misplaced(job: Job) -> Field:
    for metadata in (job.metadata, job.jobset_metadata):
        at = metadata.annotation(QUEUE_LABEL)
        if at.text() and job.is_own(at):
            return at
    return ABSENT


def _claims(job: Job) -> bool:
    if not job.stages:
        return False
    is_named = job.metadata.label(QUEUE_LABEL).text() or _misplaced(job)
    return bool(is_named) or any(read_request(stage).written for stage in job.stages)


def _read(job: Job, gang: Gang, context: Context) -> Subject:
    label = job.metadata.label(QUEUE_LABEL)
    requests = tuple(read_request(stage) for stage in job.stages)
    parts: list[object] = [Requests(job, requests)]
    if (misplaced := _misplaced(job)) and misplaced.value != label.value:
        parts.append(_Misplaced(misplaced, label.text()))
    if not label.text():  # Kueue checks the annotations of every job, and places only its own.
        return Subject((gang,), tuple(parts))

    route = route_of(label.text(), job.namespace, context.cluster)
    main = read_request(main_stage(job))
    topology = topology_for(main, route, context)
    placed = Placed(job, main, requests, route, topology)
    if default_would_strand(placed, context):
        why = "no flavor with that level can take the job, so it is left without one"
        topology = topology._replace(dialect=Dialect(obstacle=(why, "Use another queue.")))
    stages = tuple(as_admitted(request, route) for request in requests)
    filters = {stage.name: stage.node_filter for stage in stages}
    pod_sets = tuple(each._replace(node_filter=filters[each.name]) for each in gang.pod_sets)
    gang = gang._replace(pod_sets=pod_sets, topology=topology, queue=queue_ref(label, context))

    scope = f" in any flavor of LocalQueue {quoted(label.value)} that the pods can use"
    front = Front(route.always_places or bool(main.written), scope, stages)
    parts += (front, Queued(job, label, route, requests), placed)
    seen = with_constraints(gang, placed, context)
    return seen._replace(parts=(*parts, *seen.parts))


@rule(
    "queue-name-misplaced",
    "error",
    summary="Kueue's queue name is an annotation, and Kueue reads only the label.",
    remedy=f"Move {QUEUE_LABEL} to the job's metadata.labels.",
).on(_Misplaced)
def queue_name_misplaced(misplaced: _Misplaced, _: Context) -> Iterator[Problem]:
    at, label = misplaced
    outcome = f"will use queue {quoted(label)}" if label else "would not wait in that queue"
    yield Problem(
        at,
        f"Kueue reads its queue from a label and ignores the annotation {quoted(at.value)}, "
        f"so the job {outcome}",
        offender=at.text(),
        certain=label in ("", _DEFAULT_QUEUE),
    )


SCHEDULER = Scheduler(NAME, frozenset(), _claims, _read, inject, is_in_front=True)
