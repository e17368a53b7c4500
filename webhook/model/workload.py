"""A workload as schedulers see it, whatever its kind, and the places where it can be written."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any, TypeVar

from webhook.kube.fields import ABSENT, EMPTY, Field, Json, Path
from webhook.kube.kinds import Kind
from webhook.kube.patch import get
from webhook.kube.pods import Pod, read_pod
from webhook.kube.resources import Resources
from webhook.kube.selectors import NodeFilter, read_node_filter
from webhook.model.gang import NO_METADATA, Gang, Metadata, read_metadata
from webhook.model.needs import NO_NEEDS, Needs, Spacing
from webhook.model.topology import Objection
from webhook.structs import Part, Struct, only_part, replace

_NUMBER = re.compile(r"\+?[0-9]{1,9}")
PLACEMENT = ("nodeSelector", "affinity", "tolerations")
DEFAULT_SCHEDULER = ("", "default-scheduler")
EACH_ROLE = "*"  # As the role of a Place: the pod template of every role in the gang.


class Wait(Struct, frozen=True):
    """A role's pods are created only once another role's are Scheduled, Ready or Complete."""

    role: str
    until: str
    at: Field


class Bound(Struct, frozen=True):
    """A number of pods, and the field that sets it. That field may be absent, with a default."""

    pods: int
    at: Field


class Subgroups(Struct, frozen=True):
    """Equal parts of a role, each of which the scheduler keeps in a domain of its own."""

    size: int
    copies: int  # How many parts the gang needs in order to start.
    at: Field
    # The constraint as it is written: Volcano's networkTopology, or KAI's three annotations.
    written: tuple[Field, ...]


class Role(Struct, frozen=True):
    """The pods of one template: a replicated job, a task, a worker group or a clique."""

    name: str
    at: Field
    spec: Field  # The pod spec as it was written, before any override.
    pod: Pod
    node_filter: NodeFilter
    placement: Json  # The pod's nodeSelector, affinity and tolerations.
    scheduler_name: Field
    priority_class: Field
    pod_metadata: Metadata
    parallelism: int = 1  # The pods of one replica.
    replicas: int = 1  # Of a JobSet's role, each replica is a Job.
    replica_metadata: Metadata = NO_METADATA
    requests: Resources = EMPTY  # Of one pod. They are known once the role is `admitted`.
    waits: tuple[Wait, ...] = ()
    is_main: bool = False
    minimum: Bound | None = None  # The gang starts with so many of its pods. None: with all.
    maximum: Bound | None = None  # It can grow to so many with no further review.
    subgroups: Subgroups | None = None
    added_labels: Mapping[str, str] = EMPTY  # Its controller gives these to every pod.
    exclusive: Spacing | None = None  # Its controller keeps each replica in a domain of its own.
    needs: Needs = NO_NEEDS  # They are known once the role is `admitted`, apart from the spacing.

    @property
    def pods(self) -> int:
        return self.replicas * self.parallelism

    def sent_to(self, scheduler_name: str) -> "Role":
        """Return the role as it is once its operator has written the pods' schedulerName."""
        return replace(self, scheduler_name=Field(scheduler_name, self.scheduler_name.path))

    @property
    def has_template(self) -> bool:
        """Return False for pods that a controller makes up by itself."""
        return bool(self.spec.path)

    @property
    def least(self) -> int:
        return max(min(self.minimum.pods, self.pods), 0) if self.minimum else self.pods

    @property
    def most(self) -> int:
        return max(self.maximum.pods, self.pods) if self.maximum else self.pods


def read_role(name: str, at: Field, spec: Field, metadata: Field, parallelism: int) -> Role:
    """Read a pod template, which is given as its spec and its metadata."""
    return Role(
        name,
        at,
        spec,
        read_pod(spec),
        read_node_filter(spec),
        {key: value for key in PLACEMENT if (value := spec.mapping().get(key))},
        spec["schedulerName"],
        spec["priorityClassName"],
        read_metadata(metadata),
        parallelism,
    )


def with_distinct_names(roles: Iterable[Role]) -> list[Role]:
    """Roles are told apart by name, so where a kind does not see to that, repeats get a number."""
    named: dict[str, Role] = {}
    for index, role in enumerate(roles):
        name = role.name
        while name in named or name in ("", EACH_ROLE):
            name = f"{name}-{index}"
        named[name] = replace(role, name=name)
    return list(named.values())


class Place(Struct, frozen=True):
    """Where a value is read or written. The path starts at the object, unless it says otherwise."""

    path: Path
    role: str = ""  # It starts at the pod template of this role.
    in_child: bool = False  # It starts at the object that a controller makes of this one.


def label(key: str, role: str = "", *, in_child: bool = False) -> Place:
    return Place(("metadata", "labels", key), role, in_child)


def annotation(key: str, role: str = "", *, in_child: bool = False) -> Place:
    return Place(("metadata", "annotations", key), role, in_child)


Injection = Mapping[Place, Any]  # What gangkeeper wants written on a workload.


