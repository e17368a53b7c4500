"""A JobSet on Volcano, which makes a gang of each Job."""

from collections.abc import Iterator

from webhook.capacity.queues import held_under, overruns
from webhook.contracts import Context, Pair, Subject, check
from webhook.kube.fields import Field
from webhook.kube.resources import exceeding, times
from webhook.model.annotations import TOPOLOGY_REQUIRED
from webhook.model.finding import Problem
from webhook.model.gang import Gang, Group
from webhook.model.wording import amount_text, quoted
from webhook.model.workload import Role, Workload
from webhook.pairs.shared.jobsets import JobsAsGangs, each_job_apart, exclusive_in_each_job
from webhook.pairs.shared.minimums import minimum_unreadable
from webhook.pairs.volcano.job import jobs_on_volcano, minimum_without_scheduler
from webhook.planning.gangs import at_most
from webhook.policy.validation import NONE
from webhook.rules.fit import GANG_DOES_NOT_FIT, gang_does_not_fit, is_misfit
from webhook.rules.queues import QUEUE_TOO_SMALL
from webhook.rules.structure import (
    GANG_NOT_FORMED,
)
from webhook.rules.topology import NOT_APPLIED
from webhook.schedulers.volcano.integration import VOLCANO
from webhook.schedulers.volcano.kinds import MIN_MEMBER_ANNOTATION
from webhook.schedulers.volcano.pairing import VolcanoPairing
from webhook.structs import Part, replace
from webhook.workloads.jobset.integration import JOBSET
from webhook.workloads.jobset.reading import JobSet


class SpreadOverJobs(Part, frozen=True):
    """A JobSet whose Jobs are placed one by one."""

    workload: Workload
    roles: tuple[Role, ...]


@check(NOT_APPLIED, SpreadOverJobs)
def level_binds_each_job(spread: SpreadOverJobs, _: Context) -> Iterator[Problem]:
    asked = spread.workload.metadata.annotation(TOPOLOGY_REQUIRED)
    if (
        asked.text().strip() not in ("", NONE)
        and (jobs := sum(r.replicas for r in spread.roles)) > 1
    ):
        message = f"Volcano keeps each of the {jobs} Jobs in one domain, but not all in the same"
        yield Problem(asked, message, "Put the pods in one Job, or in one PodGroup of your own.")


@check(QUEUE_TOO_SMALL, Subject)
def jobs_exceed_queue(subject: Subject, _: Context) -> Iterator[Problem]:
    """The first Jobs start and hold their room, and the queue never has room for the last."""
    for spread in subject.parts_of(SpreadOverJobs):
        at_once = _jobs_at_once(spread, subject)
        jobs = [(job.queue, job.min_resources, copies) for job, copies in at_once if job.queue]
        if not jobs or any(any(overruns(q.tree, q.name, needs)) for q, needs, _ in jobs):
            return  # One Job that is too large has a finding of its own.
        tree = jobs[0][0].tree
        held = held_under(tree, ((q.name, times(needs, copies)) for q, needs, copies in jobs))
        for name, needs in held.items():
            limits = tree.queues[name].limits
            for resource in exceeding(needs, limits):
                need, limit = needs[resource].nanos, limits[resource].nanos
                yield Problem(
                    spread.workload.size_at,
                    f"the Jobs need {amount_text(need, resource)} {resource} together, but the "
                    f"capability of queue {quoted(name)} is {amount_text(limit, resource)}, so "
                    "some would start and hold their room while the rest wait",
                    offender=f"{name} {resource}",
                    excess=need - limit,
                    certain=False,  # Jobs that do not need each other run one after another.
                    effect="hangs",
                )


@check(GANG_DOES_NOT_FIT, Subject)
def jobs_exceed_nodes(subject: Subject, context: Context) -> Iterator[Problem]:
    """The same, where it is the nodes that never have room for the last."""
    for spread in subject.parts_of(SpreadOverJobs):
        jobs = list(_jobs_at_once(spread, subject))
        if sum(copies for _, copies in jobs) < 2 or any(is_misfit(job, context) for job, _ in jobs):
            return
        groups = tuple(replace(job.group, copies=copies) for job, copies in jobs)
        whole = Group(spread.workload.name, subgroups=groups, title="the set of all Jobs")
        together = replace(jobs[0][0], at=spread.workload.size_at, group=whole)
        for problem in gang_does_not_fit(together, context):
            message = f"{problem.message}, so some would start and hold their room"
            yield replace(problem, message=message, certain=False, effect="hangs")


def _jobs_at_once(spread: SpreadOverJobs, subject: Subject) -> Iterator[tuple[Gang, int]]:
    """For each role that runs with the main one, yield the gang of one Job, and how many it has."""
    concurrent = {each.name for each in at_most(spread.workload) if each.is_concurrent}
    replicas = {role.name: role.replicas for role in spread.roles if role.name in concurrent}
    for gang in (each for each in subject.gangs if each.scheduler == VOLCANO.name):
        if len(gang.pod_sets) == 1 and gang.pod_sets[0].name in replicas:
            yield gang, replicas[gang.pod_sets[0].name]


class MinimumOnJobSet(Part, frozen=True):
    at: Field


@check(GANG_NOT_FORMED, MinimumOnJobSet)
def minimum_on_jobset(minimum: MinimumOnJobSet, _: Context) -> Iterator[Problem]:
    message = f"Volcano reads {minimum.at.path[-1]} only from a Job, so the pods start one by one"
    yield Problem(
        minimum.at,
        message,
        "Move it to the metadata of each Job's template.",
        certain=False,
        effect="runs-otherwise",
    )


def _pairing(workload: Workload, _: Context) -> VolcanoPairing:
    jobset, pairing = workload.part(JobSet), jobs_on_volcano(workload.roles)
    if pairing.group_name:
        return pairing
    roles = pairing.roles or ()
    parts = (
        JobsAsGangs(jobset, VOLCANO.name, roles),
        SpreadOverJobs(jobset.workload, roles),
        each_job_apart(VOLCANO.name, roles),
    )
    if not pairing.is_gang and (at := workload.metadata.annotation(MIN_MEMBER_ANNOTATION)):
        return replace(pairing, parts=(*parts, MinimumOnJobSet(at)))
    return replace(pairing, parts=(*pairing.parts, *parts))


PAIR = Pair(
    (JOBSET,),
    VOLCANO,
    _pairing,
    checks=(
        exclusive_in_each_job,
        jobs_exceed_nodes,
        jobs_exceed_queue,
        level_binds_each_job,
        minimum_on_jobset,
        minimum_unreadable,
        minimum_without_scheduler,
    ),
)
