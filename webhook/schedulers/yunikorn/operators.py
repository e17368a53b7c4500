"""Workloads whose operator gives the pods their queue, and perhaps their task groups."""

from webhook.kube.fields import Field, Json
from webhook.kube.pods import quantities, read_pod
from webhook.kube.resources import render, total
from webhook.model.annotations import encode
from webhook.model.gang import Metadata
from webhook.model.workload import Bound, Role, Workload
from webhook.schedulers.yunikorn import kinds
from webhook.schedulers.yunikorn.pairing import pairing_of
from webhook.schedulers.yunikorn.pod_keys import QUEUE
from webhook.schedulers.yunikorn.task_groups import members_by_name, read_task_groups
from webhook.structs import replace


def is_left_to_operator(workload: Workload) -> bool:
    """Return whether the operator marks the pods. Keys of ours there could split its gang."""
    return bool(pairing_of(workload).queue) or pairing_of(workload).operator_makes_groups


def _stated_groups(workload: Workload) -> Field:
    return workload.metadata.annotation(kinds.TASK_GROUPS)


def has_operators_groups(workload: Workload) -> bool:
    """Task groups on the workload itself are passed on in place of the operator's own."""
    return pairing_of(workload).operator_makes_groups and not _stated_groups(workload).text()


def _operators_group(role: Role) -> Json:
    """It adds up the template's containers, and nothing else that the pod will need."""
    pod = read_pod(role.spec) if role.has_template else role.pod
    sizes = (each.resources for each in pod.containers if not each.is_init)
    return {
        "name": role.name,
        "minMember": role.minimum.pods if role.minimum else role.pods,
        "minResource": render(total(quantities({**s.limits, **s.requests}) for s in sizes)),
    }


def with_operators_keys(workload: Workload) -> Workload:
    """Return the workload with the labels and annotations that its operator adds to the pods."""
    if not is_left_to_operator(workload):
        return workload
    pairing, groups = pairing_of(workload), _stated_groups(workload)
    queue = next((at for at in map(workload.at, pairing.queue) if at.text()), None)
    # It comes under the older label, and so gives way to a queue that a template names.
    labels = {QUEUE.older_labels[0]: queue} if queue else {}
    if has_operators_groups(workload):
        text = encode([_operators_group(role) for role in workload.roles])
        groups = Field(text, workload.size_at.path)
    members = members_by_name(read_task_groups(groups.text()).groups)

    def marked(role: Role) -> Role:
        annotations = {}
        if pairing.operator_makes_groups:
            name = Field(role.name, role.at.path)
            annotations = {kinds.TASK_GROUPS: groups, kinds.TASK_GROUP_NAME: name}
            if members and not has_operators_groups(workload):
                role = replace(role, minimum=Bound(members[role.name], groups))
        return replace(role, pod_metadata=role.pod_metadata.overlaid(Metadata(labels, annotations)))

    return replace(workload, roles=tuple(map(marked, workload.roles)))
