"""A LeaderWorkerSet on Kueue, to which each template is a pod set."""

from webhook.contracts import Context, Pair, View
from webhook.model.workload import Injection, Workload, annotation, read_role
from webhook.schedulers.kueue.integration import KUEUE
from webhook.schedulers.kueue.keys import GROUP_NAME
from webhook.schedulers.kueue.kinds import GROUP
from webhook.structs import replace
from webhook.workloads.lws import LEADER_WORKER_SET, with_roles

_OFFSET = annotation(f"{GROUP}/pod-index-offset", "worker")


def _with_empty_pod_set(workload: Workload, context: Context) -> Workload:
    """A worker template with no pods matters only as the other half of a group of pod sets."""
    at = workload.obj["spec", "leaderWorkerTemplate", "workerTemplate"]
    has_worker = any(role.name == "worker" for role in workload.roles)
    if has_worker or not at["metadata", "annotations", GROUP_NAME]:
        return workload
    worker = read_role("worker", at, at["spec"], at["metadata"], 0)
    added = with_roles(workload.obj, [worker], context).roles
    return replace(workload, roles=workload.roles + added)


def _inject(view: View, context: Context) -> Injection:
    """Kueue's webhook may have shifted the workers' ranks, which joining the leader does again."""
    wanted = KUEUE.inject(view, context)
    is_shifted_twice = view.workload.at(_OFFSET) and annotation(GROUP_NAME, "worker") in wanted
    return {_OFFSET: "0", **wanted} if is_shifted_twice else wanted


PAIR = Pair((LEADER_WORKER_SET,), KUEUE, amend=_with_empty_pod_set, inject=_inject)
