"""Rules about a job's task groups, whether a person, an operator or gangkeeper wrote them."""

from collections.abc import Iterator

from webhook.contracts import Context, check
from webhook.kube.fields import Field
from webhook.kube.quantity import ZERO
from webhook.model.annotations import decode
from webhook.model.finding import Problem, Rule, Unknown
from webhook.model.wording import counted, listed, quoted
from webhook.model.workload import PLACEMENT, Role
from webhook.rules.structure import GANG_NOT_FORMED
from webhook.schedulers.yunikorn.application import Application
from webhook.schedulers.yunikorn.kinds import TASK_GROUP_NAME
from webhook.schedulers.yunikorn.operators import has_operators_groups, is_left_to_operator
from webhook.schedulers.yunikorn.pairing import pairing_of
from webhook.schedulers.yunikorn.pod_keys import (
    APP_ID,
    TASK_GROUPS,
    effective,
    is_one_application,
    written,
)
from webhook.schedulers.yunikorn.reservation import (
    TOO_LONG,
    is_too_long,
    needs_groups,
    obstacle_to,
    placeholders_of,
    proposed_groups,
)
from webhook.schedulers.yunikorn.task_groups import (
    members_by_name,
    read_task_groups,
    task_groups_for,
)

_MOST_FAULTS = 8
_OR_OWN = f"Task groups in the job's annotation {TASK_GROUPS.name} replace the operator's."


TASK_GROUPS_INVALID = Rule(
    "task-groups-invalid",
    "error",
    "runs-otherwise",
    summary="YuniKorn cannot use the task groups, and would run the job without a gang.",
    remedy="Give each group a name, a minMember and a minResource, or remove the annotation.",
    hides_amount=True,
)


@check(TASK_GROUPS_INVALID, Application)
def task_groups_invalid(application: Application, _: Context) -> Iterator[Problem]:
    workload = application.workload
    for role in () if has_operators_groups(workload) else application.roles:
        at = effective(TASK_GROUPS, workload, [role])
        for fault in (
            () if workload.is_injected(at) else read_task_groups(at.text()).faults[:_MOST_FAULTS]
        ):
            message = f"the task groups are invalid: {fault}"
            yield Problem(at, message, offender=fault)


@check(GANG_NOT_FORMED, Application)
def operators_gang_lost(application: Application, _: Context) -> Iterator[Problem]:
    """The pods still run, so this only warns."""
    workload, outcome = application.workload, "so YuniKorn runs the job without a gang"
    if not pairing_of(workload).operator_makes_groups:
        return
    faults = application.groups.faults if has_operators_groups(workload) else ()
    empty = [role.minimum for role in application.roles if role.minimum and not role.minimum.pods]
    for at in (each.at for each in empty if faults):
        message = f"{at.path[-1]} is 0, which makes an empty task group, {outcome}"
        yield Problem(
            at,
            message,
            f"Set {at.path[-1]} to 1 or more. {_OR_OWN}",
            certain=False,
            effect="runs-otherwise",
        )
    for fault in () if empty else faults[:_MOST_FAULTS]:
        message = f"{fault}, {outcome}"
        yield Problem(
            application.groups_at,
            message,
            f"Correct it. {_OR_OWN}",
            certain=False,
            effect="runs-otherwise",
        )
    if not effective(APP_ID, workload, application.roles):
        message = "with no application id, the job may join its namespace's pods and be no gang"
        at = workload.obj["metadata", "labels", APP_ID.name]
        yield Problem(
            at,
            message,
            "Set this label to a value of the job's own.",
            certain=False,
            effect="runs-otherwise",
        )


TASK_GROUP_TOO_SMALL = Rule(
    "task-group-too-small",
    "warning",
    "runs-otherwise",
    summary="The task groups reserve less than the job's pods need.",
    remedy="Raise minMember and minResource, or remove the groups so that gangkeeper writes them.",
)


