"""The labels and annotations that YuniKorn reads from an application's first pod.

Any pod may be the first, so all of a job's templates must agree.
"""

import re
from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import NamedTuple

from webhook.kube.fields import ABSENT, Field
from webhook.model.gang import Metadata
from webhook.model.job import Job, Stage
from webhook.systems.yunikorn import kinds

LABEL_VALUE = re.compile(r"[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?")

# The length of its digest tells an id that came from a name from one that came from a request.
_NAME_DIGEST, _REQUEST_DIGEST = 10, 16
_FROM_A_NAME = re.compile(rf".*-[0-9a-f]{{{_NAME_DIGEST}}}")


class Key(NamedTuple):
    name: str
    noun: str
    is_label: bool = False  # As well as an annotation, over which it wins.
    older_labels: tuple[str, ...] = ()

    def on_pod(self, metadata: Metadata) -> Field:
        places = [metadata.label(self.name)] if self.is_label else []
        places += (metadata.annotation(self.name), *map(metadata.label, self.older_labels))
        return next((at for at in places if at.text()), ABSENT)

    def on_job(self, job: Job) -> Field:
        """Where people write it, and from where Trainer passes it to no pod."""
        current = self._replace(older_labels=())  # On a job, `queue` may mean anything.
        return current.on_pod(job.metadata) or current.on_pod(job.jobset_metadata)


APP_ID = Key(kinds.APP_ID, "application id", True, ("applicationId", "spark-app-selector"))
QUEUE = Key(kinds.QUEUE, "queue", True, ("queue",))
TASK_GROUPS = Key(kinds.TASK_GROUPS, "task groups")
GANG_OPTIONS = Key(kinds.GANG_OPTIONS, "gang options")
KEYS = (APP_ID, QUEUE, TASK_GROUPS, GANG_OPTIONS)


def written(key: Key, job: Job, stages: Sequence[Stage]) -> Field:
    """What a person wrote for the whole job: the job's own before its runtime's."""
    on_pods = (key.on_pod(stage.pod_metadata) for stage in stages)
    found = [at for at in (*on_pods, key.on_job(job)) if at and not job.is_injected(at)]
    return min(found, key=lambda at: not job.is_own(at), default=ABSENT)


def effective(key: Key, job: Job, stages: Sequence[Stage]) -> Field:
    """What the pods have. For a copy of ours, the original, since findings belong there."""
    on_pods = (key.on_pod(stage.pod_metadata) for stage in stages)
    at = next(filter(None, on_pods), ABSENT)
    original = written(key, job, stages)
    return original if at and at.value == original.value else at


def spread(key: Key, job: Job, stages: Sequence[Stage], default: str = "") -> Iterator[str]:
    """The value that each stage should have. Only the job's own replaces a runtime's."""
    source = written(key, job, stages)
    for stage in stages:
        own = key.on_pod(stage.pod_metadata)
        stays = own and (job.is_own(own) or not job.is_own(source))
        yield (own if stays else source).text(default)


def application_id(job: Job, request_uid: str) -> str:
    """Unique in the cluster, and a DNS label, since placeholders are named after it.

    An earlier id is kept, unless it came from a name: a renamed copy of a job must get its own.
    """
    for metadata in job.injected:
        earlier = metadata.label(kinds.APP_ID).text()
        if LABEL_VALUE.fullmatch(earlier) and not _FROM_A_NAME.fullmatch(earlier):
            return earlier
    name = job.obj["metadata", "name"].text()
    seed = f"{job.namespace}/{name or request_uid}".encode(errors="replace")
    digest = sha256(seed).hexdigest()[: _NAME_DIGEST if name else _REQUEST_DIGEST]
    words = f"{job.namespace}-{name or job.obj['metadata', 'generateName'].text()}"
    readable = re.sub("[^a-z0-9]+", "-", words.lower())[: 62 - len(digest)].strip("-")
    return f"{readable or 'job'}-{digest}"


def is_one_application(ids: Sequence[str]) -> bool:
    """With this suffix, YuniKorn makes each pod an application of its own."""
    return len(set(ids)) == 1 and not ids[0].endswith("-uniqueautogen")
