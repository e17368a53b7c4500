"""Whether a gang's placeholders can be made, and leave room for the job's own pods."""

from collections.abc import Iterator, Mapping, Sequence

from webhook.capacity.budget import Budget, OverBudget
from webhook.capacity.demand import shape_of
from webhook.capacity.supply import fit_of
from webhook.cluster.core import admitted
from webhook.contracts import Context
from webhook.kube.fields import ABSENT, Field, Json
from webhook.kube.pod_validation import refusals
from webhook.kube.pods import Amount, Container, Pod, Requirements
from webhook.kube.resources import exceeding, total
from webhook.model.annotations import encode
from webhook.model.gang import Gang, Group, PodSet
from webhook.model.topology import CLUSTER, Objection
from webhook.model.wording import amount_text, quoted
from webhook.model.workload import Role, Workload
from webhook.rules.quotas import shortfalls
from webhook.schedulers.yunikorn.config import QueueConfig
from webhook.schedulers.yunikorn.installation import installation_for
from webhook.schedulers.yunikorn.kinds import TASK_GROUP_NAME
from webhook.schedulers.yunikorn.queues import ceilings
from webhook.schedulers.yunikorn.task_groups import (
    POD_SLOT,
    TaskGroup,
    group_names,
    read_task_groups,
    reserved_by,
    task_groups_for,
)
from webhook.structs import replace

# Every template carries all groups. A pod's annotations may have 256 KiB, and an object 1.5 MiB.
_LONGEST, _LONGEST_IN_ALL = 2**17, 2**19
_SHORTEST_GROUP = len(encode({"name": "a", "minMember": 1, "minResource": {}}))
TOO_LONG = Objection(
    "the task groups are too long to be repeated on each of the job's pod templates",
    "Use fewer templates, each with more pods.",
)


def needs_groups(workload: Workload, members: Sequence[Role], is_asked_for: bool) -> bool:
    is_sized = all(
        role.least > 0 and not any(block.unusable for block in role.pod.blocks())
        for role in members
    )
    return bool(members) and is_sized and (workload.needs_all_pods or is_asked_for)


def is_too_long(text: str, roles: Sequence[Role]) -> bool:
    return len(text) > _LONGEST or len(text) * len(roles) > _LONGEST_IN_ALL


def proposed_groups(
    roles: Sequence[Role],
    members: Sequence[Role],
    added: Mapping[str, Json],
    app_id: str,
    context: Context,
) -> str:
    """Return the annotation, or nothing where it would make the job too large to be stored."""
    if _SHORTEST_GROUP * len(members) * len(roles) > _LONGEST_IN_ALL:
        return ""
    text = encode(task_groups_for(members, added, app_id, context.cluster))
    return "" if is_too_long(text, roles) else text


def placeholders_of(group: TaskGroup, context: Context, priority_class: str = "") -> PodSet:
    """A placeholder is a pod of one container, to which LimitRanges add their defaults."""
    amounts = {name: Amount(quantity, ABSENT) for name, quantity in group.resources.items()}
    spec = Field({"priorityClassName": priority_class})
    pod = Pod((Container("pause", Requirements(amounts, amounts)),), specs=(spec,))
    created = admitted(pod, group.nodes, context.namespace, context.cluster)
    pod, requests, nodes = created.pod, created.requests, created.node_filter
    return PodSet(group.name, group.members, requests, nodes, pod=pod)


def obstacle_to(
    text: str, gang: Gang, roles: Sequence[Role], leaves: Sequence[QueueConfig], context: Context
) -> Objection | None:
    """Say why these task groups would fail, or hold up a job that could run without them."""
    if not text:
        return TOO_LONG
    groups, first_class = read_task_groups(text).groups, roles[0].priority_class.text()
    placeholders = [placeholders_of(group, context, first_class) for group in groups]
    early = _earlier_stages(gang, roles, group_names(text))
    obstacles = (
        _refused(placeholders, gang, context),
        _queue_filled(groups, early, leaves, context),
        _nodes_filled(placeholders, early, gang, context),
    )
    return next((each for found in obstacles for each in found), None)


def _refused(placeholders: list[PodSet], gang: Gang, context: Context) -> Iterator[Objection]:
    """If it cannot create one placeholder, YuniKorn gives up the gang."""
    for each in placeholders:
        for refusal in refusals(each.pod) if each.pod and each.pod.limit_ranges else ():
            yield Objection(
                f"Kubernetes refuses the placeholders of {each.name}: {refusal.reason}",
                "A placeholder is one container of the pod's size: let the LimitRange allow it.",
            )
    pods = gang.group.pod_sets
    for short in (
        () if any(shortfalls(pods, context)) else shortfalls((*pods, *placeholders), context)
    ):
        yield Objection(
            f"the pods and their placeholders need {short.amount} at one time, "
            f"but ResourceQuota {quoted(short.quota)} allows {short.most}",
            "Ask an operator for twice the gang's size, or to limit the queue in its place.",
        )


def _earlier_stages(gang: Gang, roles: Sequence[Role], groups: frozenset[str]) -> list[PodSet]:
    """Return one pod of each stage that must finish first, and has no room reserved for it."""
    start = max((each.phase for each in gang.group.pod_sets), default=0)
    loose = {
        role.name
        for role in roles
        if role.pod_metadata.annotation(TASK_GROUP_NAME).text(role.name) not in groups
    }
    return [
        replace(each, pods=1)
        for each in gang.pod_sets
        if each.name in loose and each.pods > 0 and each.phase < start and not each.is_concurrent
    ]


def _no_room_for(stage: PodSet, where: str) -> Objection:
    return Objection(
        f"the gang's placeholders leave no room for {stage.name}, which must finish first: {where}",
        f"Make the job smaller, or give {stage.name} to another scheduler.",
    )


def _queue_filled(
    groups: Sequence[TaskGroup],
    early: list[PodSet],
    leaves: Sequence[QueueConfig],
    context: Context,
) -> Iterator[Objection]:
    config, reserved = installation_for(context).config, reserved_by(groups)
    bounds = [each for leaf in leaves for each in ceilings(config, leaf)] if config else []
    for ceiling in (each for each in bounds if not any(exceeding(reserved, each.limits))):
        for stage in early:
            both = total([reserved, stage.requests, POD_SLOT])
            for name in exceeding(both, ceiling.limits):
                need, most = (amount_text(a[name].nanos, name) for a in (both, ceiling.limits))
                yield _no_room_for(stage, f"both need {need} {name}, and {ceiling.words} is {most}")


def _nodes_filled(
    placeholders: list[PodSet], early: list[PodSet], gang: Gang, context: Context
) -> Iterator[Objection]:
    supply = replace(context.supply, budget=Budget())  # The gang's own fit must not go short.

    def fits(*pod_sets: PodSet) -> bool:
        fit = fit_of(Group(gang.name, pod_sets), gang.topology.root, supply)
        return fit is None or fit.holds_at(CLUSTER.rank)

    try:
        for stage in {shape_of(each): each for each in early}.values():
            if not fits(*placeholders, stage) and fits(*placeholders) and fits(stage):
                yield _no_room_for(stage, "the nodes do not hold both")
    except OverBudget:
        return
