"""A Ray object on Kueue."""

from collections.abc import Iterator

from webhook.contracts import Context, Pair, View, check
from webhook.model.finding import Problem, Rule
from webhook.model.workload import Injection, Place, Role
from webhook.pairs.shared.ray import CountedAsWritten, of_cluster, replicas_miscounted
from webhook.planning.gangs import admitted_role
from webhook.schedulers.kueue.integration import KUEUE
from webhook.schedulers.kueue.kinds import ELASTIC_ANNOTATION, QUEUE_LABEL
from webhook.schedulers.kueue.pairing import KueuePairing
from webhook.structs import replace
from webhook.workloads.ray.kinds import RAY_JOB, RAY_KINDS
from webhook.workloads.ray.reading import Ray

_MOST_POD_SETS = 18
_CHARGED_LATER = ("autoscaler", "ray-job-submitter")  # KubeRay adds these to the head.
KUEUE_REFUSES = Rule(
    "kueue-refuses",
    "error",
    "never-starts",
    summary="The job is in a Kueue queue, and has a shape that Kueue's own webhook refuses.",
    remedy="Correct the field, or take the job out of the queue.",
)


@check(KUEUE_REFUSES, Ray)
def kueue_refuses(ray: Ray, _: Context) -> Iterator[Problem]:
    if not ray.label(QUEUE_LABEL).text():
        return
    spec = ray.obj["spec"]
    if not ray.cluster:
        if ray.kind is RAY_JOB and spec["rayClusterSpec"]:
            message = "Kueue refuses a RayJob with both a clusterSelector and a rayClusterSpec"
            yield Problem(spec["clusterSelector"], message, "Keep one of the two.")
        return
    if ray.is_autoscaled and ray.obj["metadata", "annotations", ELASTIC_ANNOTATION].value != "true":
        message = "Kueue refuses autoscaling in a job that is not marked as elastic"
        hint = f'Set the annotation {ELASTIC_ANNOTATION}: "true", or switch autoscaling off.'
        yield Problem(ray.cluster["enableInTreeAutoscaling"], message, hint)
    if ray.kind is RAY_JOB and not (at := spec["shutdownAfterJobFinishes"]).flag():
        message = "Kueue refuses a RayJob that would keep its cluster"
        yield Problem(at, message, "Set shutdownAfterJobFinishes: true.")
    if (excess := len(ray.roles) - _MOST_POD_SETS) > 0:
        message = f"the job has {len(ray.roles)} pod sets, and Kueue takes {_MOST_POD_SETS}"
        yield Problem(ray.cluster["workerGroupSpecs"], message, "Use fewer groups.", excess=excess)
    for group in ray.groups:
        if group.name == "head":
            message = 'Kueue keeps the name "head" for the head group'
            yield Problem(group.at["groupName"], message, "Rename the worker group.")


def _as_written(head: Role, context: Context) -> Role:
    kept = tuple(each for each in head.pod.containers if each.name not in _CHARGED_LATER)
    if len(kept) == len(head.pod.containers):
        return head
    return admitted_role(replace(head, pod=replace(head.pod, containers=kept)), context)


def _pairing(ray: Ray, context: Context) -> KueuePairing:
    """Kueue reserves for `replicas` as written, even in a suspended group."""
    workers = (
        replace(group.role, parallelism=pods, is_main=pods > 0)
        for group in ray.groups
        for pods in [group.replicas.written * group.replicas.hosts]
    )
    return KueuePairing(
        roles=(*ray.head, *workers, *ray.submitter),
        parts=(CountedAsWritten(ray, "Kueue", too_few_harms=True),),
        first_index=None,
        older_roles=tuple(
            _as_written(each, context) for each in ray.head if ray.label(QUEUE_LABEL)
        ),
        older_sizing="Ray's autoscaler counts from 0.19, and a sidecar submitter from 0.17.8",
    )


def _inject(view: View, context: Context) -> Injection:
    """Kueue's webhook writes an absent `rayStartParams` back as null, which the CRD refuses."""
    cluster = view.workload.part(Ray).cluster
    groups = filter(None, (cluster["headGroupSpec"], *cluster["workerGroupSpecs"].each()))
    absent = (at for group in groups if not (at := group["rayStartParams"]))
    return {**{Place(at.path): {} for at in absent}, **KUEUE.inject(view, context)}


PAIR = Pair(
    RAY_KINDS,
    KUEUE,
    of_cluster(_pairing),
    checks=(kueue_refuses, replicas_miscounted),
    inject=_inject,
)
