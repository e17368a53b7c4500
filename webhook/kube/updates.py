"""Telling what kind of UPDATE a request is."""

from typing import Any

from webhook.kube.fields import Json
from webhook.kube.kinds import LAST_APPLIED
from webhook.kube.patch import get
from webhook.kube.resources import amount

_METADATA_WE_READ = ("labels", "annotations", "ownerReferences")


def is_being_deleted(*versions: Json | None) -> bool:
    return any(get(version, ("metadata", "deletionTimestamp")) for version in versions)


def is_winding_up(old: Json, new: Json) -> bool:
    """Whether the object is being deleted, and does not linger on with another spec."""
    lingers = get(new, ("metadata", "finalizers")) and not is_same_spec(old, new)
    return is_being_deleted(old, new) and not lingers


def is_bookkeeping(old: Json, new: Json) -> bool:
    """Whether nothing changes but `suspend`, status, finalizers or the API server's own fields."""
    is_same = all(_metadata(old, key) == _metadata(new, key) for key in _METADATA_WE_READ)
    return is_same and is_same_spec(old, new)


def is_same_spec(old: Json, new: Json) -> bool:
    """Whether nothing in the spec changes but `suspend`."""
    old_spec, new_spec = old.get("spec") or {}, new.get("spec") or {}
    if not isinstance(old_spec, dict) or not isinstance(new_spec, dict):
        return False
    return all(
        _same(key, old_spec.get(key), new_spec.get(key))
        for key in old_spec.keys() | new_spec.keys()
        if key != "suspend"
    )


def _metadata(obj: Json, key: str) -> Any:
    value = get(obj, ("metadata", key))
    if isinstance(value, dict) and LAST_APPLIED in value:  # It changes with every apply.
        value = {name: each for name, each in value.items() if name != LAST_APPLIED}
    return value or None


def _same(key: str, old: Any, new: Any) -> bool:
    if old == new:
        return True
    # A typed client that writes the status sends 8 back as "8", and 0.5Gi as 512Mi.
    if key == "minResources" and isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(
            old[name] == new[name] or amount(old[name]) == amount(new[name]) is not None
            for name in old
        )
    return False
