"""Where the server gets the environment of a review: from files, or from a live cluster."""

import time
from collections.abc import Callable, Mapping
from typing import Protocol

from webhook.cluster.core import NAMESPACE
from webhook.contracts import Registry
from webhook.engine.admission import Result
from webhook.engine.environment import Environment
from webhook.kube.kinds import Kind, Ref
from webhook.live.cache import Cache
from webhook.live.client import Client
from webhook.live.confirm import confirmed
from webhook.live.errors import ApiError
from webhook.live.job_lists import LIST_SECONDS, is_list_of_jobs
from webhook.model.wording import listed
from webhook.server.metrics import LIVE_READS
from webhook.server.ordering import Order, Write

Review = Callable[[Environment], Result]

_LIVE_READ_SECONDS = 2.0  # For all reads of one review; the API server waits 10 s for it.
_FILLING_SECONDS = 5.0  # A new worker is sent reviews at once, since its pod is still ready.
_MOST_ROUNDS = 4  # A PodGroup leads to its job, that to a runtime, and that to a RuntimeClass.


class NotReady(Exception):
    """An answer now would let through what a policy refuses, or leave a job incomplete for good."""


class StateSource(Protocol):
    def waiting_for(self) -> str:
        """Empty once it is ready."""

    def registry(self) -> Registry: ...

    def run(self, review: Review, write: Write | None = None, /) -> Result:
        """`write` is given if the verdict decides whether something is stored."""


class FixedSource:
    def __init__(self, environment: Environment) -> None:
        self._environment = environment

    def waiting_for(self) -> str:
        return ""

    def registry(self) -> Registry:
        return self._environment.registry

    def run(self, review: Review, _: Write | None = None) -> Result:
        return review(self._environment)


NO_STATE = FixedSource(Environment())


class LiveSource:
    def __init__(self, client: Client, cache: Cache, order: Order | None = None) -> None:
        self._client, self._cache, self._order = client, cache, order

    def waiting_for(self) -> str:
        return self._cache.waiting_for

    def registry(self) -> Registry:
        return self._cache.environment.registry

    def run(self, review: Review, write: Write | None = None) -> Result:
        """Review from the cache, read what was missing, and review again."""
        if self._cache.waiting_for:
            self._until_filled()
        environment, unread = self._cache.environment, self._cache.unread
        asked: set[Ref] = set()
        failures: dict[Ref, ApiError] = {}
        result = review(environment)
        deadline = time.monotonic() + _LIVE_READ_SECONDS  # It may have waited for its turn.
        for _ in range(_MOST_ROUNDS):
            if write and self._order and result.relied:
                break
            # A denial is too costly to rest on a copy: the queue may just have been opened.
            doubts = (
                result.unresolved if result.allowed else result.unresolved | result.consulted
            ) - asked
            if not doubts:
                break
            asked |= doubts
            if any(is_list_of_jobs(ref, environment.registry) for ref in doubts):
                deadline += LIST_SECONDS
            LIVE_READS.inc(len(doubts))
            before, names = environment, [ref.name for ref in result.relied]
            environment, failed = confirmed(self._client, environment, doubts, deadline, names)
            failures |= failed
            if environment is before:
                break
            result = review(environment)
        if write and self._order and result.relied:
            return self._in_order(self._order, write, result, review)
        if failures:
            _refuse_without(failures, environment)
        if unread and result.allowed and result.gaps:
            _refuse_with_gaps(result, unread)
        return result

    def _in_order(self, order: Order, write: Write, first: Result, review: Review) -> Result:
        try:
            return order.settled(write, first.relied, lambda: self.run(review))
        except ApiError as error:
            raise NotReady(f"the request cannot be put in order: {error}") from None

    def _until_filled(self) -> None:
        deadline = time.monotonic() + _FILLING_SECONDS
        while self._cache.waiting_for:
            if time.monotonic() > deadline:
                raise NotReady(f"waiting for {self._cache.waiting_for}")
            time.sleep(0.05)


def _refuse_without(failures: Mapping[Ref, ApiError], environment: Environment) -> None:
    """No review can do without the runtime or owner that gives the gang, or its policies."""
    selects_namespaces = any(each.reads_namespaces for each in environment.policies)
    registry = environment.registry
    for ref, error in failures.items():
        is_needed = (
            registry.describes_gangs(ref.kind)
            or ref.kind in registry.job_kinds
            or (ref.kind is NAMESPACE and selects_namespaces)
        )
        # A missing right is no passing fault, so asking again would not help.
        if is_needed and error.status != 403 and environment.cluster.get(ref) is None:
            raise NotReady(f"there is no copy of {ref}, and it cannot be read now: {error}")


def _refuse_with_gaps(result: Result, unread: tuple[Kind, ...]) -> None:
    kinds = listed(kind.resource for kind in unread)
    raise NotReady(f"{result.gaps[0]}. This replica has never been able to list {kinds}")
