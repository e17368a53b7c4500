"""What Kueue's Workloads and ClusterQueues say about the present."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from webhook.contracts import Context
from webhook.kube.conditions import conditions_of
from webhook.kube.fields import Field, Json
from webhook.kube.kinds import Ref
from webhook.kube.patch import put
from webhook.kube.quantity import ZERO, Quantity
from webhook.kube.resources import amount, read_resources, total
from webhook.model.waiting import Cause, GroupStatus, Statement
from webhook.schedulers.kueue.kinds import CLUSTER_QUEUE, WORKLOAD
from webhook.schedulers.kueue.objects import Slot

# A message has a clause for each flavor, so what can pass comes before what cannot.
_CAUSES: tuple[tuple[Cause, tuple[str, ...]], ...] = (
    ("quota", ("insufficient unused quota", "WaitingForQuota")),
    ("nodes-full", ("allow to fit", "allows to fit", "TopologyPlacementFailed")),
    ("never-starts", ("maximum capacity", "ExceedsMaxQuota", "NoMatchingFlavor", "unavailable in")),
    ("never-starts", ("doesn't exist", "is inactive", "Misconfigured", "doesn't match")),
)


def _word(workload: Field) -> Statement | None:
    conditions = {each.get("type"): each for each in conditions_of(workload.value)}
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
            f"it has quota, and waits to be admitted ({', '.join(states) or 'no check'})"
        )
    text = str(reserved.get("message") or reserved.get("reason"))
    said = f"{reserved.get('reason')} {text}"
    return Statement(
        text, next((c for c, marks in _CAUSES if any(m in said for m in marks)), "other")
    )


def _reserved(workload: Field) -> Iterator[tuple[Slot, Quantity]]:
    if not WORKLOAD.endings.of(workload.value):
        for pod_set in workload["status", "admission", "podSetAssignments"].each():
            for resource, quantity in read_resources(pod_set["resourceUsage"]).items():
                yield (pod_set["flavors", resource].text(), resource), quantity


def read_status(workload: Field) -> GroupStatus:
    queue = workload["status", "admission", "clusterQueue"].text()
    if WORKLOAD.endings.of(workload.value):
        return GroupStatus(workload.value)
    held = total({resource: quantity} for (_, resource), quantity in _reserved(workload))
    return GroupStatus(workload.value, queue, _word(workload), held, bool(queue))


def unused_quota(groups: Sequence[GroupStatus], context: Context) -> dict[Ref, Json]:
    """A queue that borrows gets a quota below zero, which takes that much from its cohort."""
    counted: dict[str, Counter[Slot]] = defaultdict(Counter)
    for group in groups:
        for slot, quantity in _reserved(Field(group.obj)):
            counted[group.queue][slot] += quantity.nanos
    changed = {}
    for ref, stored in context.cluster[CLUSTER_QUEUE].objects.items():
        used = counted[ref.name]
        for flavor in stored.field["status", "flavorsReservation"].each():
            for each in flavor["resources"].each():  # The status knows of all namespaces.
                slot = flavor["name"].text(), each["name"].text()
                used[slot] = max(used[slot], (amount(each["total"].value) or ZERO).nanos)
        changed[ref] = stored.obj
        for of_resources in stored.field["spec", "resourceGroups"].each():
            for flavor in of_resources["flavors"].each():
                for each in flavor["resources"].each():
                    taken = used[flavor["name"].text(), each["name"].text()]
                    nominal = amount(each["nominalQuota"].value) or ZERO
                    left = str(Quantity(nominal.nanos - taken))
                    changed[ref] = put(changed[ref], (*each.path, "nominalQuota"), left)
    return changed
