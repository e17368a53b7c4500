"""Completing the `minMember` and `minResources` of a Volcano or coscheduling PodGroup."""

from collections.abc import Mapping

from webhook.contracts import Context
from webhook.kube.fields import Field, Json
from webhook.kube.patch import get, update
from webhook.kube.quantity import ZERO, Quantity
from webhook.kube.resources import Resources, is_quota_key
from webhook.kube.updates import is_bookkeeping
from webhook.model.pod_group import MIN_RESOURCES_PATH, PodGroup, read_pod_group
from webhook.podgroups.owners import GroupOwner
from webhook.record.annotations import Totals
from webhook.structs import replace


def is_status_write(obj: Field, context: Context) -> bool:
    """Volcano has no status subresource, so its scheduler's writes arrive as updates."""
    old = context.request.old_object
    if old is None or not is_bookkeeping(old, obj.value):
        return False
    paths = (("status",), ("metadata", "finalizers"))
    return any(get(old, path) != get(obj.value, path) for path in paths)


def is_released(written: Resources) -> bool:
    return bool(written) and not any(written.values())


def with_totals_of(
    owner: GroupOwner, group: PodGroup, context: Context, *, evicts_once_queued: bool = False
) -> Json:
    """Write the owner's totals, on UPDATE too, or the controller's apply would undo them.

    With `evicts_once_queued`, others are evicted for the group, but only once it is in its queue.
    """
    obj: Json = group.obj.value
    old = context.request.old_object
    if owner.totals is None:
        return obj
    if (
        owner.follows_edit
        and old is not None
        and _totals(read_pod_group(Field(old))) == _totals(group)
    ):
        return obj  # Trainer has not applied the edit, so the old pods still run.
    members, resources = owner.totals.min_member, owner.totals.min_resources
    if owner.is_idle and old is not None and _is_or_was_released(group, old):
        # Only the releaser starts this, since only it can put the totals back on resume.
        resources = dict.fromkeys(resources, ZERO)
    elif evicts_once_queued and owner.record.totals:
        resources = {**resources, **dict.fromkeys(_deferred(resources, group, old), ZERO)}
    stale = {
        name: None for name in group.obj[MIN_RESOURCES_PATH].entries() if not is_quota_key(name)
    }
    obj = with_resources(obj, group, stale | dict(resources))
    return update(obj, ("spec",), {"minMember": members})


def _deferred(resources: Resources, group: PodGroup, old: Json | None) -> list[str]:
    """Return the totals that stay at zero until the group is in its queue.

    Raised any earlier, they would keep it out of a full cluster, where it could have preempted.
    """
    if group.obj["status", "phase"].text() not in ("", "Pending"):
        return []
    if old is None:
        return [name for name, need in resources.items() if group.written.get(name, ZERO) < need]
    before = read_pod_group(Field(old)).written
    return [name for name in resources if before.get(name) == ZERO]


def _is_or_was_released(group: PodGroup, old: Json) -> bool:
    return is_released(group.written) or is_released(read_pod_group(Field(old)).written)


def _totals(group: PodGroup) -> Totals:
    return Totals(group.min_member, group.written)


def with_product(group: PodGroup, context: Context) -> PodGroup:
    """Fill in missing totals, and recompute those that were computed and have not been edited."""
    written = group.obj[MIN_RESOURCES_PATH].entries()
    product = group.product
    wanted: dict[str, Quantity | None] = {k: v for k, v in product.items() if k not in written}
    if context.request.old_object is not None and group.per_pod is not None:
        old = read_pod_group(Field(context.request.old_object))
        for name, was in old.product.items():
            if old.written.get(name) == was == group.written.get(name):
                wanted[name] = product.get(name)
    now = {name: each for name, each in {**group.written, **wanted}.items() if each is not None}
    return replace(group, obj=Field(with_resources(group.obj.value, group, wanted)), written=now)


def with_resources(obj: Json, group: PodGroup, wanted: Mapping[str, Quantity | None]) -> Json:
    changed = {
        name: None if quantity is None else str(quantity)
        for name, quantity in sorted(wanted.items())
        if quantity is None or name not in group.written or group.written[name] != quantity
    }
    return update(obj, MIN_RESOURCES_PATH, changed)
