"""Rules about the queue that a gang lands in, for any scheduler. A busy queue is no finding."""

from collections.abc import Iterator

from webhook.capacity.queues import is_leaf, leaves_under, overruns
from webhook.contracts import Context, check
from webhook.model.finding import Problem, Rule, Unknown
from webhook.model.gang import Gang
from webhook.model.queue import Queue, QueueRef
from webhook.model.wording import amount_text, closest, near_miss, quoted
from webhook.structs import replace


def _queue_of(gang: Gang) -> Iterator[tuple[QueueRef, Queue | None]]:
    """Nothing for a gang without a queue, and None for a queue that is known to be missing."""
    ref = gang.queue
    if ref is None:
        if gang.unknown_reason:
            raise Unknown(gang.unknown_reason)
        return
    queue = ref.tree.queues.get(ref.name)
    if queue is None and not ref.tree.complete:
        raise Unknown(f"the cluster's {gang.scheduler} queues are not known")
    yield ref, queue


def _problem(ref: QueueRef, what: str, hint: str = "") -> Problem:
    how = ", where a job that names none goes," if ref.source == "default" else ""
    message = f"{ref.tree.noun} {quoted(ref.name)}{how} {what}"
    return Problem(ref.at, message, hint, ref.name, certain=ref.certain)


def _by_hierarchy(problem: Problem, ref: QueueRef) -> Problem:
    """A problem that needs a queue's parent only warns where the scheduler may ignore those."""
    doubt = ref.tree.hierarchy_doubt
    return replace(problem, certain=False, hint=f"{problem.hint} {doubt}") if doubt else problem


QUEUE_MISSING = Rule(
    "queue-missing",
    "error",
    "never-starts",
    summary="The gang's queue does not exist.",
    remedy="Name an existing queue, or create it first.",
    needs_job=True,
)


@check(QUEUE_MISSING, Gang)
def queue_missing(gang: Gang, _: Context) -> Iterator[Problem]:
    for ref, queue in _queue_of(gang):
        if queue is None:
            usable = [q.name for q in ref.tree.queues.values() if is_leaf(ref.tree, q)]
            hint = near_miss(ref.name, usable, "Create it first, or name another.")
            yield _problem(ref, "does not exist", hint)


QUEUE_CLOSED = Rule(
    "queue-closed",
    "error",
    "never-starts",
    summary="The gang's queue is closed.",
    remedy="Use an open queue, or ask an operator to open this one.",
    needs_job=True,
)


@check(QUEUE_CLOSED, Gang)
def queue_closed(gang: Gang, _: Context) -> Iterator[Problem]:
    for ref, queue in _queue_of(gang):
        if queue and queue.closed:
            yield _problem(ref, "is closed")


QUEUE_NOT_LEAF = Rule(
    "queue-not-leaf",
    "error",
    "never-starts",
    summary="The gang's queue has children, and only leaves run jobs.",
    remedy="Use one of its leaves.",
    needs_job=True,
)


@check(QUEUE_NOT_LEAF, Gang)
def queue_not_leaf(gang: Gang, _: Context) -> Iterator[Problem]:
    for ref, queue in _queue_of(gang):
        if queue and not is_leaf(ref.tree, queue):
            # The leaves of a high queue are other teams'. A team's own are named much like it.
            close = closest(ref.name, leaves_under(ref.tree, queue), alike=0.6)
            hint = (
                f"Use one of its leaves, such as {quoted(close)}."
                if close
                else QUEUE_NOT_LEAF.remedy
            )
            yield _by_hierarchy(_problem(ref, "is not a leaf, and only leaves run jobs", hint), ref)


QUEUE_TOO_SMALL = Rule(
    "queue-too-small",
    "error",
    "never-starts",
    summary="The gang is larger than its queue, or one above it, can ever hold.",
    remedy="Make the job smaller, or use a larger queue.",
    needs_job=True,
)


@check(QUEUE_TOO_SMALL, Gang)
def queue_too_small(gang: Gang, _: Context) -> Iterator[Problem]:
    for ref, queue in _queue_of(gang):
        if not ref.limits_decide:
            return
        for overrun in overruns(ref.tree, ref.name, gang.min_resources):
            resource, limit, binding = overrun.resource, overrun.limit, overrun.queue
            need = gang.min_resources[resource]
            if ref.tree.hierarchy_doubt and queue and queue.limits.get(resource, need) < need:
                limit, binding = queue.limits[resource], queue  # That one holds in any case.
            above = "" if binding.name == ref.name else f", above {quoted(ref.name)},"
            problem = Problem(
                gang.at,
                f"the gang needs {amount_text(need.nanos, resource)} {resource}, but the "
                f"{ref.tree.limit_noun} of {ref.tree.noun} {quoted(binding.name)}{above} is "
                f"{amount_text(limit.nanos, resource)}",
                QUEUE_TOO_SMALL.remedy,
                offender=f"{binding.name} {resource}",
                excess=need.nanos - limit.nanos,
                certain=ref.certain and not gang.unknown_reason,
            )
            yield _by_hierarchy(problem, ref) if above else problem
