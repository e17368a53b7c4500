"""KubeRay's line in the registry."""

from functools import partial

from webhook.contracts import Adapter, Context, Operator, Scope, SpecSchema
from webhook.kube.fields import Field
from webhook.kube.kinds import Kind
from webhook.model.workload import Workload, runs_elsewhere
from webhook.planning.gangs import plain_gang, workload_of
from webhook.rules.values import Count
from webhook.structs import replace
from webhook.workloads.ray import actors, lifecycle, refusals, rules
from webhook.workloads.ray.autoscaler import UNLESS_SCALING
from webhook.workloads.ray.flag import under_stated_flag
from webhook.workloads.ray.kinds import RAY_CLUSTER, RAY_JOB, RAY_KINDS, RAY_SERVICE
from webhook.workloads.ray.reading import Ray, read_ray
from webhook.workloads.ray.schema import CLUSTER_SCHEMA, JOB_SCHEMA, SERVICE_SCHEMA
from webhook.workloads.ray.wiring import wiring_of

_COUNTS = ("minReplicas", "maxReplicas", "numOfHosts")


def _size_at(ray: Ray) -> Field:
    if len(ray.groups) == 1:
        return ray.groups[0].role.at
    return ray.cluster["workerGroupSpecs"] or ray.cluster or ray.obj["spec"]


def _read(kind: Kind, obj: Field, context: Context) -> Workload:
    ray = under_stated_flag(read_ray(kind, obj, context), context)
    counts = (Count(group.at[key], 0) for group in ray.groups for key in _COUNTS)
    workload = replace(
        workload_of(kind, obj, (), _size_at(ray), context),
        roles=ray.roles,
        parts=(ray, wiring_of(ray), *counts),
        runs_elsewhere=runs_elsewhere(obj["spec"]),
        needs_all_pods=False,
    )
    if ray.cluster:
        return workload
    # The cluster that it selects has the queue and the level. Only the submitter is its own.
    alone = plain_gang(workload, None, context)
    return replace(workload, gangs=(replace(alone, takes_queue=False, is_stated_elsewhere=True),))


def _adapter(kind: Kind, schema: SpecSchema, scope: Scope) -> Adapter:
    return Adapter(kind, schema, partial(_read, kind), scope=scope)


RAY = Operator(
    name="ray",
    kinds=RAY_KINDS,
    adapters=(
        _adapter(RAY_CLUSTER, CLUSTER_SCHEMA, UNLESS_SCALING),
        # KubeRay makes them of RayCronJobs, which nobody has reviewed.
        _adapter(RAY_JOB, JOB_SCHEMA, Scope(of_controllers="skipped-on-update")),
        _adapter(RAY_SERVICE, SERVICE_SCHEMA, Scope()),
    ),
    checks=(
        rules.name_too_long,
        rules.name_invalid,
        rules.cluster_invalid,
        rules.group_names_repeat,
        rules.job_invalid,
        refusals.options_invalid,
        refusals.newly_invalid,
        lifecycle.ending_invalid,
        lifecycle.service_invalid,
        actors.actor_too_large,
        rules.priority_class_not_allowed,
    ),
    # Its account can be in any namespace. One in which tenants work is never trusted by default.
    controller_users=(
        "system:serviceaccount:kuberay-system:kuberay-operator",
        "system:serviceaccount:ray-system:kuberay-operator",
    ),
)
