"""A Job's pods, and what each scheduler makes of them. A JobSet's Jobs are read here too."""

import re
from collections.abc import Iterator

from webhook.engine.interfaces import Context
from webhook.kube.fields import ABSENT, Field, Json
from webhook.model.finding import Problem
from webhook.model.wording import quoted
from webhook.model.workload import (
    DEFAULT_SCHEDULER,
    EACH_ROLE,
    Bound,
    LevelPlaces,
    Pairing,
    Role,
    annotation,
)
from webhook.rules.structure import SCHEDULER_NAME_MISSING
from webhook.rules.values import COUNT_INVALID
from webhook.schemas import vocabulary as v
from webhook.structs import Struct, replace

VOLCANO_MINIMUM = "scheduling.volcano.sh/group-min-member"
JOB_NAME_LABELS = ("job-name", "batch.kubernetes.io/job-name")
KAI_MINIMUM = "kai.scheduler/batch-min-member"
VOLCANO_GROUP_KEYS = ("scheduling.k8s.io/group-name", "scheduling.volcano.sh/group-name")
_NUMBER = re.compile(r"\+?[0-9]{1,9}")
# Volcano builds the PodGroup from the first pod of a Job.
_FROM_FIRST_POD = Pairing(
    is_per_replica=True,
    queue=(annotation("scheduling.volcano.sh/queue-name", EACH_ROLE),),
    level=LevelPlaces(
        annotation("volcano.sh/network-topology-mode", EACH_ROLE),
        annotation("volcano.sh/network-topology-highest-tier", EACH_ROLE),
    ),
)


def job_spec(template: Json) -> Json:
    return v.growing(
        """activeDeadlineSeconds backoffLimit backoffLimitPerIndex managedBy manualSelector
        maxFailedIndexes podFailurePolicy podReplacementPolicy selector successPolicy suspend
        ttlSecondsAfterFinished""",
        parallelism=v.INTEGER,
        completions=v.INTEGER,
        completionMode=v.STRING,
        template=v.Required(template),
    )


def pods_at_once(spec: Field) -> int:
    parallelism = spec["parallelism"].integer(1)
    return max(min(parallelism, spec["completions"].integer(parallelism)), 0)


def stated_minimum(at: Field) -> Bound | None:
    """Read a number of pods from an annotation."""
    return Bound(int(at.text()), at) if _NUMBER.fullmatch(at.text()) else None


def handmade_on_volcano(roles: tuple[Role, ...]) -> Pairing | None:
    """Return the pairing for pods that name a PodGroup, of any kind of workload."""

    def group_of(role: Role) -> Field:
        names = map(role.pod_metadata.annotation, VOLCANO_GROUP_KEYS)
        return next((at for at in names if at.text()), ABSENT)

    if not (name := next(filter(None, map(group_of, roles)), None)):
        return None
    members = tuple(role for role in roles if group_of(role).value == name.value)
    return Pairing(roles=members, group_name=name)


def jobs_on_volcano(roles: tuple[Role, ...]) -> Pairing:
    """Each role's `replica_metadata` is that of its Jobs."""
    if handmade := handmade_on_volcano(roles):
        return handmade
    stated = [role.replica_metadata.annotation(VOLCANO_MINIMUM) for role in roles]
    on_volcano = tuple(
        replace(role, minimum=stated_minimum(at) or Bound(1, role.at))
        for role, at in zip(roles, stated, strict=True)
        if role.scheduler_name.text() == "volcano"
    )
    unreadable = tuple(UnreadableMinimum(at) for at in stated if at and not stated_minimum(at))
    return replace(_FROM_FIRST_POD, roles=on_volcano, is_gang=any(stated), parts=unreadable)


class UnreadableMinimum(Struct, frozen=True):
    at: Field
    stops_job: bool = False


@COUNT_INVALID.on(UnreadableMinimum)
def minimum_unreadable(minimum: UnreadableMinimum, _: Context) -> Iterator[Problem]:
    at, stops_job = minimum.at, minimum.stops_job
    message = f"{at.path[-1]} is {quoted(at.value)}, and must be a whole number from 1"
    message += "" if stops_job else ", so the pods will start one at a time"
    yield Problem(
        at, message, 'Write a number in quotes, such as "4".', at.text(), certain=stops_job
    )


class MeantFor(Struct, frozen=True):
    """A gang's minimum, and the schedulerName without which nothing reads it."""

    minimum: Field
    scheduler_name: str
    role: Role


@SCHEDULER_NAME_MISSING.on(MeantFor)
def minimum_without_scheduler(meant: MeantFor, _: Context) -> Iterator[Problem]:
    at, name, role = meant.minimum, meant.scheduler_name, meant.role
    if at and role.scheduler_name.text() in DEFAULT_SCHEDULER:
        message = f"the job sets {at.path[-1]}, but its pods do not go to {name}, so it is no gang"
        yield Problem(at, message, f"Give the pod template schedulerName: {name}.")
