"""The kinds of the two operators, and how they differ."""

from functools import partial
from typing import Any

from webhook.kube.fields import Field
from webhook.kube.kinds import Deadlines, Endings, Kind, Mask, SizeField, pick, whole
from webhook.kube.pod_fields import KEPT_OF_TEMPLATE
from webhook.structs import Struct, replace

LAUNCHER, MASTER, WORKER = "Launcher", "Master", "Worker"


def _size_fields(specs_key: str, job: Field) -> list[SizeField]:
    """The workers set the size, where there are any."""
    specs = job["spec", specs_key]
    names = [WORKER] if specs[WORKER, "replicas"].integer(0) > 0 else specs.entries()
    elastic = tuple(("spec", "elasticPolicy", key) for key in ("minReplicas", "maxReplicas"))
    totals = ((*SCHEDULING_POLICY, "minAvailable"),)
    return [SizeField(specs[name, "replicas"].path, elastic, totals) for name in names]


def _kept_of_roles(specs: Any) -> Any:
    role: Mask = {**whole("replicas restartPolicy"), "template": KEPT_OF_TEMPLATE}
    return pick(specs, dict.fromkeys(specs if isinstance(specs, dict) else (), role))


def _kind(
    name: str, specs_key: str, *versions: str, has_scale: bool = False, restart: str = "Never"
) -> Kind:
    return Kind(
        "kubeflow.org",
        versions,
        name,
        f"{name.lower()}s",
        namespaced=True,
        is_looked_up=True,  # As the owner of a PodGroup whose totals may have to be released.
        # It logs a failure to write the group, and then does not try again.
        group_writer="Training Operator",
        scale_path=("spec", specs_key, WORKER, "replicas") if has_scale else (),
        size_fields=partial(_size_fields, specs_key),
        suspend_path=("spec", "runPolicy", "suspend"),
        endings=Endings(("Succeeded", "Failed")),
        deadlines=Deadlines(
            ("spec", "runPolicy", "activeDeadlineSeconds"), on_pods=True, restart_policy=restart
        ),
        snapshot_spec={
            **whole("enableDynamicWorker launcherCreationPolicy runPolicy slotsPerWorker"),
            "elasticPolicy": {**whole("minReplicas maxReplicas"), "metrics": {"type": True}},
            specs_key: _kept_of_roles,
        },
    )


MPI_JOB = replace(
    _kind("MPIJob", "mpiReplicaSpecs", "v2beta1", "v1", restart=""),  # Its retries are limited.
    children=(("Job", "{}-launcher"),),
    group_writer="MPI Operator",
)
PYTORCH_JOB = _kind("PyTorchJob", "pytorchReplicaSpecs", "v1", has_scale=True, restart="OnFailure")
TF_JOB = _kind("TFJob", "tfReplicaSpecs", "v1")
XGBOOST_JOB = _kind("XGBoostJob", "xgbReplicaSpecs", "v1")
PADDLE_JOB = _kind("PaddleJob", "paddleReplicaSpecs", "v1", has_scale=True, restart="OnFailure")
JAX_JOB = _kind("JAXJob", "jaxReplicaSpecs", "v1", has_scale=True)
TRAINING_KINDS = (PYTORCH_JOB, TF_JOB, XGBOOST_JOB, PADDLE_JOB, JAX_JOB)
KUBEFLOW_KINDS = (MPI_JOB, *TRAINING_KINDS)

# Training Operator adds this port, by its number and name, to the container of this name.
DEFAULT_PORTS = {
    PYTORCH_JOB: (23456, "pytorchjob-port", "pytorch"),
    TF_JOB: (2222, "tfjob-port", "tensorflow"),
    XGBOOST_JOB: (9999, "xgboostjob-port", "xgboost"),
    PADDLE_JOB: (36543, "master", "paddle"),
    JAX_JOB: (6666, "jaxjob-port", "jax"),
}

SCHEDULING_POLICY = ("spec", "runPolicy", "schedulingPolicy")
MIN_RESOURCES = (*SCHEDULING_POLICY, "minResources")


class Framework(Struct, frozen=True):
    """One API of one operator."""

    kind: Kind
    specs_key: str  # The field of `spec` that holds the replica specs.
    roles: tuple[str, ...]
    default_workers: int = 1
    is_mpi_operator: bool = False

    @property
    def has_scale(self) -> bool:
        """Return whether its workers can change in a request that no webhook can patch."""
        return bool(self.kind.scale_path)

    @property
    def operator_kinds(self) -> tuple[Kind, ...]:
        """Return the kinds under which a policy can state the operator's flag, this one first."""
        others = () if self.is_mpi_operator else TRAINING_KINDS
        return tuple(dict.fromkeys((self.kind, *others)))


MPI_V1 = Framework(MPI_JOB, "mpiReplicaSpecs", (LAUNCHER, WORKER), 0)
MPI = replace(MPI_V1, is_mpi_operator=True)
PYTORCH = Framework(PYTORCH_JOB, "pytorchReplicaSpecs", (MASTER, WORKER))
TENSORFLOW = Framework(TF_JOB, "tfReplicaSpecs", ("Chief", MASTER, "PS", WORKER, "Evaluator"))
XGBOOST = Framework(XGBOOST_JOB, "xgbReplicaSpecs", (MASTER, WORKER))
PADDLE = Framework(PADDLE_JOB, "paddleReplicaSpecs", (MASTER, WORKER))
JAX = Framework(JAX_JOB, "jaxReplicaSpecs", (WORKER,))


def mpi_framework(obj: Field) -> Framework:
    return MPI_V1 if obj["apiVersion"].text().endswith("/v1") else MPI
