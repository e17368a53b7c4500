"""What Kueue's Workloads and ClusterQueues say about the present."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from webhook.capacity.holdings import Holdings
from webhook.cluster.indexes import index
from webhook.cluster.state import Collection
from webhook.contracts import Context
from webhook.kube.conditions import conditions_of
from webhook.kube.fields import Field, Json
from webhook.kube.kinds import Ref
from webhook.kube.patch import put
from webhook.kube.quantity import ZERO, Quantity
from webhook.kube.resources import amount, read_resources, total
from webhook.model.waiting import Allotment, Cause, GroupStatus, Pin, Statement
from webhook.schedulers.kueue.kinds import CLUSTER_QUEUE, FLAVOR, WORKLOAD
from webhook.schedulers.kueue.objects import Slot, read_quota_owner

# A message has a clause for each flavor, so what can pass comes before what cannot.
_CAUSES: tuple[tuple[Cause, tuple[str, ...]], ...] = (
    ("quota", ("insufficient unused quota", "WaitingForQuota")),
    ("nodes-full", ("allow to fit", "allows to fit", "TopologyPlacementFailed")),
    ("behind", ("to be in PodsReady condition",)),
    ("never-starts", ("maximum capacity", "ExceedsMaxQuota", "NoMatchingFlavor", "unavailable in")),
    ("never-starts", ("doesn't exist", "Misconfigured", "doesn't match")),
    ("held", ("is inactive", "is stopped")),
)
_TO_THE_BACK = ("PodsReadyTimeout", "AdmissionCheck")


def _word(workload: Field) -> Statement | None:
    conditions = {str(each.get("type")): each for each in conditions_of(workload.value)}
    if workload["spec", "active"].value is False:
        why = conditions.get("Evicted", {}).get("message") or "spec.active is false"
        return Statement(f"the Workload is deactivated: {why}", "suspended")
    reserved = conditions.get("QuotaReserved")
    if conditions.get("Admitted", {}).get("status") == "True" or reserved is None:
        return None
    if reserved.get("status") == "True":
        checks = workload["status", "admissionChecks"].each()
        states = (f"{c['name'].text()} is {c['state'].text()}" for c in checks)
        return Statement(
            f"it has quota, and waits to be admitted ({', '.join(states) or 'no check'})",
            "held" if checks else "other",
        )
    text = str(reserved.get("message") or reserved.get("reason"))
    said = f"{reserved.get('reason')} {text}"
    return Statement(
        text, next((c for c, marks in _CAUSES if any(m in said for m in marks)), "other")
    )


def _assignments(workload: Field) -> Iterator[tuple[Field, int, dict[str, Quantity]]]:
    """Yield each pod set with its count and its usage, less that of the pods that have ended."""
    status = workload["status"]
    done = {e["name"].text(): e["count"].integer(0) for e in status["reclaimablePods"].each()}
    sizes = {e["name"].text(): e["count"].integer(0) for e in workload["spec", "podSets"].each()}
    for each in status["admission", "podSetAssignments"].each():
        name, admitted = each["name"].text(), max(each["count"].integer(1), 1)
        left = max(min(admitted, sizes.get(name, admitted) - done.get(name, 0)), 0)
        usage = read_resources(each["resourceUsage"]).items()
        yield each, left, {key: Quantity(has.nanos * left // admitted) for key, has in usage}


def _reserved(workload: Field) -> Iterator[tuple[Slot, Quantity]]:
    if not WORKLOAD.endings.of(workload.value):
        for pod_set, _, usage in _assignments(workload):
            for resource, quantity in usage.items():
                yield (pod_set["flavors", resource].text(), resource), quantity


def _domains(assignment: Field) -> Iterator[tuple[tuple[str, ...], int]]:
    """Yield the label values and the pod count of each. v1beta2 stores them by column."""
    for domain in assignment["domains"].each():
        yield domain["values"].texts(), domain["count"].integer(0)
    for part in assignment["slices"].each():
        columns = [_column(each) for each in part["valuesPerLevel"].each()]
        counts = [each.integer(0) for each in part["podCounts", "individual"].each()]
        counts = counts or [part["podCounts", "universal"].integer(0)]
        for row in range(max([len(counts), *map(len, columns)])):
            yield tuple(each[row % len(each)] for each in columns), counts[row % len(counts)]


def _column(values: Field) -> list[str]:
    each = values["individual"]
    prefix, suffix = each["prefix"].text(), each["suffix"].text()
    return [prefix + root + suffix for root in each["roots"].texts()] or [
        values["universal"].text()
    ]


def _pins(workload: Field) -> Iterator[Pin]:
    for pod_set, pods, usage in _assignments(workload):
        levels = pod_set["topologyAssignment", "levels"].texts()
        for values, count in _domains(pod_set["topologyAssignment"]) if pods else ():
            amounts = {name: each.nanos * count // pods for name, each in usage.items()}
            yield Pin(dict(zip(levels, values, strict=False)), amounts)


def _requeued_at(workload: Field) -> str:
    """These two evictions send a Workload to the back of its queue."""
    evictions = (c for c in conditions_of(workload.value) if c.get("reason") in _TO_THE_BACK)
    return next(
        (str(c.get("lastTransitionTime")) for c in evictions if c.get("status") == "True"), ""
    )


def read_status(workload: Field) -> GroupStatus:
    queue = workload["status", "admission", "clusterQueue"].text()
    if WORKLOAD.endings.of(workload.value):
        return GroupStatus(workload.value)
    return GroupStatus(
        workload.value,
        queue,
        _word(workload),
        total({resource: quantity} for (_, resource), quantity in _reserved(workload)),
        bool(queue),
        pins=tuple(_pins(workload)),
        priority=workload["spec", "priority"].integer(0),
        requeued_at=_requeued_at(workload),
    )


def without_flavors(job: Json, status: GroupStatus, context: Context) -> Json:
    """Kueue adds the node labels of the flavors that it chose. The Workload has the job's own."""
    workload = Field(status.obj)
    flavors = (context.cluster.find(FLAVOR, flavor) for (flavor, _), _ in _reserved(workload))
    added = {key for each in flavors if each for key in each.field["spec", "nodeLabels"].mapping()}
    for pod_set in workload["spec", "podSets"].each():
        added -= pod_set["template", "spec", "nodeSelector"].mapping().keys()

    def bare(value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            gone = added if key == "nodeSelector" else ()
            return {name: bare(each, name) for name, each in value.items() if name not in gone}
        return [bare(each) for each in value] if isinstance(value, list) else value

    return {**job, "spec": bare(job.get("spec"))} if added else job


def usage_of(groups: Iterable[GroupStatus]) -> dict[str, Counter[Slot]]:
    """Return it by ClusterQueue."""
    counted: dict[str, Counter[Slot]] = defaultdict(Counter)
    for group in groups:
        for slot, quantity in _reserved(Field(group.obj)) if group.queue else ():
            counted[group.queue][slot] += quantity.nanos
    return counted


@index()
def quota_in_use(holdings: Holdings, queues: Collection) -> Mapping[str, Counter[Slot]]:
    counted, gone = usage_of(holdings.groups.values()), usage_of(holdings.ended)
    for ref, stored in queues.objects.items():
        used = counted[ref.name]
        for flavor in stored.field["status", "flavorsReservation"].each():
            for each in flavor["resources"].each():  # The status knows of all namespaces.
                slot = flavor["name"].text(), each["name"].text()
                stated = (amount(each["total"].value) or ZERO).nanos
                used[slot] = max(used[slot], stated - gone[ref.name][slot])
    return counted


def unused_quota(holdings: Holdings, context: Context) -> dict[Ref, Json]:
    """A queue that borrows gets a quota below zero, which takes that much from its cohort."""
    queues, changed = context.cluster[CLUSTER_QUEUE], {}
    used = quota_in_use(holdings, queues)
    for ref, stored in queues.objects.items():
        changed[ref] = stored.obj
        for of_resources in stored.field["spec", "resourceGroups"].each():
            for flavor in of_resources["flavors"].each():
                for each in flavor["resources"].each():
                    taken = used[ref.name][flavor["name"].text(), each["name"].text()]
                    nominal = amount(each["nominalQuota"].value) or ZERO
                    left = str(Quantity(nominal.nanos - taken))
                    changed[ref] = put(changed[ref], (*each.path, "nominalQuota"), left)
    return changed


def allotments(holdings: Holdings, context: Context) -> Iterator[Allotment]:
    queues = context.cluster[CLUSTER_QUEUE]
    used = quota_in_use(holdings, queues)
    flavors = context.cluster[FLAVOR].objects.items()
    labels = {ref.name: each.field["spec", "nodeLabels"].strings() for ref, each in flavors}
    for _, queue in queues.read_all(read_quota_owner)[0]:
        for (flavor, resource), quota in queue.quotas.items():
            more = quota.borrowing_limit if queue.cohort else 0
            yield Allotment(
                queue.name,
                queue.cohort,
                resource,
                quota.nominal,
                None if more is None else quota.nominal + more,
                used[queue.name][flavor, resource],
                flavor,
                labels.get(flavor, {}),
            )
