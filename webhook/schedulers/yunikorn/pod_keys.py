"""The labels and annotations that YuniKorn reads from an application's first pod.

Any pod may be the first, so all of a job's templates must agree.
"""

import re
from collections.abc import Iterator, Sequence
from hashlib import sha256

from webhook.kube.fields import ABSENT, Field
from webhook.model.gang import Metadata
from webhook.model.request import OFFLINE_UID
from webhook.model.workload import DEFAULT_SCHEDULER, Role, Workload, annotation, label
from webhook.schedulers.yunikorn import kinds
from webhook.structs import Struct

LABEL_VALUE = re.compile(r"[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?")


# The length of its digest tells whether an id came from a name, from a real request, or from both.
_NAME_DIGEST, _REQUEST_DIGEST, _BOTH_DIGESTS = _LENGTHS = 10, 16, 18
_OURS = re.compile("(.*)-({})".format("|".join(f"[0-9a-f]{{{each}}}" for each in _LENGTHS)))
_GENERATED_SUFFIX, _LONGEST_NAME_PREFIX = 5, 58


class Key(Struct, frozen=True):
    name: str
    noun: str
    is_label: bool = False  # As well as an annotation, over which it wins.
    older_labels: tuple[str, ...] = ()

    def on_pod(self, metadata: Metadata) -> Field:
        places = [metadata.label(self.name)] if self.is_label else []
        places += (metadata.annotation(self.name), *map(metadata.label, self.older_labels))
        return next((at for at in places if at.text()), ABSENT)

    def on_workload(self, workload: Workload) -> Field:
        """Find it where people write it, and from where no controller passes it to a pod."""
        sides = (label, annotation) if self.is_label else (annotation,)
        places = (side(self.name, in_child=child) for child in (False, True) for side in sides)
        return workload.misplaced(*places)


APP_ID = Key(kinds.APP_ID, "application id", True, ("applicationId", "spark-app-selector"))
QUEUE = Key(kinds.QUEUE, "queue", True, ("queue",))
TASK_GROUPS = Key(kinds.TASK_GROUPS, "task groups")
GANG_OPTIONS = Key(kinds.GANG_OPTIONS, "gang options")
KEYS = (APP_ID, QUEUE, TASK_GROUPS, GANG_OPTIONS)


def is_used_by(workload: Workload) -> bool:
    """Pods need not name YuniKorn: its admission controller, where it runs, takes them all."""
    if workload.names_scheduler(kinds.NAMES):
        return True
    is_unassigned = not any(each.is_selected for each in workload.pairings.values()) and all(
        role.scheduler_name.text() in DEFAULT_SCHEDULER for role in workload.roles
    )
    maps = (
        workload.metadata,
        workload.child_metadata,
        *(role.pod_metadata for role in workload.roles),
    )
    return is_unassigned and any(
        key.name in each.labels or key.name in each.annotations for each in maps for key in KEYS
    )


def written(key: Key, workload: Workload, roles: Sequence[Role]) -> Field:
    """What a person wrote for the whole job: the job's own before its runtime's."""
    on_pods = (key.on_pod(role.pod_metadata) for role in roles)
    found = [
        at for at in (*on_pods, key.on_workload(workload)) if at and not workload.is_injected(at)
    ]
    return min(found, key=lambda at: not workload.is_own(at), default=ABSENT)


def effective(key: Key, workload: Workload, roles: Sequence[Role]) -> Field:
    """What the pods have. For a copy of ours, the original, since findings belong there."""
    on_pods = (key.on_pod(role.pod_metadata) for role in roles)
    at = next(filter(None, on_pods), ABSENT)
    original = written(key, workload, roles)
    return original if at and at.value == original.value else at


def spread(key: Key, workload: Workload, roles: Sequence[Role], default: str = "") -> Iterator[str]:
    """The value that each role should have. Only the job's own replaces a runtime's."""
    source = written(key, workload, roles)
    for role in roles:
        own = key.on_pod(role.pod_metadata)
        stays = own and (workload.is_own(own) or not workload.is_own(source))
        yield (own if stays else source).text(default)


def application_id(workload: Workload, request_uid: str) -> str:
    """Return a DNS label, since placeholders are named after it, that no other job has had.

    An application outlives its pods by 30 s, and would take in a job that is made again.
    """
    is_offline = request_uid.startswith(OFFLINE_UID)
    ours = (at for path, at in workload.injected.items() if path[-2:] == ("labels", kinds.APP_ID))
    for earlier in (at.text() for at in ours):
        if LABEL_VALUE.fullmatch(earlier) and _still_holds(earlier, workload, is_offline):
            return earlier
    name, prefix = (workload.obj["metadata", key].text() for key in ("name", "generateName"))
    digest = _digest(workload, name or request_uid)
    digest = digest[: _NAME_DIGEST if name or is_offline else _REQUEST_DIGEST]
    if name and request_uid and not is_offline:
        digest = (digest + _digest(workload, request_uid))[:_BOTH_DIGESTS]
    return f"{_readable(workload.namespace, name or prefix, digest)}-{digest}"


def _digest(workload: Workload, text: str) -> str:
    return sha256(f"{workload.namespace}/{text}".encode(errors="replace")).hexdigest()


def _readable(namespace: str, name: str, digest: str) -> str:
    words = re.sub("[^a-z0-9]+", "-", f"{namespace}-{name}".lower())
    return words[: 62 - len(digest)].strip("-") or "job"


def _still_holds(earlier: str, workload: Workload, is_offline: bool) -> bool:
    """A copy of a job must get its own id, and so must each submission of what `check` printed."""
    ours = _OURS.fullmatch(earlier)
    if ours is None:
        return True
    readable, digest = ours.groups()
    name, prefix = (workload.obj["metadata", key].text() for key in ("name", "generateName"))
    if name and digest.startswith(_digest(workload, name)[:_NAME_DIGEST]):
        return True
    if len(digest) == _BOTH_DIGESTS or readable != _readable(workload.namespace, prefix, digest):
        return False
    if len(digest) == _NAME_DIGEST:
        return is_offline and not name
    return not name or name[:-_GENERATED_SUFFIX] == prefix[:_LONGEST_NAME_PREFIX]


def is_one_application(ids: Sequence[str]) -> bool:
    """With this suffix, YuniKorn makes each pod an application of its own."""
    return len(set(ids)) == 1 and not ids[0].endswith("-uniqueautogen")
