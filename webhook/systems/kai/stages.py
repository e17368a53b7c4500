"""How KAI makes one gang of a job's stages, and the ways in which that gang never starts."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from webhook.contracts import Context
from webhook.kube.fields import ABSENT, Field
from webhook.model.finding import Problem
from webhook.model.job import Job, Stage
from webhook.model.wording import counted, listed, quoted
from webhook.rules.values import COUNT_INVALID
from webhook.systems.kai.keys import MIN_MEMBER, Keys
from webhook.systems.kai.kinds import SCHEDULER_NAME
from webhook.systems.kai.subgroups import SUBGROUPS_INVALID
from webhook.systems.trainer.rules import SCHEDULER_NAME_MISSING, STAGES_DEADLOCK

_NUMBER = re.compile(r"\+?[0-9]{1,9}")


class Grouped(NamedTuple):
    """A job whose PodGroup KAI's pod-grouper writes."""

    keys: Keys


def stages_on_kai(job: Job) -> list[Stage]:
    return [stage for stage in job.stages if stage.scheduler_name.text() == SCHEDULER_NAME]


def own_kai_key(job: Job) -> Field:
    """A label or annotation by which the job itself shows that it is meant for KAI."""
    written = (item for each in (*job.metadata, *job.jobset_metadata) for item in each.items())
    return next(
        (at for key, at in written if key.startswith("kai.scheduler/") and job.is_own(at)), ABSENT
    )


def _minimum(at: Field) -> int:
    """0 for one that is absent or unusable."""
    return int(at.text()) if _NUMBER.fullmatch(at.text()) else 0


def least_pods(stage: Stage) -> int:
    """With how many pods one replica of the stage starts."""
    stated = _minimum(stage.job_metadata.annotation(MIN_MEMBER))
    return min(stated or stage.parallelism, stage.parallelism)


@COUNT_INVALID.on(Grouped)
def minimum_invalid(grouped: Grouped, _: Context) -> Iterator[Problem]:
    keys = grouped.keys
    inner = (stage.job_metadata.annotation(MIN_MEMBER) for stage in keys.job.stages)
    for at in (keys.get("annotations", MIN_MEMBER), *(each for each in inner if each.text())):
        if at and not _minimum(at):
            message = f"{MIN_MEMBER} is {quoted(at.value)}, and must be a whole number from 1"
            yield Problem(at, message, offender=at.text())


@SUBGROUPS_INVALID.on(Grouped)
def minimum_out_of_reach(grouped: Grouped, _: Context) -> Iterator[Problem]:
    job = grouped.keys.job
    for stage in () if job.is_template else stages_on_kai(job):
        at = stage.job_metadata.annotation(MIN_MEMBER)
        if (excess := _minimum(at) - stage.parallelism) > 0 and at:
            message = (
                f"KAI will wait for {at.value} pods of {stage.name}, "
                f"which has {counted(stage.parallelism, 'pod')}"
            )
            yield Problem(at, message, f"Lower {MIN_MEMBER}, or add nodes.", excess=excess)


@STAGES_DEADLOCK.on(Grouped)
def gang_waits_for_absent_pods(grouped: Grouped, _: Context) -> Iterator[Problem]:
    """Never certain: it depends on KAI's version, which we cannot see."""
    job = grouped.keys.job
    waits = [wait for stage in job.stages for wait in stage.waits]
    is_in_order = any("startupPolicy" in wait.at.path for wait in waits)
    if len(job.stages) < 2 or is_in_order:
        return
    present = [stage.name for stage in stages_on_kai(job) if not stage.waits]
    absent = [stage for stage in job.stages if stage.name not in present]
    needed = _minimum(grouped.keys.get("annotations", MIN_MEMBER)) or len(job.stages)
    if absent and needed > max(len(present), 1):
        yield Problem(
            absent[0].waits[0].at if absent[0].waits else absent[0].scheduler_name,
            "KAI puts every stage in one gang, which may then wait for ever for the pods of "
            f"{listed(stage.name for stage in absent)}: they come later, or not to KAI",
            f'Set the annotation {MIN_MEMBER}: "{max(len(present), 1)}" (KAI v0.16 or later).',
            certain=False,
        )


@SCHEDULER_NAME_MISSING.on(Job)
def keys_without_scheduler(job: Job, _: Context) -> Iterator[Problem]:
    is_default = all(s.scheduler_name.text() in ("", "default-scheduler") for s in job.stages)
    if is_default and not job.is_estimate and (at := own_kai_key(job)):
        message = f"the job sets {at.path[-1]}, but no pod has a schedulerName that leads to KAI"
        yield Problem(at, message, f"Use a runtime with schedulerName: {SCHEDULER_NAME}.")
