"""What a scheduler says about a gang that it has been given."""

from typing import Literal

from webhook.kube.fields import EMPTY, Json
from webhook.kube.resources import Resources
from webhook.structs import Struct

Cause = Literal[
    "never-starts",
    "quota",
    "fragmented",  # The free room is enough in total, but not in one domain, or not on one node.
    "nodes-full",
    "pods-refused",
    "suspended",
    "running",
    "ended",
    "other",
]


class Statement(Struct, frozen=True):
    """One statement of a scheduler's, and the cause that it amounts to."""

    text: str
    cause: Cause = "other"


class GroupStatus(Struct, frozen=True):
    """A PodGroup, or Kueue's Workload."""

    obj: Json
    queue: str = ""  # Whose quota it counts against. Empty where the status does not say.
    word: Statement | None = None  # Why it waits, or that it runs.
    held: Resources = EMPTY  # The quota that it holds, whether or not its pods exist.
    is_admitted: bool = False  # A queue in front has let it through.
