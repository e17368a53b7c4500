"""The kinds of the two operators, and how they differ."""

from webhook.kube.fields import Field
from webhook.kube.kinds import Kind
from webhook.structs import Struct, replace

LAUNCHER, MASTER, WORKER = "Launcher", "Master", "Worker"


def _kind(name: str, *versions: str, scales: str = "") -> Kind:
    path = ("spec", scales, WORKER, "replicas") if scales else ()
    return Kind("kubeflow.org", versions, name, f"{name.lower()}s", True, scale_path=path)


MPI_JOB = _kind("MPIJob", "v2beta1", "v1")
PYTORCH_JOB = _kind("PyTorchJob", "v1", scales="pytorchReplicaSpecs")
TF_JOB = _kind("TFJob", "v1")
XGBOOST_JOB = _kind("XGBoostJob", "v1")
PADDLE_JOB = _kind("PaddleJob", "v1", scales="paddleReplicaSpecs")
JAX_JOB = _kind("JAXJob", "v1", scales="jaxReplicaSpecs")
TRAINING_KINDS = (PYTORCH_JOB, TF_JOB, XGBOOST_JOB, PADDLE_JOB, JAX_JOB)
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
    kai_needs: tuple[str, ...] = ()  # Without these roles, KAI cannot count its pods.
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


MPI_V1 = Framework(MPI_JOB, "mpiReplicaSpecs", (LAUNCHER, WORKER), 0, kai_needs=(LAUNCHER, WORKER))
MPI = replace(MPI_V1, is_mpi_operator=True)
PYTORCH = Framework(PYTORCH_JOB, "pytorchReplicaSpecs", (MASTER, WORKER))
TENSORFLOW = Framework(TF_JOB, "tfReplicaSpecs", ("Chief", MASTER, "PS", WORKER, "Evaluator"))
XGBOOST = Framework(XGBOOST_JOB, "xgbReplicaSpecs", (MASTER, WORKER), kai_needs=(MASTER, WORKER))
PADDLE = Framework(PADDLE_JOB, "paddleReplicaSpecs", (MASTER, WORKER))
JAX = Framework(JAX_JOB, "jaxReplicaSpecs", (WORKER,), kai_needs=(WORKER,))


def mpi_framework(obj: Field) -> Framework:
    return MPI_V1 if obj["apiVersion"].text().endswith("/v1") else MPI
