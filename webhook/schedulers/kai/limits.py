"""What a policy's limits must count on KAI, beside the pods' resources and their PriorityClass."""

from webhook.contracts import Context
from webhook.kube.resources import largest
from webhook.model.gang import Gang
from webhook.model.workload import Workload
from webhook.schedulers.kai.gpu_sharing import GPU, gpus, share_of
from webhook.schedulers.kai.kinds import NAME, PRIORITY_CLASS_LABEL, SCHEDULER_NAME
from webhook.structs import replace


def for_limits(workload: Workload, gangs: list[Gang], context: Context) -> list[Gang]:
    """Add shares of GPUs, and each priority label that the pod-grouper could read."""
    pairing = workload.pairings.get(NAME)
    is_selected = bool(pairing and pairing.is_selected)
    roles = [r for r in workload.roles if is_selected or r.scheduler_name.text() == SCHEDULER_NAME]
    if not roles:
        return gangs
    held = {
        role.name: {GPU: gpus(share.most * share.devices)}
        for role in roles
        if (share := share_of(role, context))
    }
    places = [workload.metadata, workload.child_metadata]
    places += (each for role in roles for each in (role.replica_metadata, role.pod_metadata))
    labels = {at.text(): at for each in places if (at := each.label(PRIORITY_CLASS_LABEL)).text()}

    def counted(gang: Gang) -> Gang:
        pod_sets = (
            replace(each, requests=largest([each.requests, held.get(each.name, {})]))
            for each in gang.at_most or gang.pod_sets
        )
        return replace(gang, at_most=tuple(pod_sets)) if held else gang

    # A class is allowed or not for the whole workload, so one gang can answer for all labels.
    first, *others = map(counted, gangs)
    named = {at.text() for at in first.priority_classes}
    more = (at for name, at in labels.items() if name not in named)
    return [replace(first, priority_classes=(*first.priority_classes, *more)), *others]
