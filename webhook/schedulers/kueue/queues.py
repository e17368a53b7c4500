"""Kueue's queues in the shared form, and what the general queue rules mean for them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from webhook.cluster.core import NAMESPACE, NAMESPACE_NAME, namespace_labels
from webhook.cluster.indexes import index
from webhook.cluster.state import Collection, Lookups
from webhook.contracts import Context, check
from webhook.kube.fields import Field
from webhook.kube.quantity import Quantity
from webhook.kube.selectors import matches
from webhook.model.finding import Problem
from webhook.model.queue import Queue, QueueRef, QueueTree
from webhook.model.wording import listed, quoted
from webhook.model.workload import Workload
from webhook.rules.queues import QUEUE_CLOSED, QUEUE_MISSING
from webhook.rules.references import not_known
from webhook.schedulers.kueue.cohorts import Cohorts, cohorts_of
from webhook.schedulers.kueue.kinds import (
    ADMISSION_CHECK,
    CLUSTER_QUEUE,
    COHORT,
    FLAVOR,
    LOCAL_QUEUE,
    NAME,
    TOPOLOGY,
)
from webhook.schedulers.kueue.objects import LocalQueue, QuotaOwner, Route, read_local_queue
from webhook.schedulers.kueue.pairing import KueuePairing
from webhook.schedulers.kueue.podsets import PodSetRequest
from webhook.structs import Part, replace

_LIMIT_NOUN = "quota with borrowing"
_NO_COHORTS = Collection(complete=True)


def older_sizing(workload: Workload) -> str:
    return f"This depends on Kueue's release: {workload.pairing(NAME, KueuePairing).older_sizing}."


def cohorts_in(cluster: Lookups) -> Cohorts:
    # A live cache has an entry for each kind, even one that it cannot read. Files that hold the
    # ClusterQueues and do not mention Cohorts describe a cluster that has none.
    cohorts = cluster.state.collections.get(COHORT, _NO_COHORTS)
    return cohorts_of(cluster[CLUSTER_QUEUE], cohorts)


def _branch(queue: QuotaOwner, name: str, cohorts: Cohorts) -> Iterator[Queue]:
    """A ClusterQueue and its cohorts, whose names say their kind since they can be the same."""
    ceilings = cohorts.certain(queue)
    unbounded = {resource for _, resource in queue.quotas.keys() - ceilings.keys()}
    totals: Counter[str] = Counter()
    for (_, resource), ceiling in ceilings.items():
        totals[resource] += ceiling
    limits = {
        resource: Quantity(total, "binary" if resource == "memory" else "decimal")
        for resource, total in totals.items()
        if resource not in unbounded
    }
    yield Queue(name, queue.cohort and f"Cohort/{queue.cohort}", limits)
    for cohort in cohorts.above(queue):
        parent = cohort.cohort and f"Cohort/{cohort.cohort}"
        yield Queue(f"Cohort/{cohort.name}", parent, is_parent=True)


@index()
def _by_namespace(queues: Collection) -> tuple[Mapping[str, list[LocalQueue]], bool]:
    readings, complete = queues.read_all(read_local_queue)
    by_namespace = defaultdict(list)
    for ref, queue in readings:
        by_namespace[ref.namespace].append(queue)
    return dict(by_namespace), complete


@index(64)
def _local_tree(local_queues: Collection, namespace: str, cohorts: Cohorts) -> QueueTree:
    by_namespace, complete = _by_namespace(local_queues)
    queues = []
    for local in by_namespace.get(namespace, ()):
        parent = f"{CLUSTER_QUEUE.name}/{local.cluster_queue}"
        queues.append(Queue(local.name, parent))
        if queue := cohorts.queues.get(local.cluster_queue):
            queues += (replace(each, is_parent=True) for each in _branch(queue, parent, cohorts))
    return QueueTree({q.name: q for q in queues}, complete, LOCAL_QUEUE.name, _LIMIT_NOUN)


def index_queues(cluster: Lookups) -> None:
    _by_namespace(cluster[LOCAL_QUEUE])
    cohorts_in(cluster)


def queue_ref(at: Field, context: Context) -> QueueRef:
    cluster = context.cluster
    tree = _local_tree(cluster[LOCAL_QUEUE], context.namespace, cohorts_in(cluster))
    return QueueRef(at.text(), at, tree, limits_decide=False)


def queue_trees(context: Context) -> Iterator[QueueTree]:
    """The namespace's LocalQueues, and the ClusterQueues by their own names."""
    cluster, cohorts = context.cluster, cohorts_in(context.cluster)
    yield _local_tree(cluster[LOCAL_QUEUE], context.namespace, cohorts)
    queues = (q for name, queue in cohorts.queues.items() for q in _branch(queue, name, cohorts))
    complete = cluster[CLUSTER_QUEUE].complete
    yield QueueTree({q.name: q for q in queues}, complete, CLUSTER_QUEUE.name, _LIMIT_NOUN)


