"""Rules about a JobSet's name, its Jobs and its exclusive topology, on any scheduler."""

from collections.abc import Iterator

from webhook.contracts import Context, check
from webhook.kube.fields import Field
from webhook.model.finding import Problem, Unknown
from webhook.model.wording import counted
from webhook.model.workload import Role
from webhook.rules.minimums import Awaited
from webhook.rules.structure import (
    CONTROLLER_REFUSES,
    EXCLUSIVE_DEADLOCK,
    NAME_TOO_LONG,
)
from webhook.workloads.jobset.reading import JobSet, exclusive_topology, is_indexed, job_spec_of

_LONGEST_POD_NAME = 63


@check(NAME_TOO_LONG, JobSet)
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


@check(CONTROLLER_REFUSES, JobSet)
def jobs_invalid(jobset: JobSet, _: Context) -> Iterator[Problem]:
    """JobSet's webhook does not validate the Jobs, so Kubernetes refuses them later."""
    for role in jobset.workload.roles:
        if role.replicas and role.has_template and not role.at.origin:
            is_sized_later = jobset.workload.is_template  # Trainer writes both numbers.
            for at, fault, hint in _faults_of_job(role, is_sized_later=is_sized_later):
                yield Problem(at, f"Kubernetes will refuse the Jobs of {role.name}: {fault}", hint)


def _faults_of_job(role: Role, *, is_sized_later: bool) -> Iterator[tuple[Field, str, str]]:
    spec, restart = job_spec_of(role), role.spec["restartPolicy"]
    if is_indexed(role) and spec["parallelism"] and not (spec["completions"] or is_sized_later):
        fault = "they are Indexed, which is JobSet's default, and have no completions"
        yield spec["completions"], fault, f"Set completions to {spec['parallelism'].integer()}."
    if (mode := spec["completionMode"]).text("Indexed") not in ("Indexed", "NonIndexed"):
        yield mode, "their completionMode does not exist", "Use Indexed or NonIndexed."
    if spec["podFailurePolicy"] and restart.text() in ("", "OnFailure"):
        fault = "a podFailurePolicy goes only with pods that are never restarted"
        yield restart, fault, "Set restartPolicy: Never. JobSet's default is OnFailure."
    for at in (spec["backoffLimit"], spec["completions"]):
        if at.integer(0) < 0:
            yield at, f"{at.path[-1]} is negative", "Use 0 or more."


@check(EXCLUSIVE_DEADLOCK, Awaited)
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
