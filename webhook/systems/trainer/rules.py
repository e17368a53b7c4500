"""Rules about a TrainJob and its runtime."""

from collections.abc import Iterator
from typing import NamedTuple

from webhook.contracts import Context, Scheduler
from webhook.model.finding import Problem, Unknown
from webhook.model.job import Job, Stage
from webhook.model.wording import counted, listed, quoted, suggestion
from webhook.rules.references import missing_reference
from webhook.rules.registry import rule
from webhook.rules.topology import ANNOTATION_CHANGED, edited_wishes
from webhook.systems.trainer.kinds import CLUSTER_RUNTIME, RUNTIME
from webhook.systems.trainer.sizing import Merged
from webhook.systems.trainer.stages import NO_RUNTIME, late_stages, stages_elsewhere

_EXCLUSIVE_TOPOLOGY = "alpha.jobset.sigs.k8s.io/exclusive-topology"
_NODE_SELECTOR_STRATEGY = "alpha.jobset.sigs.k8s.io/node-selector"
_LONGEST_POD_NAME = 63

NOT_INJECTED = rule(
    "overrides-full",
    "warning",
    summary="The job has as many runtimePatches as Trainer allows, so gangkeeper's is left out.",
    remedy="Combine two entries, so that the queue and the topology can be added.",
)
SCHEDULER_NAME_MISSING = rule(
    "scheduler-name-missing",
    "warning",
    summary="The job is set up for a gang scheduler, but its pods name no scheduler.",
    remedy="Set schedulerName in the runtime's pod templates.",
)
STAGES_DEADLOCK = rule(
    "stages-deadlock",
    "error",
    summary="A stage waits for another, which cannot start without the whole gang.",
    remedy="Give the earlier stage schedulerName: default-scheduler in the runtime.",
)


class Staged(NamedTuple):
    """A job for which Trainer writes a PodGroup."""

    job: Job
    scheduler: Scheduler


@rule(
    "runtime-missing",
    "error",
    summary="The job's runtime does not exist.",
    remedy="Name an existing runtime, or create it first.",
).on(Merged)
def runtime_missing(merged: Merged, context: Context) -> Iterator[Problem]:
    ref, kind = merged.job.obj["spec", "runtimeRef"], merged.runtime_kind
    if kind is None:
        written = f"{ref['kind'].text(CLUSTER_RUNTIME.name)}.{ref['apiGroup'].text(RUNTIME.group)}"
        hint = f"Use {CLUSTER_RUNTIME.name} or {RUNTIME.name}, of the group {RUNTIME.group}."
        yield Problem(ref["kind"] or ref, f"Trainer has no runtime kind {quoted(written)}", hint)
        return
    name = ref["name"].text()
    if not name:
        yield Problem(ref["name"], "the job names no runtime")
    other = RUNTIME if kind is CLUSTER_RUNTIME else CLUSTER_RUNTIME
    for problem in missing_reference(kind, ref["name"], context):
        if name in context.cluster[other].names(context.namespace if other.namespaced else ""):
            problem = problem._replace(
                hint=f"There is a {other.name} of that name: set runtimeRef.kind."
            )
        yield problem


@rule(
    "runtime-unknown",
    "warning",
    summary="Runtimes are not known, so the job was sized from its own fields.",
    remedy="Check the runtime together with the job, or pass --cluster or --live.",
).on(Merged)
def runtime_unknown(merged: Merged, context: Context) -> Iterator[Problem]:
    kind, name = merged.runtime_kind, merged.job.obj["spec", "runtimeRef", "name"]
    if merged.job.is_estimate and name and kind and not context.cluster[kind].complete:
        message = f"runtime {quoted(name.value)} is not known, so the job's size is an estimate"
        yield Problem(name, message)


@rule(
    "override-target-missing",
    "error",
    summary="An override is for a job that the runtime does not have.",
    remedy="Name one of the runtime's replicatedJobs.",
).on(Merged)
def override_target_missing(merged: Merged, _: Context) -> Iterator[Problem]:
    if merged.overrides and merged.job.is_estimate:
        raise Unknown(NO_RUNTIME)
    names = [stage.name for stage in merged.job.stages]
    for override in merged.overrides:
        if (target := override.target.text()) not in names:
            runtime = merged.job.obj["spec", "runtimeRef", "name"].text()
            message = f"runtime {quoted(runtime)} has no job {quoted(target)}"
            yield Problem(override.target, message, suggestion(target, names), target)


@rule(
    "resources-not-applied",
    "info",
    summary="resourcesPerNode does not reach the pods that numNodes sizes.",
    remedy="Set their resources in the runtime.",
).on(Merged)
def resources_not_applied(merged: Merged, _: Context) -> Iterator[Problem]:
    at = merged.job.obj["spec", "trainer", "resourcesPerNode"]
    main = next((stage.name for stage in merged.job.stages if stage.is_main), None)
    if (at["requests"] or at["limits"]) and main not in merged.resized:
        reached = f"only {listed(merged.resized)}" if merged.resized else "no pod"
        yield Problem(at, f"with this runtime, resourcesPerNode reaches {reached}")


@rule(
    "name-too-long",
    "error",
    summary="The job's name is too long for the names of its pods.",
    remedy="Shorten the name.",
).on(Merged)
def name_too_long(merged: Merged, _: Context) -> Iterator[Problem]:
    job = merged.job
    if job.is_estimate:
        raise Unknown(NO_RUNTIME)
    suffix = max((_longest_suffix(stage) for stage in job.stages), key=len, default="")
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


