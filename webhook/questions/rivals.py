"""The other waiting jobs, which could take the room that the holders leave."""

import math
from collections.abc import Set

from webhook.kube.kinds import Ref
from webhook.kube.quantity import ZERO
from webhook.kube.resources import total
from webhook.questions.answers import Case, case_of
from webhook.questions.families import Family, taken_by
from webhook.questions.present import Change
from webhook.questions.trials import tried


def waits(family: Family) -> bool:
    """Return whether its scheduler has yet to give it anything."""
    if family.queued:
        return not family.is_admitted
    return bool(family.groups) and not family.bound


def rivals(case: Case, ended: Set[Ref], resource: str, most: int) -> list[Ref] | None:
    """Return those that the same ends would start, and that would leave too little for the job.

    With more than `most` jobs to try, return None.
    """
    families, mine = case.present.families, case.family.groups
    waiting = [
        (min((group.status.turn for group in family.groups), default=(0, "")), top)
        for top in families.takers - ended - {case.job.ref}
        if waits(family := families.of(top)) or family.unbound
    ]
    found, beside = list[Ref](), list[Case]()
    for turn, top in sorted(waiting, key=lambda each: (each[0], each[1].sort_key)):
        if (job := case.present.state.get(top)) is None or top.kind.endings.of(job.obj):
            continue
        rival, gone = case_of(job, case.present), frozenset((*ended, *found))
        # While holders end one after another, a later and smaller job can slip in between.
        is_later = len(ended) == 1 and any(turn > each.status.turn for each in mine)
        is_behind = is_later and waits(rival.family) and _queues(rival) == _queues(case)
        if is_behind or not _need(rival, resource) or _is_out(rival):
            continue
        if (most := most - 1) < 0:
            return None
        if tried(rival).obstacles and not tried(rival, Change(gone)).obstacles:
            if _leave_enough([*beside, rival], case, gone, resource):
                beside.append(rival)
            else:
                found.append(top)
    return found


def _queues(case: Case) -> set[str]:
    """A LocalQueue stands for its parent, which is the ClusterQueue."""
    refs = (gang.queue for gang in case.gangs if gang.queue)
    return {
        ref.name if ref.limits_decide else ref.tree.queues[ref.name].parent
        for ref in refs
        if ref.name in ref.tree.queues
    }


def _is_out(rival: Case) -> bool:
    """Return whether it would not start, whatever was free."""
    family, job = rival.family, rival.job
    is_stuck = any(f.effect in ("never-starts", "pods-refused") for f in rival.on_empty.findings)
    words = (each.status.word for each in family.groups)
    is_idle = any(word and word.cause == "suspended" for word in words)
    is_idle |= not family.queued and job.ref.kind.is_suspended(job.obj)
    return is_idle or (is_stuck and not (family.bound or family.is_admitted))


def _need(case: Case, resource: str) -> int:
    """Return the most that it would take."""
    totals = (total(each.total for each in gang.pod_sets) for gang in case.gangs)
    stated = (gang.min_resources for gang in case.gangs)
    asked = (each.status.requested for each in case.family.groups)
    amounts = (each.get(resource, ZERO).nanos for each in (*totals, *stated, *asked))
    return max([taken_by(case.family.unbound)[resource], *amounts])


def _sizes(case: Case, resource: str) -> list[int]:
    """Return what each of its pods requests, for those that request any."""
    gangs = tried(case).gangs[:1]
    pod_sets = (each for gang in gangs for each in gang.pod_sets if each.requests.get(resource))
    return [each.requests[resource].nanos for each in pod_sets for _ in range(each.pods)]


def _leave_enough(others: list[Case], case: Case, gone: frozenset[Ref], resource: str) -> bool:
    """Return whether the job is sure of its quota and its nodes, wherever the others go."""
    freed = sum(taken_by(case.present.families.of(top).bound)[resource] for top in gone)
    own, theirs = _sizes(case, resource), [_sizes(each, resource) for each in others]
    needs = (max(_need(each, resource), sum(_sizes(each, resource))) for each in (case, *others))
    if len(set(own)) != 1 or not all(theirs) or freed < sum(needs):
        return False
    lost = sum(math.ceil(size / own[0]) for sizes in theirs for size in sizes)
    rooms = (each.best_room for each in tried(case, Change(gone)).placings)
    return any(room and room.unit == "pods" and room.has - lost >= room.needs for room in rooms)
