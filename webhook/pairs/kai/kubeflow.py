"""What KAI's pod-grouper makes of Kubeflow's jobs, and when it makes nothing."""

from collections.abc import Iterator

from webhook.contracts import Context, Pair, check
from webhook.kube.fields import Field
from webhook.model.finding import Problem
from webhook.model.wording import quoted
from webhook.model.workload import Bound, Role, Subgroups, Workload, stated_pods
from webhook.rules.structure import GANG_NOT_FORMED
from webhook.rules.topology import NOT_APPLIED
from webhook.schedulers.kai.integration import KAI
from webhook.schedulers.kai.keys import SEGMENT_LEVELS, SEGMENT_SIZE, TOPOLOGY_KEYS
from webhook.schedulers.kai.kinds import SCHEDULER_NAME
from webhook.schedulers.kai.pairing import KaiPairing
from webhook.structs import Part, replace
from webhook.workloads.kubeflow.kinds import (
    JAX_JOB,
    KUBEFLOW_KINDS,
    LAUNCHER,
    MASTER,
    MPI_JOB,
    PADDLE,
    PYTORCH,
    WORKER,
    XGBOOST_JOB,
)
from webhook.workloads.kubeflow.reading import KubeflowJob

_MOST_SEGMENTS = 10_000
# Without these roles, KAI cannot count the job's pods.
_COUNTED_ROLES = {MPI_JOB: (LAUNCHER, WORKER), XGBOOST_JOB: (MASTER, WORKER), JAX_JOB: (WORKER,)}


class _Grouped(Part, frozen=True):
    job: KubeflowJob


class _Segments(Part, frozen=True):
    """The annotations that divide a PyTorchJob's workers."""

    workers: int
    size_at: Field
    topology: Field
    levels: tuple[Field, ...]

    @property
    def size(self) -> int:
        """Return 0 for one that is absent or unusable."""
        stated = stated_pods(self.size_at)
        return min(stated.pods, self.workers) if stated else 0

    @property
    def level(self) -> Field | None:
        return next((at for at in self.levels if at.text()), None)


def _is_on_kai(role: Role) -> bool:
    return role.scheduler_name.text() == SCHEDULER_NAME


def _read_segments(job: KubeflowJob, worker: Role) -> _Segments:
    written = worker.at["template", "metadata", "annotations"]
    own = written[TOPOLOGY_KEYS[0]]
    topology = own if own.text() else job.workload.metadata.annotation(TOPOLOGY_KEYS[0])
    levels = tuple(written[key] for key in SEGMENT_LEVELS)
    return _Segments(worker.pods, written[SEGMENT_SIZE], topology, levels)


