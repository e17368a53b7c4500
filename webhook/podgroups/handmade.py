"""Workloads whose pods join a group that a person wrote. That group is reviewed by itself."""

from collections.abc import Callable, Hashable

from webhook.contracts import Context, SchedulerView
from webhook.kube.fields import Field
from webhook.model.annotations import TOPOLOGY_REQUIRED
from webhook.model.gang import Gang
from webhook.model.topology import Objection, TopologySupport
from webhook.model.workload import Bound, Role, Workload
from webhook.planning.gangs import plain_gang
from webhook.rules.confinement import Apart, OwnLevel
from webhook.rules.minimums import Awaited
from webhook.structs import Part, replace

LEVEL_IS_THE_GROUPS = TopologySupport(
    obstacle=Objection(
        "the pods join a group that was written by hand, and only that group can have a level",
        "Move the annotation to that group.",
    )
)
_EACH_BY_ITSELF = Objection(
    "the pods join several groups, each of which gets a domain of its own",
    "Let the pods that have devices join one group.",
)


def in_handmade_group(
    workload: Workload, gang: Gang, minimum: Field, context: Context
) -> SchedulerView:
    """`workload` has the roles that join the group. `minimum` is absent if that is not known."""
    scheduler, pods = context.registry.scheduler(gang.scheduler), minimum.integer()
    parts: tuple[Part, ...] = ()
    if {role.name for role in workload.roles} != {each.name for each in gang.pod_sets}:
        gang = plain_gang(workload, scheduler, context)
    doubt = "" if workload.needs_all_pods else "This holds only if its group needs all its pods."
    if pods is not None:
        parts = (Awaited(workload, scheduler, Bound(pods, minimum), is_shared=True),)
        if not workload.needs_all_pods:
            ours = Bound(min(pods, sum(role.pods for role in workload.roles)), minimum)
            gang, doubt = plain_gang(workload, scheduler, context, ours), ""
    return SchedulerView(replace(gang, doubt=doubt), parts)


def with_limits_on(
    group: Field, members: Workload, gang: Gang, parts: tuple[Part, ...]
) -> SchedulerView:
    """Hold the job to what its group states, since a policy may cover the job and not the group."""
    if not group:
        return SchedulerView(gang, parts)
    classes = (*gang.priority_classes, *(at for at in [group["priorityClassName"]] if at.text()))
    hint = f"Give the group that level, as with the annotation {TOPOLOGY_REQUIRED}."
    level = OwnLevel(
        members.roles, gang.topology, gang.constraint.required, f"the pods in {group.origin}", hint
    )
    return SchedulerView(replace(gang, priority_classes=classes), (*parts, level))


def in_each_group(
    workload: Workload,
    group_of: Callable[[Role], Hashable],
    view_of: Callable[[Workload], SchedulerView],
    context: Context,
) -> SchedulerView:
    """The roles may join several groups, each of which must be able to start."""
    members: dict[Hashable, list[Role]] = {}
    for role in workload.roles:
        if group := group_of(role):
            members.setdefault(group, []).append(role)
    views = [view_of(replace(workload, roles=tuple(roles))) for roles in members.values()]
    parts = tuple(part for each in views for part in each.parts)
    further = [each.gang for each in views[1:]]
    classes = tuple(at for each in views for at in each.gang.priority_classes)
    if further:
        parts += (
            Apart(further[0].scheduler, tuple(map(tuple, members.values())), _EACH_BY_ITSELF),
        )
    if workload.needs_all_pods and len(next(iter(members.values()))) < len(workload.roles):
        further.append(plain_gang(workload, None, context))  # All of them need room at once.
    return SchedulerView(replace(views[0].gang, priority_classes=classes), parts, tuple(further))
