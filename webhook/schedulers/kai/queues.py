"""KAI's queues in the shared form, and the rules that only they need."""

import math
from collections.abc import Iterator
from decimal import Decimal

from webhook.capacity.queues import Overrun, overruns, path_to_root
from webhook.cluster.indexes import index
from webhook.cluster.state import Collection
from webhook.contracts import Context, check
from webhook.kube.fields import EMPTY, Field, Malformed
from webhook.kube.quantity import NANO, Quantity
from webhook.kube.resources import Resources, total
from webhook.model.finding import Problem, Rule
from webhook.model.gang import Gang
from webhook.model.queue import Queue, QueueRef, QueueTree
from webhook.model.wording import quoted
from webhook.rules.queues import QUEUE_MISSING, QUEUE_TOO_SMALL, queue_too_small
from webhook.schedulers.kai.kinds import NODE_POOL_LABEL, QUEUE
from webhook.schedulers.kai.node_pools import Pool, pool_at, spoken
from webhook.schedulers.kai.preemptibility import Standing, why_non_preemptible
from webhook.structs import Part, replace

DEFAULT_QUEUE = "default-queue"

# KAI's key and its unit in nanos, by resource: GPUs of either make, millicores and megabytes.
UNITS = {
    "nvidia.com/gpu": ("gpu", NANO),
    "amd.com/gpu": ("gpu", NANO),
    "cpu": ("cpu", NANO // 1000),
    "memory": ("memory", NANO * 10**6),
}


class QueuedGang(Part, frozen=True):
    """A gang in a KAI queue, with what decides whether it may go over the queue's quota."""

    gang: Gang
    standings: tuple[Standing, ...]  # Each pod rewrites the PodGroup, so any of these may count.
    pools: list[Pool]
    is_standing_certain: bool = True
    other_gpus: Resources = EMPTY  # What the queue is charged beside the gang's totals.

    @property
    def charged(self) -> Gang:
        return replace(self.gang, min_resources=total([self.gang.min_resources, self.other_gpus]))


def _amounts(obj: Field, bound: str) -> dict[str, Quantity]:
    """To KAI, -1 is unlimited and what is left out is zero."""
    amounts = {}
    for resource, (key, unit) in UNITS.items():
        at = obj["spec", "resources", key, bound]
        number = at.value if at else 0
        if type(number) not in (int, float) or not -math.inf < number < math.inf:
            raise Malformed(at, "a number")
        if number >= 0:
            amounts[resource] = Quantity(int(Decimal(str(number)) * unit))
    return amounts


def _read_queue(obj: Field) -> tuple[Queue, Queue]:
    name, parent = obj["metadata", "name"].text(), obj["spec", "parentQueue"].text()
    return Queue(name, parent, _amounts(obj, "limit")), Queue(name, parent, _amounts(obj, "quota"))


@index()
def _trees(queues: Collection) -> tuple[QueueTree, QueueTree]:
    """By limit, and by quota."""
    readings, complete = queues.read_all(_read_queue)
    return (
        QueueTree({limit.name: limit for _, (limit, _) in readings}, complete),
        QueueTree({quota.name: quota for _, (_, quota) in readings}, complete, limit_noun="quota"),
    )


def queue_tree(context: Context) -> QueueTree:
    return _trees(context.cluster[QUEUE])[0]


def quota_tree(context: Context) -> QueueTree:
    return _trees(context.cluster[QUEUE])[1]


def project_queue(project: Field, pool: Field) -> str:
    """Return the queue of a pod that names only its project."""
    return project.text() + (f"-{pool.text()}" if pool else "")


def queue_ref(
    name: str, at: Field, source: str, context: Context, certain: bool = True
) -> QueueRef:
    tree = queue_tree(context)
    path = path_to_root(tree, name)
    for each in filter(None, (name, *(queue.parent for queue in path))):
        context.cluster.find(QUEUE, each)  # So that a miss is confirmed by a live read.
    return QueueRef(name, at, tree, source, certain)


@check(QUEUE_MISSING, QueuedGang)
def ancestor_missing(queued: QueuedGang, _: Context) -> Iterator[Problem]:
    ref = queued.gang.queue
    if ref and ref.tree.complete and (path := path_to_root(ref.tree, ref.name)):
        parent = path[-1].parent
        if parent and parent not in ref.tree.queues:
            message = (
                f"queue {quoted(parent)}, above {quoted(ref.name)}, does not exist, "
                "so KAI runs nothing there"
            )
            hint = "Ask an operator to create it, or use another queue."
            yield Problem(ref.at, message, hint, parent, certain=ref.certain)


def _read_pool(obj: Field) -> Pool:
    return pool_at(obj["metadata", "labels", NODE_POOL_LABEL])


@check(QUEUE_MISSING, QueuedGang)
def queue_of_another_pool(queued: QueuedGang, context: Context) -> Iterator[Problem]:
    """This is never certain, since a flag that we cannot see may name another label."""
    ref = queued.gang.queue
    for queue in path_to_root(ref.tree, ref.name) if ref else ():
        stored = context.cluster.find(QUEUE, queue.name)
        if ref and stored and (pool := stored.read_if_sound(_read_pool)) not in queued.pools:
            message = (
                f"queue {quoted(queue.name)} has {spoken(pool)}, and the gang has "
                f"{spoken(queued.pools[0])}, so the gang's scheduler does not see that queue"
            )
            hint = f"Give the job and its queue the same {NODE_POOL_LABEL}."
            yield Problem(ref.at, message, hint, queue.name, certain=False)
            return


@check(QUEUE_TOO_SMALL, QueuedGang)
def may_be_over_limit(queued: QueuedGang, context: Context) -> Iterator[Problem]:
    """For a gang that some versions of KAI would start with fewer pods, or that is charged more."""
    gang = queued.charged
    if gang.queue and not gang.queue.limits_decide:
        doubted = replace(gang.queue, limits_decide=True, certain=False)
        yield from queue_too_small(replace(gang, queue=doubted), context)
    elif queued.other_gpus and not any(queue_too_small(queued.gang, context)):
        for problem in queue_too_small(gang, context):
            yield replace(problem, message=f"with its MIG slices and claims, {problem.message}")


def _why_non_preemptible(queued: QueuedGang, context: Context) -> tuple[str, bool]:
    """Return nothing for a gang that can be preempted, and whether the answer is certain."""
    reasons = [why_non_preemptible(each, context) for each in dict.fromkeys(queued.standings)]
    return next(filter(None, reasons), ""), all(reasons) and queued.is_standing_certain


def first_overrun(
    queued: QueuedGang, wanted: Resources, context: Context
) -> tuple[Overrun, str] | None:
    """Find a limit, or a quota that binds the gang, that is below an amount, and its noun."""
    name = queued.gang.queue.name if queued.gang.queue else ""
    limits, quotas = _trees(context.cluster[QUEUE])
    for tree in (limits, quotas):
        overrun = next(overruns(tree, name, wanted), None)
        if overrun and (tree is limits or _why_non_preemptible(queued, context)[0]):
            return overrun, tree.limit_noun
    return None


QUEUE_QUOTA_TOO_SMALL = Rule(
    "queue-quota-too-small",
    "error",
    "never-starts",
    summary="A non-preemptible KAI gang is larger than its queue's quota, or that of one above it.",
    remedy="Make the job smaller or preemptible, or use a queue with more quota.",
    needs_job=True,
)


@check(QUEUE_QUOTA_TOO_SMALL, QueuedGang)
def queue_quota_too_small(queued: QueuedGang, context: Context) -> Iterator[Problem]:
    gang, ref = queued.charged, queued.gang.queue
    if ref is None:
        return
    limits, quotas = _trees(context.cluster[QUEUE])
    reported = {each.resource for each in overruns(limits, ref.name, gang.min_resources)}
    over = [o for o in overruns(quotas, ref.name, gang.min_resources) if o.resource not in reported]
    why, is_certain = _why_non_preemptible(queued, context) if over else ("", False)
    for overrun in over if why else ():
        need, binding = gang.min_resources[overrun.resource], overrun.queue.name
        above = "" if binding == ref.name else f", above {quoted(ref.name)},"
        yield Problem(
            gang.at,
            f"the gang {why} and needs {need} {overrun.resource}, "
            f"but the quota of queue {quoted(binding)}{above} is {overrun.limit}",
            offender=f"{binding} {overrun.resource}",
            excess=need.nanos - overrun.limit.nanos,
            certain=is_certain and ref.certain and ref.limits_decide and not gang.unknown_reason,
        )
