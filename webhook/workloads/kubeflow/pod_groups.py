"""Volcano and coscheduling, whose PodGroup the operator writes if it was started for them."""

from collections.abc import Iterator

from webhook.engine.interfaces import Context, Doubted
from webhook.kube.quantity import ZERO
from webhook.kube.resources import is_quota_key, read_resources
from webhook.model.gang import Gang, Group
from webhook.model.workload import Pairing, Place, Role, annotation
from webhook.planning.gangs import plain_gang
from webhook.planning.minimums import Awaited
from webhook.planning.operators import behind_flag
from webhook.planning.views import seen_by
from webhook.rules.priority import PriorityClassName
from webhook.rules.values import Count, ResourceList
from webhook.structs import Struct, replace
from webhook.workloads.job.reading import handmade_on_volcano
from webhook.workloads.kubeflow.kinds import SCHEDULING_POLICY
from webhook.workloads.kubeflow.reading import Job, with_scheduler

VOLCANO, COSCHEDULING = "volcano", "coscheduling"
GROUP_LABEL = "scheduling.x-k8s.io/pod-group"
_QUEUE = Place((*SCHEDULING_POLICY, "queue"))
_QUEUE_ANNOTATION = annotation("scheduling.volcano.sh/queue-name")


class OperatorGroup(Struct, frozen=True):
    """Among a pairing's parts, it says that the operator writes this job's PodGroup."""

    job: Job


def _member(role: Role, scheduler_name: str) -> Role:
    """Every pod is put in the group, and one on another scheduler counts once it is bound."""
    labels = {key: at for key, at in role.pod_metadata.labels.items() if key != GROUP_LABEL}
    metadata = role.pod_metadata._replace(labels=labels)
    return replace(with_scheduler(role, scheduler_name), pod_metadata=metadata)


def _stated_total(job: Job, scheduler: str, pairing: Pairing, context: Context) -> Iterator[Gang]:
    """The scheduler waits for the job's own minResources, even if the pods ask for less."""
    at = job.policy["minResources"]
    if not (stated := read_resources(at)):
        return
    workload = replace(job.workload, roles=pairing.roles or (), pairings={scheduler: pairing})
    placer = context.registry.scheduler(scheduler)
    gang = plain_gang(workload, placer, context, pairing.minimum)
    above = {
        name: quantity
        for name, quantity in stated.items()
        if quantity > gang.min_resources.get(name, ZERO) and not is_quota_key(name)
    }
    if above:
        group = Group(gang.name, at_least=above, title="minResources")
        gang = seen_by(placer, workload, gang, context).gang
        yield replace(gang, at=at, min_resources=above, pod_sets=(), group=group, largest=None)


def _of_operator(
    job: Job, scheduler: str, pairing: Pairing, has_sign: bool, context: Context
) -> Pairing:
    pairing = behind_flag(pairing, scheduler, has_sign, job.framework.operator_kinds, context)
    if not pairing.is_selected:
        return pairing
    name = min(context.registry.scheduler(scheduler).scheduler_names)
    roles = tuple(_member(role, name) for role in job.full_roles)
    if scheduler == VOLCANO and (priority := job.policy["priorityClass"]).text():
        roles = tuple(replace(role, priority_class=priority) for role in roles)
    is_plain = not job.policy["minAvailable"] and not any(role.waits for role in roles)
    pairing = replace(pairing, roles=roles, minimum=None if is_plain else job.min_available)
    parts = (
        OperatorGroup(job),
        Count(job.policy["minAvailable"], 0),
        ResourceList(job.policy["minResources"]),
        *_stated_total(job, scheduler, pairing, context),
    )
    return replace(pairing, parts=(*pairing.parts, *parts))


def _scheduler_names(job: Job) -> set[str]:
    return {role.scheduler_name.text() for role in job.workload.roles}


def on_volcano(job: Job, context: Context) -> Pairing:
    names = _scheduler_names(job)
    if job.flag != VOLCANO and (handmade := handmade_on_volcano(job.workload.roles)):
        doubt = "An operator that was started for volcano puts the pods in a group of its own."
        return replace(handmade, doubt="" if job.flag else doubt)
    if job.flag and VOLCANO not in names:
        return Pairing(is_selected=False)
    queue = (_QUEUE, _QUEUE_ANNOTATION) if job.framework.is_mpi_operator else (_QUEUE,)
    names_queue = any(job.workload.at(place).text() for place in (_QUEUE, _QUEUE_ANNOTATION))
    priority = PriorityClassName(job.policy["priorityClass"], certain=False)
    has_sign = VOLCANO in names or (names == {""} and names_queue)
    return _of_operator(job, VOLCANO, Pairing(parts=(priority,), queue=queue), has_sign, context)


def on_coscheduling(job: Job, context: Context) -> Pairing:
    names, roles = _scheduler_names(job), job.workload.roles
    if job.flag != COSCHEDULING and any(r.pod_metadata.label(GROUP_LABEL).text() for r in roles):
        return Pairing()
    ours = context.registry.scheduler(COSCHEDULING).scheduler_names
    # The flag may give the coscheduler any name, so only another known scheduler rules it out.
    others = {name for each in context.registry.schedulers for name in each.scheduler_names} - ours
    if names <= others:
        return Pairing(is_selected=False)
    return _of_operator(job, COSCHEDULING, Pairing(), bool(names & ours), context)


def on_either(job: Job, context: Context) -> Iterator[Doubted]:
    """A minimum with no other sign is meant for one of the two, and both count it alike."""
    if not job.flag and _scheduler_names(job) == {""} and job.policy["minAvailable"]:
        doubt = behind_flag(Pairing(), VOLCANO, True, job.framework.operator_kinds, context).doubt
        volcano = context.registry.scheduler(VOLCANO)
        yield Doubted(Awaited(job.workload, volcano, job.min_available), doubt)
