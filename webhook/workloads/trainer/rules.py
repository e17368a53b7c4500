"""Rules about a TrainJob and its runtime."""

from collections.abc import Iterator

from webhook.contracts import Context, check
from webhook.model.finding import Problem, Rule, Unknown
from webhook.model.wording import listed, quoted, suggestion
from webhook.rules.references import missing_reference
from webhook.structs import replace
from webhook.workloads.trainer.kinds import CLUSTER_RUNTIME, RUNTIME
from webhook.workloads.trainer.merging import Merged
from webhook.workloads.trainer.runtime import NODE

RUNTIME_MISSING = Rule(
    "runtime-missing",
    "error",
    "never-starts",
    summary="The job's runtime does not exist.",
    remedy="Name an existing runtime, or create it first.",
)


@check(RUNTIME_MISSING, Merged)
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


RUNTIME_UNKNOWN = Rule(
    "runtime-unknown",
    "warning",
    "runs-otherwise",
    summary="Runtimes are not known, so the job was sized from its own fields.",
    remedy="Check the runtime together with the job, or have it in the cluster state.",
)


@check(RUNTIME_UNKNOWN, Merged)
def runtime_unknown(merged: Merged, context: Context) -> Iterator[Problem]:
    kind, name = merged.runtime_kind, merged.job.obj["spec", "runtimeRef", "name"]
    if merged.job.is_estimate and name and kind and not context.cluster[kind].complete:
        message = f"runtime {quoted(name.value)} is not known, so the job's size is an estimate"
        yield Problem(name, message)


OVERRIDE_TARGET_MISSING = Rule(
    "override-target-missing",
    "error",
    "never-starts",
    summary="An override is for a job that the runtime does not have.",
    remedy="Name one of the runtime's replicatedJobs.",
)


@check(OVERRIDE_TARGET_MISSING, Merged)
def override_target_missing(merged: Merged, _: Context) -> Iterator[Problem]:
    if merged.overrides and merged.job.is_estimate:
        raise Unknown(merged.job.unknown_reason)
    names = [role.name for role in merged.job.roles]
    for override in merged.overrides:
        if (target := override.target.text()) not in names:
            runtime = merged.job.obj["spec", "runtimeRef", "name"].text()
            message = f"runtime {quoted(runtime)} has no job {quoted(target)}"
            yield Problem(override.target, message, suggestion(target, names), target)


RESOURCES_NOT_APPLIED = Rule(
    "resources-not-applied",
    "info",
    "runs-otherwise",
    summary="resourcesPerNode does not reach the pods that numNodes sizes.",
    remedy="Set their resources in the runtime.",
)


@check(RESOURCES_NOT_APPLIED, Merged)
def resources_not_applied(merged: Merged, _: Context) -> Iterator[Problem]:
    at = merged.job.obj["spec", "trainer", "resourcesPerNode"]
    main = next((role.name for role in merged.job.roles if role.is_main), None)
    if (at["requests"] or at["limits"]) and main not in merged.resized:
        reached = f"only {listed(merged.resized)}" if merged.resized else "no pod"
        yield Problem(at, f"with this runtime, resourcesPerNode reaches {reached}")


CLAIMS_DROPPED = Rule(
    "claims-dropped",
    "warning",
    "runs-otherwise",
    summary="resourcesPerNode replaces the container's claims, so it does not get its devices.",
    remedy="Leave resourcesPerNode out, and set the resources in the runtime.",
)


@check(CLAIMS_DROPPED, Merged)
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
