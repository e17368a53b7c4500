"""A JobSet on KAI, which makes one gang of it with a subgroup for each Job."""

from collections.abc import Iterator

from webhook.contracts import Context, Pair, check
from webhook.model.finding import Problem
from webhook.model.workload import Role, Workload, stated_pods
from webhook.pairs.shared.jobsets import JobsAsGangs, exclusive_in_each_job
from webhook.rules.structure import (
    MINIMUM_ABOVE_PODS,
)
from webhook.schedulers.kai.integration import KAI
from webhook.schedulers.kai.keys import MIN_MEMBER
from webhook.schedulers.kai.kinds import SCHEDULER_NAME
from webhook.schedulers.kai.pairing import KaiPairing
from webhook.structs import Part, replace
from webhook.workloads.jobset.integration import JOBSET
from webhook.workloads.jobset.reading import JobSet


class _Jobs(Part, frozen=True):
    roles: tuple[Role, ...]


def jobset_pairing(workload: Workload, _: Context) -> KaiPairing:
    """KAI 0.15 alone starts a JobSet with one pod, and we cannot see the version."""
    jobset = workload.part(JobSet)
    roles = tuple(
        replace(role, minimum=stated_pods(role.replica_metadata.annotation(MIN_MEMBER)))
        for role in jobset.workload.roles
        if role.scheduler_name.text() == SCHEDULER_NAME
    )
    parts: list[Part] = [JobsAsGangs(jobset, KAI.name, roles, certain=False)]
    parts += [] if jobset.workload.is_gang_by_kind else [_Jobs(roles)]  # Trainer sets completions.
    return KaiPairing(minimum_counts_roles=True, parts=tuple(parts))


@check(MINIMUM_ABOVE_PODS, _Jobs)
def completions_below_parallelism(jobs: _Jobs, _: Context) -> Iterator[Problem]:
    for role in jobs.roles:
        spec = role.at["template", "spec"]
        if not role.minimum and (awaited := spec["parallelism"].integer(1)) > role.parallelism:
            message = (
                f"from v0.16, KAI waits for {awaited} pods in each Job of {role.name}, as "
                f"parallelism says, but completions lets only {role.parallelism} exist"
            )
            hint = f"Set parallelism to {role.parallelism}."
            yield Problem(spec["completions"], message, hint, role.name, certain=False)


PAIR = Pair(
    (JOBSET,), KAI, jobset_pairing, checks=(exclusive_in_each_job, completions_below_parallelism)
)
