"""Workloads whose controller writes a Volcano PodGroup."""

from collections.abc import Iterator

from webhook.capacity.queues import would_strand
from webhook.cluster.core import NAMESPACE
from webhook.contracts import Context, SchedulerView, View, check
from webhook.kube.fields import ABSENT, Field, Json
from webhook.kube.kinds import Ref
from webhook.kube.resources import render
from webhook.model.finding import Problem, Rule
from webhook.model.gang import Gang, Group
from webhook.model.queue import QueueRef
from webhook.model.stages import roles_elsewhere
from webhook.model.topology import Constraint
from webhook.model.wording import quoted
from webhook.model.workload import Injection, Workload, annotation, label
from webhook.planning.default_queue import unless_stranding
from webhook.planning.gangs import with_subgroups
from webhook.podgroups.handmade import (
    LEVEL_IS_THE_GROUPS,
    in_each_group,
    in_handmade_group,
    with_limits_on,
)
from webhook.rules.pod_groups import NamedGroup
from webhook.schedulers.volcano import topology as network
from webhook.schedulers.volcano.kinds import NAME, POD_GROUP, QUEUE_ANNOTATION, QUEUE_LABEL
from webhook.schedulers.volcano.pairing import group_of, pairing_of
from webhook.schedulers.volcano.placement import PlacedElsewhere, as_placed
from webhook.schedulers.volcano.podgroup import crd_tier
from webhook.schedulers.volcano.queues import DEFAULT_QUEUE, queue_ref
from webhook.schedulers.volcano.workload_levels import NO_PLACE, inject_level, written_topology
from webhook.structs import Part, replace

_RUNTIME_CRD_TIER = 1  # Trainer's CRD fills it in before any webhook sees the runtime.


class _MisplacedQueue(Part, frozen=True):
    at: Field
    used: str


def _misplaced(workload: Workload) -> Field:
    """Find the queue where people write it, and where the controller does not look."""
    usual = (annotation(QUEUE_ANNOTATION), label(QUEUE_ANNOTATION), label(QUEUE_LABEL))
    return workload.misplaced(*(each for each in usual if each not in pairing_of(workload).queue))


def _placed(workload: Workload) -> Field:
    """Find the queue where the controller looks."""
    pairing = pairing_of(workload)
    found = (workload.at(place) for place in pairing.queue)
    return next((at for at in found if at.text() not in ("", pairing.unchosen_queue)), ABSENT)


def is_used_by(workload: Workload) -> bool:
    if workload.is_estimate:
        return bool(_misplaced(workload) or _placed(workload))
    return workload.names_scheduler(frozenset([NAME]))


def _queue_to_write(workload: Workload, context: Context) -> str:
    placed = _placed(workload)
    if placed and workload.is_own(placed):
        return ""
    return _misplaced(workload).text() or ("" if placed else context.policy.default_queue)


def _queue(workload: Workload, context: Context) -> QueueRef | None:
    placed, misplaced = _placed(workload), _misplaced(workload)
    if placed:
        name = placed.text()
        if name == misplaced.value:  # Point at what the user wrote, not at our copy.
            return queue_ref(name, misplaced, "annotation", context, not workload.is_estimate)
        source = "native" if workload.is_own(placed) else "runtime"
        return queue_ref(name, placed, source, context, not workload.is_estimate)
    if workload.is_template or workload.is_estimate:
        return None
    # Volcano's own webhook, which is off by default, may put the namespace's queue in.
    namespace = context.cluster.state.get(Ref(NAMESPACE, "", workload.namespace))
    rerouted = namespace and namespace.field["metadata", "annotations", QUEUE_ANNOTATION]
    at = workload.at(pairing_of(workload).queue[0])
    at = at if at.path else workload.obj["metadata", "annotations", QUEUE_ANNOTATION]
    return queue_ref(DEFAULT_QUEUE, at, "default", context, not rerouted)


def _in_handmade_group(workload: Workload, gang: Gang, context: Context) -> SchedulerView:
    """The group has the queue and the level, and only here is it known how large its pods are."""
    name = group_of(workload.roles[0])
    stored = context.cluster.find(POD_GROUP, name.text(), workload.namespace)
    spec = stored.field["spec"] if stored else ABSENT
    seen = in_handmade_group(workload, gang, spec["minMember"], context)
    topology = replace(network.volcano_topology(context), support=LEVEL_IS_THE_GROUPS)
    gang = replace(seen.gang, topology=topology, is_stated_elsewhere=True, takes_queue=False)
    if stored:
        written = network.NetworkTopology(
            spec["networkTopology"], network.volcano_topology(context)
        )
        gang = gang.constrained(network.read_constraint(written, "native", context, None))
        queue = spec["queue"].text() or DEFAULT_QUEUE
        gang = replace(gang, queue=queue_ref(queue, spec["queue"], "native", context))
    parts = (*seen.parts, NamedGroup(POD_GROUP, name))
    return with_limits_on(spec, workload, as_placed(gang, context), parts)