def _in_segments(worker: Role, least: Bound, segments: _Segments) -> Role:
    """KAI waits for whole segments. Only the last one may be smaller than the others."""
    size = segments.size
    pods = min(-(-least.pods // size) * size, worker.pods)
    worker = replace(worker, minimum=replace(least, pods=pods))
    if not (segments.level and segments.topology.text()):
        return worker
    written = (segments.topology, *segments.levels)
    return replace(worker, subgroups=Subgroups(size, pods // size, segments.size_at, written))


def _of_pytorch(job: KubeflowJob) -> KaiPairing:
    """The master and the workers are subgroups, and the master counts towards the minimum."""
    minimum, elastic = job.min_available, job.spec["elasticPolicy", "minReplicas"]
    if elastic and not minimum.at:
        minimum = Bound(max(elastic.integer(1), 1), elastic)
    roles = {role.name: role for role in job.full_roles}
    if (worker := roles.get(WORKER)) is None:
        return KaiPairing(roles=job.full_roles, minimum=minimum)
    masters = 0
    if master := roles.get(MASTER):
        masters = master.pods
        roles[MASTER] = replace(master, minimum=Bound(masters, master.at["replicas"]))
    least = Bound(min(max(minimum.pods - masters, 0), worker.pods), minimum.at)
    roles[WORKER], segments = replace(worker, minimum=least), _read_segments(job, worker)
    if segments.size:
        roles[WORKER] = _in_segments(worker, least, segments)
        minimum = replace(minimum, pods=max(masters + roles[WORKER].least, 1))
    return KaiPairing(roles=tuple(roles.values()), minimum=minimum, parts=(segments,))


def _minimum(job: KubeflowJob) -> Bound | None:
    """KAI takes a launcher that waits off the minimum, until it exists."""
    minimum, roles = job.min_available, job.workload.roles
    is_late = any(role.waits for role in roles)
    if not is_late or minimum.pods > job.pods:
        return minimum
    if not all(_is_on_kai(role) for role in roles if not role.waits):
        return minimum  # Only the launcher comes to KAI, and by then it is counted.
    return None if minimum.pods == job.pods else replace(minimum, pods=max(minimum.pods - 1, 1))


def _pairing(workload: Workload, _: Context) -> KaiPairing | None:
    job = workload.part(KubeflowJob)
    if job.framework is PADDLE:
        return None
    pairing = _of_pytorch(job) if job.framework is PYTORCH else KaiPairing(minimum=_minimum(job))
    return replace(pairing, parts=(*pairing.parts, _Grouped(job)))


@check(GANG_NOT_FORMED, _Grouped)
def pods_cannot_be_counted(grouped: _Grouped, _: Context) -> Iterator[Problem]:
    """The pod-grouper reads the stored job, which lacks the operator's defaults."""
    job = grouped.job
    is_stated = bool(job.policy["minAvailable"])
    for name in () if is_stated else _COUNTED_ROLES.get(job.framework.kind, ()):
        if not job.specs[name]:
            message = f"KAI makes no PodGroup for a job that has no {name}, so its pods wait"
            hint = f"Set runPolicy.schedulingPolicy.minAvailable to {max(job.pods, 1)}."
            yield Problem(job.specs, message, hint, name)
    launcher = job.role(LAUNCHER)
    late = [LAUNCHER] if launcher and launcher.waits else []
    for name in late if is_stated else job.specs.entries():
        if (at := job.specs[name, "replicas"]).integer(0) == 0:
            has = "0" if at else "no"
            message = f"{name} has {has} replicas, so KAI makes no PodGroup, and the pods wait"
            hint = "Remove the role, or set replicas to 1 or more." if at else "Write replicas out."
            yield Problem(at, message, hint, name)


@check(GANG_NOT_FORMED, _Grouped)
def minimum_below_one(grouped: _Grouped, _: Context) -> Iterator[Problem]:
    at = grouped.job.policy["minAvailable"]
    if at.integer(1) < 1:
        message = f"minAvailable is {at.value}, and KAI's PodGroup needs a minimum of 1 or more"
        yield Problem(at, message, "Raise it, or leave it out.", certain=False)


@check(GANG_NOT_FORMED, _Grouped)
def master_on_another_scheduler(grouped: _Grouped, _: Context) -> Iterator[Problem]:
    """Where the minimum counts every pod, minimum-above-pods says this already."""
    job = grouped.job
    master = job.role(MASTER) if job.framework is PYTORCH else None
    is_lowered = job.min_available.pods < job.pods or job.spec["elasticPolicy", "minReplicas"]
    if master and is_lowered and not _is_on_kai(master):
        message = "KAI waits for the Master whatever the minimum, and it goes to another scheduler"
        yield Problem(master.scheduler_name, message, f"Give it schedulerName: {SCHEDULER_NAME}.")


@check(GANG_NOT_FORMED, _Segments)
def segment_size_invalid(segments: _Segments, _: Context) -> Iterator[Problem]:
    at, size = segments.size_at, segments.size
    if at.text() and segments.workers and (not size or segments.workers > size * _MOST_SEGMENTS):
        why = f"makes over {_MOST_SEGMENTS} segments" if size else "is no whole number from 1"
        message = f"{SEGMENT_SIZE} {quoted(at.value)} {why}, so KAI makes no PodGroup"
        yield Problem(at, message, "Write the number of workers in one segment.", at.text())


@check(NOT_APPLIED, _Segments)
def segment_level_ignored(segments: _Segments, _: Context) -> Iterator[Problem]:
    needed = {SEGMENT_SIZE: segments.size_at, TOPOLOGY_KEYS[0]: segments.topology}
    for key, at in needed.items():
        if segments.level and not at.text():
            message = f"KAI ignores {segments.level.path[-1]} without {key}"
            yield Problem(segments.level, message, "Add that annotation.", certain=False)


@check(GANG_NOT_FORMED, KubeflowJob)
def paddle_job_not_counted(job: KubeflowJob, _: Context) -> Iterator[Problem]:
    if job.framework is PADDLE and job.pods > 1 and (at := job.naming(SCHEDULER_NAME)):
        message = "KAI does not count the pods of a PaddleJob, so they start one by one"
        hint = "Use another gang scheduler."
        yield Problem(at, message, hint, certain=False, effect="runs-otherwise")


PAIR = Pair(
    KUBEFLOW_KINDS,
    KAI,
    _pairing,
    checks=(
        pods_cannot_be_counted,
        minimum_below_one,
        master_on_another_scheduler,
        segment_size_invalid,
        segment_level_ignored,
        paddle_job_not_counted,
    ),
)
