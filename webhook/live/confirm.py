"""Reading live what a review could not find, since a cache is always a moment behind."""

import time
from collections.abc import Iterable

import gevent
from gevent.lock import BoundedSemaphore

from webhook.cluster.state import ClusterState
from webhook.engine.environment import Environment
from webhook.kube.fields import Json
from webhook.kube.kinds import Ref
from webhook.live.client import Client
from webhook.live.decoding import kept
from webhook.live.errors import ApiError
from webhook.live.listing import list_kind
from webhook.structs import replace

_READERS = BoundedSemaphore(16)  # For all reviews together, to spare the API server.


def confirmed(
    client: Client, environment: Environment, refs: Iterable[Ref], deadline: float
) -> tuple[Environment, dict[Ref, ApiError]]:
    """Return by the monotonic `deadline`, with the same environment if nothing was learnt."""
    found: dict[Ref, Json | None] = {}
    failures: dict[Ref, ApiError] = {}
    for ref in refs:
        try:
            is_of_jobs = not ref.name and ref.kind in environment.registry.job_kinds
            found |= _read(client, ref, deadline - time.monotonic(), is_of_jobs)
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


def _read(client: Client, ref: Ref, seconds: float, is_of_jobs: bool) -> dict[Ref, Json | None]:
    late = ApiError("the review's time for live reads ran out")
    if seconds <= 0:
        raise late
    # A socket's timeout would start anew with each page and each byte.
    with gevent.Timeout(seconds, late), _READERS:
        if is_of_jobs:
            return dict(_jobs_with_claims(client, ref, seconds))
        if not ref.name:
            return dict(list_kind(client, ref, timeout=seconds).objects)
        obj = client.get(ref, seconds)
    reasons: list[str] = []
    part = obj and kept(ref.kind, obj, reasons.append)
    if reasons:
        raise ApiError(f"{ref} cannot be read: {reasons[0]}")
    return {ref: part}


def _jobs_with_claims(client: Client, ref: Ref, seconds: float) -> dict[Ref, Json]:
    """Jobs are listed only for the review of a claim, and a namespace may have very many others."""

    def is_wanted(job: Json) -> bool:
        # A kind that we keep is small, and may have its claims in a template.
        return not ref.kind.endings.of(job) and bool(ref.kind.trim or "resourceClaims" in str(job))

    try:
        return list_kind(client, ref, timeout=seconds, is_wanted=is_wanted).objects
    except ApiError as error:
        if error.status != 404:
            raise
        return {}  # The kind is not installed.
