"""What an operator does by itself so that a workload's pods can work together."""

from collections.abc import Collection, Mapping

from webhook.kube.fields import ABSENT, EMPTY, Field
from webhook.model.workload import EACH_ROLE, Bound, Role
from webhook.structs import Part, Struct

ANY_RESTART = ("", "Always", "OnFailure", "Never")
# torchrun reads these where it is not given the flag.
NODES_VARIABLE, PROCESSES_VARIABLE = "PET_NNODES", "PET_NPROC_PER_NODE"


class Given(Struct, frozen=True):
    """A value that a launcher is given, and where it comes from."""

    text: str
    at: Field
    source: str  # The flag or the field, as a message names it.


class Hostfile(Struct, frozen=True):
    """The hosts that the operator lists for Open MPI."""

    role: str  # Only its pods are given the file.
    hosts: int
    slots: int  # Of each.
    at: Field  # It sets the slots.


class Wiring(Part, frozen=True, kw_only=True):
    """A kind states this among its workload's parts. Mappings are by role, or by EACH_ROLE."""

    is_known: bool = True  # False: its operator may add anything.
    volumes: Mapping[str, Collection[str]] = EMPTY  # It adds these, so pods may mount them.
    # What a template's restartPolicy may be. With no value, the operator overwrites it.
    restart_policies: Mapping[str, tuple[str, ...]] = EMPTY
    mounts_shared_memory: bool = False
    needs_dns: Collection[str] = ()  # These roles look others up, with the template's dnsPolicy.
    has_rendezvous: bool = False  # It has the pods connect to each other as they start.
    # It sets these over a container's own. None stands for a value that differs from pod to pod.
    variables: Mapping[str, Given | None] = EMPTY
    hostfile: Hostfile | None = None
    hosts: Mapping[str, Bound] = EMPTY  # The pods of one replica, where it is told that number.
    # The job's own command, args and env, for a role and a container of another object.
    program: Field = ABSENT
    program_in: tuple[str, str] = ("", "")
    # That container's outline. The job's command and args each replace it, and its env is merged.
    inherited: Field = ABSENT

    def volumes_of(self, role: Role) -> set[str]:
        return {*self.volumes.get(role.name, ()), *self.volumes.get(EACH_ROLE, ())}

    def restart_policies_of(self, role: Role) -> tuple[str, ...]:
        usual = self.restart_policies.get(EACH_ROLE, ANY_RESTART if self.is_known else ())
        return self.restart_policies.get(role.name, usual)


UNKNOWN_WIRING = Wiring(is_known=False)
