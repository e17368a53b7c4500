"""A JobSet's start order and exclusive topology, against the gangs that a scheduler makes of it."""

from collections.abc import Iterator

from webhook.contracts import Context, Scheduler, check
from webhook.model.finding import Problem, Rule
from webhook.model.stages import late_roles, roles_elsewhere
from webhook.model.topology import Objection
from webhook.model.wording import counted, listed
from webhook.model.workload import Role
from webhook.rules.confinement import Apart
from webhook.rules.structure import (
    EXCLUSIVE_DEADLOCK,
    STAGES_DEADLOCK,
)
from webhook.structs import Part
from webhook.workloads.jobset.reading import JobSet, exclusive_topology


class InOnePodGroup(Part, frozen=True):
    """A JobSet whose roles are all members of one PodGroup of this scheduler."""

    jobset: JobSet
    scheduler: Scheduler
    schedulers_with_groups: frozenset[str]  # The names of all that are given a PodGroup for it.


class JobsAsGangs(Part, frozen=True):
    """A scheduler waits for the minimum of each Job of these roles."""

    jobset: JobSet
    scheduler_name: str
    roles: tuple[Role, ...]
    certain: bool = True


@check(STAGES_DEADLOCK, InOnePodGroup)
def stages_deadlock(grouped: InOnePodGroup, _: Context) -> Iterator[Problem]:
    job, scheduler = grouped.jobset.workload, grouped.scheduler
    elsewhere = roles_elsewhere(job, scheduler.scheduler_names)
    late = late_roles(job, elsewhere)
    in_gang = {
        role.name: role
        for role in job.roles
        if role.name not in elsewhere and role.scheduler_name.text() != "default-scheduler"
    }
    for role in job.roles:
        waits = [w for w in role.waits if w.until == "Complete" and w.role in in_gang]
        if waits and role.name not in late:
            first = listed(wait.role for wait in waits)
            names = {in_gang[wait.role].scheduler_name.text() for wait in waits}
            certain = not names.isdisjoint(scheduler.scheduler_names)
            yield Problem(
                waits[0].at,
                f"{role.name} is created only after {first} completed, but "
                f"{'' if certain else 'on the gang scheduler '}no pod starts until the gang, "
                f"{role.name} included, is there",
                f"Run {role.name} as a job of its own."
                if any(in_gang[wait.role].is_main for wait in waits)
                else f"Give {first} schedulerName: default-scheduler in the runtime.",
                role.name,
                certain=certain,
            )


STAGE_OUTSIDE_GANG = Rule(
    "stage-outside-gang",
    "warning",
    "runs-otherwise",
    summary="The training pods wait for another stage to be ready, so they are not in the gang.",
    remedy="Let the other stage wait for them, or remove dependsOn so that both start together.",
)


@check(STAGE_OUTSIDE_GANG, InOnePodGroup)
def stage_outside_gang(grouped: InOnePodGroup, _: Context) -> Iterator[Problem]:
    job, scheduler = grouped.jobset.workload, grouped.scheduler
    late = late_roles(job, roles_elsewhere(job, scheduler.scheduler_names))
    for role in job.roles:
        if role.is_main and role.pods > 1 and role.name in late:
            message = f"the {role.pods} pods of {role.name} start later, and one at a time"
            yield Problem(role.waits[0].at, message)


@check(EXCLUSIVE_DEADLOCK, InOnePodGroup)
def exclusive_in_one_group(grouped: InOnePodGroup, context: Context) -> Iterator[Problem]:
    job, scheduler = grouped.jobset.workload, grouped.scheduler
    elsewhere = roles_elsewhere(job, scheduler.scheduler_names)
    outside = elsewhere | late_roles(job, elsewhere)
    for role in (role for role in job.roles if role.name not in outside):
        certain = role.scheduler_name.text() in scheduler.scheduler_names
        yield from exclusive_in_each_job(
            JobsAsGangs(grouped.jobset, scheduler.name, (role,), certain), context
        )


@check(EXCLUSIVE_DEADLOCK, JobsAsGangs)
def exclusive_in_each_job(jobs: JobsAsGangs, _: Context) -> Iterator[Problem]:
    for role in jobs.roles:
        at = exclusive_topology(role, jobs.jobset.metadata)
        needed = min(role.minimum.pods, role.parallelism) if role.minimum else role.parallelism
        if at and needed > 1 and role.replicas > 0:
            message = (
                f"with exclusive-topology, JobSet creates {counted(role.parallelism - 1, 'pod')} "
                f"of {role.name} only once the first is scheduled, but {jobs.scheduler_name} "
                f"waits for {needed}"
            )
            yield Problem(at, message, offender=role.name, certain=jobs.certain)


def each_job_apart(scheduler: str, roles: tuple[Role, ...]) -> Apart:
    why = Objection(
        "each Job is a gang that gets a domain of its own",
        "Put the pods that have devices in one Job, or in one PodGroup of your own.",
    )
    return Apart(scheduler, tuple((role,) for role in roles), why, is_per_replica=True)
