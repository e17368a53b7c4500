"""What the operators find out only after admission, and what they silently leave undone."""

import re
from collections.abc import Iterator

from webhook.contracts import Context, check
from webhook.kube.fields import Field
from webhook.model.finding import Effect, Problem
from webhook.model.wording import listed, quoted
from webhook.rules.structure import CONTROLLER_REFUSES, NAME_TOO_LONG
from webhook.workloads.kubeflow.kinds import LAUNCHER, MPI_JOB, MPI_V1, WORKER
from webhook.workloads.kubeflow.reading import KubeflowJob

_LONGEST_LABEL = 63
_LABEL_START = re.compile(r"[a-z][-a-z0-9]*")
_VALIDATING_MANAGERS = (
    "",
    "kubeflow.org/mpi-operator",
    "kubeflow.org/training-operator",
)


def _is_run_by_operator(job: KubeflowJob) -> bool:
    """Another controller may accept what Kubeflow's would not."""
    manager = job.spec["runPolicy", "managedBy"].text()
    return job.workload.runs_elsewhere or manager in _VALIDATING_MANAGERS


def _refused(at: Field, fault: str, hint: str = "") -> Problem:
    return Problem(at, f"{fault}, so the operator will create no pods", hint)


def _not_among(at: Field, *allowed: str) -> Iterator[Problem]:
    if at.text() not in ("", *allowed):
        fault = f"{at.path[-1]} cannot be {quoted(at.value)}"
        yield _refused(at, fault, f"Use one of: {listed(allowed)}.")


def _faults_in_v2beta1(job: KubeflowJob) -> Iterator[Problem]:
    if (worker := job.role(WORKER)) and (at := worker.at["replicas"]).integer(0) == 0:
        fault = f"Worker has {'0' if at else 'no'} replicas"
        yield _refused(at, fault, "Set replicas to 1 or more, or remove Worker.")
    for role in job.workload.roles:
        yield from _not_among(role.at["restartPolicy"], "Never", "OnFailure")
    run = job.spec["runPolicy"]
    yield from _not_among(run["cleanPodPolicy"], "None", "Running", "All")
    keys = ("ttlSecondsAfterFinished", "activeDeadlineSeconds", "backoffLimit")
    for at in (job.spec["slotsPerWorker"], *(run[key] for key in keys)):
        if isinstance(at.value, int | float) and at.value < 0:  # A deadline can exceed 32 bits.
            yield _refused(at, f"{at.path[-1]} is negative")
    if job.workload.name and not _LABEL_START.fullmatch(job.workload.name):
        hint = "Start it with a letter, and use only lower-case letters, digits and dashes."
        yield _refused(_name_at(job), "the name cannot be part of a worker's hostname", hint)


def _faults_in_v1(job: KubeflowJob) -> Iterator[Problem]:
    for role in job.workload.roles:
        if role.name not in job.framework.roles:
            fault = f"an MPIJob has no role {quoted(role.name)}"
            yield _refused(role.at, fault, "Use Launcher or Worker.")
        for container in role.spec["containers"].each():
            if not container["image"].text():
                yield _refused(container["image"], f"a container of {role.name} has no image")


@check(CONTROLLER_REFUSES, KubeflowJob)
def mpi_job_invalid(job: KubeflowJob, _: Context) -> Iterator[Problem]:
    """No MPIJob has a webhook. Training Operator's own refuses such faults in the other kinds."""
    if job.framework.kind is not MPI_JOB or not _is_run_by_operator(job):
        return
    if (launcher := job.role(LAUNCHER)) is None:
        yield _refused(job.specs, "the job has no Launcher", "Add one.")
    elif (at := launcher.at["replicas"]).integer(1) != 1:
        yield _refused(at, f"Launcher has {at.value} replicas", "Set replicas to 1.")
    for role in job.workload.roles:
        if not role.spec["containers"].each():
            yield _refused(role.spec["containers"], f"{role.name} has no container", "Add one.")
    yield from _faults_in_v2beta1(job) if job.framework.is_mpi_operator else _faults_in_v1(job)


def _name_at(job: KubeflowJob) -> Field:
    metadata = job.workload.obj["metadata"]
    prefix = metadata["generateName"]
    return (
        prefix
        if prefix.text() and job.workload.name[:-5] == prefix.text()[:58]
        else metadata["name"]
    )


@check(NAME_TOO_LONG, KubeflowJob)
def name_too_long(job: KubeflowJob, _: Context) -> Iterator[Problem]:
    if job.framework is MPI_V1 or not _is_run_by_operator(job):
        return
    is_checked, name = job.framework.is_mpi_operator, job.workload.name
    if is_checked:
        worker = job.role(WORKER)
        suffix = f"-worker-{max(worker.pods - 1, 0) if worker else 0}"
        what = "its workers' hostnames"
    else:  # The pods are still created, and some jobs do without the Services.
        roles = (role for role in job.workload.roles if role.pods)
        suffix = max((f"-{r.name.lower()}-{r.pods - 1}" for r in roles), key=len, default="")
        what = "the Services through which its pods find each other"
    longest, at = _LONGEST_LABEL - len(suffix), _name_at(job)
    if len(name) > longest:
        message = (
            f"the name has {len(name)} characters, and {what} add {len(suffix)} ({suffix}) "
            f"to a limit of {_LONGEST_LABEL}"
        )
        longest_written = longest - 5 if at.path[-1] == "generateName" else longest
        hint = f"Use at most {longest_written} characters."
        effect: Effect | None = None if is_checked else "hangs"
        yield Problem(
            at, message, hint, excess=len(name) - longest, certain=is_checked, effect=effect
        )