@check(TASK_GROUP_TOO_SMALL, Application)
def task_group_too_small(application: Application, context: Context) -> Iterator[Problem]:
    groups, at = application.groups.groups, application.groups_at
    if groups and application.workload.is_estimate:
        raise Unknown(application.gang.unknown_reason)
    by_group: dict[str, list[Role]] = {}
    for role in application.members if groups else ():
        name = role.pod_metadata.annotation(TASK_GROUP_NAME).text()
        by_group.setdefault(name, []).append(role)
    members, is_operators = members_by_name(groups), has_operators_groups(application.workload)
    hint = f"Set {TASK_GROUP_NAME} on them to one of: {listed(map(quoted, members))}."
    for name, roles in by_group.items():
        pods, whose = sum(role.pods for role in roles), listed(role.name for role in roles)
        if name not in members:
            yield Problem(at, f"the pods of {whose} are in none of the task groups", hint)
        elif members[name] < pods and not is_operators:  # Its groups are the minimum by design.
            reserves = counted(members[name], "member")
            yield Problem(at, f"task group {quoted(name)} has {reserves}, for {pods} pods")
    for group in {group.name: group for group in groups}.values():
        size = placeholders_of(group, context).requests
        for role in by_group.get(group.name, ()):
            if short := [r for r, need in role.requests.items() if need > size.get(r, ZERO)]:
                amounts = (f"{size.get(r, ZERO)} of {role.requests[r]} {r}" for r in sorted(short))
                message = (
                    f"task group {quoted(group.name)} reserves {listed(amounts)} for a pod of "
                    f"{role.name}, so YuniKorn discards its placeholders"
                )
                yield Problem(at, message, _OR_OWN if is_operators else "")


TASK_GROUPS_STALE = Rule(
    "task-groups-stale",
    "warning",
    "runs-otherwise",
    summary="An update changes where the pods may run, and their task groups stay as they were.",
    remedy="Delete the job and create it again, so that its placeholders go where its pods do.",
)


@check(TASK_GROUPS_STALE, Application)
def task_groups_stale(application: Application, context: Context) -> Iterator[Problem]:
    workload, old, at = application.workload, context.request.old_object, application.groups_at
    if old is None or not workload.is_injected(at) or not application.groups.groups:
        return
    # Templates and their overrides are lists or mappings, which a switch such as suspend is not.
    now, was = workload.obj["spec"], Field(old)["spec"]
    keys = (key for key in {**now.mapping(), **was.mapping()} if now[key].value != was[key].value)
    edited = [now[key] for key in keys if isinstance(now[key].value or was[key].value, dict | list)]
    stored = {group.get("name"): group for group in decode(at.text())}
    members = [role for role in application.members if edited and role.name in stored]
    for group in task_groups_for(members, {}, application.id, context.cluster):
        if stale := [key for key in PLACEMENT if stored[group["name"]].get(key) != group.get(key)]:
            message = f"the placeholders of {group['name']} keep their old {listed(stale)}"
            yield Problem(edited[0], message)


TASK_GROUPS_UNUSABLE = Rule(
    "task-groups-unusable",
    "warning",
    "runs-otherwise",
    summary="The gang's placeholders cannot be made, or would keep its first stage waiting.",
    remedy="Make room for the placeholders, or let the pods start one at a time.",
)


@check(TASK_GROUPS_UNUSABLE, Application)
def task_groups_unusable(application: Application, context: Context) -> Iterator[Problem]:
    workload, gang, roles = application.workload, application.gang, application.roles
    members, placement = application.members, application.placement
    if workload.is_template or workload.is_estimate or not application.has_gangs:
        return
    leaves, at = placement.queues if placement else (), application.groups_at
    theirs, outcome = written(TASK_GROUPS, workload, roles), ""
    if application.groups.groups:
        obstacle = obstacle_to(at.text(), gang, roles, leaves, context)
    elif not at and is_too_long(theirs.text(), roles):
        obstacle, at = TOO_LONG, theirs
    elif not at and not theirs and _would_get_groups(application, context):
        proposed = proposed_groups(roles, members, {}, application.id, context)
        obstacle = obstacle_to(proposed, gang, roles, leaves, context)
        outcome = "gangkeeper writes no task groups, so the pods start one at a time, because "
    else:
        return
    if obstacle:
        is_theirs = at and not workload.is_injected(at)
        yield Problem(at if is_theirs else gang.at, outcome + obstacle.message, obstacle.hint)


def _would_get_groups(application: Application, context: Context) -> bool:
    workload, members, placement = application.workload, application.members, application.placement
    gang, roles = application.gang, application.roles
    if not context.policy.mutates or is_left_to_operator(workload):
        return False
    return (
        sum(role.pods for role in members) > 1
        and needs_groups(workload, members, gang.constraint.is_set)
        and is_one_application([APP_ID.on_pod(role.pod_metadata).text() for role in roles])
        and not (placement and any(queue.is_fair for queue in placement.queues))
    )
