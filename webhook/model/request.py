"""The inputs of a review, other than cluster state and policies."""

from dataclasses import dataclass, replace

from webhook.kube.fields import Json

# This starts the uid of a request that never was. Its file may be submitted any number of times.
OFFLINE_UID = "offline-"


@dataclass(frozen=True, slots=True)
class Request:
    """A CREATE, or with `old_object` an UPDATE."""

    object: Json
    old_object: Json | None = None
    namespace: str = "default"  # For an object that names none.
    user: str = ""
    groups: tuple[str, ...] = ()
    uid: str = ""

    def about(self, obj: Json, old: Json | None) -> "Request":
        """Return the same user's request about another version of the object."""
        return replace(self, object=obj, old_object=old)


@dataclass(frozen=True, slots=True)
class Settings:
    """What an operator can state. None means: find out, or use the usual value."""

    trainer_version: tuple[int, int] | None = None
    controller_users: frozenset[str] | None = None
