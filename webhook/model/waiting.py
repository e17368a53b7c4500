"""What a scheduler says about a gang that it has been given, and what it makes one wait for."""

from collections.abc import Mapping
from typing import Any, Literal

from webhook.kube.fields import EMPTY, Json, Path
from webhook.kube.kinds import Ref
from webhook.kube.patch import get
from webhook.kube.resources import Resources
from webhook.model.gang import Gang
from webhook.structs import Part, Struct

REPORTING_COMPONENT = "gangkeeper"  # The source of the Events that the reporter writes.

Cause = Literal[
    "never-starts",
    "quota",
    "fragmented",  # The free room is enough in total, but not in one domain, or not on one node.
    "nodes-full",
    "behind",  # Its queue lets no job pass an earlier one.
    "held",  # By a stopped queue, an admission check or a scheduling gate.
    "pods-refused",
    "suspended",
    "starting",  # It is placed, and does not run yet.
    "running",
    "ended",
    "other",
]
ROOM: tuple[Cause, ...] = ("fragmented", "nodes-full")


class Statement(Struct, frozen=True):
    """One statement of a scheduler's, and the cause that it amounts to."""

    text: str
    cause: Cause = "other"


class Pin(Struct, frozen=True):
    """Room that a queue in front has set aside in one domain, whether or not pods are there."""

    labels: Mapping[str, str]  # Of the domain's nodes.
    amounts: Mapping[str, int]  # In nano-units.


class Allotment(Struct, frozen=True):
    """What one queue is given of one resource, and uses. In nano-units."""

    queue: str
    parent: str
    resource: str
    quota: int | None  # What it is promised. None: nothing is stated.
    limit: int | None  # The most that it may use, with what it borrows.
    used: int
    flavor: str = ""
    node_labels: Mapping[str, str] = EMPTY  # Of the nodes that the quota stands for.


class GroupStatus(Struct, frozen=True):
    """A PodGroup, or Kueue's Workload."""

    obj: Json
    queue: str = ""  # Whose quota it counts against. Empty where the status does not say.
    word: Statement | None = None  # Why it waits, or that it runs.
    held: Resources = EMPTY  # The quota that it has been given, or that its bound pods use.
    is_admitted: bool = False  # A queue in front has let it through.
    reserved: Resources = EMPTY  # What is kept for it until its pods are bound.
    requested: Resources = EMPTY  # By all its pods, bound or not.
    largest_pod: Resources = EMPTY
    pins: tuple[Pin, ...] = ()
    priority: int = 0
    pods: int = 0  # Those that have not ended.
    is_gang: bool = True  # False: its pods are placed one by one.
    requeued_at: str = ""  # It has waited since then, and not since it was created.

    @property
    def turn(self) -> tuple[int, str]:
        """In one queue, the group with the lower value is tried first."""
        created = get(self.obj, ("metadata", "creationTimestamp")) or ""
        return -self.priority, self.requeued_at or str(created)


class Applicant(Struct, frozen=True):
    """A gang that asks to start now."""

    gang: Gang
    parts: tuple[Part, ...]  # Those that were read with it.
    groups: Mapping[Ref, GroupStatus]  # Its own. A job that is yet to be made has none.


class Edit(Struct, frozen=True):
    """A field that somebody could set on some stored objects. None removes it."""

    objects: tuple[Ref, ...]
    path: Path
    value: Any


class Obstacle(Struct, frozen=True):
    """Something that keeps a gang from starting now. Its words name no other namespace's object."""

    cause: Cause
    summary: str  # One sentence.
    help: str = ""
    limited_by: str = "nodes"  # As `capacity` names it.
    resource: str = ""  # The one that is lacking.
    ahead: tuple[Ref, ...] = ()  # The groups that must be admitted first, in their order.
    edit: Edit | None = None  # What would take it away.
    # It is a share of the nodes' total, so where they are full too, that is the plainer cause.
    is_derived: bool = False
    is_at_entry: bool = False  # Once past this, the gang reserves its totals, started or not.
