"""Rules about a JobSet's name, its start order and its exclusive topology."""

from collections.abc import Iterator

from webhook.engine.interfaces import Context, Scheduler
from webhook.kube.fields import Field
from webhook.model.annotations import TOPOLOGY_REQUIRED
from webhook.model.finding import Problem, Unknown
from webhook.model.wording import counted, listed
from webhook.model.workload import Pairing, Role, Workload
from webhook.planning.gangs import late_roles, roles_elsewhere
from webhook.planning.minimums import Awaited
from webhook.policy.validation import NONE
from webhook.rules.registry import Rule
from webhook.rules.structure import (
    EXCLUSIVE_DEADLOCK,
    GANG_NOT_FORMED,
    MINIMUM_ABOVE_PODS,
    NAME_TOO_LONG,
    STAGES_DEADLOCK,
)
from webhook.rules.topology import NOT_APPLIED
from webhook.structs import Struct, replace
from webhook.workloads.job.reading import KAI_MINIMUM, stated_minimum
from webhook.workloads.jobset.reading import JobSet, exclusive_topology, is_indexed

_LONGEST_POD_NAME = 63


class InOnePodGroup(Struct, frozen=True):
    """A JobSet whose roles are all members of one PodGroup of this scheduler."""

    jobset: JobSet
    scheduler_name: str

    def seen(self, context: Context) -> tuple[Workload, Scheduler]:
        return self.jobset.workload, context.registry.scheduler(self.scheduler_name)


class JobsAsGangs(Struct, frozen=True):
    """A scheduler waits for the minimum of each Job of these roles."""

    jobset: JobSet
    scheduler_name: str
    roles: tuple[Role, ...]
    certain: bool = True


class SpreadOverJobs(Struct, frozen=True):
    """A JobSet whose Jobs are placed one by one."""

    workload: Workload
    roles: tuple[Role, ...]


class _OnKai(Struct, frozen=True):
    roles: tuple[Role, ...]


def on_kai(jobset: JobSet) -> Pairing:
    """KAI 0.15 alone starts a JobSet with one pod, and we cannot see the version."""
    roles = tuple(
        replace(role, minimum=stated_minimum(role.replica_metadata.annotation(KAI_MINIMUM)))
        for role in jobset.workload.roles
        if role.scheduler_name.text() == "kai-scheduler"
    )
    parts: list[object] = [JobsAsGangs(jobset, "kai", roles, certain=False)]
    parts += [] if jobset.workload.is_gang_by_kind else [_OnKai(roles)]  # Trainer sets completions.
    return Pairing(minimum_counts_roles=True, parts=tuple(parts))


@MINIMUM_ABOVE_PODS.on(_OnKai)
def completions_below_parallelism(jobs: _OnKai, _: Context) -> Iterator[Problem]:
    for role in jobs.roles:
        spec = role.at["template", "spec"]
        if not role.minimum and (awaited := spec["parallelism"].integer(1)) > role.parallelism:
            message = (
                f"from v0.16, KAI waits for {awaited} pods in each Job of {role.name}, as "
                f"parallelism says, but completions lets only {role.parallelism} exist"
            )
            hint = f"Set parallelism to {role.parallelism}."
            yield Problem(spec["completions"], message, hint, role.name, certain=False)


@NOT_APPLIED.on(SpreadOverJobs)
def level_binds_each_job(spread: SpreadOverJobs, _: Context) -> Iterator[Problem]:
    asked = spread.workload.metadata.annotation(TOPOLOGY_REQUIRED)
    if (
        asked.text().strip() not in ("", NONE)
        and (jobs := sum(r.replicas for r in spread.roles)) > 1
    ):
        message = f"Volcano keeps each of the {jobs} Jobs in one domain, but not all in the same"
        yield Problem(asked, message, "Put the pods in one Job, or in one PodGroup of your own.")


