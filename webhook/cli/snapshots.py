"""The snapshot file: a header, and then plain manifests that hold only what the rules read."""

import re
from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, datetime
from itertools import chain, groupby
from typing import IO, Any

from webhook.cli.snapshot_lines import PREFACE, as_line
from webhook.cluster.core import EVENT
from webhook.cluster.crds import CRD, abridged, without_descriptions
from webhook.cluster.registrations import REGISTRATION, our_registration
from webhook.cluster.state import ClusterState
from webhook.contracts import Registry
from webhook.definitions.model import is_among
from webhook.kube.fields import Json
from webhook.kube.kinds import Kind, Mask, group_and_kind, keeping, pick
from webhook.kube.kinds import whole as fields
from webhook.kube.patch import get, update
from webhook.kube.yaml.reader import MOST_NESTING
from webhook.kube.yaml.writer import dump_yaml
from webhook.live.essentials import ESSENTIALS
from webhook.live.selections import VERSIONED
from webhook.model.wording import counted, quoted
from webhook.registry import ALL_JOB_KINDS
from webhook.structs import Struct

FORMAT_VERSION = 1

_MOST_AS_YAML = 2**18  # In bytes, of one kind.
_HEADER = {"apiVersion": "gangkeeper.dev/v1alpha1", "kind": "Snapshot"}
_COPY_OF_MANIFEST = re.compile(r"last-applied|/(applied|original)$")

_without_spec = keeping(
    ("uid", "labels", "annotations", "ownerReferences", "creationTimestamp", "deletionTimestamp"),
    status={"phase": True, "startTime": True},
)
_STATE: Mask = {"state": {"phase": True}, "jobDeploymentStatus": True}
_ENDING: Mask = {"status": {**_STATE, "conditions": {"type": True, "status": True}}}
# What `why` and `capacity` read of the status of any kind.
_PRESENT: Mask = {
    "metadata": fields("uid ownerReferences"),
    "spec": {
        **fields("preemption queueingStrategy deserved reclaimable weight"),
        **fields("activeDeadlineSeconds maximumExecutionTimeSeconds"),
    },
    "status": {
        **_STATE,
        **fields("phase used allocated allocatedNonPreemptible startTime reclaimablePods"),
        **fields("flavorsReservation schedulingConditions"),
        "conditions": fields("type status reason message lastTransitionTime"),
        "allocation": {"devices": {"results": True}},
        "admissionChecks": fields("name state"),
        "admission": {
            "clusterQueue": True,
            "podSetAssignments": fields("name count flavors resourceUsage topologyAssignment"),
        },
    },
}


class Snapshot(Struct, frozen=True):
    file: str
    taken_at: datetime

    def age(self, now: datetime) -> int:
        """In seconds."""
        return max(int((now - self.taken_at).total_seconds()), 0)

    def describe(self, now: datetime) -> str:
        age = self.age(now)
        units = ((86400, "day"), (3600, "hour"), (60, "minute"))
        size, unit = next((each for each in units if age >= each[0]), (1, "second"))
        taken = f"taken {timestamp(self.taken_at)}"
        return f"The snapshot {self.file} is {counted(age // size, unit)} old ({taken})."


