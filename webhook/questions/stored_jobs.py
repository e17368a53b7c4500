"""Of the objects that a cluster has, those that people submitted."""

from collections.abc import Iterable
from datetime import date
from functools import cache, partial

from webhook.cluster.registrations import is_excluded
from webhook.cluster.state import Stored
from webhook.contracts import Registry
from webhook.engine.environment import Environment, context_of
from webhook.engine.excusing import is_in_scope
from webhook.kube.fields import Malformed
from webhook.kube.kinds import controller_of
from webhook.kube.updates import is_being_deleted
from webhook.model.request import Request
from webhook.questions.present import Present
from webhook.schedulers.kueue.kinds import WORKLOAD


def submitted(stored: Iterable[Stored], environment: Environment, today: date) -> list[Stored]:
    """Return the gangs that people wrote and that gangkeeper reviews, in order of name."""
    excluded = cache(partial(is_excluded, state=environment.cluster))
    jobs = [
        job
        for job in stored
        if not excluded(job.ref.namespace)
        and is_top(job, environment.registry)
        and _is_reviewed(job, environment, today)
    ]
    return sorted(jobs, key=lambda job: (job.ref.sort_key, job.ref.kind.resource))


def is_top(stored: Stored, registry: Registry) -> bool:
    """What a controller makes of a job is never denied: the verdict falls on that job."""
    try:
        owner = controller_of(stored.field)
    except Malformed:  # The review will say so.
        return True
    is_generated = owner and (
        stored.ref.kind in registry.group_kinds or registry.handler_for(owner.value)
    )
    return not is_generated and not is_being_deleted(stored.obj)


def _is_reviewed(stored: Stored, environment: Environment, today: date) -> bool:
    handler = environment.registry.handler_for(stored.obj)
    if handler is None or handler.scope.includes is None:
        return handler is not None
    request = Request(stored.obj, namespace=stored.ref.namespace)
    return is_in_scope(handler, context_of(request, environment, today))


def asked_about(present: Present, stored: Iterable[Stored]) -> list[Stored]:
    """Return one object for each job among these, whichever of its parts are among them too."""
    families, environment, stored = present.families, present.empty, list(stored)
    reviewed = (
        e for e in stored if e.ref.kind.can_wait and environment.registry.handler_for(e.obj)
    )
    jobs = {job.ref: job for job in submitted(reviewed, environment, present.today)}
    for group in (each for each in families.groups if not each.status.is_gang):
        jobs.pop(group.ref, None)
    # Kueue also manages kinds that gangkeeper does not review.
    queued = (each.ref for each in stored if each.ref.kind is WORKLOAD)
    jobs |= {job.ref: job for ref in queued if (job := present.state.get(families.top_of(ref)))}
    # A group that a job's pods join is spoken of under that job.
    tops = ((job, families.top_of_group(ref)) for ref, job in jobs.items())
    return [job for job, top in tops if top == job.ref or top not in jobs]


def live_jobs(present: Present) -> list[Stored]:
    """Return one object for each job that has not ended."""
    registry, state = present.empty.registry, present.state
    groups = (each.waiting.group_kind for each in registry.schedulers if each.waiting)
    kinds = dict.fromkeys((*registry.gang_kinds, *groups))
    jobs = asked_about(present, (each for kind in kinds for each in state[kind].objects.values()))
    return [job for job in jobs if not job.ref.kind.endings.of(job.obj)]