class Queued(Part, frozen=True):
    """A job whose LocalQueue exists, or may."""

    workload: Workload
    at: Field
    route: Route
    requests: tuple[PodSetRequest, ...]

    def cluster_queue(self) -> Iterator[QuotaOwner]:
        """Nothing where a missing queue is the finding."""
        if self.route.queue:
            yield self.route.queue
        elif not self.route.missing:
            raise not_known(CLUSTER_QUEUE if self.route.local else LOCAL_QUEUE)


@check(QUEUE_MISSING, Queued)
def cluster_queue_missing(queued: Queued, _: Context) -> Iterator[Problem]:
    local = queued.route.local
    if local and not list(queued.cluster_queue()):
        message = (
            f"LocalQueue {quoted(local.name)} leads to ClusterQueue "
            f"{quoted(local.cluster_queue)}, which does not exist"
        )
        yield Problem(queued.at, message, offender=local.cluster_queue)


@check(QUEUE_CLOSED, Queued)
def queue_on_hold(queued: Queued, context: Context) -> Iterator[Problem]:
    """The job waits, and runs when an operator has finished: no reason to refuse it."""
    route = queued.route
    reasons = [
        f"{kind.name} {quoted(queue.name)} is on hold"
        for kind, queue in ((LOCAL_QUEUE, route.local), (CLUSTER_QUEUE, route.queue))
        if queue and queue.is_stopped
    ]
    reasons += [
        f"ClusterQueue {quoted(route.queue.name)} needs {kind.name} {quoted(name)}, "
        "which does not exist"
        for kind, name in route.missing
        if route.queue and kind in (FLAVOR, TOPOLOGY, ADMISSION_CHECK)
    ]
    reasons += (f"AdmissionCheck {quoted(name)} is not active" for name in route.inactive_checks)
    above = cohorts_in(context.cluster).above(route.queue) if route.queue else []
    if above and above[-1].cohort:
        reasons.append(f"the ClusterQueue's cohorts form a cycle ({listed(c.name for c in above)})")
    if route.queue and route.queue.inactive_because is not None and not reasons:
        why = f" ({route.queue.inactive_because})" if route.queue.inactive_because else ""
        reasons.append(f"ClusterQueue {quoted(route.queue.name)} says that it is not active{why}")
    for reason in reasons:
        yield Problem(queued.at, f"{reason}, so the job will wait", certain=False)


@check(QUEUE_CLOSED, Queued)
def closed_to_namespace(queued: Queued, context: Context) -> Iterator[Problem]:
    queue, namespace = queued.route.queue, context.namespace
    if queue is None:
        return
    stored = None
    if any(requirement.key != NAMESPACE_NAME for requirement in queue.namespaces or ()):
        stored = context.cluster.find(NAMESPACE, namespace)
        if stored is None:
            raise not_known(NAMESPACE)
    labels = namespace_labels(namespace, stored)
    if queue.namespaces is None or not matches(queue.namespaces, labels):
        message = f"ClusterQueue {quoted(queue.name)} takes no jobs from namespace {namespace}"
        hint = "Use another queue, or ask an operator to change its namespaceSelector."
        yield Problem(queued.at, message, hint, queue.name)
