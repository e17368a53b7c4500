"""TrainJobs that Kueue admits.

A policy's default queue is never written here. The label decides whether Kueue manages the job,
and one that is added after Kueue's webhook has run would not keep the job from starting.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from webhook.contracts import Context, Scheduler, Subject
from webhook.kube.fields import Field
from webhook.model.annotations import TOPOLOGY_WISHES
from webhook.model.finding import Problem
from webhook.model.gang import Gang
from webhook.model.job import Injection, Job, PodInjection
from webhook.model.topology import Dialect, Topology
from webhook.model.wording import quoted
from webhook.rules.registry import rule
from webhook.systems.choosing import Front
from webhook.systems.kueue.constraints import Placed, with_constraints
from webhook.systems.kueue.flavors import can_be_admitted, groups_of, node_filter, usable
from webhook.systems.kueue.kinds import NAME, QUEUE_LABEL
from webhook.systems.kueue.objects import Route, route_of
from webhook.systems.kueue.podsets import (
    GROUP_NAME,
    PREFERRED,
    REQUIRED,
    Request,
    Requests,
    read_request,
)
from webhook.systems.kueue.queues import Queued, cohorts_in, queue_ref
from webhook.systems.kueue.topology import topology_for
from webhook.systems.trainer.stages import main_stage

_DEFAULT_QUEUE = "default"  # Kueue's webhook fills it in, where a LocalQueue has this name.
_PAIR = "gangkeeper"


class _Misplaced(NamedTuple):
    at: Field
    label: str


def _misplaced(job: Job) -> Field:
    for metadata in (job.metadata, job.jobset_metadata):
        at = metadata.annotation(QUEUE_LABEL)
        if at.text() and job.is_own(at):
            return at
    return Field(None)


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
    if _default_would_strand(job, main, requests, route, topology, context):
        why = "no flavor with a topology can take the job, so it is left without one"
        topology = replace(topology, dialect=Dialect(obstacle=(why, "Use another queue.")))
    filters = {request.stage.name: node_filter(request, route) for request in requests}
    pod_sets = tuple(each._replace(node_filter=filters[each.name]) for each in gang.pod_sets)
    gang = replace(gang, pod_sets=pod_sets, topology=topology, queue=queue_ref(label, context))

    scope = f" in any flavor of LocalQueue {quoted(label.value)} that the pods can use"
    placed = Placed(job, main, requests, route, topology)
    front = Front(route.always_places or bool(main.written), scope)
    parts += (front, Queued(job, label, route, requests), placed)
    seen = with_constraints(gang, placed, context)
    return seen._replace(parts=(*parts, *seen.parts))


def _default_would_strand(
    job: Job,
    main: Request,
    requests: tuple[Request, ...],
    route: Route,
    topology: Topology,
    context: Context,
) -> bool:
    """Asking for a level rules out the flavors without it, and with them their quota."""
    if main.written or any(job.metadata.annotation(key) for key in TOPOLOGY_WISHES):
        return False
    words = (context.policy.setting(f"topology.{key}").value for key in ("required", "preferred"))
    word = next(filter(None, words), None)
    if not word or not topology.levels or route.queue is None:
        return False
    level = topology.level(word) or topology.levels[0]
    asking = main.asking(REQUIRED, level.label)
    with_level = [asking if each.stage.name == main.stage.name else each for each in requests]
    ceilings = cohorts_in(context.cluster).likely(route.queue)
    return can_be_admitted(requests, route, ceilings) and not (
        groups_of(main.stage, route) and can_be_admitted(with_level, route, ceilings)
    )


def _inject(job: Job, gang: Gang, context: Context) -> Injection:
    constraint = gang.constraint
    level = constraint.required or constraint.preferred
    if level is None or gang.queue is None or constraint.source not in ("annotation", "policy"):
        return Injection()
    key = REQUIRED if constraint.required else PREFERRED
    main = read_request(main_stage(job))
    if main.mode not in ("", key):  # Kueue refuses a job with two, and no override removes one.
        return Injection()

    route = route_of(gang.queue.name, job.namespace, context.cluster)
    together = {pod_set.name for pod_set in gang.pod_sets if pod_set.is_concurrent}
    others = [read_request(s) for s in job.stages if s.name in together - {main.stage.name}]
    plain = [
        other
        for other in others
        if not other.written and _can_be_placed(other.asking(key, level.label), route)
    ]
    annotations = {key: level.label}
    if len(plain) == len(others) == 1 and _can_be_paired(main, plain[0]):
        targets = [main, *plain]
        annotations[GROUP_NAME] = _PAIR
    else:
        grouped = [
            o for o in others if main.group and o.group == main.group and o.mode in ("", key)
        ]
        # A single pod is in one domain wherever it goes.
        targets = [main, *grouped, *(other for other in plain if other.stage.pods > 1)]
    return Injection(pods={t.stage.name: PodInjection(annotations=annotations) for t in targets})


def _can_be_placed(request: Request, route: Route) -> bool:
    """Kueue finds the topology through a flavor, and a flavor through a requested resource."""
    if route.queue is None:
        return any(request.stage.requests.values())
    groups = groups_of(request.stage, route)
    return bool(groups) and all(usable(request, group, route) for group in groups)


def _can_be_paired(main: Request, other: Request) -> bool:
    """Kueue can keep a launcher with its workers. The two then share a flavor, and its nodes."""
    has_leader = 1 in (main.stage.pods, other.stage.pods)
    is_free = not main.written.keys() - {REQUIRED, PREFERRED}
    return has_leader and is_free and main.stage.placement == other.stage.placement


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


SCHEDULER = Scheduler(NAME, frozenset(), _claims, _read, _inject, is_in_front=True)
