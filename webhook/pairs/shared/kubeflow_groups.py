"""The PodGroup that a Kubeflow operator writes, if it was started for Volcano or coscheduling."""

from collections.abc import Iterator

from webhook.contracts import Context, Pair, Scheduler, check
from webhook.kube.fields import ABSENT, Field
from webhook.kube.quantity import ZERO
from webhook.kube.resources import is_quota_key, read_resources
from webhook.model.finding import Problem, Rule
from webhook.model.gang import Gang, Group
from webhook.model.wording import quoted
from webhook.model.workload import DEFAULT_SCHEDULER, OwnPairing, Pairing, Role
from webhook.pairs.shared.flags import behind_flag
from webhook.planning.gangs import plain_gang
from webhook.planning.views import seen_by
from webhook.rules.values import Count, ResourceList
from webhook.schedulers.coscheduling import COSCHEDULING, GROUP_LABEL
from webhook.structs import Part, replace
from webhook.workloads.kubeflow.reading import KubeflowJob


class OperatorGroup(Part, frozen=True):
    """Among a pairing's parts, it says that the operator writes this job's PodGroup."""

    job: KubeflowJob


def _stated_total(
    job: KubeflowJob, scheduler: Scheduler, pairing: Pairing, context: Context
) -> Iterator[Gang]:
    """The scheduler waits for the job's own minResources, even if the pods ask for less."""
    at = job.policy["minResources"]
    if not (stated := read_resources(at)):
        return
    workload = replace(job.workload, roles=pairing.roles or (), pairings={scheduler.name: pairing})
    gang = plain_gang(workload, scheduler, context, pairing.minimum)
    above = {
        name: quantity
        for name, quantity in stated.items()
        if quantity > gang.min_resources.get(name, ZERO) and not is_quota_key(name)
    }
    if above:
        group = Group(gang.name, at_least=above, title="minResources")
        gang = seen_by(Pair((), scheduler), workload, gang, context).gang
        yield replace(gang, at=at, min_resources=above, pod_sets=(), group=group, largest=None)


def _member(role: Role, scheduler_name: str) -> Role:
    """Every pod is put in the group, and one on another scheduler counts once it is bound."""
    labels = {key: at for key, at in role.pod_metadata.labels.items() if key != GROUP_LABEL}
    metadata = replace(role.pod_metadata, labels=labels)
    return replace(role.sent_to(scheduler_name), pod_metadata=metadata)


def with_operators_group(
    pairing: OwnPairing,
    job: KubeflowJob,
    scheduler: Scheduler,
    has_sign: bool,
    context: Context,
    priority_class: Field = ABSENT,
) -> OwnPairing:
    """`priority_class` is the group's, where the scheduler goes by that and not by the pods'."""
    pairing = behind_flag(pairing, scheduler.name, has_sign, job.framework.operator_kinds, context)
    if not pairing.is_selected:
        return pairing
    roles = tuple(_member(role, min(scheduler.scheduler_names)) for role in job.full_roles)
    if priority_class.text():
        roles = tuple(replace(role, priority_class=priority_class) for role in roles)
    is_plain = not job.policy["minAvailable"] and not any(role.waits for role in roles)
    pairing = replace(pairing, roles=roles, minimum=None if is_plain else job.min_available)
    parts = (
        OperatorGroup(job),
        Count(job.policy["minAvailable"], 0),
        ResourceList(job.policy["minResources"]),
        *_stated_total(job, scheduler, pairing, context),
    )
    return replace(pairing, parts=(*pairing.parts, *parts))


SCHEDULER_NAME_OVERWRITTEN = Rule(
    "scheduler-name-overwritten",
    "warning",
    "runs-otherwise",
    summary="The pods name one scheduler, and the job's operator will send them to another.",
    remedy="Remove schedulerName, and set the job up for the operator's scheduler.",
)


@check(SCHEDULER_NAME_OVERWRITTEN, KubeflowJob)
def scheduler_name_overwritten(job: KubeflowJob, context: Context) -> Iterator[Problem]:
    known = context.registry.scheduler_names
    for role in job.workload.roles:
        at = role.spec["schedulerName"]
        may_be_the_flag = job.flag == COSCHEDULING.name and at.text() not in known
        if (
            at.text() not in (*DEFAULT_SCHEDULER, role.scheduler_name.text())
            and not may_be_the_flag
        ):
            message = f"MPI Operator sends {role.name} to {job.flag}, not to {quoted(at.value)}"
            yield Problem(at, message)
