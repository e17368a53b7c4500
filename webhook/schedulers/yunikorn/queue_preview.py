"""For `explain --queue`: what quota preemption would shed from a queue that is over its max."""

import re
from collections.abc import Iterator

from webhook.capacity import preemption
from webhook.capacity.preemption import Allocation, QueueState
from webhook.cluster.core import POD
from webhook.contracts import Context
from webhook.model.outline import Outline, Section
from webhook.schedulers.yunikorn.config import Config
from webhook.schedulers.yunikorn.installation import installation_for
from webhook.schedulers.yunikorn.placement import qualified
from webhook.schedulers.yunikorn.previews import (
    amounts_data,
    amounts_text,
    candidate_data,
    candidate_lines,
    estimates,
    section,
)
from webhook.schedulers.yunikorn.usage import usage_of

_DELAY = "quota.preemption.delay"
_OLDER_ORDER = "Up to YuniKorn 1.9.0, the classes go: both, opted out, originator, regular."
_SHEDDING_CAVEAT = (
    "These are candidates, not a prediction. YuniKorn passes over a pod that is larger than "
    "what is left to shed."
)


def explain_queue(name: str, context: Context) -> Iterator[Section]:
    config = installation_for(context).config
    if config is None:
        return
    usage = usage_of(config, context.cluster)
    queues = usage.partition.queues
    queue = queues.get(name.lower()) or queues.get(qualified(name))
    if queue is None:
        return
    is_known = context.cluster[POD].complete
    excess = preemption.excess_of(queue)
    ruled_out = _shedding_obstacle(queue, config)
    lines = [Outline(f"Usage: {amounts_text(queue.allocated) if is_known else 'unknown'}")]
    candidates: list[Allocation] = []
    if excess:
        lines.append(Outline(f"Over its max by {amounts_text(excess)}"))
        lines += [Outline(f"Nothing is shed for now: {ruled_out}")] if ruled_out else []
        lines.append(Outline(_SHEDDING_CAVEAT))
        for leaf in preemption.shedding_leaves(usage.partition, queue):
            inside = (each for each in usage.partition.allocations if each.queue == leaf.name)
            order = preemption.shedding_order(inside, leaf.maximum, excess)
            lines.append(
                candidate_lines(f"From {leaf.name}, by regular, opted out, originator, both", order)
            )
            candidates += order
    elif is_known:
        lines.append(Outline("Not over its max, so nothing is shed"))
    data = {
        "queue": queue.name,
        "usage": amounts_data(queue.allocated) if is_known else None,
        "excess": amounts_data(excess) if is_known else None,
        "ruledOut": ruled_out or None,
        "candidates": list(map(candidate_data, candidates)) if is_known else None,
    }
    notes = list(estimates(usage, context))
    notes += [_OLDER_ORDER] if excess else []
    title = f"Quota preemption in {queue.name}"
    yield section("yunikornQuotaPreemption", title, lines, data, notes)


def _shedding_obstacle(queue: QueueState, config: Config) -> str:
    if not config.sheds:
        return "quotapreemptionenabled is off for the partition"
    if queue.name not in config.queues:
        return "a rule created the queue, and only configured queues shed pods"
    if not re.search("[1-9]", config.queues[queue.name].terms.properties.get(_DELAY, "")):
        return f"the queue has no {_DELAY}"
    return ""
