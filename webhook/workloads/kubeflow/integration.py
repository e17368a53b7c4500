"""The lines of MPI Operator and Training Operator in the registry."""

from functools import partial
from typing import TYPE_CHECKING

from webhook.deferring import Deferred
from webhook.engine.interfaces import Adapter, Operator
from webhook.workloads.kubeflow import kinds
from webhook.workloads.kubeflow.schema import SCHEMAS

if TYPE_CHECKING:
    from webhook.workloads.kubeflow import hooks
else:
    hooks = Deferred("webhook.workloads.kubeflow.hooks")


def _adapter(framework: kinds.Framework) -> Adapter:
    kind, read = framework.kind, partial(hooks.read, framework)
    return Adapter(
        kind, SCHEMAS[kind], read, hooks.inject_total, follows_size=(kinds.MIN_RESOURCES,)
    )


MPI_OPERATOR = Operator(
    name="mpi-operator",
    kinds=(kinds.MPI_JOB,),
    adapters=(_adapter(kinds.MPI),),  # It reads Training Operator's v1 too.
    controller_users=("system:serviceaccount:mpi-operator:mpi-operator",),
)


TRAINING_OPERATOR = Operator(
    name="training-operator",
    kinds=kinds.TRAINING_KINDS,
    adapters=tuple(
        map(_adapter, (kinds.PYTORCH, kinds.TENSORFLOW, kinds.XGBOOST, kinds.PADDLE, kinds.JAX))
    ),
    controller_users=("system:serviceaccount:kubeflow:training-operator",),
)
