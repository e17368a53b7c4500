"""What gangkeeper writes on the pod templates of a job that goes to YuniKorn."""

from collections.abc import Sequence
from typing import Any

from webhook.contracts import Context, View
from webhook.kube.patch import get
from webhook.kube.resources import largest, total
from webhook.model.gang import Gang
from webhook.model.workload import (
    Injection,
    Place,
    Role,
    Workload,
    annotation,
    label,
)
from webhook.planning.default_queue import unless_stranding
from webhook.schedulers.yunikorn import affinity, kinds
from webhook.schedulers.yunikorn.application import split_roles
from webhook.schedulers.yunikorn.kinds import NAMES
from webhook.schedulers.yunikorn.operators import is_left_to_operator, with_operators_keys
from webhook.schedulers.yunikorn.pairing import pairing_of
from webhook.schedulers.yunikorn.pod_keys import (
    APP_ID,
    GANG_OPTIONS,
    KEYS,
    LABEL_VALUE,
    QUEUE,
    TASK_GROUPS,
    application_id,
    effective,
    is_one_application,
    spread,
    written,
)
from webhook.schedulers.yunikorn.queues import queues_for, would_strand
from webhook.schedulers.yunikorn.reservation import (
    is_too_long,
    needs_groups,
    obstacle_to,
    proposed_groups,
)
from webhook.schedulers.yunikorn.task_groups import (
    group_names,
    read_task_groups,
    reserved_by,
)


def inject(view: View, context: Context) -> Injection:
    workload, gang = view.workload, view.chosen
    if is_left_to_operator(workload):
        return _queue_for_operator(with_operators_keys(workload), gang, context)
    roles, members = split_roles(workload, gang)
    if workload.is_estimate or not roles:  # An override has to name the runtime's jobs.
        return {}
    ids = list(spread(APP_ID, workload, roles, application_id(workload, context.request.uid)))
    queues = list(spread(QUEUE, workload, roles, _default_queue(workload, gang, context)))
    is_whole = is_one_application(ids)
    level = gang.constraint.required if is_whole and LABEL_VALUE.fullmatch(ids[0]) else None
    added = {role.name: affinity.added_affinity(role, ids[0], level) for role in members}

    theirs, ours = written(TASK_GROUPS, workload, roles).text(), ""
    is_asked_for = bool(level) and gang.constraint.source == "annotation"
    if is_whole and not theirs and needs_groups(workload, members, is_asked_for):
        proposed = proposed_groups(roles, members, added, ids[0], context)
        leaves = queues_for(queues[0], context)
        # A `fair` queue rejects a job with task groups, and runs the same job without them.
        is_rejected = any(each.is_fair for each in leaves)
        if not is_rejected and not obstacle_to(proposed, gang, roles, leaves, context):
            ours = proposed
    # Each application makes its own placeholders, so several must not share groups.
    is_spread = is_whole and not is_too_long(theirs, roles)
    texts = (
        spread(TASK_GROUPS, workload, roles, ours) if is_spread else _own_groups(roles, is_whole)
    )
    options = spread(GANG_OPTIONS, workload, roles)
    injection: dict[Place, Any] = {}
    for role, *values in zip(roles, ids, queues, texts, options, strict=True):
        labels, annotations = _missing_from(role, values)
        has_group = role.name in group_names(values[2])
        if has_group and (ours or not role.pod_metadata.annotation(kinds.TASK_GROUP_NAME)):
            annotations[kinds.TASK_GROUP_NAME] = role.name
        injection |= {label(key, role.name): value for key, value in labels.items()}
        injection |= {annotation(key, role.name): value for key, value in annotations.items()}
        if terms := added.get(role.name):
            together = Place(("spec", "affinity", *affinity.TOGETHER), role.name)
            injection[together] = get(terms, affinity.TOGETHER)
    return injection


def _own_groups(roles: Sequence[Role], is_whole: bool) -> list[str]:
    return [TASK_GROUPS.on_pod(role.pod_metadata).text() if is_whole else "" for role in roles]


def _default_queue(workload: Workload, gang: Gang, context: Context) -> str:
    return unless_stranding(
        context.policy.default_queue,
        bool(gang.doubt) or not workload.names_scheduler(NAMES),
        lambda name: would_strand(name, gang.min_resources, False, context),
    )


def _queue_for_operator(workload: Workload, gang: Gang, context: Context) -> Injection:
    """Findings here may only warn, so the queue is not written where it would stop the job."""
    name, places = context.policy.default_queue, pairing_of(workload).queue
    roles = workload.roles
    if not (places and LABEL_VALUE.fullmatch(name)) or written(QUEUE, workload, roles):
        return {}
    if not effective(APP_ID, workload, roles):  # It would move its namespace's shared application.
        return {}
    groups = read_task_groups(effective(TASK_GROUPS, workload, roles).text()).groups
    needs = largest([total(each.total for each in gang.pod_sets), reserved_by(groups)])
    name = unless_stranding(
        name, True, lambda name: would_strand(name, needs, bool(groups), context)
    )
    return {places[0]: name} if name else {}


def _missing_from(role: Role, values: Sequence[str]) -> tuple[dict[str, str], dict[str, str]]:
    """Return the labels and annotations that give the role these values of `KEYS`."""
    labels, annotations = {}, {}
    metadata = role.pod_metadata
    for key, value in zip(KEYS, values, strict=True):
        # Affinity selects by the id's label, so another spelling of the id is not enough.
        has = metadata.label(key.name) if key is APP_ID else key.on_pod(metadata)
        if not value or has.text() == value:
            continue
        if key.is_label and LABEL_VALUE.fullmatch(value):
            labels[key.name] = value
        elif key.on_pod(metadata).text() != value:
            annotations[key.name] = value
            if key.is_label and metadata.label(key.name):
                labels[key.name] = ""  # The label would win, and an override cannot remove it.
    return labels, annotations
