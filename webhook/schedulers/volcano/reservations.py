"""Volcano reserves a group's `minResources` whether or not its pods can be placed.

So the totals that gangkeeper completed are released while the job is idle, and while the nodes
or the queue cannot hold its gang. Admission and the releaser both go by this module. The totals
to put back follow from the group's owner, or from its annotation.
"""

from collections.abc import Iterator, Mapping

from webhook.capacity.budget import Budget, OverBudget
from webhook.capacity.queues import path_to_root
from webhook.capacity.supply import fit_of
from webhook.capacity.unlisted import unlisted_resources
from webhook.cluster.core import NODE
from webhook.contracts import Context
from webhook.kube.fields import Field, Json
from webhook.kube.kinds import controller_of
from webhook.kube.patch import update
from webhook.kube.quantity import ZERO, Quantity
from webhook.kube.resources import Resources, render
from webhook.model.annotations import MIN_RESOURCES, RELEASED, encode
from webhook.model.gang import Attempt, Gang, Group
from webhook.model.pod_group import MIN_RESOURCES_PATH, PodGroup, read_pod_group
from webhook.model.topology import CLUSTER
from webhook.podgroups.min_resources import with_resources
from webhook.podgroups.owners import (
    GroupOwner,
    completing_adapter,
    owner_of,
    stating_owner_of,
    stored_owner,
)
from webhook.record.annotations import read_record
from webhook.schedulers.volcano.configuration import configuration_of
from webhook.schedulers.volcano.guarantees import room_beside_guarantees
from webhook.schedulers.volcano.kinds import NAME
from webhook.schedulers.volcano.podgroup import constrained_gang
from webhook.schedulers.volcano.queues import DEFAULT_QUEUE, queue_ref
from webhook.structs import replace

Changes = Mapping[str, Quantity | None]  # To entries of minResources. None removes one.
_ANNOTATIONS = ("metadata", "annotations")


def has_started(group: Json) -> bool:
    return Field(group)["status", "phase"].text() in ("Running", "Completed")


def is_stuck(group: PodGroup, owner: GroupOwner | None, context: Context) -> bool:
    """Return whether its queue, or the nodes that are ready, could not hold it even if idle."""
    if not context.cluster[NODE].complete or has_started(group.obj.value):
        return False
    if group.obj[_ANNOTATIONS][RELEASED]:  # Another group is, and ours must be able to pass it.
        return True
    if _has_outgrown_its_queue(group, owner, context):
        return True
    if not unlisted_resources(context.cluster).isdisjoint((*group.written, *group.product)):
        return True  # Volcano would never find room for such a total.
    # Whatever else the review has spent, admission must come to the releaser's answer.
    context = replace(context, budget=Budget())
    gang = constrained_gang(group, owner, context)
    if gang.topology.faults and gang.constraint.is_set:
        return True
    try:
        return not all(_holds(each, context) for each in _steps(gang))
    except OverBudget:  # Losing its place in the queue is the lesser harm.
        return True


def _has_outgrown_its_queue(group: PodGroup, owner: GroupOwner | None, context: Context) -> bool:
    """Totals keep such a group out of its queue. Once it is in, they only keep others waiting."""
    known, at = configuration_of(context), group.obj["spec", "queue"]
    if group.obj["status", "phase"].text() != "Inqueue" or (known and not known.limits_queues):
        return False
    ref = queue_ref(at.text() or DEFAULT_QUEUE, at, "native", context)
    totals = owner.totals.min_resources if owner and owner.totals else group.product
    rooms = ((room_beside_guarantees(ref, name, context)[0], each) for name, each in totals.items())
    is_closed = any(each.closed for each in path_to_root(ref.tree, ref.name))
    return is_closed or any(room is not None and room < need.nanos for room, need in rooms)


def _steps(gang: Gang) -> Iterator[Attempt]:
    """Yield what must find room before the gang runs: each earlier stage, and then the gang."""
    for stage in (each for each in gang.pod_sets if each.is_awaited and not each.is_concurrent):
        yield Attempt(Group(stage.name, (stage,)), gang.topology.root)
    yield from gang.attempts(gang.group)


def _holds(attempt: Attempt, context: Context) -> bool:
    level = (attempt.group.constraint.required if attempt.root.children else None) or CLUSTER
    fit = fit_of(attempt.group, attempt.root, context.supply, is_sure=True)
    return fit is None or fit.holds_at(level.rank)


def _zeros(group: PodGroup) -> Changes:
    return {name: ZERO for name, quantity in group.written.items() if quantity}


def _restored(group: PodGroup, totals: Resources) -> Changes:
    return {name: each for name, each in totals.items() if each and group.written.get(name) == ZERO}


def _computed(group: PodGroup) -> list[str]:
    """A total that equals the product of the annotation and `minMember` counts as computed."""
    return [name for name, each in group.product.items() if group.written.get(name) == each]


def released_if_stuck(completed: Json, owner: GroupOwner | None, context: Context) -> Json:
    """Take our totals off a group that is being admitted, if its gang is stuck."""
    group = read_pod_group(Field(completed))
    changes = _zeros(group)
    if not group.is_controlled:
        is_new = context.request.old_object is None
        stated = Field(context.request.object)[MIN_RESOURCES_PATH].entries() if is_new else ()
        changes = dict.fromkeys(name for name in _computed(group) if name not in stated)
    return corrected(group, changes if changes and is_stuck(group, owner, context) else {})


def corrected(group: PodGroup, changes: Changes) -> Json:
    """Apply the changes. A handmade group notes the totals that are taken off it."""
    obj = with_resources(group.obj.value, group, changes)
    if group.is_controlled:
        return obj
    removed = {name: group.product[name] for name, each in changes.items() if each is None}
    if removed and not obj["spec"]["minResources"]:
        obj = update(obj, ("spec",), {"minResources": None})
    return update(obj, _ANNOTATIONS, {MIN_RESOURCES: encode(render(removed)) if removed else None})


def correction(obj: Field, context: Context) -> Changes:
    """Return what must change in a stored group. What we released is restored under any policy."""
    group, controller = read_pod_group(obj), controller_of(obj)
    if controller is None:
        return _of_handmade(group, context)
    if adapter := completing_adapter(controller, context):
        job = stored_owner(controller, adapter.kind, context)
        if job is None or (totals := read_record(job.field).totals) is None:
            return {}
        # Reading the job with its runtime is the costly part, and most groups do not need it.
        is_released = adapter.kind.is_idle(job.obj) or (
            not has_started(obj.value) and is_stuck(group, owner_of(obj, NAME, context), context)
        )
        if not is_released:
            return _restored(group, totals.min_resources)
        return _zeros(group) if context.about(job.field).policy.mutates else {}
    owner = stating_owner_of(obj, NAME, context)
    if owner is None or owner.totals is None:
        return {}
    if not is_stuck(group, owner, context):
        return _restored(group, owner.totals.min_resources)
    return _zeros(group) if owner.may_change else {}


def _of_handmade(group: PodGroup, context: Context) -> Changes:
    """Its totals are removed, since a zero there would be the author's own."""
    if group.product and is_stuck(group, None, context):
        return dict.fromkeys(_computed(group)) if context.policy.mutates else {}
    if not group.obj[_ANNOTATIONS][MIN_RESOURCES]:  # We may never have been asked about it.
        return {}
    return {name: each for name, each in group.product.items() if name not in group.written}
