"""The other waiting jobs, which could take the room that the holders leave."""

import math
from collections.abc import Set

from webhook.kube.kinds import Ref
from webhook.kube.quantity import ZERO
from webhook.kube.resources import total
from webhook.questions.answers import Case, case_of
from webhook.questions.families import Family, taken_by
from webhook.questions.present import Change
from webhook.questions.trials import grows_pod_by_pod, has_room_for_a_pod, tried


def waits(family: Family) -> bool:
    """Return whether its scheduler has yet to give it anything."""
    if family.queued:
        return not family.is_admitted
    return bool(family.groups) and not family.bound


def rivals(case: Case, ended: Set[Ref], resource: str, most: int) -> list[Ref] | None:
    """Return those that the same ends would start, and that would leave too little for the job.

    With more than `most` jobs to try, return None.
    """
    families = case.present.families
    waiting = [
        (min((group.status.turn for group in family.groups), default=(0, "")), top)
        for top in families.takers - ended - {case.job.ref}
        if waits(family := families.of(top)) or family.unbound
    ]
    in_turn = [top for _, top in sorted(waiting, key=lambda each: (each[0], each[1].sort_key))]
    found, beside, was = list[Ref](), list[Case](), -1
    while len(found) > was:  # The end of one rival can let in another that it had kept out.
        was, seen = len(found), {*found, *(each.job.ref for each in beside)}
        for top in (each for each in in_turn if each not in seen):
            if (job := case.present.state.get(top)) is None or top.kind.endings.of(job.obj):
                continue
            rival, gone = case_of(job, case.present), frozenset((*ended, *found))
            is_behind = len(ended) == 1 and _is_behind(rival, case, resource)
            if is_behind or not _need(rival, resource) or _is_out(rival):
                continue
            if (most := most - 1) < 0:
                return None
            if not _gains_by(rival, case, gone):
                continue
            if _leave_enough([*beside, rival], case, gone, resource):
                beside.append(rival)
            else:
                found.append(top)
    return found


def _is_behind(rival: Case, case: Case, resource: str) -> bool:
    """Return whether the job is sure to have its turn first, when one holder ends.

    Its pods go one after another, unless a queue in front counts them as one. So a later job that
    is smaller can slip in between.
    """
    turns = [[group.status.turn for group in each.family.groups] for each in (rival, case)]
    is_later = all(turns) and min(turns[0]) > min(turns[1])
    slips_in = not case.family.queued and _least(rival, resource) < _least(case, resource)
    return is_later and not slips_in and waits(rival.family) and _queues(rival) == _queues(case)


def _gains_by(rival: Case, case: Case, gone: frozenset[Ref]) -> bool:
    """Return whether these ends would start it, give it one more pod, or let it reserve first."""
    if not grows_pod_by_pod(rival):
        if not (now := tried(rival).obstacles):
            return False
        after = tried(rival, Change(gone)).obstacles
        is_outside = not any(
            each.status.reserved or each.status.held for each in case.family.groups
        )
        is_let_in = any(each.is_at_entry for each in now) and not any(
            each.is_at_entry or (each.cause == "quota" and not each.is_derived) for each in after
        )
        return not after or (is_outside and is_let_in)
    frees_its_quota = any(_is_in(rival.present.families.of(top), _queues(rival)) for top in gone)
    could_not = frees_its_quota or not has_room_for_a_pod(rival)
    return could_not and has_room_for_a_pod(rival, Change(gone))


def _is_in(family: Family, queues: Set[str]) -> bool:
    return any(group.status.queue in queues for group in family.groups)


def _queues(case: Case) -> set[str]:
    """A LocalQueue stands for its parent, whose name is ClusterQueue/NAME."""
    refs = (gang.queue for gang in case.gangs if gang.queue)
    queues = (ref.tree.queues[ref.name] for ref in refs if ref.name in ref.tree.queues)
    return {each.parent.partition("/")[2] or each.name for each in queues}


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


def _least(case: Case, resource: str) -> int:
    return min((gang.min_resources.get(resource, ZERO).nanos for gang in case.gangs), default=0)


def _sizes(case: Case, resource: str) -> list[int]:
    """Return what each of its pods requests, for those that request any."""
    gangs = tried(case).gangs[:1]
    pod_sets = (each for gang in gangs for each in gang.pod_sets if each.requests.get(resource))
    return [each.requests[resource].nanos for each in pod_sets for _ in range(each.pods)]


def _leave_enough(others: list[Case], case: Case, gone: frozenset[Ref], resource: str) -> bool:
    """Return whether the job is sure of its quota and its nodes, wherever the others go."""
    if all(any(o.cause == "quota" for o in tried(each).obstacles) for each in (case, others[-1])):
        return False  # A queue that is over its quota gets back less than its holders free.
    ended, queues = [case.present.families.of(top) for top in gone], _queues(case)
    if any(queues & _queues(each) for each in others):  # Another queue's quota may be of no use.
        ended = [each for each in ended if _is_in(each, queues)]
    freed = sum(taken_by(each.bound)[resource] for each in ended)
    own, theirs = _sizes(case, resource), [_sizes(each, resource) for each in others]
    needs = (max(_need(each, resource), sum(_sizes(each, resource))) for each in (case, *others))
    if len(set(own)) != 1 or not all(theirs) or freed < sum(needs):
        return False
    lost = sum(math.ceil(size / own[0]) for sizes in theirs for size in sizes)
    rooms = (each.best_room for each in tried(case, Change(gone)).placings)
    return any(room and room.unit == "pods" and room.has - lost >= room.needs for room in rooms)
