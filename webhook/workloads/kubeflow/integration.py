"""The lines of MPI Operator and Training Operator in the registry."""

from functools import partial

from webhook.contracts import Adapter, Operator
from webhook.workloads.kubeflow import kinds, rules
from webhook.workloads.kubeflow.reading import read_job
from webhook.workloads.kubeflow.schema import SCHEMAS


def _adapter(framework: kinds.Framework) -> Adapter:
    kind, read = framework.kind, partial(read_job, framework)
    return Adapter(kind, SCHEMAS[kind], read, follows_size=(kinds.MIN_RESOURCES,))


MPI_OPERATOR = Operator(
    name="mpi-operator",
    kinds=(kinds.MPI_JOB,),
    adapters=(_adapter(kinds.MPI),),  # It reads Training Operator's v1 too.
    checks=(rules.mpi_job_invalid, rules.name_too_long),
    controller_users=("system:serviceaccount:mpi-operator:mpi-operator",),
)


TRAINING_OPERATOR = Operator(
    name="training-operator",
    kinds=kinds.TRAINING_KINDS,
    adapters=tuple(
        map(_adapter, (kinds.PYTORCH, kinds.TENSORFLOW, kinds.XGBOOST, kinds.PADDLE, kinds.JAX))
    ),
    checks=(rules.name_too_long,),
    controller_users=("system:serviceaccount:kubeflow:training-operator",),
)