def timestamp(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def is_header(obj: Json) -> bool:
    return obj.get("kind") == "Snapshot" and str(obj.get("apiVersion")).startswith(
        "gangkeeper.dev/"
    )


def unread_kinds(header: Json, registry: Registry) -> list[Kind]:
    """Return the kinds that whoever took the snapshot could not list."""
    unread = header.get("unread")
    return [
        kind
        for kind in registry.kinds.values()
        if isinstance(unread, list) and kind.resource in unread
    ]


def read_header(header: Json, file: str) -> Snapshot:
    """ValueError: it is not of a format that this release reads."""
    version = header.get("formatVersion")
    if type(version) is not int or version < 1:
        raise ValueError("the snapshot has no valid formatVersion: take it again")
    if version > FORMAT_VERSION:
        raise ValueError(
            f"the snapshot has format version {version}, and this gangkeeper reads up to "
            f"{FORMAT_VERSION}: upgrade gangkeeper, or take the snapshot again with this one"
        )
    try:
        return Snapshot(file, datetime.fromisoformat(str(header.get("takenAt"))).astimezone(UTC))
    except (ValueError, OverflowError):
        raise ValueError(f"takenAt is {quoted(header.get('takenAt'))}, which is no time") from None


def snapshot_documents(
    state: ClusterState, whole: Collection[Kind], now: datetime
) -> Iterator[Json]:
    """`whole` are the kinds that the state holds untrimmed, and that were asked for."""
    unread = sorted(kind.resource for kind in state.collections if state.is_unread(kind))
    header = {**_HEADER, "formatVersion": FORMAT_VERSION, "takenAt": timestamp(now)}
    yield header | ({"unread": unread} if unread else {})
    for kind in sorted(state.collections, key=lambda kind: (kind.group, kind.name)):
        objects = state[kind].objects
        if kind is REGISTRATION:
            yield from filter(None, (our_registration(each.obj) for each in objects.values()))
            continue
        for ref in sorted(objects, key=lambda ref: ref.sort_key):
            yield _without_copies(_kept(kind, objects[ref].obj, whole))
        if state[kind].complete and not objects:
            yield {"apiVersion": kind.api_version, "kind": f"{kind.name}List", "items": []}


def write_snapshot(documents: Iterable[Json], stream: IO[bytes]) -> None:
    """A kind is written as plain YAML, which is good to read in a diff, unless that gets long."""
    stream.write(PREFACE)
    for _, of_kind in groupby(documents, key=group_and_kind):
        first, size = [], 0
        for obj in of_kind:
            first.append(obj)
            if (size := size + len(as_line(obj))) > _MOST_AS_YAML:
                break
        if size > _MOST_AS_YAML or not all(_is_shallow(each, MOST_NESTING) for each in first):
            stream.writelines(map(as_line, chain(first, of_kind)))  # noqa: B031 (it goes on)
        else:
            text = dump_yaml(first if is_header(first[0]) else map(_sorted, first))
            stream.write((b"" if is_header(first[0]) else b"---\n") + text.encode())


def _is_shallow(value: Any, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return True
    inner = value.values() if isinstance(value, dict) else value
    return levels > 0 and all(_is_shallow(each, levels - 1) for each in inner)


def _kept(kind: Kind, obj: Json, whole: Collection[Kind]) -> Json:
    is_whole = is_among(kind, whole)
    if is_whole and kind in ESSENTIALS:
        return ESSENTIALS[kind](obj)
    cut = _cut(kind, obj, is_whole)
    if not is_whole or kind is CRD:
        return cut
    has_present = EVENT in whole or not is_among(kind, ALL_JOB_KINDS)
    for key, more in pick(obj, _PRESENT if has_present else _ENDING).items():
        cut = update(cut, (key,), more)
    return cut


def _cut(kind: Kind, obj: Json, is_whole: bool) -> Json:
    if kind is CRD:
        if is_whole:
            return without_descriptions(obj)
        return abridged(obj, VERSIONED[obj["metadata"]["name"]])
    if not is_whole:
        return obj
    if kind.trim and not kind.snapshot_spec:
        return kind.trim(obj)
    spec: Json = pick(obj, {"spec": kind.snapshot_spec or {}})
    return _without_spec(obj) | spec


def _without_copies(obj: Json) -> Json:
    """Deployment tools store the whole manifest in an annotation, as kubectl does."""
    path = ("metadata", "annotations")
    copies = [key for key in get(obj, path) or () if _COPY_OF_MANIFEST.search(key)]
    return update(obj, path, dict.fromkeys(copies))


def _sorted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _sorted(value[key]) for key in sorted(value)}
    return [_sorted(item) for item in value] if isinstance(value, list) else value
