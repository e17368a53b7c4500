"""KubeRay's line in the registry."""

from functools import partial
from typing import TYPE_CHECKING

from webhook.deferring import Deferred
from webhook.engine.interfaces import Adapter, Operator, Scope, SpecSchema
from webhook.kube.kinds import Kind
from webhook.workloads.ray.autoscaler import UNLESS_SCALING
from webhook.workloads.ray.kinds import KINDS, RAY_CLUSTER, RAY_JOB, RAY_SERVICE
from webhook.workloads.ray.schema import CLUSTER_SCHEMA, JOB_SCHEMA, SERVICE_SCHEMA

if TYPE_CHECKING:
    from webhook.workloads.ray import hooks
else:
    hooks = Deferred("webhook.workloads.ray.hooks")


def _adapter(kind: Kind, schema: SpecSchema, scope: Scope) -> Adapter:
    return Adapter(
        kind, schema, partial(hooks.read, kind), partial(hooks.start_params, kind), scope=scope
    )


RAY = Operator(
    name="ray",
    kinds=KINDS,
    adapters=(
        _adapter(RAY_CLUSTER, CLUSTER_SCHEMA, UNLESS_SCALING),
        # KubeRay makes them of RayCronJobs, which nobody has reviewed.
        _adapter(RAY_JOB, JOB_SCHEMA, Scope(trusts_creator=False)),
        _adapter(RAY_SERVICE, SERVICE_SCHEMA, Scope()),
    ),
    # Its account can be in any namespace. One in which tenants work is never trusted by default.
    controller_users=(
        "system:serviceaccount:kuberay-system:kuberay-operator",
        "system:serviceaccount:ray-system:kuberay-operator",
    ),
)
