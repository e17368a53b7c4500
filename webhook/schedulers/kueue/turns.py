"""Whose turn it is in Kueue: stopped queues, strict order, and whom a job may preempt."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from webhook.capacity.holdings import Holdings
from webhook.cluster.indexes import index
from webhook.cluster.priorities import priority_of
from webhook.cluster.state import Collection
from webhook.contracts import Context, Waiting
from webhook.kube.fields import Field, Json
from webhook.kube.kinds import Ref
from webhook.model.waiting import Applicant, Edit, GroupStatus, Obstacle
from webhook.model.wording import counted, listed, quoted
from webhook.schedulers.kueue.assignments import flavor_wants
from webhook.schedulers.kueue.forecast import QueuedPodSets
from webhook.schedulers.kueue.keys import POD_SET_KEYS
from webhook.schedulers.kueue.kinds import (
    CLUSTER_QUEUE,
    LOCAL_QUEUE,
    PRIORITY_LABEL,
    WORKLOAD,
    WORKLOAD_PRIORITY,
)
from webhook.schedulers.kueue.objects import QuotaOwner, Slot, read_local_queue
from webhook.schedulers.kueue.queues import cohorts_in
from webhook.schedulers.kueue.waiting import (
    allotments,
    quota_in_use,
    read_status,
    unused_quota,
    usage_of,
    without_flavors,
)

Turn = tuple[int, str]

_LATEST = "~"  # It sorts after any time of creation.


def _queued(applicant: Applicant) -> QueuedPodSets | None:
    return next((each for each in applicant.parts if isinstance(each, QueuedPodSets)), None)


def _spec(queue: QuotaOwner, context: Context) -> Field:
    stored = context.cluster.find(CLUSTER_QUEUE, queue.name)
    return (stored.field if stored else Field({}))["spec"]


def _turn(applicant: Applicant, queued: QueuedPodSets, context: Context) -> Turn:
    if applicant.groups:
        return max(group.turn for group in applicant.groups.values())
    name = queued.workload.metadata.label(PRIORITY_LABEL).text()
    if stored := context.cluster.find(WORKLOAD_PRIORITY, name):
        return -stored.field["value"].integer(0), _LATEST
    name = next((each.text() for each in applicant.gang.priority_classes), "")
    priority = priority_of(name, context.cluster)
    return -priority.value if priority else 0, _LATEST


@index()
def _lines(holdings: Holdings, local_queues: Collection) -> Mapping[str, list[tuple[Turn, Ref]]]:
    """Return the Workloads that wait in each ClusterQueue, in their order."""
    leads_to = dict(local_queues.read_all(read_local_queue)[0])
    lines = defaultdict(list)
    for ref, group in reversed(holdings.by_queue.get("", ())):
        spec = Field(group.obj)["spec"]
        local = leads_to.get(Ref(LOCAL_QUEUE, ref.namespace, spec["queueName"].text()))
        is_active = spec["active"].value is not False and not WORKLOAD.endings.of(group.obj)
        if local and is_active and not local.is_stopped:
            lines[local.cluster_queue].append((group.turn, ref))
    return lines


def _among_equals(group: GroupStatus) -> tuple[bool, str]:
    """Times are in whole seconds. Kueue has written on the one that it tries, and goes by uid."""
    return not group.word, Field(group.obj)["metadata", "uid"].text()


def _obstacles(applicant: Applicant, holdings: Holdings, context: Context) -> Iterator[Obstacle]:
    queued, own = _queued(applicant), applicant.groups.values()
    if queued is None or (own and all(group.is_admitted for group in own)):
        return
    local, queue = queued.route.local, queued.route.queue
    for kind, each in ((LOCAL_QUEUE, local), (CLUSTER_QUEUE, queue)):
        if each and each.is_stopped:
            ref = Ref(kind, context.namespace if kind.namespaced else "", each.name)
            yield Obstacle(
                "held",
                f"It is held: {kind.name} {quoted(each.name)} is stopped, and admits no job.",
                f"Ask an operator to set the stopPolicy of {ref} to None.",
                f"queue {each.name}",
                edit=Edit((ref,), ("spec", "stopPolicy"), "None"),
            )
    if queue is None or _spec(queue, context)["queueingStrategy"].text() != "StrictFIFO":
        return
    line = _lines(holdings, context.cluster[LOCAL_QUEUE]).get(queue.name, [])
    place = bisect_left(line, _turn(applicant, queued, context), key=lambda each: each[0])
    turn, ahead = _turn(applicant, queued, context), [ref for _, ref in line[:place]]
    mine = min(map(_among_equals, own), default=(True, _LATEST))
    equals = (ref for each, ref in line[place:] if each == turn)
    ahead += (ref for ref in equals if _among_equals(holdings.groups[ref]) < mine)
    if ahead := [ref for ref in ahead if ref not in applicant.groups]:
        yield Obstacle(
            "behind",
            f"It is number {len(ahead) + 1} in ClusterQueue {quoted(queue.name)}, which is "
            f"StrictFIFO, so it cannot pass the {counted(len(ahead), 'job')} ahead of it.",
            "Wait for its turn, or give it a higher priority.",
            f"the order of queue {queue.name}",
            ahead=tuple(ahead),
        )


def _victims(applicant: Applicant, holdings: Holdings, context: Context) -> Iterator[Ref]:
    queued = _queued(applicant)
    if queued is None or (queue := queued.route.queue) is None:
        return
    policy, turn = _spec(queue, context)["preemption"], _turn(applicant, queued, context)
    priority, borrowing = -turn[0], policy["borrowWithinCohort"]
    may_borrow = borrowing["policy"].text() == "LowerPriority"

    def is_below(group: GroupStatus, rule: str) -> bool:
        is_newer = rule == "LowerOrNewerEqualPriority" and group.turn > turn
        return rule == "Any" or is_newer or (rule != "Never" and group.priority < priority)

    rule, own = policy["withinClusterQueue"].text("Never"), holdings.by_queue.get(queue.name, ())
    lower = {ref: group for ref, group in own if is_below(group, rule)}
    if may_borrow or _is_within_quota(queued, queue, Counter()):
        yield from lower
    used = quota_in_use(holdings, context.cluster[CLUSTER_QUEUE])
    stays = used[queue.name] - usage_of(lower.values())[queue.name]
    rule, most = policy["reclaimWithinCohort"].text("Never"), None
    if not _is_within_quota(queued, queue, stays):
        rule = "LowerPriority" if may_borrow else "Never"
        most = borrowing["maxPriorityThreshold"].integer()
    for other in _neighbours(queue, context):
        excess = used[other.name] - Counter({s: q.nominal for s, q in other.quotas.items()})
        for ref, group in holdings.by_queue.get(other.name, ()):
            usage = usage_of([group])[other.name]
            is_borrowed = any(slot in queue.quotas and usage[slot] for slot in excess)
            if is_borrowed and is_below(group, rule) and (most is None or group.priority <= most):
                excess -= usage
                yield ref


def _is_within_quota(queued: QueuedPodSets, queue: QuotaOwner, used: Counter[Slot]) -> bool:
    """Return whether it could have flavors without borrowing."""
    left = {slot: quota.nominal - used[slot] for slot, quota in queue.quotas.items()}
    wants = flavor_wants(queued.requests, queued.route)
    return all(any(not want.why_not(name, left) for name in want.flavors) for want in wants)


def _neighbours(queue: QuotaOwner, context: Context) -> list[QuotaOwner]:
    cohorts = cohorts_in(context.cluster)
    root = [each.name for each in cohorts.above(queue)[-1:]]
    others = (each for each in cohorts.queues.values() if root and each.name != queue.name)
    return [each for each in others if [c.name for c in cohorts.above(each)[-1:]] == root]


def _overlooks(
    applicant: Applicant, ended: Sequence[GroupStatus], pods: Sequence[Json], context: Context
) -> str:
    """Kueue tries a job again when one of its own cohort ends, or a pod that it had not pinned."""
    queued = _queued(applicant)
    is_set_aside = any(each.word and not each.is_admitted for each in applicant.groups.values())
    if not (queued and (queue := queued.route.queue) and is_set_aside and ended):
        return ""
    near = {queue.name, *(each.name for each in _neighbours(queue, context))}
    is_strict = _spec(queue, context)["queueingStrategy"].text() == "StrictFIFO"  # It keeps trying.
    notes = (Field(pod)["metadata", "annotations"].mapping() for pod in pods)
    has_unpinned = any(each.keys().isdisjoint(POD_SET_KEYS) for each in notes)
    if is_strict or has_unpinned or any(each.queue in near for each in ended):
        return ""
    return (
        "Kueue does not try a job again when a job of another cohort leaves its nodes. "
        "Once there is room, delete this job and create it again."
    )


def _level_costs(applicant: Applicant, _: Context) -> Iterator[str]:
    if (queued := _queued(applicant)) is None or not queued.main.written:
        return
    main = queued.main
    if plain := [f.name for f in queued.route.flavors.values() if f.is_known and not f.topology]:
        yield f"rules out the flavors that have no topology ({listed(plain)})"
    if tied := [r.role.name for r in queued.requests if r is not main and r.unit == main.unit]:
        yield f"ties {listed(tied)} to the flavor and the domain of {main.role.name}"


WAITING = Waiting(
    WORKLOAD,
    read_status,
    queue_kind=CLUSTER_QUEUE,
    unused=unused_quota,
    allotments=allotments,
    obstacles=_obstacles,
    victims=_victims,
    overlooks=_overlooks,
    unadmitted=without_flavors,
    level_costs=_level_costs,
)
