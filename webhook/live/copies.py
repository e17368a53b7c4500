"""A set of running watches, and the collections that they make."""

import threading
from collections.abc import Callable, Iterable, Mapping

from webhook.cluster.state import Collection, Stored
from webhook.kube.fields import Json
from webhook.kube.kinds import Kind, Ref
from webhook.live.client import Client
from webhook.live.listing import spoils_the_kind
from webhook.live.watch import Source, Watcher

_NOTHING = Collection()


class Copies:
    def __init__(self, client: Client, watch_seconds: int, changed: Callable[[], None]) -> None:
        self._client, self._watch_seconds, self._changed = client, watch_seconds, changed
        self._watchers: dict[Source, Watcher] = {}
        self._built: dict[Kind, tuple[list[Mapping[Ref, Json]], Collection]] = {}

    @property
    def watchers(self) -> list[Watcher]:
        return list(self._watchers.values())

    def watch(self, sources: Iterable[Source]) -> None:
        """Start the watches that are missing, and stop all others."""
        wanted = dict.fromkeys(sources)
        for source in self._watchers.keys() - wanted:
            self._watchers.pop(source).is_wanted = False
        for kind in self._built.keys() - {each.selection.kind for each in wanted}:
            del self._built[kind]  # Each edit of a GangKind makes a new kind.
        for source in (each for each in wanted if each not in self._watchers):
            watcher = Watcher(self._client, source, self._watch_seconds, self._changed)
            self._watchers[source] = watcher
            threading.Thread(target=watcher.run, daemon=True).start()

    def collection(self, kind: Kind) -> Collection:
        """Return the last good copy. It stays the same object while nothing changes."""
        built_from, before = self._built.get(kind, ([], _NOTHING))
        watchers = [watcher for watcher in self._watchers.values() if watcher.kind is kind]
        is_complete = all(
            (each.has_copy and not spoils_the_kind(each.skipped))
            or (kind.is_optional and not each.is_served)
            for each in watchers
        )
        parts = [each.objects for each in watchers]
        if is_complete == before.complete and [*map(id, parts)] == [*map(id, built_from)]:
            return before
        objects = {
            ref: kept if (kept := before.objects.get(ref)) and kept.obj is obj else Stored(ref, obj)
            for part in parts
            for ref, obj in part.items()
        }
        self._built[kind] = parts, Collection(objects, is_complete)
        return self._built[kind][1]
