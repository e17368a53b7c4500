"""Changes after which a waiting job starts now. Each has passed a review and a trial."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from webhook.capacity.holdings import scarce_first
from webhook.engine.admission import Result, review
from webhook.kube.fields import Json, dotted
from webhook.kube.patch import changes, get, update
from webhook.model.annotations import TOPOLOGY_PREFERRED, TOPOLOGY_REQUIRED
from webhook.model.gang import Gang
from webhook.model.request import Request
from webhook.model.topology import CLUSTER, Level
from webhook.model.waiting import Edit
from webhook.model.wording import counted, listed
from webhook.policy.validation import NONE
from webhook.questions.answers import Case, Remedy, new_case
from webhook.questions.holders import fewest, most_trials, usable_nodes
from webhook.questions.present import Change
from webhook.questions.rivals import rivals
from webhook.questions.trials import Trial, applicants, evicting, tried
from webhook.questions.variants import Unsized, at_level, largest_size, sizing_of, unconfined
from webhook.record.annotations import read_record

_STOPPING = ("never-starts", "pods-refused", "hangs")
_ANNOTATIONS = ("metadata", "annotations")


def edited(edit: Edit, text: str) -> Remedy:
    return Remedy("edit", text, {edit.path: edit.value}, edit.objects)


def _reviewed(case: Case, job: Json) -> Result:
    request = Request(job, namespace=case.job.ref.namespace)
    return review(request, case.present.environment, case.present.today)


def _starts(case: Case, job: Json, *, may_evict: bool = False) -> bool:
    """Return whether it would, if it were created in place of the job that waits."""
    result = _reviewed(case, job)
    if not result.allowed or any(each.effect in _STOPPING for each in result.findings):
        return False
    again, change = new_case(case.job.ref, result, case.present), Change(frozenset([case.job.ref]))
    return not tried(again, evicting(again, change) if may_evict else change).obstacles


def _is_overtaken(case: Case, job: Json) -> bool:
    """Return whether a job that waits would take the room that this one leaves as it is deleted."""
    groups = (each.status for each in case.family.groups)
    if not (case.family.bound or any(each.held or each.reserved for each in groups)):
        return False
    again = new_case(case.job.ref, _reviewed(case, job), case.present)
    wanted = scarce_first({name for gang in again.gangs for name in gang.min_resources})
    return rivals(again, {case.job.ref}, next(iter(wanted), "pods"), most_trials(case)) != []


def _as_submitted(case: Case) -> Json:
    job, context = case.job.obj, case.context(case.present.empty)
    for group in case.family.queued:
        waiting = group.scheduler.waiting
        job = waiting.unadmitted(job, group.status, context) if waiting else job
    return job


def _values(case: Case, job: Json) -> dict[tuple[str | int, ...], object]:
    was = _as_submitted(case)
    bare = {**was, "metadata": {"annotations": {}, **was["metadata"]}}
    return {path: value for _, path, value in changes(bare, job) if path != _ANNOTATIONS}


def at_best_size(case: Case) -> Iterator[Remedy]:
    job, registry = _as_submitted(case), case.present.empty.registry
    if _starts(case, job):  # Its level was chosen for another cluster, or its pods tie it down.
        if not _is_overtaken(case, job):
            yield Remedy("recreate", "Created again as it is, it would start now.", {})
        return
    with suppress(Unsized):
        sizing, _ = sizing_of(job, partial(_reviewed, case), registry)
        size = largest_size(lambda each: _starts(case, sizing.of_size(each)), sizing.given - 1)
        if (pods := size * sizing.per_unit) and not _is_overtaken(case, sizing.of_size(size)):
            field = f"{dotted(sizing.field.path)}: {size}"
            text = f"With {counted(pods, 'pod')} it would start now ({field})."
            yield Remedy("resize", text, _values(case, sizing.of_size(size)), facts={"pods": pods})


def _confined(case: Case) -> Gang | None:
    """Return the gang that has a level, unless only its subgroups have."""
    return next((gang for gang in case.gangs if gang.constraint.is_set), None)


def _wider(job: Json, gang: Gang) -> Iterator[tuple[Level, Json]]:
    """Yield the job at each wider level. It keeps a preference unless that is in the way too."""
    required, topology = gang.constraint.required, gang.topology
    levels = [each for each in topology.levels if required and each.rank > required.rank]
    for level in (*(each for each in levels if each is not topology.root.level), CLUSTER):
        word = NONE if level is CLUSTER else level.name
        if required:
            yield level, update(job, _ANNOTATIONS, {TOPOLOGY_REQUIRED: word})
    yield CLUSTER, at_level(job, CLUSTER)


def relevelled(case: Case) -> Iterator[Remedy]:
    if (gang := _confined(case)) is None:
        return
    for level, job in _wider(unconfined(_as_submitted(case), partial(_reviewed, case)), gang):
        at_once = _starts(case, job)
        if not (at_once or _starts(case, job, may_evict=True)) or _is_overtaken(case, job):
            continue
        values = _values(case, job)
        keys = (
            key for key in (TOPOLOGY_REQUIRED, TOPOLOGY_PREFERRED) if (*_ANNOTATIONS, key) in values
        )
        asked = " and ".join(f"{key}: {get(job, (*_ANNOTATIONS, key))}" for key in keys)
        own = " in place of its own constraint" * any(each is None for each in values.values())
        text = f"With {asked}{own} it would start now{'' if at_once else ', by preemption'}."
        yield Remedy(
            "relevel", text, values, facts={"level": None if level is CLUSTER else level.name}
        )
        return


def level_evidence(case: Case) -> Iterator[str]:
    """Say where its level comes from, and what else that costs it."""
    if (gang := _confined(case)) is None:
        return
    constraint, context = gang.constraint, case.context(case.present.empty)
    level = constraint.required or constraint.preferred
    assert level
    # Once it is written on the job, our level looks like the job's own.
    recorded = read_record(case.job.field).topology or {}
    source = {
        "policy": f"GangPolicy {constraint.policy}" if constraint.policy else "a GangPolicy",
        "default": "gangkeeper's default",
        "runtime": "its runtime",
    }.get(str(recorded.get("source", constraint.source)), "the job itself")
    how = "requires" if constraint.required else "prefers"
    yield f"It {how} {gang.topology.describe(level)}, which comes from {source}."
    for scheduler, applicant in applicants(case):
        if scheduler.waiting and scheduler.name == gang.scheduler:
            yield from (
                f"That {cost}." for cost in scheduler.waiting.level_costs(applicant, context)
            )


def uncordoning(case: Case, now: Trial) -> Iterator[Remedy]:
    rooms = case.present.rooms
    if not rooms.cordoned:
        return
    best = tried(case, Change(uncordoned=frozenset(rooms.cordoned)))
    if best.obstacles:
        return
    likely = [node.name for node in usable_nodes(now, best) if node.name in rooms.cordoned]
    names = fewest(
        list(dict.fromkeys((*likely, *sorted(rooms.cordoned)))),
        lambda some: not tried(case, Change(uncordoned=frozenset(some))).obstacles,
        most_trials(case) // 2,
    )
    edit = Edit(tuple(rooms.nodes[name][0] for name in names), ("spec", "unschedulable"), None)
    yield edited(edit, f"With the cordon lifted from {listed(names)} it would start now.")
