"""A TrainJob whose runtime has a podGroupPolicy, so that Trainer writes its PodGroup."""

from collections.abc import Iterator

from webhook.contracts import Context, Scheduler, check
from webhook.model.finding import Problem, Rule
from webhook.model.wording import listed
from webhook.model.workload import DEFAULT_SCHEDULER, OwnPairing, Workload
from webhook.pairs.shared.jobsets import (
    InOnePodGroup,
    exclusive_in_one_group,
    stage_outside_gang,
    stages_deadlock,
)
from webhook.rules.structure import SCHEDULER_NAME_MISSING
from webhook.structs import replace
from webhook.workloads.jobset.reading import JobSet
from webhook.workloads.trainer.runtime import Runtime


def with_trainers_group(pairing: OwnPairing, job: Workload, scheduler: Scheduler) -> OwnPairing:
    policies = frozenset(job.part(Runtime).gang_policy.entries())
    has_policy = scheduler.name in policies
    return replace(
        pairing,
        is_selected=None if job.is_estimate else has_policy,
        completes_pod_group=True,
        parts=(InOnePodGroup(job.part(JobSet), scheduler, policies),) if has_policy else (),
    )


@check(SCHEDULER_NAME_MISSING, InOnePodGroup)
def scheduler_name_missing(grouped: InOnePodGroup, _: Context) -> Iterator[Problem]:
    job, scheduler = grouped.jobset.workload, grouped.scheduler
    # An initializer belongs on the default scheduler.
    awaited = {wait.role for s in job.roles for wait in s.waits if wait.until == "Complete"}
    unnamed = [
        role
        for role in job.roles
        if role.scheduler_name.text() in DEFAULT_SCHEDULER
        and (role.is_main or role.name not in awaited)
        and (role.is_main or not role.scheduler_name.text())
    ]
    if unnamed:
        yield Problem(
            unnamed[0].scheduler_name,
            f"the pods of {listed(role.name for role in unnamed)} have no schedulerName that "
            f"leads to {scheduler.name}, so they probably bypass the gang",
            f"Set schedulerName: {min(scheduler.scheduler_names, key=len)} in the runtime.",
        )


SCHEDULER_MISMATCH = Rule(
    "scheduler-mismatch",
    "error",
    "runs-otherwise",
    summary="The gang policy is for one scheduler, and the pods name another gang scheduler.",
    remedy="Make podGroupPolicy and schedulerName agree.",
)


@check(SCHEDULER_MISMATCH, InOnePodGroup)
def scheduler_mismatch(grouped: InOnePodGroup, context: Context) -> Iterator[Problem]:
    job, scheduler = grouped.jobset.workload, grouped.scheduler
    for role in job.roles:
        name = role.scheduler_name.text()
        for other in context.registry.schedulers:
            # With a policy for each, the one that the pods name works.
            has_policy = other.name in grouped.schedulers_with_groups
            if name in other.scheduler_names and not has_policy:
                message = (
                    f"podGroupPolicy is for {scheduler.name}, but the pods of {role.name} "
                    f"have schedulerName {name}, which ignores its PodGroup"
                )
                yield Problem(role.scheduler_name, message, offender=name)


GROUP_CHECKS = (
    stages_deadlock,
    stage_outside_gang,
    exclusive_in_one_group,
    scheduler_name_missing,
    scheduler_mismatch,
)
