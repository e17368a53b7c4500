"""An immutable picture of the cluster, in which "none" and "not known" are different things."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from webhook.cluster.indexes import Indexed
from webhook.kube.fields import Field, Json, Malformed
from webhook.kube.kinds import Kind, Ref
from webhook.structs import Struct, field

T = TypeVar("T")


class Stored:
    """An object in the state. It never changes, so each way of reading it is done once."""

    __slots__ = ("_readings", "obj", "ref")

    def __init__(self, ref: Ref, obj: Json) -> None:
        self.ref = ref
        self.obj = obj
        self._readings: dict[Callable[[Field], Any], Any] = {}

    @property
    def field(self) -> Field:
        return Field(self.obj, origin=str(self.ref))

    def read(self, reader: Callable[[Field], T]) -> T:
        if reader not in self._readings:
            self._readings[reader] = reader(self.field)
        reading: T = self._readings[reader]
        return reading

    def read_if_sound(self, reader: Callable[[Field], T]) -> T | None:
        """Somebody else's broken object must not fail this review, so it reads as None."""
        try:
            return self.read(reader)
        except Malformed:
            return None


class Collection(Indexed, frozen=True, eq=False):
    """The objects of one kind. A change makes a new collection, which has no indexes yet."""

    objects: Mapping[Ref, Stored] = field(default_factory=dict)
    complete: bool = False  # True: an object that is not here does not exist.

    def names(self, namespace: str = "") -> list[str]:
        return [ref.name for ref in self.objects if ref.namespace == namespace]

    def read_all(self, reader: Callable[[Field], T]) -> tuple[list[tuple[Ref, T]], bool]:
        """Each readable object in order of name, and whether those are known to be all."""
        refs = sorted(self.objects, key=lambda ref: ref.sort_key)
        each = ((ref, self.objects[ref].read_if_sound(reader)) for ref in refs)
        readings = [(ref, reading) for ref, reading in each if reading is not None]
        return readings, self.complete and len(readings) == len(self.objects)


_UNKNOWN = Collection()


class ClusterState(Struct, frozen=True, eq=False):
    collections: Mapping[Kind, Collection] = field(default_factory=dict)

    def __getitem__(self, kind: Kind) -> Collection:
        return self.collections.get(kind, _UNKNOWN)

    def get(self, ref: Ref) -> Stored | None:
        return self[ref.kind].objects.get(ref)

    def is_unread(self, kind: Kind) -> bool:
        """Return whether reading the kind failed, as opposed to nobody having mentioned it."""
        return kind in self.collections and not self.collections[kind].complete

    def with_objects(self, changes: Mapping[Ref, Json | None]) -> "ClusterState":
        """Add, replace or (with None) remove objects. This makes no kind known."""
        edited: dict[Kind, dict[Ref, Stored]] = {}
        for ref, obj in changes.items():
            before = self.get(ref)
            if obj == (before.obj if before else None):
                continue
            if ref.kind not in edited:
                edited[ref.kind] = dict(self[ref.kind].objects)
            if obj is None:
                del edited[ref.kind][ref]
            else:
                edited[ref.kind][ref] = Stored(ref, obj)
        changed = {kind: Collection(kept, self[kind].complete) for kind, kept in edited.items()}
        return ClusterState({**self.collections, **changed}) if changed else self

    def knowing(self, kinds: Iterable[Kind], complete: bool = True) -> "ClusterState":
        """State that these kinds have no other objects, or withdraw that."""
        changed = {kind: Collection(self[kind].objects, complete) for kind in kinds}
        return ClusterState({**self.collections, **changed}) if changed else self


class Lookups:
    """The state as one review uses it, noting the references that a live read could settle."""

    __slots__ = ("consulted", "state", "unresolved")

    def __init__(self, state: ClusterState) -> None:
        self.state = state
        self.consulted: set[Ref] = set()
        self.unresolved: set[Ref] = set()

    def __getitem__(self, kind: Kind) -> Collection:
        return self.state.collections.get(kind, _UNKNOWN)

    def over(self, state: ClusterState) -> "Lookups":
        """Return lookups in another state, whose references are noted with these."""
        other = Lookups(state)
        other.consulted, other.unresolved = self.consulted, self.unresolved
        return other

    def find(self, kind: Kind, name: str, namespace: str = "") -> Stored | None:
        ref = Ref(kind, namespace if kind.namespaced else "", name)
        found = self.state.get(ref)
        (self.consulted if found else self.unresolved).add(ref)
        return found

    def doubt(self, ref: Ref) -> None:
        """The request suggests that our copy is out of date. With no name, that of the kind."""
        self.unresolved.add(ref)
