"""Keeping a copy of one kind up to date: list, watch, and start again when that fails."""

import random
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Literal

import structlog

from webhook.kube.fields import Json
from webhook.kube.kinds import Ref, ref_of
from webhook.live.client import Client
from webhook.live.decoding import kept
from webhook.live.errors import ApiError
from webhook.live.listing import lean, list_kind
from webhook.model.wording import printable
from webhook.structs import Struct

Health = Literal["starting", "current", "stale", "not-installed", "forbidden"]

_FIRST_RETRY, _LONGEST_RETRY = 0.25, 8.0
# One kind that the server cannot list, say for a dead conversion webhook, must not keep us unready.
_MOST_FIRST_FAILURES = 4

log = structlog.get_logger()


class Source(Struct, frozen=True):
    selection: Ref
    whole: bool = False  # Its objects are not trimmed to what the webhook keeps.
    fields: str = ""  # A field selector.


class Watcher:
    """Runs in a thread of its own. `objects` is replaced on each change, never edited."""

    def __init__(
        self, client: Client, source: Source, seconds: int, changed: Callable[[], None]
    ) -> None:
        """The server ends each watch after `seconds`, so longer silence is a dead connection."""
        self.source, self.kind = source, source.selection.kind
        self.objects: Mapping[Ref, Json] = {}
        self.skipped: frozenset[Ref] = frozenset()
        self.health: Health = "starting"
        self.has_copy = False  # It has listed the kind, however long ago.
        self.is_served = True  # False from a 404 until the next list.
        self.is_wanted = True
        self.confirmed_at = time.monotonic()
        self._client, self._seconds, self._changed = client, seconds, changed
        self._server_failures = 0

    def run(self) -> None:
        delay = _FIRST_RETRY
        while self.is_wanted:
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
        grace, source = max(self._seconds / 4, 2), self.source
        while self.is_wanted:
            self.confirmed_at = started = time.monotonic()
            for event in self._client.watch(
                source.selection, version, self._seconds, grace, source.fields
            ):
                version = self._apply(event)
                self.confirmed_at = time.monotonic()
                time.sleep(0)  # A flood of events never waits for the socket, and reviews would.
            time.sleep(max(started + 1 - time.monotonic(), 0))  # Ended at once: do not spin.

    def _list(self) -> str:
        source = self.source
        listing = list_kind(
            self._client,
            source.selection,
            whole=source.whole,
            known=self.objects,
            fields=source.fields,
        )
        objects, version, skipped = listing.objects, listing.version, listing.skipped
        if self.health in ("stale", "forbidden"):
            log.info("reading again", resource=self.kind.resource)
        self.skipped = self.skipped.intersection(skipped)
        for ref, reason in skipped.items():
            self._skip(ref, reason)
        self.has_copy = self.is_served = True
        self._set(self.objects if objects == self.objects else objects, "current")
        self._changed()
        return version

    def _skip(self, ref: Ref, reason: str) -> None:
        if ref not in self.skipped:
            log.warning("skipping an object", object=printable(str(ref)), cause=printable(reason))
        self.skipped |= {ref}

    def _apply(self, event: Json) -> str:
        obj = event["object"]
        if event["type"] == "ERROR":
            raise ApiError(obj.get("message", "watch error"), obj.get("code", 0))
        if event["type"] != "BOOKMARK":
            ref, is_gone = ref_of(self.kind, obj), event["type"] == "DELETED"
            skip, whole = partial(self._skip, ref), self.source.whole
            part = None if is_gone else kept(self.kind, obj, skip, whole=whole) or None
            was_skipped = ref in self.skipped
            if was_skipped and (part or is_gone):
                self.skipped -= {ref}
            if was_skipped or part != self.objects.get(ref):
                objects = {**self.objects, ref: lean(part or {}, None)}
                if not part:
                    del objects[ref]
                self._set(objects, "current")
        return str(obj["metadata"]["resourceVersion"])

    def _fail(self, error: ApiError) -> None:
        if error.status == 404:
            self.confirmed_at, self.has_copy = time.monotonic(), False
            self.is_served = False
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
