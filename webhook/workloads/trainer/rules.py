"""Rules about a TrainJob and its runtime."""

from collections.abc import Iterator

from webhook.engine.interfaces import Context
from webhook.model.finding import Problem, Unknown
from webhook.model.wording import listed, quoted, suggestion
from webhook.model.workload import DEFAULT_SCHEDULER
from webhook.rules.references import missing_reference
from webhook.rules.registry import Rule
from webhook.rules.structure import SCHEDULER_NAME_MISSING
from webhook.structs import replace
from webhook.workloads.jobset.rules import InOnePodGroup
from webhook.workloads.trainer.kinds import CLUSTER_RUNTIME, RUNTIME
from webhook.workloads.trainer.merging import Merged
from webhook.workloads.trainer.runtime import NODE


@Rule(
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
            problem = replace(
                problem, hint=f"There is a {other.name} of that name: set runtimeRef.kind."
            )
        yield problem


@Rule(
    "runtime-unknown",
    "warning",
    summary="Runtimes are not known, so the job was sized from its own fields.",
    remedy="Check the runtime together with the job, or have it in the cluster state.",
).on(Merged)
def runtime_unknown(merged: Merged, context: Context) -> Iterator[Problem]:
    kind, name = merged.runtime_kind, merged.job.obj["spec", "runtimeRef", "name"]
    if merged.job.is_estimate and name and kind and not context.cluster[kind].complete:
        message = f"runtime {quoted(name.value)} is not known, so the job's size is an estimate"
        yield Problem(name, message)


@Rule(
    "override-target-missing",
    "error",
    summary="An override is for a job that the runtime does not have.",
    remedy="Name one of the runtime's replicatedJobs.",
).on(Merged)
def override_target_missing(merged: Merged, _: Context) -> Iterator[Problem]:
    if merged.overrides and merged.job.is_estimate:
        raise Unknown(merged.job.unknown_reason)
    names = [role.name for role in merged.job.roles]
    for override in merged.overrides:
        if (target := override.target.text()) not in names:
            runtime = merged.job.obj["spec", "runtimeRef", "name"].text()
            message = f"runtime {quoted(runtime)} has no job {quoted(target)}"
            yield Problem(override.target, message, suggestion(target, names), target)


@Rule(
    "resources-not-applied",
    "info",
    summary="resourcesPerNode does not reach the pods that numNodes sizes.",
    remedy="Set their resources in the runtime.",
).on(Merged)
def resources_not_applied(merged: Merged, _: Context) -> Iterator[Problem]:
    at = merged.job.obj["spec", "trainer", "resourcesPerNode"]
    main = next((role.name for role in merged.job.roles if role.is_main), None)
    if (at["requests"] or at["limits"]) and main not in merged.resized:
        reached = f"only {listed(merged.resized)}" if merged.resized else "no pod"
        yield Problem(at, f"with this runtime, resourcesPerNode reaches {reached}")


@SCHEDULER_NAME_MISSING.on(InOnePodGroup)
def scheduler_name_missing(grouped: InOnePodGroup, context: Context) -> Iterator[Problem]:
    job, scheduler = grouped.seen(context)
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


@Rule(
    "scheduler-mismatch",
    "error",
    summary="The gang policy is for one scheduler, and the pods name another gang scheduler.",
    remedy="Make podGroupPolicy and schedulerName agree.",
).on(InOnePodGroup)
def scheduler_mismatch(grouped: InOnePodGroup, context: Context) -> Iterator[Problem]:
    job, scheduler = grouped.seen(context)
    for role in job.roles:
        name = role.scheduler_name.text()
        for other in context.registry.schedulers:
            # With a policy for each, the one that the pods name works.
            has_policy = other.name in job.pairings and job.pairings[other.name].is_selected
            if name in other.scheduler_names and not has_policy:
                message = (
                    f"podGroupPolicy is for {scheduler.name}, but the pods of {role.name} "
                    f"have schedulerName {name}, which ignores its PodGroup"
                )
                yield Problem(role.scheduler_name, message, offender=name)


@Rule(
    "claims-dropped",
    "warning",
    summary="resourcesPerNode replaces the container's claims, so it does not get its devices.",
    remedy="Leave resourcesPerNode out, and set the resources in the runtime.",
).on(Merged)
def claims_dropped(merged: Merged, _: Context) -> Iterator[Problem]:
    at = merged.job.obj["spec", "trainer", "resourcesPerNode"]
    for role in (role for role in merged.job.roles if role.name in merged.resized):
        claims = (
            each.at["resources", "claims"] for each in role.pod.containers if each.name == NODE
        )
        if lost := [claim["name"].text() for each in claims for claim in each.each()]:
            message = (
                f"with resourcesPerNode, Trainer drops the claims of container {NODE} "
                f"({listed(lost)}): the pods hold the devices, and it cannot see them"
            )
            yield Problem(at, message)
