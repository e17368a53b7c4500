"""Workloads whose pods join a group that a person wrote. That group is reviewed by itself."""

from collections.abc import Iterator

from webhook.engine.interfaces import Context, SchedulerView
from webhook.kube.fields import Field
from webhook.kube.kinds import Kind
from webhook.model.finding import Problem
from webhook.model.gang import Gang
from webhook.model.topology import Objection, TopologySupport
from webhook.model.workload import Bound, Workload
from webhook.planning.gangs import plain_gang
from webhook.planning.minimums import Awaited
from webhook.rules.references import missing_reference
from webhook.rules.registry import Rule
from webhook.structs import Struct, replace

LEVEL_IS_THE_GROUPS = TopologySupport(
    obstacle=Objection(
        "the pods join a group that was written by hand, and only that group can have a level",
        "Move the annotation to that group.",
    )
)


def in_handmade_group(
    workload: Workload, gang: Gang, minimum: Field, context: Context
) -> SchedulerView:
    """`workload` has the roles that join the group. `minimum` is absent if that is not known."""
    scheduler, pods = context.registry.scheduler(gang.scheduler), minimum.integer()
    parts: tuple[object, ...] = ()
    doubt = "" if workload.needs_all_pods else "This holds only if its group needs all its pods."
    if pods is not None:
        parts = (Awaited(workload, scheduler, Bound(pods, minimum), is_shared=True),)
        if not workload.needs_all_pods:
            ours = Bound(min(pods, sum(role.pods for role in workload.roles)), minimum)
            gang, doubt = plain_gang(workload, scheduler, context, ours), ""
    return SchedulerView(replace(gang, doubt=doubt), parts)


class NamedGroup(Struct, frozen=True):
    kind: Kind
    name: Field


POD_GROUP_MISSING = Rule(
    "pod-group-missing",
    "error",
    summary="The pods name a group that is missing. It only warns if the group can still be made.",
    remedy="Name an existing group, or create it.",
)


@POD_GROUP_MISSING.on(NamedGroup)
def group_missing(group: NamedGroup, context: Context) -> Iterator[Problem]:
    for problem in missing_reference(group.kind, group.name, context):
        yield replace(problem, message=f"{problem.message}, so the pods wait for it", certain=False)
