"""Where the objects of a kind keep their pods."""

from collections.abc import Collection, Iterator

from webhook.kube.fields import Field, Json, Malformed
from webhook.kube.kinds import Kind, group_and_kind
from webhook.structs import Struct

Keys = tuple[str, ...]  # A path through mappings. An empty one was not given.


class DefinedKind(Kind, frozen=True, eq=False):
    """A GangKind's kind. It is made anew when that changes, so its name is its identity."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DefinedKind) and repr(other) == repr(self)

    def __hash__(self) -> int:
        return hash((self.group, self.name))


# A command says which kinds it wants before it has read the GangKinds. This stands for all theirs.
EVERY_DEFINED_KIND = Kind("", ("v1",), "*", "*")


def kind_if_defined(obj: Json) -> Kind | None:
    """Return what equals the object's kind, if a GangKind turns out to describe that."""
    group, name = group_and_kind(obj)
    return DefinedKind(group, (), name, "", namespaced=True) if "." in group else None


def is_among(kind: Kind, wanted: Collection[Kind]) -> bool:
    return kind in wanted or (isinstance(kind, DefinedKind) and EVERY_DEFINED_KIND in wanted)


class RolePaths(Struct, frozen=True):
    """One role, or with `each` one for each item. The other paths then start at the item."""

    template: Keys
    name: str = ""
    each: Keys = ()
    name_at: Keys = ()
    count: Keys = ()
    max_count: Keys = ()

    def starts(self, obj: Field) -> list[Field]:
        """Return the place at which the paths start, for each role that the object may have."""
        if not self.each:
            return [obj]
        items = obj[self.each]
        if items and not isinstance(items.value, list | dict):
            raise Malformed(items, "a list or a mapping")
        return list(items.entries().values()) if isinstance(items.value, dict) else items.each()


class Definition(Struct, frozen=True):
    group: str
    versions: tuple[str, ...]
    kind: str
    resource: str
    roles: tuple[RolePaths, ...] = ()
    suspend: Keys = ()
    is_server: bool = False
    fault: str = ""  # Why its GangKind cannot be used. It then has no roles.

    def places(self, obj: Field) -> Iterator[tuple[RolePaths, Field]]:
        return ((paths, start) for paths in self.roles for start in paths.starts(obj))


def _keys(at: Field) -> Keys:
    return tuple(at.text().split(".")) if at else ()


def read_definition(gang_kind: Field) -> Definition:
    """Read a GangKind that is known to be valid."""
    spec = gang_kind["spec"]
    roles = (
        RolePaths(
            _keys(role["template"]),
            role["name"].text(),
            _keys(role["each"]),
            _keys(role["nameAt"]),
            _keys(role["count"]),
            _keys(role["maxCount"]),
        )
        for role in spec["roles"].each()
    )
    return Definition(
        spec["group"].text(),
        spec["versions"].texts(),
        spec["kind"].text(),
        spec["resource"].text(),
        tuple(roles),
        _keys(spec["suspend"]),
        spec["server"].flag(),
    )
