"""Would the job start at once? Every claim of `why` and `capacity` is tried here first."""

import math
from collections.abc import Iterator

from webhook.capacity.budget import Budget
from webhook.capacity.holdings import scarce_first
from webhook.capacity.supply import Supply
from webhook.cluster.priorities import HIGHEST
from webhook.contracts import Scheduler, Subject, UpstreamAdmission
from webhook.engine.admission import Result, examine
from webhook.kube.kinds import Ref
from webhook.kube.patch import get
from webhook.kube.resources import times, total
from webhook.model.gang import Gang, Group, flattened
from webhook.model.stages import main_role
from webhook.model.waiting import Applicant, Obstacle
from webhook.model.wording import counted, listed
from webhook.model.workload import Workload
from webhook.questions.answers import Case, new_case
from webhook.questions.families import LivePod, owners_of
from webhook.questions.present import FIT_RULE, QUOTA_RULES, Change, Free, Present
from webhook.questions.quota_waits import over_limits, quota_obstacles
from webhook.questions.room_waits import UNEXPLAINED, Placing, gang_of_pods, placings, room_obstacle
from webhook.structs import Struct, replace

NOW = Change()


class Trial(Struct, frozen=True):
    obstacles: tuple[Obstacle, ...]  # With none, the job starts.
    gangs: tuple[Gang, ...]  # What must fit on the nodes.
    supply: Supply
    placed: tuple[LivePod, ...] = ()  # Its pods that tie it to a domain.
    counts_pins: bool = False

    @property
    def placings(self) -> list[Placing]:
        return [each for gang in self.gangs for each in placings(gang, self.supply, self.placed)]


def tried(case: Case, change: Change = NOW) -> Trial:
    family, free_of = case.family, case.present.free
    if _are_placed_one_by_one(case):
        supply = _supply(case, free_of(change))
        gang, note = gang_of_pods(family.unbound, supply), _note("beside", family.bound)
        obstacle = room_obstacle(list(placings(gang, supply)), note)
        return Trial((obstacle,) if obstacle else (), (gang,), supply)

    has_several = bool(_as_one(case.on_empty.subject, case.gangs))
    is_half_made = 0 < len(family.pods) < case.needed
    holds = family.bound or is_half_made or any(each.status.held for each in family.groups)
    counts_pins = (
        any(each.admits_upstream for each, _ in applicants(case)) and not family.is_admitted
    )
    own = case.job.ref if holds or (has_several and family.groups) else None
    free = free_of(replace(change, own=own, counts_pins=counts_pins))
    result = examine(case.request, free.environment, case.present.today)
    wholes = _as_one(result.subject, result.subject.gangs)
    gangs = tuple(wholes.values()) or result.subject.gangs
    supply = _supply(case, free)
    if is_bare := len(gangs) == 1 and not gangs[0].pod_sets and len(family.pods) == case.needed:
        # Only its totals are stated, and its pods say how those are divided.
        pod_sets = gang_of_pods(family.pods, supply).pod_sets
        gangs = (replace(gangs[0], group=Group("", pod_sets, gangs[0].constraint)),)
    trial = Trial((), gangs, supply, tuple(family.bound), counts_pins)
    found = [*_by_schedulers(case, free)]
    if not family.is_admitted or any(not each.admits_upstream for each, _ in applicants(case)):
        found += (each for whole in wholes.values() for each in over_limits(case, whole))
        found += quota_obstacles(case, result.findings)
    found += _on_nodes(trial, result, is_as_judged=not (wholes or is_bare))
    order = sorted(found, key=lambda each: (each.cause not in ("held", "behind"), each.is_derived))
    return replace(trial, obstacles=tuple(order))


def grows_pod_by_pod(case: Case) -> bool:
    """Return whether its waiting pods are placed singly, as those beyond a gang's minimum are."""
    family = case.family
    return _are_placed_one_by_one(case) or bool(family.unbound and len(family.bound) >= case.needed)


def has_room_for_a_pod(case: Case, change: Change = NOW) -> bool:
    supply = _supply(case, case.present.free(change))
    first = gang_of_pods([max(case.family.unbound, key=_largest)], supply)
    return room_obstacle(list(placings(first, supply)), "") is None


def _largest(pod: LivePod) -> list[int]:
    requests = pod.size.requests
    return [requests[name].nanos for name in scarce_first(set(requests))[:1]]


def on_idle(case: Case) -> Change:
    """Suppose that all others have ended. Jobs that have no pod on a node share one such trial."""
    takers = case.present.families.takers
    return Change(takers - {case.job.ref} if case.family.bound else takers)


def evicting(case: Case, change: Change = NOW) -> Change:
    """Add the end of all jobs that its schedulers would evict for it."""
    context, families = case.context(case.present.empty), case.present.families
    holdings = case.present.free(change).holdings
    victims = {
        families.top_of_group(group)
        for scheduler, applicant in applicants(case)
        if scheduler.waiting
        for group in scheduler.waiting.victims(applicant, holdings[scheduler.name], context)
    }
    ended = change.ended | victims - {case.job.ref}
    return replace(change, ended=ended, displaced=frozenset(_outranked(case)))


def _outranked(case: Case) -> Iterator[Ref]:
    """kube-scheduler evicts pods of a lower priority, unless a queue in front picks the nodes."""
    schedulers = [scheduler for scheduler, _ in applicants(case)]
    is_pinned = any(each.picks_nodes for each in case.on_empty.subject.parts_of(UpstreamAdmission))
    if is_pinned or not all(each.admits_upstream for each in schedulers):
        return
    priorities = [each.needs.priority for gang in case.gangs for each in gang.pod_sets]
    own, families = min((each or 0 for each in priorities), default=0), case.present.families
    for top in families.takers - {case.job.ref} if 0 < own < HIGHEST else ():  # That is unknown.
        theirs = (get(pod.stored.obj, ("spec", "priority")) or 0 for pod in families.of(top).bound)
        if max(theirs, default=own) < own:
            yield top


