"""Two things that gangkeeper writes can stop Volcano from evicting other pods for a gang.

From 1.14 it preempts for no gang that has a topology, even a soft one. And it evicts nothing for a
group that is not in its queue yet, which needs room for its minResources.
"""

from collections.abc import Iterator

from webhook.cluster.core import PRIORITY_CLASS
from webhook.cluster.priorities import priorities_in
from webhook.contracts import Context, check
from webhook.model.finding import Problem, Rule
from webhook.model.gang import Gang
from webhook.model.wording import quoted
from webhook.schedulers.volcano.configuration import configuration_of
from webhook.schedulers.volcano.kinds import NAME, is_before_1_14


def preemption_at_stake(gang: Gang, context: Context) -> str:
    """Name what Volcano would preempt for without a topology. Return nothing if it would not."""
    return "" if is_before_1_14(context.cluster) else _preempts_for(gang, context)


def evicts_once_queued(gang: Gang, context: Context) -> bool:
    """Return whether others would be evicted for it, once its minResources let it be queued."""
    known = configuration_of(context)
    return bool(known and known.enqueues and (known.reclaims or _preempts_for(gang, context)))


def _preempts_for(gang: Gang, context: Context) -> str:
    known = configuration_of(context)
    if known and not known.preempts:
        return ""
    classes = context.cluster[PRIORITY_CLASS]
    priorities = priorities_in(classes)
    name = gang.priority_classes[-1].text() if gang.priority_classes else ""
    own = priorities.get(name)
    if own and not own.preempts:
        return ""
    outranks = own is None or any(each.value < own.value for each in priorities.values())
    if not (outranks or (name and not classes.complete) or (known and known.preempts_equals)):
        return ""
    name = own.class_name if own else name
    return f"PriorityClass {quoted(name)}" if name else "this gang"


TOPOLOGY_DISABLES_PREEMPTION = Rule(
    "topology-disables-preemption",
    "warning",
    "runs-otherwise",
    summary="Volcano does not preempt for a gang with any topology, whatever its PriorityClass.",
    remedy="Drop the topology if the job must be able to preempt.",
)


@check(TOPOLOGY_DISABLES_PREEMPTION, Gang)
def topology_disables_preemption(gang: Gang, context: Context) -> Iterator[Problem]:
    if gang.scheduler != NAME:
        return
    constraints = (group.constraint for group in gang.group.walk())
    written = next((c for c in constraints if c.is_set or c.source == "native"), None)
    if written and (whom := preemption_at_stake(gang, context)):
        message = f"with a networkTopology, Volcano will not preempt for {whom}"
        yield Problem(written.at if written.at.path else gang.at, message)
