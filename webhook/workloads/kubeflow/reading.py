"""A job's replica specs, read into the roles that its operator will create."""

from webhook.contracts import Context
from webhook.kube.fields import ABSENT, Field
from webhook.model.workload import Bound, Role, Wait, Workload, read_role, runs_elsewhere
from webhook.planning.gangs import workload_of
from webhook.rules.operators import scheduler_name_for, stated_scheduler
from webhook.rules.priority import PriorityClassName
from webhook.rules.values import Count
from webhook.structs import Part, replace
from webhook.workloads.kubeflow.kinds import (
    DEFAULT_PORTS,
    LAUNCHER,
    MPI,
    MPI_JOB,
    PYTORCH,
    SCHEDULING_POLICY,
    WORKER,
    Framework,
    mpi_framework,
)
from webhook.workloads.kubeflow.wiring import wiring_of
from webhook.workloads.ports import with_port

_POD_LABELS = ("training.kubeflow.org/job-name", "training.kubeflow.org/replica-type")


class KubeflowJob(Part, frozen=True):
    framework: Framework
    workload: Workload
    flag: str  # The gang scheduler that a policy states for its operator, if any does.

    @property
    def spec(self) -> Field:
        return self.workload.obj["spec"]

    @property
    def specs(self) -> Field:
        return self.spec[self.framework.specs_key]

    @property
    def policy(self) -> Field:
        return self.workload.obj[SCHEDULING_POLICY]

    @property
    def pods(self) -> int:
        return sum(role.pods for role in self.workload.roles)

    @property
    def min_available(self) -> Bound:
        at = self.policy["minAvailable"]
        return Bound(max(at.integer(self.pods), 1), at)

    @property
    def full_roles(self) -> tuple[Role, ...]:
        """Return the roles for a scheduler that knows nothing of elasticPolicy."""
        return tuple(replace(role, minimum=None) for role in self.workload.roles)

    @property
    def scheduler_names(self) -> set[str]:
        return {role.scheduler_name.text() for role in self.workload.roles}

    def naming(self, scheduler_name: str) -> Field:
        """Return the last of the roles' schedulerName fields that has this value."""
        names = (role.scheduler_name for role in reversed(self.workload.roles))
        return next((at for at in names if at.text() == scheduler_name), ABSENT)

    def role(self, name: str) -> Role | None:
        return next((role for role in self.workload.roles if role.name == name), None)


def _read_role(name: str, at: Field, framework: Framework) -> Role:
    pods = at["replicas"].integer(framework.default_workers if name == WORKER else 1)
    role = read_role(name, at, at["template", "spec"], at["template", "metadata"], max(pods, 0))
    if port := DEFAULT_PORTS.get(framework.kind):
        role = with_port(role, *port)
    return replace(role, is_main=name == WORKER and pods > 0)


def _as_elastic(worker: Role, policy: Field, others: int) -> Role:
    lower, upper = policy["minReplicas"], policy["maxReplicas"]
    if upper:
        worker = replace(worker, maximum=Bound(upper.integer(0), upper))
    if not (at := lower or upper):  # Either one defaults to the other.
        return worker
    if policy["metrics"]:  # The operator's HorizontalPodAutoscaler adds the workers that lack.
        worker = replace(worker, parallelism=max(worker.pods, at.integer(0)))
    # To torchrun, the master is a node like any other.
    least = max(at.integer(0), 1) - others
    return replace(worker, minimum=Bound(least, at)) if least < worker.pods else worker


def _launcher_waits(obj: Field, context: Context) -> bool:
    """A suspended job has no workers to wait for, so it gets its launcher's Job at once."""
    versions = (obj.value, context.request.old_object)
    starts_suspended = any(map(MPI_JOB.is_suspended, versions)) or context.queues_in_front(
        obj.value
    )
    policy = obj["spec", "launcherCreationPolicy"].text()
    return policy == "WaitForWorkersReady" and not starts_suspended


def _read_roles(obj: Field, framework: Framework, context: Context) -> list[Role]:
    spec = obj["spec"]
    roles = {
        name: _read_role(name, at, framework)
        for name, at in sorted(spec[framework.specs_key].entries().items())
        if name in framework.roles or not framework.is_mpi_operator  # It passes over the others.
    }
    if WORKER in roles and framework is PYTORCH:  # Nothing reads a PaddleJob's elasticPolicy.
        others = sum(role.pods for role in roles.values() if role.name != WORKER)
        roles[WORKER] = _as_elastic(roles[WORKER], spec["elasticPolicy"], others)
    if framework.is_mpi_operator and len(roles) == 2 and _launcher_waits(obj, context):
        wait = Wait(WORKER, "Ready", spec["launcherCreationPolicy"])
        roles[LAUNCHER] = replace(roles[LAUNCHER], waits=(wait,))
    return list(roles.values())


def _as_created(roles: list[Role], framework: Framework, flag: str, context: Context) -> list[Role]:
    """MPI Operator overwrites the pods' schedulerName, and Training Operator only fills it in."""
    if not (name := scheduler_name_for(flag, context)):
        return roles
    return [
        role.sent_to(name) if framework.is_mpi_operator or not role.scheduler_name.text() else role
        for role in roles
    ]


def read_job(framework: Framework, obj: Field, context: Context) -> Workload:
    framework = mpi_framework(obj) if framework is MPI else framework
    spec, flag = obj["spec"], stated_scheduler(framework.operator_kinds, context)
    roles = _as_created(_read_roles(obj, framework, context), framework, flag, context)
    size_at = spec[framework.specs_key]
    if (workers := size_at[WORKER, "replicas"]).integer(0) > 0:
        size_at = workers
    job = KubeflowJob(
        framework, workload_of(framework.kind, obj, roles, size_at, context, _POD_LABELS), flag
    )
    starts_with_fewer = job.min_available.pods < job.pods or spec["enableDynamicWorker"].flag()
    workload = replace(
        job.workload,
        runs_elsewhere=runs_elsewhere(spec["runPolicy"]),
        needs_all_pods=not starts_with_fewer,
    )
    parts = (
        replace(job, workload=workload),
        *(Count(role.at["replicas"], 0) for role in workload.roles),
        PriorityClassName(job.policy["priorityClass"], is_read=False),
        wiring_of(framework, workload),
    )
    return replace(workload, parts=parts)