def applicants(case: Case) -> Iterator[tuple[Scheduler, Applicant]]:
    subject, registry = case.on_empty.subject, case.present.empty.registry
    gangs = {gang.scheduler: gang for gang in reversed(case.gangs)} | _as_one(subject, case.gangs)
    for scheduler in registry.schedulers:
        if (gang := gangs.get(scheduler.name)) and not gang.unknown_reason:
            own = case.family.queued if scheduler.admits_upstream else case.family.groups
            groups = {each.ref: each.status for each in own if each.scheduler is scheduler}
            yield scheduler, Applicant(gang, subject.parts, groups)


def _by_schedulers(case: Case, free: Free) -> Iterator[Obstacle]:
    context = case.context(case.present.empty)
    for scheduler, applicant in applicants(case):
        if scheduler.waiting:
            yield from scheduler.waiting.obstacles(
                applicant, free.holdings[scheduler.name], context
            )


def _supply(case: Case, free: Free) -> Supply:
    return replace(case.context(free.environment).supply, budget=Budget(math.inf))


def _note(word: str, bound: list[LivePod] | tuple[LivePod, ...]) -> str:
    return f" ({word} the {counted(len(bound), 'pod')} that it has on nodes)" if bound else ""


def _on_nodes(trial: Trial, result: Result, *, is_as_judged: bool) -> list[Obstacle]:
    is_misfit = any(f.rule == FIT_RULE and f.effect != "runs-otherwise" for f in result.findings)
    if is_as_judged and not (is_misfit or trial.placed):
        return []
    note = _note("counting", trial.placed)
    each = (room_obstacle(list(placings(g, trial.supply, trial.placed)), note) for g in trial.gangs)
    return [obstacle for obstacle in each if obstacle][:1] or [UNEXPLAINED] * is_misfit


def _awaited(workload: Workload) -> set[str]:
    return {w.role for role in workload.roles for w in role.waits if w.until == "Complete"}


def earlier_stage(case: Case) -> str:
    """Name the role, such as an initializer, that all its pods are of, and that the rest awaits."""
    workloads = case.on_empty.subject.parts_of(Workload)
    awaited = {name for w in workloads for name in _awaited(w) if name != main_role(w).name}
    # A JobSet names each of its Jobs after itself, the role and an index.
    owners = (each for pod in case.family.pods if awaited for each in owners_of(pod.stored.obj)[:1])
    names = {str(each.get("name")).rpartition("-")[0] for each in owners}
    roles = {name.removeprefix(f"{case.job.ref.name}-") for name in names}
    return listed(sorted(roles)) if roles and roles <= awaited else ""


def _are_placed_one_by_one(case: Case) -> bool:
    """Return whether its pods exist, and no queue or gang scheduler has anything more to decide."""
    family = case.family
    if not family.unbound or (family.queued and not family.is_admitted):
        return False
    schedulers = [scheduler for scheduler, _ in applicants(case)]
    schedulers += (group.scheduler for group in family.groups)
    needs = (each.needs for gang in case.gangs for each in gang.pod_sets)
    is_plain = not any(each.devices or each.spacing for each in needs)
    is_all = len(family.pods) >= case.needed and all(each.admits_upstream for each in schedulers)
    return bool(earlier_stage(case)) or (is_plain and is_all)


def _as_one(subject: Subject, gangs: tuple[Gang, ...]) -> dict[str, Gang]:
    """Return, by scheduler, one gang for a job that has several. It runs once all are placed."""
    wholes = {}
    for workload in subject.parts_of(Workload)[:1]:
        for name in {gang.scheduler for gang in gangs} & workload.pairings.keys():
            own = [gang for gang in gangs if gang.scheduler == name]
            groups = list(_groups(workload, own))
            if own[0].unknown_reason or not groups:
                continue
            if len(groups) > 1 or groups[0].copies > 1 or not workload.pairings[name].is_gang:
                group = Group(workload.name, subgroups=tuple(groups))
                pod_sets = tuple(flattened(group))
                needs = total(times(each.requests, each.pods) for each in pod_sets)
                wholes[name] = replace(own[0], group=group, pod_sets=pod_sets, min_resources=needs)
    return wholes


def _groups(workload: Workload, gangs: list[Gang]) -> Iterator[Group]:
    pairing = workload.pairings[gangs[0].scheduler]
    replicas = {role.name: role.replicas for role in workload.roles}
    for gang in gangs if pairing.is_per_replica else gangs[:1]:
        role = gang.pod_sets[0].name if pairing.is_per_replica and gang.pod_sets else ""
        if role not in _awaited(workload):
            group = gang.group if pairing.is_gang else gang.largest or gang.group
            yield replace(group, copies=workload.copies * replicas.get(role, 1))


def quota_lacking(ref: Ref, admitted: Result, present: Present) -> str:
    """For a job that is yet to be created, say which quota it would wait for, if any."""
    never = any(finding.rule in QUOTA_RULES for finding in admitted.findings)
    if never or not admitted.subject.gangs or admitted.subject.is_template:
        return ""
    change = Change(frozenset([ref])) if present.state.get(ref) else NOW
    obstacles = tried(new_case(ref, admitted, present), change).obstacles
    first = next(
        (each for each in obstacles if each.cause == "quota" and not each.is_derived), None
    )
    return first.summary.partition(": ")[2].rstrip(".") if first else ""
