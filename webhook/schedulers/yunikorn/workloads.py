"""A gang as YuniKorn sees it, which reads everything from the pods."""

from collections.abc import Sequence

from webhook.capacity.tree import value_placer
from webhook.cluster.core import NODE
from webhook.contracts import Context, SchedulerView
from webhook.kube.resources import total
from webhook.model.annotations import TOPOLOGY_REQUIRED
from webhook.model.gang import Gang, PodSet
from webhook.model.topology import Constraint, Objection, TopologySupport
from webhook.model.workload import (
    Role,
    Workload,
)
from webhook.planning.topology_request import request_of
from webhook.schedulers.yunikorn import affinity
from webhook.schedulers.yunikorn.application import Application, split_roles
from webhook.schedulers.yunikorn.installation import installation_for
from webhook.schedulers.yunikorn.operators import is_left_to_operator, with_operators_keys
from webhook.schedulers.yunikorn.pod_keys import (
    APP_ID,
    QUEUE,
    TASK_GROUPS,
    effective,
    written,
)
from webhook.schedulers.yunikorn.queues import queue_ref
from webhook.schedulers.yunikorn.task_groups import (
    read_task_groups,
)
from webhook.structs import replace

_OWN_GROUPS = replace(
    affinity.SUPPORT,
    required=False,
    obstacle=Objection(
        "yunikorn takes a level through task groups, and those that were written are kept",
        "Remove the task groups, so that gangkeeper writes them, or give them pod affinity.",
    ),
)


_NO_GROUPS = TopologySupport(
    obstacle=Objection(
        "on yunikorn a level makes all pods start at once, which this job has not asked for",
        f"Set the annotation {TOPOLOGY_REQUIRED} if they should.",
    )
)
_OTHER_AFFINITY = TopologySupport(
    obstacle=Objection(
        "yunikorn takes a level through pod affinity, which could never be met beside the pods' "
        "required affinity to another workload: one running pod must match all terms",
        "Make that affinity a preference or a node selector, or remove the request.",
    )
)
_OPERATORS_KEYS = TopologySupport(
    obstacle=Objection(
        "yunikorn takes a level through task groups, and this kind's operator is in charge of them",
        "Give the pod templates a pod affinity, or remove the request.",
    )
)


def read(workload: Workload, gang: Gang, context: Context) -> SchedulerView:
    workload = with_operators_keys(workload)
    roles, members = split_roles(workload, gang)
    gang = _with_topology(_of_members(gang, members), workload, roles, members, context)
    groups = read_task_groups(effective(TASK_GROUPS, workload, roles).text()).groups
    if not workload.needs_all_pods and not groups:
        gang = replace(
            gang, doubt="With no task groups, the pods that fit start without the others."
        )
    installation = installation_for(context)
    application = Application(workload, gang, roles, members, installation, None)
    if not workload.is_template:
        application = _placed(application, context)
    return SchedulerView(application.gang, (application,))


def _of_members(gang: Gang, members: Sequence[Role]) -> Gang:
    """Another scheduler's pods take nothing from YuniKorn's queues."""
    least = {role.name: role.least for role in members}
    pod_sets = tuple(replace(s, pods=least[s.name]) for s in gang.pod_sets if s.name in least)
    if not pod_sets:
        return gang
    return replace(
        gang,
        min_member=sum(pod_set.pods for pod_set in pod_sets if pod_set.is_member),
        min_resources=total(pod_set.total for pod_set in pod_sets),
        group=replace(gang.group, pod_sets=pod_sets),
    )


def _with_topology(
    gang: Gang, workload: Workload, roles: Sequence[Role], members: Sequence[Role], context: Context
) -> Gang:
    topology = affinity.affinity_topology(context, affinity.SUPPORT)
    app_id, request = effective(APP_ID, workload, roles).text(), request_of(workload.obj, context)
    if level := affinity.level_in_force(members, app_id, topology):
        at = workload.obj["metadata", "annotations", TOPOLOGY_REQUIRED] or workload.obj["spec"]
        gang = gang.constrained(Constraint(level, None, "native", at))
    elif is_left_to_operator(workload):
        is_worth_saying = not request.is_mere_default_preference
        topology = replace(
            topology, support=_OPERATORS_KEYS if is_worth_saying else TopologySupport()
        )
    elif written(TASK_GROUPS, workload, roles) and not request.is_mere_default_preference:
        topology = replace(topology, support=_OWN_GROUPS)
    elif not workload.needs_all_pods and request.source == "policy":
        topology = replace(topology, support=_NO_GROUPS if request.required else TopologySupport())
    elif affinity.needs_other_pods(members, app_id, workload.namespace):
        is_worth_saying = not request.is_mere_default_preference
        topology = replace(
            topology, support=_OTHER_AFFINITY if is_worth_saying else TopologySupport()
        )
    return replace(
        gang, topology=topology, placer=value_placer(context.cluster[NODE], topology.root)
    )


def _placed(application: Application, context: Context) -> Application:
    workload, roles = application.workload, application.roles
    first = effective(QUEUE, workload, roles)
    queue, placement = queue_ref(first, application, context)
    named = {at.text(): at for role in roles if (at := effective(QUEUE, workload, [role]))}
    others = (
        queue_ref(at, application, context)[0] for at in named.values() if at.value != first.value
    )
    gang = replace(
        application.gang,
        queue=queue,
        other_queues=tuple(others),
        reserved=_reserved(workload, roles),
    )
    return replace(application, gang=gang, placement=placement)


def _reserved(workload: Workload, roles: Sequence[Role]) -> tuple[PodSet, ...]:
    """Return the placeholders of task groups that a person wrote. Each application has its own."""
    texts = {
        (APP_ID.on_pod(role.pod_metadata).text(), at.text()): None
        for role in roles
        if (at := effective(TASK_GROUPS, workload, [role])) and not workload.is_injected(at)
    }
    groups = (group for _, text in texts for group in read_task_groups(text).groups)
    return tuple(PodSet(group.name, group.members, group.resources) for group in groups)
