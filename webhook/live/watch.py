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

# The server ends each watch after this long, so that silence beyond it shows a dead connection.
_WATCH_SECONDS = 20
_SILENCE_GRACE = 5.0
_FIRST_RETRY, _LONGEST_RETRY = 0.25, 8.0
_ABSENT_RETRY = 3.0

log = structlog.get_logger()


class Watcher:
    """Runs in a thread of its own. `objects` is replaced on each change, never edited."""

    def __init__(self, client: Client, kind: Kind, name: str, changed: Callable[[], None]) -> None:
        self.kind = kind
        self.objects: Mapping[Ref, Json] = {}
        self.health: Health = "starting"
        self._client, self._name, self._changed = client, name, changed

    def run(self) -> None:
        delay = _FIRST_RETRY
        while True:
            started = time.monotonic()
            try:
                self._list_and_watch()
            except ApiError as error:
                if error.status != 410:  # Our version is too old, which only calls for a new list.
                    self._fail(error)
            except Exception as error:  # A dead thread would freeze the state without a word.
                log.exception("watch failed", resource=self.kind.resource)
                self._fail(ApiError(str(error)))
            if time.monotonic() - started > _LONGEST_RETRY:
                delay = _FIRST_RETRY
            is_absent = self.health in ("not-installed", "forbidden")
            time.sleep(_ABSENT_RETRY if is_absent else delay * random.uniform(0.5, 1))
            delay = min(delay * 2, _LONGEST_RETRY)

    def _list_and_watch(self) -> None:
        objects, version = list_kind(self._client, self.kind, self._name)
        self._set(objects, "current")
        while True:
            started = time.monotonic()
            for event in self._client.watch(
                self.kind, self._name, version, _WATCH_SECONDS, _SILENCE_GRACE
            ):
                version = self._apply(event)
            if time.monotonic() - started < 1:  # Ended at once: do not spin.
                time.sleep(_FIRST_RETRY)

    def _apply(self, event: Json) -> str:
        obj = event["object"]
        if event["type"] == "ERROR":
            raise ApiError(obj.get("message", "watch error"), obj.get("code", 0))
        if event["type"] != "BOOKMARK":
            assert self.kind.trim
            ref = ref_of(self.kind, obj)
            if event["type"] == "DELETED":
                self._set({r: o for r, o in self.objects.items() if r != ref}, "current")
            elif (trimmed := self.kind.trim(obj)) != self.objects.get(ref):
                self._set({**self.objects, ref: trimmed}, "current")
        return str(obj["metadata"]["resourceVersion"])

    def _fail(self, error: ApiError) -> None:
        by_status: dict[int, Health] = {404: "not-installed", 403: "forbidden"}
        health = by_status.get(error.status, "starting" if self.health == "starting" else "stale")
        if health != "not-installed" and (health != self.health or health == "starting"):
            log.warning("cannot read", resource=self.kind.resource, cause=str(error))
        self._set({} if health == "not-installed" else self.objects, health)

    def _set(self, objects: Mapping[Ref, Json], health: Health) -> None:
        if objects is not self.objects or health != self.health:
            self.objects, self.health = objects, health
            self._changed()
