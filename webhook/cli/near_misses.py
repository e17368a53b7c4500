"""Telling a mistyped object of our kinds from an object that is none of our business."""

from collections.abc import Iterable
from functools import lru_cache
from unicodedata import normalize

from webhook.contracts import Registry
from webhook.definitions.model import EVERY_DEFINED_KIND, DefinedKind, kind_if_defined
from webhook.kube.fields import Field, Json
from webhook.kube.kinds import Kind, group_and_kind
from webhook.model.finding import Problem
from webhook.model.wording import quoted
from webhook.registry import BUILT_IN

REVIEWED_KINDS = [handler.kind for handler in BUILT_IN.handlers.values()]
_GROUPS = {kind.group for kind in BUILT_IN.kinds.values() if not kind.group.endswith(".k8s.io")}
# Real kinds that only look like one of ours.
_LOOKALIKES = ("PodClique", "PodGangSet")
# Many projects have a kind of one of these names.
_COMMON_NAMES = ("Job", "Workload")


def _names(obj: Json) -> tuple[str, str]:
    api_version, name = (
        v if isinstance(v := obj.get(k), str) else "" for k in ("apiVersion", "kind")
    )
    return api_version, name


def reviewed_kinds_of(objects: Iterable[Json]) -> tuple[Kind, ...]:
    """Return the objects' kinds that are reviewed, or would be if a GangKind described them."""
    kinds = {BUILT_IN.kind_of(obj) or kind_if_defined(obj): None for obj in objects}
    return tuple(kind for kind in kinds if kind and may_be_reviewed(kind))


def may_be_reviewed(kind: Kind) -> bool:
    return kind in REVIEWED_KINDS or kind is EVERY_DEFINED_KIND or isinstance(kind, DefinedKind)


def meant_kind(obj: Json, registry: Registry = BUILT_IN) -> Kind | None:
    """The kind of ours whose group or name this object gets wrong, but not by far."""
    if "apiVersion" not in obj and "kind" not in obj:
        folded = {key.lower(): value for key, value in obj.items()}
        return (
            _meant("", name)
            if isinstance(name := folded.get("kind"), str) and "apiversion" in folded
            else None
        )
    if registry.kind_of(obj):
        return None
    group, name = group_and_kind(obj)
    for kind in registry.kinds.values():
        if kind.group == group and kind.name.lower() == name.lower():
            return kind
    return _meant(*_names(obj))


@lru_cache(maxsize=1024)
def _meant(api_version: str, name: str) -> Kind | None:
    group, _, version = api_version.rpartition("/")
    if name in _LOOKALIKES or name.endswith("List"):
        return None
    if not name:
        return next((kind for kind in REVIEWED_KINDS if kind.api_version == api_version), None)
    named = [kind for kind in REVIEWED_KINDS if _likeness(name, kind.name) >= 0.8]
    related = [kind for kind in named if _is_related(group or version, name, kind)]
    related.sort(key=lambda kind: -_likeness(api_version, kind.api_version))
    return max(related, key=lambda kind: _likeness(name, kind.name), default=None)


def _is_related(group: str, name: str, kind: Kind) -> bool:
    """Other projects have a PodGroup too, and so has Kubernetes itself."""
    if "." not in group:  # Such a group cannot have custom kinds.
        return name.lower() == kind.name.lower()
    if group.endswith(".k8s.io"):
        return False
    if kind.name in _COMMON_NAMES:
        return name == kind.name and _likeness(group, kind.group) >= 0.9
    is_same_project = group.split(".")[-2:] == kind.group.split(".")[-2:]
    return is_same_project or group in _GROUPS or _likeness(group, kind.group) >= 0.8


def _likeness(written: str, ours: str) -> float:
    from difflib import SequenceMatcher  # Only objects of other kinds pay for the import.

    return SequenceMatcher(None, normalize("NFKC", written[:100]).lower(), ours.lower()).ratio()


def near_miss(obj: Json, kind: Kind) -> Problem:
    api_version, name = _names(obj)
    key, written = ("kind", name) if name != kind.name else ("apiVersion", api_version)
    if not written:
        message = f"{key} is missing"
    elif key == "kind":
        message = f"there is no kind {quoted(name)} in {quoted(api_version)}"
    else:
        message = f"there is no {kind.name} in apiVersion {quoted(api_version)}"
    hint = f'Write "apiVersion: {kind.api_version}" and "kind: {kind.name}".'
    return Problem(Field(obj)[key], message, hint)
