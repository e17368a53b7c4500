"""Comparing the queues that a policy names with those that jobs can name."""

from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from webhook.contracts import Context, Scheduler
from webhook.kube.fields import Field
from webhook.model.finding import Problem
from webhook.model.wording import listed, near_miss, quoted

# Jobs name the first two. The last is only where Kueue's LocalQueues lead.
_NAMED_BY_JOBS, _BEHIND = ("Queue", "LocalQueue"), "ClusterQueue"


def queue_names(scheduler: Scheduler, context: Context) -> set[str] | None:
    """Return the queues that jobs can name, in any namespace, or None if some are not known."""
    state = context.cluster.state
    kinds = [kind for kind in scheduler.kinds if kind.name in _NAMED_BY_JOBS]
    if any(state[kind].objects and not state[kind].complete for kind in kinds):
        return None
    if kinds:
        return {ref.name for kind in kinds for ref in state[kind].objects}
    trees = list(scheduler.queues(context))
    if any(tree.queues and not tree.complete for tree in trees):
        return None
    names = {name for tree in trees for name in tree.queues}
    return names | {name.removeprefix("root.") for name in names}


def missing_queues(
    names: list[Field], patterns: list[Field], context: Context
) -> Iterator[Problem]:
    schedulers, state = context.registry.schedulers, context.cluster.state
    by_scheduler = [queue_names(each, context) for each in schedulers]
    known = {name for each in by_scheduler for name in each or ()}
    kinds = [kind for each in schedulers for kind in each.kinds]
    behind = {ref.name for kind in kinds if kind.name == _BEHIND for ref in state[kind].objects}
    is_listed = any(state[kind].complete for kind in kinds if kind.name in _NAMED_BY_JOBS)
    # Where there are ClusterQueues, any name may be that of a LocalQueue that was not listed.
    is_hidden = behind and not all(state[k].complete for k in kinds if k.name == "LocalQueue")
    are_all_known = None not in by_scheduler and (known or is_listed) and not is_hidden
    absent = [at for at in names if at and at.value not in known]
    absent += (at for at in patterns if not matching(known, [at.text()]))
    for at in absent:
        if at.value in behind:
            message = f"{quoted(at.value)} is a ClusterQueue, and jobs name LocalQueues"
            yield Problem(at, message, _use_local(at.text(), context), at.text())
        elif are_all_known:
            message = f"there is no queue {quoted(at.value)}"
            yield Problem(at, message, near_miss(at.text(), known), at.text())


def matching(names: Iterable[str], patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns for name in names)


def _use_local(cluster_queue: str, context: Context) -> str:
    kinds = (
        k for each in context.registry.schedulers for k in each.kinds if k.name == "LocalQueue"
    )
    stored = (each for kind in kinds for each in context.cluster.state[kind].objects.values())
    leading = sorted(
        each.ref.name
        for each in stored
        if each.field["spec", "clusterQueue"].value == cluster_queue
    )
    return f"Name the LocalQueues that lead to it{': ' + listed(leading) if leading else ''}."
