"""Keeping a copy of one kind up to date: list, watch, and start again when that fails."""

import random
import time
from collections.abc import Callable, Mapping
from typing import Literal

import structlog

from webhook.kube.fields import Json
from webhook.kube.kinds import Kind, Ref, ref_of
from webhook.live.client import ApiError, Client
from webhook.live.listing import list_kind

Health = Literal["starting", "current", "stale", "not-installed", "forbidden"]

_FIRST_RETRY, _LONGEST_RETRY = 0.25, 8.0
# One kind that the server cannot list, say for a dead conversion webhook, must not keep us unready.
_MOST_FIRST_FAILURES = 4

log = structlog.get_logger()


class Watcher:
    """Runs in a thread of its own. `objects` is replaced on each change, never edited."""

    def __init__(
        self, client: Client, kind: Kind, name: str, seconds: int, changed: Callable[[], None]
    ) -> None:
        """The server ends each watch after `seconds`, so longer silence is a dead connection."""
        self.kind, self.name = kind, name
        self.objects: Mapping[Ref, Json] = {}
        self.health: Health = "starting"
        self.confirmed_at = time.monotonic()
        self._client, self._seconds, self._changed = client, seconds, changed
        self._server_failures = 0

    def run(self) -> None:
        delay = _FIRST_RETRY
        while True:
            started = time.monotonic()
            try:
                self._list_and_watch()
            except ApiError as error:
                if error.status == 410:
                    log.info("listing again after a compaction", resource=self.kind.resource)
                else:
                    self._fail(error)
            except Exception as error:  # A dead thread would freeze the state without a word.
                log.exception("watch failed", resource=self.kind.resource)
                self._fail(ApiError(str(error), 500))
            if time.monotonic() - started > _LONGEST_RETRY:
                delay = _FIRST_RETRY
            time.sleep(delay * random.uniform(0.5, 1))
            delay = min(delay * 2, _LONGEST_RETRY)

    def _list_and_watch(self) -> None:
        version = self._list()
        grace = max(self._seconds / 4, 2)
        while True:
            self.confirmed_at = started = time.monotonic()
            for event in self._client.watch(self.kind, self.name, version, self._seconds, grace):
                version = self._apply(event)
                self.confirmed_at = time.monotonic()
            time.sleep(max(started + 1 - time.monotonic(), 0))  # Ended at once: do not spin.

    def _list(self) -> str:
        objects, version = list_kind(self._client, self.kind, self.name)
        if self.health in ("stale", "forbidden"):
            log.info("reading again", resource=self.kind.resource)
        self._set(self.objects if objects == self.objects else objects, "current")
        return version

    def _apply(self, event: Json) -> str:
        obj = event["object"]
        if event["type"] == "ERROR":
            raise ApiError(obj.get("message", "watch error"), obj.get("code", 0))
        if event["type"] != "BOOKMARK":
            assert self.kind.trim
            ref = ref_of(self.kind, obj)
            if event["type"] == "DELETED":
                rest = dict(self.objects)
                rest.pop(ref, None)
                self._set(rest, "current")
            elif (trimmed := self.kind.trim(obj)) != self.objects.get(ref):
                self._set({**self.objects, ref: trimmed}, "current")
        return str(obj["metadata"]["resourceVersion"])

    def _fail(self, error: ApiError) -> None:
        if error.status == 404:
            self.confirmed_at = time.monotonic()
            self._set({} if self.objects else self.objects, "not-installed")
            return
        self._server_failures += error.status == 429 or error.status >= 500
        is_starting = self.health == "starting" and self._server_failures < _MOST_FIRST_FAILURES
        health: Health = (
            "forbidden" if error.status == 403 else "starting" if is_starting else "stale"
        )
        if health != self.health or is_starting:
            log.warning("cannot read", resource=self.kind.resource, cause=str(error))
        self._set(self.objects, health)

    def _set(self, objects: Mapping[Ref, Json], health: Health) -> None:
        if objects is not self.objects or health != self.health:
            self.objects, self.health = objects, health
            self._changed()
