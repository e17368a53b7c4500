"""What YuniKorn must be told about a kind."""

from webhook.model.workload import Pairing, Place, Workload
from webhook.schedulers.yunikorn.kinds import NAME


class YuniKornPairing(Pairing, frozen=True, kw_only=True):
    queue: tuple[Place, ...] = ()  # Where the operator reads the queue that it gives the pods.
    operator_makes_groups: bool = False  # It writes the task groups, from the roles' minimums.


def pairing_of(workload: Workload) -> YuniKornPairing:
    return workload.pairing(NAME, YuniKornPairing)
