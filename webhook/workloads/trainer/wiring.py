"""What Trainer gives its pods, beside what their JobSet does."""

from webhook.kube.fields import ABSENT, Field
from webhook.kube.quantity import NANO
from webhook.model.wiring import NODES_VARIABLE, PROCESSES_VARIABLE, Given, Hostfile, Wiring
from webhook.model.workload import EACH_ROLE, Role, Workload
from webhook.structs import replace
from webhook.workloads.jobset.wiring import jobset_wiring
from webhook.workloads.trainer.runtime import NODE, TRAINER_STEP, Runtime, step_of

_LAUNCHER = "launcher"
_VOLUMES = {
    "mpi": ("mpi-ssh-auth", "mpi-hostfile"),
    "flux": ("flux-install", "flux-curve", "spack-install", "shared-memory"),
}


def trainer_wiring(job: Workload, runtime: Runtime, inherited: Field) -> Wiring:
    plain, policy = jobset_wiring(runtime.jobset, job.roles), runtime.ml_policy
    trainer = ABSENT if job.is_template else job.obj["spec", "trainer"]
    added = [name for key, names in _VOLUMES.items() if policy[key] for name in names]
    role = next((each for each in job.roles if step_of(each) == TRAINER_STEP), None)
    return replace(
        plain,
        volumes={EACH_ROLE: [*plain.volumes[EACH_ROLE], "kubeflow-trainer-token", *added]},
        mounts_shared_memory=bool(policy["flux"]),
        needs_dns={each.name for each in job.roles if each is role or each.is_main},
        has_rendezvous=True,
        variables=_torch_variables(trainer, role) if role and trainer and policy["torch"] else {},
        hostfile=_hostfile(job, trainer, runtime) if policy["mpi"] else None,
        program=trainer,
        program_in=(role.name if role else "", NODE),
        inherited=inherited,
    )


def _torch_variables(trainer: Field, role: Role) -> dict[str, Given | None]:
    stated = trainer["numProcPerNode"]
    return {
        NODES_VARIABLE: Given(str(role.pods), trainer["numNodes"], "numNodes"),
        PROCESSES_VARIABLE: Given(str(stated.value), stated, "numProcPerNode") if stated else None,
    }


def _hostfile(job: Workload, trainer: Field, runtime: Runtime) -> Hostfile | None:
    policy, stated = runtime.ml_policy["mpi"], trainer["numProcPerNode"]
    slots = (stated or policy["numProcPerNode"] or Field(1)).value
    if type(slots) is not int or policy["mpiImplementation"].text("OpenMPI") != "OpenMPI":
        return None
    if slots == 1 and not stated:  # Trainer then gives each GPU a slot.
        requests = (each for role in job.roles for each in role.requests.items())
        slots = max([1, *(asked.nanos // NANO for name, asked in requests if "gpu" in name)])
    hosts = sum(role.pods for role in job.roles if role.is_main) + runtime.launcher_is_node
    return Hostfile(_LAUNCHER, hosts, slots, stated)