class Pairing(Struct, frozen=True, kw_only=True):
    """The facts about one workload on one scheduler. Its pair supplies them.

    A scheduler that needs further facts has a subclass of its own.
    """

    # None leaves it to the scheduler, which knows its own labels and scheduler names.
    is_selected: bool | None = None
    # The controller writes one PodGroup for all roles, and gangkeeper completes it.
    completes_pod_group: bool = False
    parts: tuple[Part, ...] = ()  # For the pair's own checks, if the scheduler is used.
    # What all of this rests on and cannot be seen, as a sentence. Findings then only warn.
    doubt: str = ""
    roles: tuple[Role, ...] | None = None  # As this scheduler counts them, where that differs.
    minimum: Bound | None = None  # The gang starts with so many pods, of any roles.
    is_per_replica: bool = False  # Each replica of each role is a gang of its own.
    is_gang: bool = True  # False: its pods start one at a time, and limits bind all of them.
    # Why a required level that the user did not name could strand the gang.
    objection: Objection | None = None

    @property
    def joins_handmade_group(self) -> bool:
        """Return whether the minimum is that of a group which a person wrote."""
        return False


OwnPairing = TypeVar("OwnPairing", bound=Pairing)
OwnPart = TypeVar("OwnPart", bound=Part)


class Workload(Part, frozen=True, dict=True):
    """An object that describes pods, such as a TrainJob merged with its runtime."""

    kind: Kind
    obj: Field
    name: str
    namespace: str
    metadata: Metadata
    roles: tuple[Role, ...]
    size_at: Field  # Findings about its size point here.
    pairings: Mapping[str, Pairing] = EMPTY  # By scheduler, from the pairs of its kind.
    parts: tuple[Part, ...] = ()  # For the kind's own rules.
    priority_class: Field = ABSENT  # That of the whole gang, where the kind has a field for it.
    gangs: tuple[Gang, ...] = ()  # For a kind that states its gangs and their topology itself.
    copies: int = 1  # How many equal gangs it runs. The roles are those of one.
    runs_elsewhere: bool = False  # Its pods are created in another cluster.
    needs_all_pods: bool = True  # False: it is of use even if its pods do not all run at once.
    made_claims: frozenset[str] = frozenset()  # The volume claims that its controller creates.
    made_objects: frozenset[tuple[str, str]] = frozenset()  # Any others, by kind and name.
    wrapped: tuple["Workload", ...] = ()  # The jobs inside it, whose paths start at this object.
    is_server: bool = False  # It runs until it is deleted, though others of its kind can end.
    is_measured_again: bool = False  # A limit can still deny what its controller makes of it.
    is_gang_by_kind: bool = False  # It is completed and fitted, whichever scheduler it names.

    # The rest is for a kind that takes its pod templates from another object.
    link: Path = ()  # The field that names that object.
    child_metadata: Metadata = NO_METADATA  # Of what the controller makes of the two.
    template_digest: str = ""  # Of what decides the totals.
    settings_digest: str = ""  # Of what else a limit reads in it. Empty if there is nothing.
    keeps_template: bool = False  # Its controller goes on using the template as it first was.
    is_template: bool = False  # This is such an object by itself.
    unknown_reason: str = ""  # That object is not known, so the roles are an estimate.
    # The labels and annotations that gangkeeper gave the pods, even if the roles are read without.
    injected: Mapping[Path, Field] = MappingProxyType({})

    @property
    def is_estimate(self) -> bool:
        return bool(self.unknown_reason)

    def is_own(self, value: Field) -> bool:
        """Return whether the object itself set a merged value, and not its template."""
        return not self.is_template and value.origin == self.obj.origin

    def is_injected(self, value: Field) -> bool:
        """Return whether gangkeeper wrote this label or annotation of a pod."""
        return self.is_own(value) and value.path in self.injected

    def names_scheduler(self, names: frozenset[str]) -> bool:
        return any(role.scheduler_name.text() in names for role in self.roles)

    def part(self, wanted: type[OwnPart]) -> OwnPart:
        """Return the part in which the workload's kind keeps what it has read."""
        return only_part(self.parts, wanted)

    def pairing(self, scheduler: str, own_type: type[OwnPairing]) -> OwnPairing:
        pairing = self.pairings[scheduler]
        assert isinstance(pairing, own_type)
        return pairing

    @cached_property
    def _template_paths(self) -> Mapping[str, Path]:
        """Map each role to its pod template. Of the templates with one name, the first counts."""
        paired = (role for pairing in self.pairings.values() for role in pairing.roles or ())
        roles = [role for role in (*self.roles, *paired) if role.has_template]
        return {
            name: role.spec.path[:-1] for role in reversed(roles) for name in (role.name, EACH_ROLE)
        }

    def path_of(self, place: Place) -> Path | None:
        """Return None for a place in a pod template that the object does not have."""
        if not place.role:
            return place.path
        start = self._template_paths.get(place.role)
        return None if start is None else (*start, *place.path)

    def at(self, place: Place) -> Field:
        """Return the value in a place. An absent one has the path at which to write it."""
        if place.in_child:
            _, side, key = place.path
            return self.child_metadata.side(str(side)).get(str(key), ABSENT)
        path = self.path_of(place)
        return ABSENT if path is None else Field(get(self.obj.value, path), path, self.obj.origin)

    def misplaced(self, *places: Place) -> Field:
        """Return the first key that is set in these places, where people often put it wrongly."""
        for place in places:
            _, side, key = place.path
            metadata = self.child_metadata if place.in_child else self.metadata
            if (at := metadata.side(str(side)).get(str(key), ABSENT)).text():
                return at
        return ABSENT


def runs_elsewhere(spec: Field) -> bool:
    """Return whether MultiKueue runs the workload, given the mapping that has `managedBy`."""
    return spec["managedBy"].text() == "kueue.x-k8s.io/multikueue"


def stated_pods(at: Field) -> Bound | None:
    """Read a number of pods from an annotation. Return None if it is absent or no number."""
    return Bound(int(at.text()), at) if _NUMBER.fullmatch(at.text()) else None
