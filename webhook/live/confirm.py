"""Reading live what a review could not find, since a cache is always a moment behind."""

import time
from collections.abc import Collection, Iterable

import gevent
from gevent.lock import BoundedSemaphore

from webhook.cluster.state import ClusterState
from webhook.contracts import Registry
from webhook.engine.environment import Environment
from webhook.kube.fields import Json
from webhook.kube.kinds import Ref
from webhook.live.client import Client
from webhook.live.decoding import kept
from webhook.live.errors import ApiError
from webhook.live.job_lists import is_list_of_jobs, jobs_that_may_name
from webhook.live.listing import list_kind
from webhook.structs import replace

_READERS = BoundedSemaphore(16)  # For all reviews together, to spare the API server.


def confirmed(
    client: Client,
    environment: Environment,
    refs: Iterable[Ref],
    deadline: float,
    names: Collection[str] = (),
) -> tuple[Environment, dict[Ref, ApiError]]:
    """Return by the monotonic `deadline`, with the same environment if nothing was learnt.

    Of a list of jobs, only those that may refer to one of `names` are taken.
    """
    found: dict[Ref, Json | None] = {}
    failures: dict[Ref, ApiError] = {}
    for ref in refs:
        try:
            found |= _read(client, ref, deadline - time.monotonic(), environment.registry, names)
        except ApiError as error:
            failures[ref] = error
    # This review asks about no other object of these kinds.
    settled = {ref.kind for ref in found if ref.kind.is_looked_up}

    def updated(state: ClusterState) -> ClusterState:
        return state.with_objects(found).knowing(settled)

    cluster = updated(environment.cluster)
    current = environment.current and updated(environment.current)
    # A miss that is not confirmed is no fact.
    if doubtful := {ref.kind for ref in failures if (current or cluster).get(ref) is None}:
        current = (current or cluster).knowing(doubtful, complete=False)
    if cluster is environment.cluster and current is environment.current:
        return environment, failures
    return replace(environment.with_cluster(cluster), current=current), failures


def _read(
    client: Client, ref: Ref, seconds: float, registry: Registry, names: Collection[str]
) -> dict[Ref, Json | None]:
    late = ApiError("the review's time for live reads ran out")
    if seconds <= 0:
        raise late
    if is_list_of_jobs(ref, registry):
        with gevent.Timeout(seconds, late):
            return dict(jobs_that_may_name(names, client, ref, registry))
    # A socket's timeout would start anew with each page and each byte.
    with gevent.Timeout(seconds, late), _READERS:
        if not ref.name:
            return dict(list_kind(client, ref, timeout=seconds).objects)
        obj = client.get(ref, seconds)
    reasons: list[str] = []
    part = obj and kept(ref.kind, obj, reasons.append)
    if reasons:
        raise ApiError(f"{ref} cannot be read: {reasons[0]}")
    return {ref: part}
