"""What MPI Operator and Training Operator give their pods."""

from webhook.kube.fields import Field
from webhook.model.wiring import NODES_VARIABLE, PROCESSES_VARIABLE, Given, Hostfile, Wiring
from webhook.model.workload import EACH_ROLE, Workload
from webhook.rules.launch.launchers import number_in
from webhook.workloads.kubeflow.kinds import LAUNCHER, MASTER, MPI_JOB, PYTORCH, WORKER, Framework

_OVERWRITTEN: dict[str, tuple[str, ...]] = {EACH_ROLE: ()}
_HOSTFILE_VOLUME = "mpi-job-config"


def wiring_of(framework: Framework, job: Workload) -> Wiring:
    spec, pods = job.obj["spec"], {role.name: role.pods for role in job.roles}
    if framework.kind is MPI_JOB:
        return _of_mpi(framework, spec, pods.get(WORKER, 0))
    return Wiring(
        restart_policies=_OVERWRITTEN,
        needs_dns=pods,
        has_rendezvous=True,
        variables=_torch_variables(spec, pods) if framework is PYTORCH else {},
    )


def _of_mpi(framework: Framework, spec: Field, workers: int) -> Wiring:
    """MPI Operator sets the dnsPolicy itself, and version v1 reaches its workers with kubectl."""
    if not framework.is_mpi_operator:
        volumes = {EACH_ROLE: (_HOSTFILE_VOLUME,), LAUNCHER: ("mpi-job-kubectl",)}
        return Wiring(volumes=volumes, restart_policies=_OVERWRITTEN, has_rendezvous=True)
    slots, hosts = spec["slotsPerWorker"], workers + spec["runLauncherAsWorker"].flag()
    # The other implementations start more ranks than there are slots.
    is_open_mpi = spec["mpiImplementation"].text() in ("", "OpenMPI")
    return Wiring(
        volumes={EACH_ROLE: ("ssh-auth",), LAUNCHER: (_HOSTFILE_VOLUME,)},
        restart_policies=_OVERWRITTEN,
        has_rendezvous=True,
        hostfile=Hostfile(LAUNCHER, hosts, slots.integer(1), slots) if is_open_mpi else None,
    )


def _torch_variables(spec: Field, pods: dict[str, int]) -> dict[str, Given | None]:
    elastic, total = spec["elasticPolicy"], sum(pods.values())
    nodes = Given(str(total), spec["pytorchReplicaSpecs"], "the operator")
    if lower := elastic["minReplicas"] or elastic["maxReplicas"]:
        upper = elastic["maxReplicas"] or lower
        nodes = Given(f"{lower.integer()}:{upper.integer()}", lower, "elasticPolicy")
    elif elastic:
        source = "with no range, elasticPolicy counts only the workers, and so"
        nodes = Given(str(pods.get(WORKER, 0)), elastic, source)
    stated = spec["nprocPerNode"]
    processes = Given(stated.text("auto"), stated, "nprocPerNode")
    if MASTER not in pods and not elastic:  # It names no place to meet, so each may work alone.
        return {PROCESSES_VARIABLE: processes}
    variables: dict[str, Given | None] = {}
    if MASTER in pods:
        size = total * (number_in(processes.text) or 1)
        variables = dict.fromkeys(("RANK", "MASTER_ADDR", "MASTER_PORT"))
        variables["WORLD_SIZE"] = Given(str(size), stated, "the operator")
    if older := elastic["nProcPerNode"]:
        processes = Given(str(older.integer()), older, "nProcPerNode")
    # An autoscaler brings the workers into the range.
    is_open = elastic["metrics"] or elastic["standalone"].flag()
    return variables | {NODES_VARIABLE: None if is_open else nodes, PROCESSES_VARIABLE: processes}
