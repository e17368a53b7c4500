"""Where the server gets the environment of a review: from files, or from a live cluster."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Protocol

from webhook.engine import Environment, Result
from webhook.kube.kinds import Ref
from webhook.live.cache import Cache
from webhook.live.client import Client
from webhook.live.confirm import confirmed
from webhook.model.request import Settings
from webhook.policy.model import Policy

Review = Callable[[Environment], Result]

_LIVE_READ_SECONDS = 2.0  # For all reads of one review; the API server waits 10 s for it.
_LIVE_READERS = 16
_MOST_ROUNDS = 4  # A PodGroup leads to its job, that to a runtime, and that to a RuntimeClass.


class Source(Protocol):
    def start(self) -> None:
        """Called in the worker process: threads do not survive a fork."""

    def is_ready(self) -> bool: ...

    async def run(self, review: Review) -> Result: ...


class FixedSource:
    def __init__(self, environment: Environment) -> None:
        self._environment = environment

    def start(self) -> None:
        pass

    def is_ready(self) -> bool:
        return True

    async def run(self, review: Review) -> Result:
        return review(self._environment)


class LiveSource:
    def __init__(
        self, client: Client, policies: tuple[Policy, ...] | None, settings: Settings
    ) -> None:
        self._client = client
        self.cache = Cache(client, policies, settings)
        self._readers = ThreadPoolExecutor(_LIVE_READERS, "live-read")

    def start(self) -> None:
        self.cache.start()

    def is_ready(self) -> bool:
        return self.cache.is_filled

    async def run(self, review: Review) -> Result:
        """Review from the cache, read what was missing off the event loop, and review again."""
        environment = self.cache.environment
        deadline = time.monotonic() + _LIVE_READ_SECONDS
        asked: set[Ref] = set()
        result = review(environment)
        for _ in range(_MOST_ROUNDS):
            # A denial is too costly to rest on a copy: the queue may just have been opened.
            doubts = (
                result.unresolved if result.allowed else result.unresolved | result.consulted
            ) - asked
            if not doubts:
                break
            asked |= doubts
            state = await asyncio.get_running_loop().run_in_executor(
                self._readers, confirmed, self._client, environment.cluster, doubts, deadline
            )
            environment = replace(environment, cluster=state)
            result = review(environment)
        return result