def _in_handmade_groups(workload: Workload, gang: Gang, context: Context) -> SchedulerView:
    seen = in_each_group(
        workload,
        lambda role: group_of(role).text(),
        lambda members: _in_handmade_group(members, gang, context),
        context,
    )
    others = (*(e.queue for e in seen.also_fitted if e.queue), *_other_queues(workload, context))
    return replace(seen, gang=replace(seen.gang, other_queues=others))


def _other_queues(workload: Workload, context: Context) -> tuple[QueueRef, ...]:
    stated = pairing_of(workload).other_queues
    return tuple(queue_ref(at.text() or DEFAULT_QUEUE, at, "native", context) for at in stated)


def _running_elsewhere(workload: Workload, gang: Gang) -> tuple[str, ...]:
    """Return the roles on another scheduler whose pods are running when Volcano places the rest."""
    elsewhere = roles_elsewhere(workload, frozenset([NAME]))
    first = (each for each in gang.pod_sets if each.is_concurrent and each.is_member and each.pods)
    return tuple(each.name for each in first if each.name in elsewhere)


def read(workload: Workload, gang: Gang, context: Context) -> SchedulerView:
    pairing, topology = pairing_of(workload), network.volcano_topology(context)
    if pairing.group_name:
        return _in_handmade_groups(workload, gang, context)
    parts: list[Part] = []

    def constraint_in(at: Field) -> Constraint:
        written = network.NetworkTopology(at, topology)
        parts.extend([written] if at else [])
        if pairing.completes_pod_group:
            return network.read_constraint(written, "runtime", context, _RUNTIME_CRD_TIER)
        return network.read_constraint(written, "native", context, crd_tier(context))

    def with_partitions(group: Group) -> Group:
        return with_subgroups(group, workload.roles, lambda each: constraint_in(*each.written))

    queue, has_place = _queue(workload, context), pairing.level or pairing.completes_pod_group
    gang = replace(
        gang,
        topology=topology if has_place else replace(topology, support=NO_PLACE),
        queue=queue,
        other_queues=_other_queues(workload, context),
        group=with_partitions(gang.group),
        largest=gang.largest and with_partitions(gang.largest),
    ).constrained(constraint_in(written_topology(workload)))
    if queue and _misplaced(workload).text() not in ("", queue.name):
        parts.append(_MisplacedQueue(_misplaced(workload), queue.name))
    if elsewhere := _running_elsewhere(workload, gang):
        parts.append(PlacedElsewhere(elsewhere))
    return SchedulerView(as_placed(gang, context, elsewhere), tuple(parts))


def inject(view: View, context: Context) -> Injection:
    workload, gang, pairing = view.workload, view.chosen, pairing_of(view.workload)
    if pairing.group_name:
        return {}

    def strands(name: str) -> bool:
        return would_strand(queue_ref(name, ABSENT, "native", context), gang.min_resources)

    queue = unless_stranding(_queue_to_write(workload, context), bool(pairing.doubt), strands)
    return {**({pairing.queue[0]: queue} if queue else {}), **inject_level(workload, gang, context)}


def preview(_workload: Workload, gang: Gang, _context: Context) -> Json:
    spec = {
        "minMember": gang.min_member,
        "minResources": render(gang.min_resources),
        "queue": gang.queue.name if gang.queue else None,
        "priorityClassName": gang.priority_classes[-1].value if gang.priority_classes else None,
        "networkTopology": network.as_network_topology(gang.constraint),
    }
    given = {key: value for key, value in spec.items() if value is not None}
    return {"apiVersion": POD_GROUP.api_version, "kind": POD_GROUP.name, "spec": given}


QUEUE_ANNOTATION_IGNORED = Rule(
    "queue-annotation-ignored",
    "warning",
    "runs-otherwise",
    summary="The job's own metadata names one Volcano queue, and the job will use another.",
    remedy="Name the queue once, in the place where this kind's controller reads it.",
)


@check(QUEUE_ANNOTATION_IGNORED, _MisplacedQueue)
def queue_annotation_ignored(queue: _MisplacedQueue, _: Context) -> Iterator[Problem]:
    message = f"the job will use queue {quoted(queue.used)}, not {quoted(queue.at.value)}"
    yield Problem(queue.at, message)
