"""Workloads that Kueue admits.

A policy's default queue is never written here. The label decides whether Kueue manages the job,
and one that is added after Kueue's webhook has run would not keep the job from starting.
"""

from collections.abc import Iterator
from functools import partial

from webhook.contracts import Context, SchedulerView, UpstreamAdmission, View, check
from webhook.kube.fields import Field
from webhook.model.annotations import MIN_MEMBER
from webhook.model.finding import Problem, Rule
from webhook.model.gang import Gang
from webhook.model.stages import main_role
from webhook.model.topology import Objection, TopologySupport
from webhook.model.wording import quoted
from webhook.model.workload import Injection, Workload
from webhook.planning.topology_request import request_of
from webhook.rules.priority import PriorityClassName
from webhook.rules.topology import NOT_APPLIED
from webhook.schedulers.kueue.constraints import with_constraints
from webhook.schedulers.kueue.fitting import OnIdleQueue, attempts
from webhook.schedulers.kueue.flavors import as_admitted
from webhook.schedulers.kueue.forecast import QueuedPodSets
from webhook.schedulers.kueue.injecting import injection, objection_to
from webhook.schedulers.kueue.keys import misplaced_queue
from webhook.schedulers.kueue.kinds import (
    DEFAULT_QUEUE,
    ELASTIC_ANNOTATION,
    PRIORITY_LABEL,
    QUEUE_LABEL,
)
from webhook.schedulers.kueue.objects import route_of
from webhook.schedulers.kueue.podsets import PodSetRequests, read_requests
from webhook.schedulers.kueue.queues import Queued, queue_ref
from webhook.schedulers.kueue.topology import topology_for
from webhook.structs import Part, only_part, replace

_NO_LEVELS = TopologySupport(
    obstacle=Objection(
        "Kueue refuses an elastic job that asks for a level, so it is left without one",
        f"Ask for no level, or remove the annotation {ELASTIC_ANNOTATION}.",
    )
)


class _Misplaced(Part, frozen=True):
    at: Field
    label: str


class _OnChild(Part, frozen=True):
    """The queue's label on what a controller makes of the job, and not on the job."""

    at: Field


def _queued(workload: Workload, gang: Gang, context: Context) -> QueuedPodSets:
    """`gang` is the plain one, whose pods no flavor has narrowed."""
    requests, name = read_requests(workload), main_role(workload).name
    main = next(each for each in requests if each.role.name == name)
    route = route_of(
        workload.metadata.label(QUEUE_LABEL).text(), workload.namespace, context.cluster
    )
    topology = topology_for(main, route, context)
    support = replace(topology.support, proves_itself=route.is_known)
    if workload.metadata.annotation(ELASTIC_ANNOTATION).text() == "true":
        support = _NO_LEVELS
    pod_sets = {each.name: each for each in gang.pod_sets}
    return QueuedPodSets(
        workload, main, requests, route, replace(topology, support=support), pod_sets
    )


def read(workload: Workload, gang: Gang, context: Context) -> SchedulerView:
    label = workload.metadata.label(QUEUE_LABEL)
    # Kueue has classes of its own, which decide a job's place in the queue.
    classes = (each.label(PRIORITY_LABEL) for each in (workload.child_metadata, workload.metadata))
    parts: list[Part] = [PriorityClassName(at, is_read=False) for at in classes if at]
    if (misplaced := misplaced_queue(workload)) and misplaced.value != label.value:
        parts.append(_Misplaced(misplaced, label.text()))
    if not label.text():  # Kueue checks the annotations of every job, and places only its own.
        if (
            on_child := workload.child_metadata.label(QUEUE_LABEL)
        ).text() and not workload.is_template:
            parts.append(_OnChild(on_child))
        return SchedulerView(gang, (PodSetRequests(workload, read_requests(workload)), *parts))

    queued = _queued(workload, gang, context)
    main, requests, route, topology = queued.main, queued.requests, queued.route, queued.topology
    roles = tuple(as_admitted(each, route, bool(context.supply.pools)) for each in requests)
    filters = {role.name: role.node_filter for role in roles}
    gang = replace(
        gang,
        pod_sets=tuple(replace(each, node_filter=filters[each.name]) for each in gang.pod_sets),
        topology=topology,
        queue=queue_ref(label, context),
        objection_to=partial(objection_to, queued, context),
        placer=partial(attempts, queued, context),
    )
    scope = f" in any flavor of LocalQueue {quoted(label.value)} that the pods can use"
    front = UpstreamAdmission(route.always_places or bool(main.written), scope, roles)
    seen = with_constraints(gang, queued, context)
    parts += (
        PodSetRequests(workload, requests),
        Queued(workload, label, route, tuple(each for each in requests if each.role.pods)),
        queued,
        front,
        OnIdleQueue(queued, (seen.gang, *seen.also_fitted)),
    )
    return replace(seen, parts=(*parts, *seen.parts), upstream_admission=front)


def inject(view: View, context: Context) -> Injection:
    gang, constraint = view.chosen, view.choice.constraint
    if (
        not constraint.is_set
        or gang.queue is None
        or constraint.source not in ("annotation", "policy")
    ):
        return {}
    return injection(only_part(view.parts, QueuedPodSets), gang, context)


@check(NOT_APPLIED, QueuedPodSets)
def queued_after_mutation(queued: QueuedPodSets, context: Context) -> Iterator[Problem]:
    """The API server calls a mutator again only if it matched at first, as a plain Job does not."""
    workload, main = queued.workload, queued.main
    is_new = context.request.old_object is None and context.policy.mutates
    is_default = workload.metadata.label(QUEUE_LABEL).text() == DEFAULT_QUEUE
    was_passed_over = is_new and is_default and not workload.metadata.annotation(MIN_MEMBER)
    if was_passed_over and queued.topology.levels and main.role.pods > 1 and not main.written:
        for asked in request_of(workload.obj, context).levels[:1]:
            message = "Kueue gave the job its default queue too late for a level to be written"
            hint = f"Set the label {QUEUE_LABEL}: {DEFAULT_QUEUE} in the manifest."
            yield Problem(asked.at, message, hint, policy=asked.policy)


MISPLACED = Rule(
    "queue-name-misplaced",
    "error",
    "runs-otherwise",
    summary="Kueue's queue name is not a label of the job itself, which is where it must be.",
    remedy=f"Move {QUEUE_LABEL} to the job's metadata.labels.",
)


@check(MISPLACED, _OnChild)
def queue_label_on_child(on_child: _OnChild, _: Context) -> Iterator[Problem]:
    message = (
        f"only the job's JobSet has the label for queue {quoted(on_child.at.value)}, so while "
        "it waits, Kueue and Trainer will suspend and resume it without end"
    )
    yield Problem(on_child.at, message, certain=False)


@check(MISPLACED, _Misplaced)
def queue_name_misplaced(misplaced: _Misplaced, _: Context) -> Iterator[Problem]:
    at, label = misplaced.at, misplaced.label
    outcome = f"will use queue {quoted(label)}" if label else "would not wait in that queue"
    yield Problem(
        at,
        f"Kueue reads its queue from a label and ignores the annotation {quoted(at.value)}, "
        f"so the job {outcome}",
        offender=at.text(),
        certain=label in ("", DEFAULT_QUEUE),
    )
