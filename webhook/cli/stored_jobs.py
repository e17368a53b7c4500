"""The jobs that a cluster has already."""

from collections.abc import Iterable
from functools import cache, partial

from webhook.cli.checking import Checked, today
from webhook.cli.manifests import without_file
from webhook.cluster.registrations import is_excluded
from webhook.cluster.state import Stored
from webhook.contracts import Registry
from webhook.engine.admission import review
from webhook.engine.environment import Environment, context_of
from webhook.engine.excusing import is_in_scope
from webhook.kube.fields import Malformed
from webhook.kube.kinds import controller_of
from webhook.kube.updates import is_being_deleted
from webhook.model.request import Request


def submitted(stored: Iterable[Stored], environment: Environment) -> list[Stored]:
    """Return the gangs that people wrote and that gangkeeper reviews, in order of name."""
    excluded = cache(partial(is_excluded, state=environment.cluster))
    jobs = [
        job
        for job in stored
        if not excluded(job.ref.namespace)
        and is_top(job, environment.registry)
        and _is_reviewed(job, environment)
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


def _is_reviewed(stored: Stored, environment: Environment) -> bool:
    handler = environment.registry.handler_for(stored.obj)
    if handler is None or handler.scope.includes is None:
        return handler is not None
    request = Request(stored.obj, namespace=stored.ref.namespace)
    return is_in_scope(handler, context_of(request, environment, today()))


def as_new(stored: Stored, environment: Environment) -> Checked:
    result = review(Request(stored.obj, namespace=stored.ref.namespace), environment, today())
    return Checked(without_file(stored.obj), stored.ref, result)
