"""The gangs that are not running: why, since when, and what they want and hold."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime

from webhook.capacity.queues import path_to_root
from webhook.cluster.state import Stored
from webhook.kube.conditions import conditions_of
from webhook.kube.kinds import Ref
from webhook.kube.patch import get
from webhook.model.waiting import Cause
from webhook.overview.gpus import gpus_asked_by, gpus_in, gpus_of
from webhook.questions.answers import Case, Reason, case_of
from webhook.questions.families import taken_by
from webhook.questions.present import Present
from webhook.questions.why import why
from webhook.structs import Struct

HOPELESS: tuple[Cause, ...] = ("never-starts", "pods-refused")  # Waiting does not mend these.
# Every job passes through these on its way, so they are news only after so many seconds.
_PASSING: dict[Cause, int] = {"starting": 300, "pods-refused": 30, "other": 30}


class Stall(Struct, frozen=True):
    case: Case
    reason: Reason
    scheduler: str
    queue: str  # The one whose quota it counts against. Empty if there is no such queue.
    wanted: float  # GPUs, as is the next.
    held: float  # By its pods on nodes, or as quota that it has been given.
    waited: int | None  # In seconds. None: the job does not say when it was created.

    @property
    def seconds(self) -> int:
        return self.waited or 0

    @property
    def ref(self) -> Ref:
        return self.case.job.ref

    @property
    def is_in_line(self) -> bool:
        return self.reason.cause not in ("starting", "suspended")

    @property
    def is_hopeless(self) -> bool:
        return self.reason.cause in HOPELESS and self.is_news

    @property
    def is_news(self) -> bool:
        return self.waited is None or self.waited >= _PASSING.get(self.reason.cause, 0)


def stall_of(
    job: Stored, present: Present, claimed: Mapping[Ref, int], now: datetime
) -> Stall | None:
    """Return None for a gang that runs. `claimed` is what `claimed_gpus` returns."""
    answer = why(job, present)
    if (reason := answer.reason).cause == "running":
        return None
    case = answer.case or case_of(job, present)
    held = max(_held(case, reason), claimed.get(job.ref, 0))
    since = _since(case, reason)
    waited = max(int((now - since).total_seconds()), 0) if since else None
    return Stall(case, reason, *_queue(case), _wanted(case), held, waited)


def _wanted(case: Case) -> float:
    """Each of its schedulers has its own view of the same pods."""
    asked = defaultdict[str, float](float)
    for gang in case.gangs:
        pods = sum(gpus_asked_by(each) for each in gang.pod_sets if each.is_concurrent)
        asked[gang.scheduler] += pods or gpus_of(gang.min_resources)
    return max([gpus_in(taken_by(case.family.pods)), *asked.values()])


def _held(case: Case, reason: Reason) -> float:
    """Volcano reserves for every gang whose turn is near, which is waste only if it never comes."""
    given = sum(gpus_of(each.status.held) for each in case.family.queued)
    groups = case.family.groups if reason.cause in HOPELESS else ()
    reserved = sum(gpus_of(each.status.reserved) for each in groups)
    return max(gpus_in(taken_by(case.family.bound)), given, reserved)


def _queue(case: Case) -> tuple[str, str]:
    """A name that only a job gives is left out, since it could be anything."""
    for gang in case.gangs:
        path = path_to_root(gang.queue.tree, gang.queue.name) if gang.queue else []
        # A LocalQueue has no quota, and its tree names the ClusterQueue with its kind.
        for queue in [each for each in path if "/" in each.name] or path:
            return gang.scheduler, queue.name.rpartition("/")[2]
    return "", ""


def _since(case: Case, reason: Reason) -> datetime | None:
    """Its time runs anew once it has been placed, evicted or given new pods."""
    family, created = case.family, ("metadata", "creationTimestamp")
    first_pod = min((get(pod.stored.obj, created) or "" for pod in family.unbound), default="")
    parts, steps = [group.status.obj for group in family.queued], ["Evicted"]
    if reason.cause == "starting":
        parts += (pod.stored.obj for pod in family.bound)
        steps += ("PodScheduled", "Admitted")
    stamps = [get(case.job.obj, created), first_pod]
    stamps += (
        condition.get("lastTransitionTime")
        for obj in parts
        for condition in conditions_of(obj)
        if condition.get("type") in steps
    )
    with suppress(ValueError):
        return datetime.fromisoformat(max(str(each) for each in stamps if each))
    return None
