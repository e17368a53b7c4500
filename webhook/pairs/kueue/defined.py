"""A kind that a definition describes, on Kueue."""

from collections.abc import Iterable

from webhook.contracts import Context, Pair
from webhook.kube.kinds import Kind
from webhook.model.workload import Workload
from webhook.schedulers.kueue.integration import KUEUE
from webhook.schedulers.kueue.pairing import KueuePairing

_MAY_BE_UNMANAGED = "This holds if Kueue manages the kind, and its GangKind has no `suspend`."


def _pairing(workload: Workload, _: Context) -> KueuePairing | None:
    """Kueue holds a job back by suspending it, and none of its own webhooks sees such a kind."""
    if workload.is_estimate:
        return None
    doubt = "" if workload.kind.suspend_path else _MAY_BE_UNMANAGED
    return KueuePairing(checks_groups=False, first_index=None, doubt=doubt)


def pair_of(kinds: Iterable[Kind]) -> Pair:
    return Pair(tuple(kinds), KUEUE, _pairing)
