"""A stuck group whose totals are not ours to release, such as one that Volcano made of a Job.

It reserves its devices for ever. Our totals would keep other gangs out of their queues behind it,
where without them they would start. So those gangs go without, until they start.
"""

from collections.abc import Set

from webhook.contracts import Context
from webhook.kube.fields import Field, Json, Malformed
from webhook.kube.patch import update
from webhook.kube.resources import is_extended, is_quota_key
from webhook.model.annotations import RELEASED
from webhook.model.pod_group import read_pod_group
from webhook.podgroups.owners import any_owner_of
from webhook.schedulers.volcano.kinds import NAME
from webhook.schedulers.volcano.reservations import has_started, is_stuck

_ANNOTATIONS = ("metadata", "annotations")
_REASON = "a group that may never start reserves the same devices"


def reserved_devices(obj: Field) -> set[str]:
    """Return those that a group keeps from others while it waits."""
    written = read_pod_group(obj).written if obj["status", "phase"].text() == "Inqueue" else {}
    return {n for n, amount in written.items() if amount and is_extended(n) and not is_quota_key(n)}


def squatted_by(obj: Field, context: Context) -> set[str]:
    """Return the devices that it may reserve for ever. If its pods are unknown, it may."""
    try:
        if not (devices := reserved_devices(obj)):
            return set()
        group, owner = read_pod_group(obj), any_owner_of(obj, NAME, context)
        is_known = owner or (group.product and not group.is_controlled)
        may_start = (
            is_known and not (owner and owner.is_idle) and not is_stuck(group, owner, context)
        )
        return set() if may_start else devices
    except Malformed:
        return set()


def marked(obj: Json, squatted: Set[str]) -> Json:
    """Note on a group that it is to go without its totals, so that admission leaves them off."""
    group = Field(obj)
    if not (squatted or group[_ANNOTATIONS][RELEASED]):
        return obj
    if group["status", "phase"].text() in ("", "Pending"):
        wanted = read_pod_group(group)
        is_marked = not squatted.isdisjoint((*wanted.written, *wanted.product))
    else:  # It was let in without them. With them, it would reserve room that it was never given.
        is_marked = bool(group[_ANNOTATIONS][RELEASED]) and not has_started(obj)
    return update(obj, _ANNOTATIONS, {RELEASED: _REASON if is_marked else None})
