"""What KAI's PodGroups and Queues say about the present, and whom it evicts for a gang."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress

from webhook.capacity.holdings import (
    Holdings,
    Sharer,
    above_share,
    held,
    in_use,
    nanos_of,
    requested,
    scarce_first,
    shared_out,
    summed,
)
from webhook.capacity.queues import path_to_root
from webhook.cluster.core import NODE, allocatable_in
from webhook.cluster.priorities import priority_of
from webhook.contracts import Context, Waiting
from webhook.kube.fields import Field, Json
from webhook.kube.kinds import Ref
from webhook.kube.patch import get, put
from webhook.kube.resources import Resources, read_resources
from webhook.model.finding import Unknown
from webhook.model.waiting import Allotment, Applicant, Cause, GroupStatus, Statement
from webhook.schedulers.kai.kinds import POD_GROUP, QUEUE
from webhook.schedulers.kai.preemptibility import Standing, why_non_preemptible
from webhook.schedulers.kai.queues import UNITS, QueuedGang, queue_tree, quota_tree

_USUAL_CLASS = "train"  # The pod-grouper gives it to a job that names none.
_CAUSES: dict[str, Cause] = {
    "QueueDoesNotExist": "never-starts",
    "OverLimit": "quota",
    "NonPreemptibleOverQuota": "quota",
    "PodSchedulingErrors": "nodes-full",
}


def _read(group: Field) -> GroupStatus:
    word = None
    for condition in group["status", "schedulingConditions"].each()[-1:]:
        reasons = [each["reason"].text() for each in (*condition["reasons"].each(), condition)]
        cause: Cause = next((c for reason, c in _CAUSES.items() if reason in reasons), "other")
        if condition["status"].text("True") == "True":
            word = Statement(condition["message"].text() or reasons[0], cause)
    return GroupStatus(group.value, group["spec", "queue"].text(), word)


def _stays(group: GroupStatus, context: Context) -> bool:
    spec = Field(group.obj)["spec"]
    with suppress(Unknown):
        standing = Standing(spec["preemptibility"].text(), spec["priorityClassName"].text())
        return bool(why_non_preemptible(standing, context))
    return False


def _unused(holdings: Holdings, context: Context) -> dict[Ref, Json]:
    """All that runs counts against a limit, and what cannot be preempted against a quota."""

    def staying(group: GroupStatus) -> Resources:
        return group.held if group.held and _stays(group, context) else {}

    changed = {ref: stored.obj for ref, stored in context.cluster[QUEUE].objects.items()}
    for bound, status, measure in (
        ("limit", "allocated", held),
        ("quota", "allocatedNonPreemptible", staying),
    ):
        stated = {
            ref.name: read_resources(Field(q)["status", status]) for ref, q in changed.items()
        }
        used = in_use(holdings, queue_tree(context), stated, measure)
        for ref in changed:
            for resource, (key, unit) in UNITS.items():
                at = Field(changed[ref])["spec", "resources", key, bound]
                if type(at.value) in (int, float) and at.value > 0:
                    left = max(at.value - nanos_of(used, ref.name, resource) / unit, 0)
                    changed[ref] = put(changed[ref], at.path, left)
    return changed


def _allotments(holdings: Holdings, context: Context) -> Iterator[Allotment]:
    queues = context.cluster[QUEUE]
    stated = {
        r.name: read_resources(e.field["status", "allocated"]) for r, e in queues.objects.items()
    }
    used, quotas = in_use(holdings, queue_tree(context), stated), quota_tree(context).queues
    for name, queue in queue_tree(context).queues.items():
        for resource in UNITS:
            quota, limit = quotas[name].limits.get(resource), queue.limits.get(resource)
            yield Allotment(
                name,
                queue.parent,
                resource,
                None if quota is None else quota.nanos,
                None if limit is None else limit.nanos,
                nanos_of(used, name, resource),
            )


def _priority(applicant: Applicant, context: Context) -> int:
    if applicant.groups:
        return max(group.priority for group in applicant.groups.values())
    queued = (each for each in applicant.parts if isinstance(each, QueuedGang))
    names = [standing.class_name for each in queued for standing in each.standings]
    found = (priority_of(name, context.cluster) for name in (*names, "", _USUAL_CLASS))
    return next((each.value for each in found if each and each.class_name), 0)


def _sharer(name: str, resource: str, wanted: float, context: Context) -> Sharer:
    (key, unit), stored = UNITS[resource], context.cluster.find(QUEUE, name)

    def number(field: str) -> float:
        value = get(stored and stored.obj, ("spec", "resources", key, field))
        return 0 if type(value) not in (int, float) else math.inf if value < 0 else float(value)

    most, weight = min(wanted, number("limit") * unit), number("overQuotaWeight")
    return Sharer(min(most, number("quota") * unit), most, weight if weight < math.inf else 0)


def _fair_shares(
    applicant: Applicant, path: list[str], resource: str, holdings: Holdings, context: Context
) -> Mapping[str, float]:
    """Each queue gets its quota first, and then by weight a part of what its parent has left."""
    tree, shares = queue_tree(context), dict[str, float]()
    sums, whole = summed(holdings, tree, requested), allocatable_in(context.cluster[NODE])
    is_counted = any(ref in holdings.groups for ref in applicant.groups)
    more = 0 if is_counted else applicant.gang.min_resources[resource].nanos
    for parent in (parents := [""]):
        wants = {
            name: nanos_of(sums, name, resource) + more * (name in path)
            for name, queue in tree.queues.items()
            if queue.parent == parent and name not in shares
        }
        sharers = {name: _sharer(name, resource, n, context) for name, n in wants.items()}
        shares |= shared_out(shares.get(parent, whole.get(resource, 0)), sharers)
        parents += wants.keys() & tree.parents
    return shares


def _victims(applicant: Applicant, holdings: Holdings, context: Context) -> Iterator[Ref]:
    """It preempts lower priorities in the queue, and reclaims from queues above their share."""
    gang, tree = applicant.gang, queue_tree(context)
    path = [queue.name for queue in path_to_root(tree, gang.queue.name if gang.queue else "")]

    def preemptible(queue: str) -> list[tuple[Ref, GroupStatus]]:
        groups = holdings.by_queue.get(queue, ())
        return [(ref, group) for ref, group in groups if group.held and not _stays(group, context)]

    if not path:
        return
    priority = _priority(applicant, context)
    yield from (ref for ref, group in preemptible(path[0]) if group.priority < priority)
    for resource in scarce_first(gang.min_resources.keys() & UNITS.keys())[:1]:
        shares, used = (
            _fair_shares(applicant, path, resource, holdings, context),
            summed(holdings, tree, held),
        )
        wanted = nanos_of(used, path[0], resource) + gang.min_resources[resource].nanos
        for other in holdings.by_queue if wanted <= shares.get(path[0], 0) else ():
            # Queues are compared where their branches part.
            branch = [each.name for each in path_to_root(tree, other) if each.name not in path]
            for top in branch[-1:]:
                excess = nanos_of(used, top, resource) - shares.get(top, 0)
                yield from above_share(preemptible(other), resource, excess)


def _level_costs(applicant: Applicant, _: Context) -> Iterator[str]:
    root = applicant.gang.topology.root
    if root.children and len(root.nodes) > sum(len(each.nodes) for each in root.children):
        yield "rules out the nodes that lack the topology's labels"


WAITING = Waiting(
    POD_GROUP,
    _read,
    "pod-group-name",
    queue_kind=QUEUE,
    unused=_unused,
    allotments=_allotments,
    victims=_victims,
    level_costs=_level_costs,
)