@NAME_TOO_LONG.on(JobSet)
def name_too_long(jobset: JobSet, _: Context) -> Iterator[Problem]:
    job = jobset.workload
    if job.is_template:
        return
    if job.is_estimate:
        raise Unknown(job.unknown_reason)
    suffix = max((_longest_suffix(role) for role in job.roles), key=len, default="")
    longest = _LONGEST_POD_NAME - len(suffix)
    if len(job.name) > longest:
        metadata = job.obj["metadata"]
        prefix = metadata["generateName"].text()
        is_generated = bool(prefix) and job.name[:-5] == prefix[:58]
        hint = f"Use at most {longest} characters"
        hint += f", which is {longest - 5} for generateName." if is_generated else "."
        yield Problem(
            metadata["generateName" if is_generated else "name"],
            f"the name has {len(job.name)} characters, and its pods' names add {len(suffix)} "
            f"({suffix}) to a limit of {_LONGEST_POD_NAME}",
            hint,
            excess=len(job.name) - longest,
        )


def _longest_suffix(role: Role) -> str:
    of_job = f"-{role.name}-{role.replicas - 1}"
    return f"{of_job}-{max(role.parallelism - 1, 0)}-xxxxx" if is_indexed(role) else of_job


@STAGES_DEADLOCK.on(InOnePodGroup)
def stages_deadlock(grouped: InOnePodGroup, context: Context) -> Iterator[Problem]:
    job, scheduler = grouped.seen(context)
    elsewhere = roles_elsewhere(job, scheduler)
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


@Rule(
    "stage-outside-gang",
    "warning",
    summary="The training pods wait for another stage to be ready, so they are not in the gang.",
    remedy="Let the other stage wait for them, or remove dependsOn so that both start together.",
).on(InOnePodGroup)
def stage_outside_gang(grouped: InOnePodGroup, context: Context) -> Iterator[Problem]:
    job, scheduler = grouped.seen(context)
    late = late_roles(job, roles_elsewhere(job, scheduler))
    for role in job.roles:
        if role.is_main and role.pods > 1 and role.name in late:
            message = f"the {role.pods} pods of {role.name} start later, and one at a time"
            yield Problem(role.waits[0].at, message)


@EXCLUSIVE_DEADLOCK.on(InOnePodGroup)
def exclusive_in_one_group(grouped: InOnePodGroup, context: Context) -> Iterator[Problem]:
    job, scheduler = grouped.seen(context)
    elsewhere = roles_elsewhere(job, scheduler)
    outside = elsewhere | late_roles(job, elsewhere)
    for role in (role for role in job.roles if role.name not in outside):
        certain = role.scheduler_name.text() in scheduler.scheduler_names
        yield from exclusive_in_each_job(
            JobsAsGangs(grouped.jobset, scheduler.name, (role,), certain), context
        )


@EXCLUSIVE_DEADLOCK.on(Awaited)
def exclusive_in_handmade_group(gang: Awaited, _: Context) -> Iterator[Problem]:
    jobset = next((part for part in gang.workload.parts if isinstance(part, JobSet)), None)
    if jobset is None or not gang.is_shared:
        return
    roles = [role for role in gang.workload.roles if role.pods]
    exclusive = {
        role.name: at for role in roles if (at := exclusive_topology(role, jobset.metadata))
    }
    first = sum(role.replicas if role.name in exclusive else role.pods for role in roles)
    if first < gang.minimum.pods <= sum(role.pods for role in roles):
        message = (
            f"with exclusive-topology, JobSet creates only {counted(first, 'pod')} until those "
            f"are scheduled, but {gang.scheduler.name} waits for {gang.minimum.pods}"
        )
        hint = f"Remove the annotation, or lower the group's minimum to {first}."
        yield Problem(next(iter(exclusive.values())), message, hint, certain=False)


@EXCLUSIVE_DEADLOCK.on(JobsAsGangs)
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


class MinimumOnJobSet(Struct, frozen=True):
    at: Field


@GANG_NOT_FORMED.on(MinimumOnJobSet)
def minimum_on_jobset(minimum: MinimumOnJobSet, _: Context) -> Iterator[Problem]:
    message = f"Volcano reads {minimum.at.path[-1]} only from a Job, so the pods start one by one"
    yield Problem(
        minimum.at, message, "Move it to the metadata of each Job's template.", certain=False
    )
