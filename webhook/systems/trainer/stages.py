"""Which of a job's stages form the gang, and which run at the same time."""

from collections.abc import Callable, Sequence

from webhook.contracts import Context, Scheduler
from webhook.kube.resources import total
from webhook.model.gang import Gang, Group, PodSet
from webhook.model.job import Job, Stage, Wait
from webhook.systems.choosing import plain_topology

NO_RUNTIME = "the job's runtime is not known"

_DEFAULT_SCHEDULER = ("", "default-scheduler")


def main_stage(job: Job) -> Stage:
    return max(job.stages, key=lambda stage: (stage.is_main, stage.pods))


def stages_elsewhere(job: Job, scheduler: Scheduler | None) -> set[str]:
    """The stages that are known to bypass the gang scheduler.

    Where no stage names one, something that we cannot see may be setting it on all of them.
    """
    if len(job.stages) < 2 or scheduler is None or scheduler.is_in_front:
        return set()
    names = set(scheduler.scheduler_names)
    if (custom := main_stage(job).scheduler_name.text()) not in _DEFAULT_SCHEDULER:
        names.add(custom)
    others = {stage.name for stage in job.stages if stage.scheduler_name.text() not in names}
    return others if len(others) < len(job.stages) else set()


def _held_back(stages: Sequence[Stage], holds: Callable[[Wait], bool]) -> set[str]:
    """The stages behind such a wait, however indirectly. A stage only waits for earlier ones."""
    held: set[str] = set()
    for stage in stages:
        if any(holds(wait) or wait.stage in held for wait in stage.waits):
            held.add(stage.name)
    return held


def late_stages(job: Job, elsewhere: set[str]) -> set[str]:
    """Those whose pods are created only once the gang runs, so that it must not wait for them."""
    names = {stage.name for stage in job.stages} - elsewhere
    return _held_back(job.stages, lambda wait: wait.until == "Ready" and wait.stage in names)


def _apart_from_main(job: Job) -> set[str]:
    """Those that have ended when the main stage starts, or start when it has ended."""
    if not any(stage.waits for stage in job.stages):
        return set()
    main = main_stage(job).name
    apart = _held_back(job.stages, lambda wait: wait.until == "Complete" and wait.stage == main)
    earlier = {main}
    for stage in reversed(job.stages):
        if stage.name in earlier:
            earlier.update(wait.stage for wait in stage.waits)
            apart.update(wait.stage for wait in stage.waits if wait.until == "Complete")
    return apart - {main}


def plain_gang(job: Job, scheduler: Scheduler | None, context: Context) -> Gang:
    """The job's gang, before a scheduler adds its queue and topology."""
    elsewhere = stages_elsewhere(job, scheduler)
    late, apart = late_stages(job, elsewhere), _apart_from_main(job)
    phases: dict[str, int] = {}
    for stage in job.stages:
        after = [phases.get(wait.stage, 0) + (wait.until == "Complete") for wait in stage.waits]
        phases[stage.name] = max(after, default=0)
    pod_sets = tuple(
        PodSet(
            s.name,
            s.pods,
            s.requests,
            s.node_filter,
            s.name not in late,
            s.name not in apart,
            phases[s.name],
        )
        for s in job.stages
    )
    together = [pod_set for pod_set in pod_sets if pod_set.is_concurrent]
    return Gang(
        name=job.name,
        scheduler=scheduler.name if scheduler else "",
        at=job.size_at,
        min_member=sum(pod_set.pods for pod_set in pod_sets if pod_set.is_member),
        min_resources=total(pod_set.total for pod_set in together),
        pod_sets=pod_sets,
        group=Group(job.name, tuple(each for each in together if each.name not in elsewhere)),
        topology=plain_topology(context),
        priority_classes=tuple(s.priority_class for s in job.stages if s.priority_class.text()),
        lacks=NO_RUNTIME if job.is_estimate else "",
    )