def _longest_suffix(stage: Stage) -> str:
    of_job = f"-{stage.name}-{stage.replicas - 1}"
    return f"{of_job}-{max(stage.parallelism - 1, 0)}-xxxxx" if stage.is_indexed else of_job


@ANNOTATION_CHANGED.on(Merged)
def topology_annotation_changed(merged: Merged, context: Context) -> Iterator[Problem]:
    return edited_wishes(merged.job.obj, context)


@SCHEDULER_NAME_MISSING.on(Staged)
def scheduler_name_missing(staged: Staged, _: Context) -> Iterator[Problem]:
    job, scheduler = staged
    # An initializer belongs on the default scheduler.
    awaited = {wait.stage for s in job.stages for wait in s.waits if wait.until == "Complete"}
    unnamed = [
        stage
        for stage in job.stages
        if stage.scheduler_name.text() in ("", "default-scheduler")
        and (stage.is_main or stage.name not in awaited)
        and (stage.is_main or not stage.scheduler_name.text())
    ]
    if unnamed:
        yield Problem(
            unnamed[0].scheduler_name,
            f"the pods of {listed(stage.name for stage in unnamed)} have no schedulerName that "
            f"leads to {scheduler.name}, so they probably bypass the gang",
            f"Set schedulerName: {min(scheduler.scheduler_names, key=len)} in the runtime.",
        )


@rule(
    "scheduler-mismatch",
    "error",
    summary="The gang policy is for one scheduler, and the pods name another gang scheduler.",
    remedy="Make podGroupPolicy and schedulerName agree.",
).on(Staged)
def scheduler_mismatch(staged: Staged, context: Context) -> Iterator[Problem]:
    job, scheduler = staged
    for stage in job.stages:
        name = stage.scheduler_name.text()
        for other in context.schedulers:
            # With a policy for each, the one that the pods name works.
            has_policy = other.gang_policy and job.gang_policy[other.gang_policy]
            if name in other.scheduler_names and not has_policy:
                message = (
                    f"podGroupPolicy is for {scheduler.name}, but the pods of {stage.name} "
                    f"have schedulerName {name}, which ignores its PodGroup"
                )
                yield Problem(stage.scheduler_name, message, offender=name)


@STAGES_DEADLOCK.on(Staged)
def stages_deadlock(staged: Staged, _: Context) -> Iterator[Problem]:
    job, scheduler = staged
    elsewhere = stages_elsewhere(job, scheduler)
    late = late_stages(job, elsewhere)
    in_gang = {
        stage.name: stage
        for stage in job.stages
        if stage.name not in elsewhere and stage.scheduler_name.text() != "default-scheduler"
    }
    for stage in job.stages:
        waits = [w for w in stage.waits if w.until == "Complete" and w.stage in in_gang]
        if waits and stage.name not in late:
            first = listed(wait.stage for wait in waits)
            names = {in_gang[wait.stage].scheduler_name.text() for wait in waits}
            certain = not names.isdisjoint(scheduler.scheduler_names)
            yield Problem(
                waits[0].at,
                f"{stage.name} is created only after {first} completed, but "
                f"{'' if certain else 'on the gang scheduler '}no pod starts until the gang, "
                f"{stage.name} included, is there",
                f"Run {stage.name} as a job of its own."
                if any(in_gang[wait.stage].is_main for wait in waits)
                else f"Give {first} schedulerName: default-scheduler in the runtime.",
                stage.name,
                certain=certain,
            )


@rule(
    "stage-outside-gang",
    "warning",
    summary="The training pods wait for another stage to be ready, so they are not in the gang.",
    remedy="Let the other stage wait for them, or run it on the default scheduler.",
).on(Staged)
def stage_outside_gang(staged: Staged, _: Context) -> Iterator[Problem]:
    job, scheduler = staged
    late = late_stages(job, stages_elsewhere(job, scheduler))
    for stage in job.stages:
        if stage.is_main and stage.pods > 1 and stage.name in late:
            message = f"the {stage.pods} pods of {stage.name} start later, and one at a time"
            yield Problem(stage.waits[0].at, message)


@rule(
    "exclusive-topology-deadlock",
    "error",
    summary="JobSet's exclusive topology holds back pods that the gang needs before it can start.",
    remedy="Remove the annotation, and use gangkeeper.dev/topology-required instead.",
    needs_job=True,
).on(Staged)
def exclusive_topology_deadlock(staged: Staged, _: Context) -> Iterator[Problem]:
    job, scheduler = staged
    elsewhere = stages_elsewhere(job, scheduler)
    outside = elsewhere | late_stages(job, elsewhere)
    for stage in job.stages:
        metadata = job.jobset_metadata.overlaid(stage.job_metadata)
        at = metadata.annotation(_EXCLUSIVE_TOPOLOGY)
        if not at or metadata.annotation(_NODE_SELECTOR_STRATEGY) or stage.name in outside:
            continue
        if stage.parallelism > 1:
            message = (
                f"with exclusive-topology, JobSet creates {counted(stage.parallelism - 1, 'pod')} "
                f"of {stage.name} only once the first is scheduled, but the gang needs them all"
            )
            certain = stage.scheduler_name.text() in scheduler.scheduler_names
            yield Problem(at, message, offender=stage.name, certain=certain)
