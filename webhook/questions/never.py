"""Whether a change leaves a job, or all jobs of a queue, with no way to start."""

from collections.abc import Iterator, Sequence

from webhook.contracts import Scheduler
from webhook.engine.admission import Result, review
from webhook.engine.environment import context_of
from webhook.kube.kinds import Ref, ref_of
from webhook.kube.quantity import NANO, Quantity
from webhook.model.finding import Finding
from webhook.model.request import Request
from webhook.questions.present import FIT_RULE, Present
from webhook.questions.probes import bare_probe, probe_into
from webhook.schedulers.kueue.kinds import LOCAL_QUEUE
from webhook.workloads.trainer.kinds import RUNTIME


def never_in(result: Result) -> list[Finding]:
    return [each for each in result.findings if each.effect == "never-starts"]


def newly_never(was: Result, now: Result) -> Finding | None:
    """Return why a job can never start, if it could before."""
    if never_in(was):
        return None
    return next(iter([*never_in(now), *no_longer_fitted(was, now)]), None)


def no_longer_fitted(was: Result, now: Result) -> Iterator[Finding]:
    """With the last node or pool gone there is nothing to fit into, and that must not be quiet."""
    for skipped in set(now.skipped) - set(was.skipped):
        if skipped.rule == FIT_RULE:
            message = f"it can no longer be shown to fit: {skipped.reason}"
            yield Finding(FIT_RULE, "warning", ("spec",), message, "Keep nodes or a pool for it.")


def queues_of_both(before: Present, after: Present) -> dict[Ref, Scheduler]:
    """Return those that jobs name. A queue that is deleted is meant to take no more."""
    found: dict[Ref, Scheduler] = {}
    for scheduler in before.empty.registry.schedulers:
        kind = scheduler.waiting and scheduler.waiting.queue_kind
        if kind := LOCAL_QUEUE if scheduler.admits_upstream else kind:
            found |= {ref: scheduler for ref in before.state[kind].objects if after.state.get(ref)}
    return found


def why_stopped(
    queue: Ref, scheduler: Scheduler, gpus: Sequence[str], before: Present, after: Present
) -> Finding | None:
    """Return what is said to a job of one small pod, if the queue ran such a job and runs none now.

    `gpus` are the cluster's resources of that sort. A queue that is left with only its cpu or its
    network devices has stopped, so cpu counts only where it had no GPUs.
    """
    for resources in (gpus, ["cpu"]):
        was = {each: _probed(queue, scheduler, each, before) for each in resources}
        found = [
            newly_never(result, _probed(queue, scheduler, each, after))
            for each, result in was.items()
            if not never_in(result)
        ]
        if found:
            return found[0] if all(found) else None
    return None


def _probed(queue: Ref, scheduler: Scheduler, resource: str, present: Present) -> Result:
    environment, namespace = present.empty, queue.namespace or "default"
    context = context_of(Request(bare_probe(namespace)), environment, present.today)
    pod = {resource: Quantity(NANO)}
    runtime, job = probe_into(scheduler.name, queue.name, pod, context, [{"operator": "Exists"}])
    cluster = environment.cluster.with_objects({ref_of(RUNTIME, runtime): runtime})
    return review(Request(job), environment.with_cluster(cluster), present.today)
