"""A LeaderWorkerSet on Kueue, to which each template is a pod set."""

from webhook.contracts import Context, Pair
from webhook.model.workload import Workload, read_role
from webhook.schedulers.kueue.integration import KUEUE
from webhook.schedulers.kueue.keys import GROUP_NAME
from webhook.schedulers.kueue.pairing import KueuePairing
from webhook.structs import replace
from webhook.workloads.lws import LEADER_WORKER_SET, with_roles


def _with_empty_pod_set(workload: Workload, context: Context) -> Workload:
    """A worker template with no pods matters only as the other half of a group of pod sets."""
    at = workload.obj["spec", "leaderWorkerTemplate", "workerTemplate"]
    has_worker = any(role.name == "worker" for role in workload.roles)
    if has_worker or not at["metadata", "annotations", GROUP_NAME]:
        return workload
    worker = read_role("worker", at, at["spec"], at["metadata"], 0)
    added = with_roles(workload.obj, [worker], context).roles
    return replace(workload, roles=workload.roles + added)


def _pairing(_workload: Workload, _context: Context) -> KueuePairing:
    return KueuePairing(first_index=1)  # The leader has index 0.


PAIR = Pair((LEADER_WORKER_SET,), KUEUE, _pairing, amend=_with_empty_pod_set)
