"""What becomes of the gangs that a cluster has, if some of its nodes go, come or change."""

from collections.abc import Iterator, Sequence
from typing import Literal

from webhook.capacity.holdings import scarce_first
from webhook.cluster.core import NODE, allocatable_in
from webhook.cluster.state import Stored
from webhook.model.gang import Gang
from webhook.model.needs import PORT
from webhook.model.waiting import Cause
from webhook.model.wording import amount_text, counted, listed
from webhook.questions.answers import Case, case_of
from webhook.questions.families import Family, taken_by
from webhook.questions.never import never_in, newly_never
from webhook.questions.present import Change, Present
from webhook.questions.trials import tried
from webhook.questions.why import Answer, why
from webhook.structs import Struct, replace

_ABOUT_ROOM: tuple[Cause, ...] = ("never-starts", "fragmented", "nodes-full", "quota")


class Fate(Struct, frozen=True):
    job: Stored
    what: Literal["restarts", "waits", "unknown", "stuck", "freed"]
    message: str
    loses_pods: bool = False


def fates_of(jobs: Sequence[Stored], before: Present, after: Present) -> Iterator[Fate]:
    gone = {*before.state[NODE].names()} - {*after.state[NODE].names()}
    hit = {
        job.ref: job
        for job in jobs
        if any(pod.node in gone for pod in before.families.of(job.ref).bound)
    }
    # A gang that loses a pod starts again as a whole, so all its room is free first.
    restart = Change(ended=frozenset(hit))
    fates = [
        _of_hit(case_of(job, before), case_of(job, after), gone, restart) for job in hit.values()
    ]
    rivals = [each for each in fates if each.what == "restarts"]
    caveat = _beside_rivals(rivals, after, restart)
    yield from (replace(f, message=f.message + caveat) if f in rivals else f for f in fates)
    for job in (each for each in jobs if each.ref not in hit):
        yield from _of_waiting(why(job, before), after)


def _of_hit(was: Case, now: Case, gone: set[str], restart: Change) -> Fate:
    bound = was.family.bound
    lost = [pod.node for pod in bound if pod.node in gone]
    loss = f"it loses {len(lost)} of its {counted(len(bound), 'pod')}, on {listed(sorted(lost))}"
    if never := newly_never(was.on_empty, now.on_empty):
        message = f"{loss}, and can never start again: {never.message}"
        return Fate(was.job, "stuck", message, loses_pods=True)
    for obstacle in tried(replace(now, family=Family()), restart).obstacles[:1]:
        message = f"{loss}, and cannot start again at once. {obstacle.summary.rstrip('.')}"
        return Fate(was.job, "waits", message, loses_pods=True)
    if never_in(now.on_empty) or not now.gangs or not all(map(_is_sized, now.gangs)):
        message = f"{loss}, and whether it can start again is not known"
        return Fate(was.job, "unknown", message, loses_pods=True)
    levels = (g.topology.describe(level) for g in now.gangs if (level := g.constraint.required))
    within = next((f" within one {level}" for level in levels), "")
    message = f"{loss}, and there is room for it to start again{within}"
    return Fate(was.job, "restarts", message, loses_pods=True)


def _is_sized(gang: Gang) -> bool:
    """A trial finds nothing in the way of a gang whose pods it does not know."""
    return bool(gang.pod_sets) and not (gang.unknown_reason or gang.topology.unknown_reason)


def _beside_rivals(rivals: list[Fate], after: Present, restart: Change) -> str:
    """Each was tried by itself, and they all want the same room."""
    if len(rivals) < 2:
        return ""
    needs = taken_by(pod for each in rivals for pod in after.families.of(each.job.ref).bound)
    free = allocatable_in(after.free(restart).environment.cluster[NODE])
    for name in scarce_first(each for each in needs if not each.startswith(PORT)):
        if needs[name] > free.get(name, 0):
            need, has = (amount_text(each, name) for each in (needs[name], free.get(name, 0)))
            return (
                f", but not for all {len(rivals)} such gangs: they need {need} {name}, "
                f"and {has} would be free"
            )
    return f", unless another of the {len(rivals)} such gangs takes it first"


def _of_waiting(answer: Answer, after: Present) -> Iterator[Fate]:
    if (was := answer.case) is None or (cause := answer.reason.cause) in ("running", "starting"):
        return
    now = case_of(was.job, after)
    if never := newly_never(was.on_empty, now.on_empty):
        yield Fate(was.job, "stuck", f"it waits, and could never start: {never.message}")
    elif cause != "never-starts" and (reason := _while_down(was.job, after)):
        yield Fate(was.job, "stuck", f"it waits. {reason.rstrip('.')}")
    elif cause in _ABOUT_ROOM and _is_stopped(was) and not _is_stopped(now):
        yield Fate(was.job, "freed", "it waits, and nothing would be in its way any more")


def _while_down(job: Stored, after: Present) -> str:
    """A review counts the nodes that are cordoned or not ready, and a scheduler does not."""
    reason = why(job, after).reason if after.rooms.down else None
    return reason.summary if reason and reason.cause == "never-starts" else ""


def _is_stopped(case: Case) -> bool:
    return bool(never_in(case.on_empty) or tried(case).obstacles)
