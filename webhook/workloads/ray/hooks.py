"""The code behind KubeRay's line in the registry. It is imported when it is first called."""

from webhook.engine.interfaces import Context
from webhook.kube.fields import Field
from webhook.kube.kinds import Kind
from webhook.model.gang import Gang
from webhook.model.workload import Injection, Place, Workload, runs_elsewhere
from webhook.planning.gangs import plain_gang, workload_of
from webhook.rules.values import Count
from webhook.structs import replace
from webhook.workloads.ray.kinds import CLUSTER_SPEC
from webhook.workloads.ray.pairings import faults_of_flag, pairings_of, under_stated_flag
from webhook.workloads.ray.reading import Ray, read_ray

__all__ = ["read", "start_params"]

_COUNTS = ("minReplicas", "maxReplicas", "numOfHosts")


def _size_at(ray: Ray) -> Field:
    if len(ray.groups) == 1:
        return ray.groups[0].role.at
    return ray.cluster["workerGroupSpecs"] or ray.cluster or ray.obj["spec"]


def read(kind: Kind, obj: Field, context: Context) -> Workload:
    ray = under_stated_flag(read_ray(kind, obj, context), context)
    is_elsewhere = runs_elsewhere(obj["spec"])
    counts = (Count(group.at[key], 0) for group in ray.groups for key in _COUNTS)
    workload = replace(
        workload_of(obj, (), _size_at(ray), context),
        roles=ray.roles,
        # The KubeRay of another cluster has a flag of its own.
        parts=(ray, *counts, *(() if is_elsewhere else faults_of_flag(ray, context))),
        runs_elsewhere=is_elsewhere,
        needs_all_pods=False,
    )
    if ray.cluster:
        return replace(workload, pairings=pairings_of(ray, context))
    # The cluster that it selects has the queue and the level. Only the submitter is its own.
    alone = plain_gang(workload, None, context)
    return replace(workload, gangs=(replace(alone, takes_queue=False, is_stated_elsewhere=True),))


def start_params(kind: Kind, workload: Workload, gang: Gang, _: Context) -> Injection:
    """Kueue's webhook writes an absent `rayStartParams` back as null, which the CRD refuses."""
    if gang.scheduler != "kueue":
        return {}
    cluster = workload.obj[CLUSTER_SPEC[kind]]
    groups = filter(None, (cluster["headGroupSpec"], *cluster["workerGroupSpecs"].each()))
    return {Place(at.path): {} for group in groups if not (at := group["rayStartParams"])}
