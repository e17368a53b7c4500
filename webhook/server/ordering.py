"""Putting in order the requests whose verdicts depend on each other.

A job and its claim can each be within a limit beside what is stored, and over it together. If both
are sent at once, neither review sees the other object. So such a request is noted in a ConfigMap
that the replicas share, waits for the notes that were there before it, and is judged again.
"""

import time
from collections.abc import Callable, Collection
from contextlib import suppress
from uuid import uuid4

import gevent
import msgspec
from gevent.lock import Semaphore

from webhook.engine.admission import Result
from webhook.kube.fields import Json
from webhook.kube.kinds import Ref
from webhook.kube.patch import get
from webhook.live.client import Client
from webhook.live.errors import ApiError
from webhook.server.turns import Busy
from webhook.structs import Struct, replace

_LONGEST_REQUEST = 35  # After 34 s, the API server gives up on a create or an update.
_PATIENCE = 2.0
_FIRST_PAUSE, _LONGEST_PAUSE = 0.01, 1.0
_MOST_NAMED = 10  # Beyond so many objects, a note says that it relies on all of their kinds.
_MOST_OF_A_TENANT = 128  # So that none can fill the ConfigMap.
_TOO_MANY = "too many of your last requests have not been stored, as when a quota refuses them"
_ANOTHER_FIRST = "a request about an object that belongs with this one is under way"


class Write(Struct, frozen=True):
    """What a request will store, if it is admitted."""

    ref: Ref
    version: str  # The resourceVersion that it replaces. Empty for a new object.
    user: str  # As a tenant's is named.


class _Note(Struct, frozen=True):
    namespace: str
    writes: str
    reads: frozenset[str]
    until: float
    user: str = ""

    def is_read_by(self, other: "_Note") -> bool:
        """The API server itself orders two writes of one object."""
        words = (self.writes, self.writes.partition("/")[0])
        is_near = self.namespace == other.namespace and self.writes != other.writes
        return is_near and not other.reads.isdisjoint(words)


def _word(ref: Ref) -> str:
    return f"{ref.kind.resource}/{ref.name}" if ref.name else ref.kind.resource


def _note_of(write: Write, relied: Collection[Ref]) -> _Note:
    is_brief = len(relied) <= _MOST_NAMED
    reads = frozenset(_word(ref if is_brief else replace(ref, name="")) for ref in relied)
    until = time.time() + _LONGEST_REQUEST
    return _Note(write.ref.namespace, _word(write.ref), reads, until, write.user)


def _notes_in(config_map: Json | None) -> dict[str, _Note | None]:
    """None stands for one that has expired, as when its replica died, or that is no note."""
    notes: dict[str, _Note | None] = dict.fromkeys(data := get(config_map, ("data",)) or {})
    for key, text in data.items():
        with suppress(msgspec.DecodeError):
            note = msgspec.json.decode(text, type=_Note)
            notes[key] = note if note.until > time.time() else None
    return notes


class Order:
    def __init__(self, client: Client, config_map: Ref) -> None:
        self._client, self._config_map = client, config_map
        # The API server starts a patch again whenever another has come first.
        self._patching = Semaphore()

    def settled(self, write: Write, relied: frozenset[Ref], review: Callable[[], Result]) -> Result:
        """Review once no request that is under way can overturn the verdict."""
        deadline = time.monotonic() + _PATIENCE
        while True:
            key, note, is_admitted = uuid4().hex, _note_of(write, relied), False
            try:
                self._wait_for_turn(key, note, deadline)
                result = review()
                is_admitted = result.allowed and result.relied <= relied
            finally:
                gevent.spawn(self._withdraw, key, note, write if is_admitted else None)
            if is_admitted or not result.allowed:
                return result
            relied |= result.relied  # The jobs that name the object may name others too.

    def _wait_for_turn(self, key: str, own: _Note, deadline: float) -> None:
        """The answer to a patch has just the notes that came first, so none wait in a ring."""
        notes = self._patch({key: msgspec.json.encode(own).decode()})
        if expired := [name for name, note in notes.items() if note is None]:
            self._patch(dict.fromkeys(expired))
        near = {name: n for name, n in notes.items() if n and n.namespace == own.namespace}
        if sum(each.user == own.user for each in near.values()) > _MOST_OF_A_TENANT:
            raise Busy(_TOO_MANY)
        earlier = {name for name, n in near.items() if n.is_read_by(own) or own.is_read_by(n)}
        pause = _FIRST_PAUSE
        while earlier:
            if time.monotonic() + pause > deadline:
                raise Busy(_ANOTHER_FIRST)
            gevent.sleep(pause)
            notes, pause = _notes_in(self._client.get(self._config_map, _PATIENCE)), pause * 1.5
            earlier = {name for name in earlier if notes.get(name)}

    def _withdraw(self, key: str, note: _Note, awaited: Write | None) -> None:
        """Another webhook or a quota may yet refuse the request, and then its note expires."""
        pause = _FIRST_PAUSE
        while awaited and time.time() < note.until:
            gevent.sleep(pause)
            pause = min(pause * 2, _LONGEST_PAUSE)
            with suppress(ApiError):
                if self._version_of(awaited.ref) != awaited.version:
                    break
        with suppress(ApiError):
            self._patch({key: None})

    def _version_of(self, ref: Ref) -> str:
        return get(self._client.get(ref, _PATIENCE), ("metadata", "resourceVersion")) or ""

    def _patch(self, data: Json) -> dict[str, _Note | None]:
        with self._patching:
            return _notes_in(self._client.patch(self._config_map, {"data": data}, _PATIENCE))
