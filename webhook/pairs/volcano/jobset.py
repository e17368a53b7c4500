"""A JobSet on Volcano, which makes a gang of each Job."""

from collections.abc import Iterator

from webhook.contracts import Context, Pair, check
from webhook.kube.fields import Field
from webhook.model.annotations import TOPOLOGY_REQUIRED
from webhook.model.finding import Problem
from webhook.model.workload import Role, Workload
from webhook.pairs.shared.jobsets import JobsAsGangs, exclusive_in_each_job
from webhook.pairs.shared.minimums import minimum_unreadable
from webhook.pairs.volcano.job import jobs_on_volcano, minimum_without_scheduler
from webhook.policy.validation import NONE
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
    parts = (JobsAsGangs(jobset, VOLCANO.name, roles), SpreadOverJobs(jobset.workload, roles))
    if not pairing.is_gang and (at := workload.metadata.annotation(MIN_MEMBER_ANNOTATION)):
        return replace(pairing, parts=(*parts, MinimumOnJobSet(at)))
    return replace(pairing, parts=(*pairing.parts, *parts))


PAIR = Pair(
    (JOBSET,),
    VOLCANO,
    _pairing,
    checks=(
        exclusive_in_each_job,
        level_binds_each_job,
        minimum_on_jobset,
        minimum_unreadable,
        minimum_without_scheduler,
    ),
)
