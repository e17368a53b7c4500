"""Completing `schedulingPolicy.minResources`, which replaces the operator's own sum."""

from collections.abc import Iterable, Sequence

from webhook.capacity.supply import fit_of
from webhook.capacity.unlisted import unlisted_resources
from webhook.cluster.core import NODE
from webhook.contracts import Context, View
from webhook.kube.pods import defaulted, effective_request, quantities, read_pod
from webhook.kube.quantity import ZERO
from webhook.kube.resources import Resources, render, times, total
from webhook.model.gang import Gang, Group
from webhook.model.topology import CLUSTER
from webhook.model.workload import Injection, Place, Role
from webhook.pairs.shared.kubeflow_groups import OperatorGroup
from webhook.planning.gangs import is_measurable
from webhook.workloads.kubeflow.kinds import MIN_RESOURCES, WORKER
from webhook.workloads.kubeflow.reading import KubeflowJob

Pods = tuple[int, Resources]  # So many pods, and what one of them requests.


def _requested(role: Role) -> Resources:
    """LimitRanges and RuntimeClasses are left out, since they can change with no review."""
    return effective_request(defaulted(read_pod(role.spec), ()))


def _counted_by_operator(role: Role, job: KubeflowJob) -> Resources:
    """Both skip init containers. Training Operator also skips limits beside any request."""
    containers = (each.resources for each in read_pod(role.spec).containers if not each.is_init)
    if job.framework.is_mpi_operator:
        return total(quantities({**each.limits, **each.requests}) for each in containers)
    return total(quantities(each.requests or each.limits) for each in containers)


def _least(offered: Sequence[Pods], members: int) -> Resources:
    """Return what any choice of so many pods requests at least, resource by resource."""

    def cheapest(name: str) -> Iterable[Resources]:
        left = members
        for each, pods in sorted((requests.get(name, ZERO), pods) for pods, requests in offered):
            yield times({name: each}, min(pods, left))
            left -= pods

    names = {name for _, requests in offered for name in requests}
    return total(part for name in names for part in cheapest(name))


def _candidates(job: KubeflowJob, members: int) -> list[tuple[int, Role]]:
    """Return the pods that can make up the minimum, however the job is scaled later."""
    return [
        (members if job.framework.has_scale and role.name == WORKER else role.pods, role)
        for role in job.workload.roles
        if not role.waits
    ]


def _operators_total(job: KubeflowJob, members: int) -> Resources:
    if job.framework.is_mpi_operator:  # It always counts the launcher, even a late one.
        return total(
            times(_counted_by_operator(role, job), members - 1 if role.name == WORKER else 1)
            for role in job.workload.roles
        )
    offered = [(pods, _counted_by_operator(role, job)) for pods, role in _candidates(job, members)]
    return _least(offered, members)


def _is_safe_to_fix(job: KubeflowJob) -> bool:
    """Return whether a total stays true for as long as the PodGroup exists."""
    if job.framework.has_scale and not job.policy["minAvailable"]:
        return False  # The scale subresource would shrink the gang, and leave our total behind.
    # Otherwise MPI Operator keeps a finished job's PodGroup, for which Volcano may reserve room.
    is_cleaned = job.spec["runPolicy", "cleanPodPolicy"].text() in ("Running", "All")
    return is_cleaned or not job.framework.is_mpi_operator


def _outgrows_cluster(needed: Resources, gang: Gang, context: Context) -> bool:
    """A total above what the nodes list would hold back pods that could get more than that."""
    if not unlisted_resources(context.cluster).isdisjoint(needed):
        return True
    if not context.cluster[NODE].complete:
        return False
    fit = fit_of(Group(gang.name, at_least=needed), gang.topology.root, nodes=context.cluster[NODE])
    return fit is None or not fit.holds_at(CLUSTER.rank)


def inject_total(view: View, context: Context) -> Injection:
    workload, gang, parts = view.workload, view.gang, view.pairing.parts
    job = next((part.job for part in parts if isinstance(part, OperatorGroup)), None)
    if job is None or job.policy["minResources"] or workload.runs_elsewhere:
        return {}
    members = job.policy["minAvailable"].integer(job.pods)
    can_start = 0 < members <= sum(role.pods for role in workload.roles if not role.waits)
    if not (can_start and is_measurable(workload) and _is_safe_to_fix(job)):
        return {}
    needed = _least([(pods, _requested(r)) for pods, r in _candidates(job, members)], members)
    counted = _operators_total(job, members)
    lacks = any(quantity > counted.get(name, ZERO) for name, quantity in needed.items())
    if not lacks or _outgrows_cluster(needed, gang, context):
        return {}
    return {Place(MIN_RESOURCES): render(needed)}
