"""A gang: the pods that must start together, whichever object describes them."""

from collections.abc import Callable, Iterator, Mapping

from webhook.kube.fields import ABSENT, EMPTY, Field
from webhook.kube.pods import Pod
from webhook.kube.resources import Resources, times
from webhook.kube.selectors import ANY_NODE, NodeFilter
from webhook.model.needs import NO_NEEDS, Needs
from webhook.model.queue import QueueRef
from webhook.model.topology import (
    UNCONSTRAINED,
    Constraint,
    Domain,
    Objection,
    Topology,
)
from webhook.structs import Part, Struct, replace


class PodSet(Struct, frozen=True):
    """A number of equal pods."""

    name: str
    pods: int
    requests: Resources  # Of one pod, as the scheduler will see it.
    node_filter: NodeFilter = ANY_NODE
    is_member: bool = True  # Counted in minMember.
    is_concurrent: bool = True  # False for a role that ends before, or starts after, the rest.
    phase: int = 0  # How many roles must complete, one after another, before it starts.
    needs: Needs = NO_NEEDS
    pod: Pod | None = None  # Where it was written, for findings.
    is_awaited: bool = False  # Another role waits for it to complete.

    @property
    def total(self) -> Resources:
        return times(self.requests, self.pods)


class Group(Struct, frozen=True):
    """Pods that one constraint holds together, with the subgroups nested in it."""

    name: str
    pod_sets: tuple[PodSet, ...] = ()  # Without those of the subgroups.
    constraint: Constraint = UNCONSTRAINED
    subgroups: tuple["Group", ...] = ()
    copies: int = 1  # How many such groups the parent needs.
    at_least: Resources = EMPTY  # A stated total, where pods are unknown.
    # For findings, where "subgroup" and the gang's own field would not say enough.
    title: str = ""
    at: Field = ABSENT
    is_one_subgroup: bool = False  # No pod can be in it without being in its only subgroup.

    def walk(self) -> Iterator["Group"]:
        yield self
        for subgroup in self.subgroups:
            yield from subgroup.walk()


class Attempt(Struct, frozen=True):
    """One way in which a scheduler tries to place a group: the pods that it counts, and where."""

    group: Group
    root: Domain
    note: str = ""  # How that differs from the plain facts, as a clause for findings.


class Gang(Part, frozen=True):
    """One gang as one scheduler sees it.

    A workload that two schedulers handle has a gang for each, and both have the same name.
    """

    name: str
    scheduler: str  # Empty where no gang scheduler is involved.
    at: Field  # What sets its size.
    min_member: int
    min_resources: Resources
    pod_sets: tuple[PodSet, ...]  # Empty where the object does not describe its pods.
    group: Group
    topology: Topology
    queue: QueueRef | None = None
    priority_classes: tuple[Field, ...] = ()
    # What has to be supplied before more than the size is known; empty where nothing has.
    unknown_reason: str = ""
    can_grow: bool = False  # More pods than the minimum may join, as with any PodGroup.
    takes_queue: bool = True
    # For limits: queues that only some of its pods name, and room that it may hold at one time.
    other_queues: tuple[QueueRef, ...] = ()
    reserved: tuple[PodSet, ...] = ()
    # For limits too: its pods at the largest size that it can reach with no further review.
    at_most: tuple[PodSet, ...] = ()
    grows_at: Field = ABSENT  # The field that allows that size, where it is above today's.
    is_stated_elsewhere: bool = False  # Its queue and level are in a group, which is reviewed too.
    doubt: str = ""  # What its findings rest on and cannot be seen, so that they only warn.
    largest: Group | None = None  # With the pods that join later, where a level binds those too.
    # Says why a constraint that the user did not ask for by name would strand this gang.
    objection_to: Callable[[Constraint], Objection | None] = lambda _: None
    # Returns a chosen constraint in the spelling that the scheduler needs in order to grant it.
    respelt: Callable[[Constraint], Constraint] = lambda wanted: wanted
    # Given a group with its constraint, lists what the scheduler tries. One success is enough.
    placer: Callable[[Group], list[Attempt]] | None = None

    def attempts(self, group: Group) -> list[Attempt]:
        return self.placer(group) if self.placer else [Attempt(group, self.topology.root)]

    @property
    def constraint(self) -> Constraint:
        return self.group.constraint

    def constrained(self, constraint: Constraint) -> "Gang":
        return replace(self, group=replace(self.group, constraint=constraint))


class Metadata(Struct, frozen=True):
    """Labels and annotations, each remembering which of several merged sources set it."""

    labels: Mapping[str, Field]
    annotations: Mapping[str, Field]

    @property
    def sides(self) -> tuple[Mapping[str, Field], Mapping[str, Field]]:
        return self.labels, self.annotations

    def side(self, name: str) -> Mapping[str, Field]:
        return self.labels if name == "labels" else self.annotations

    def label(self, key: str) -> Field:
        return self.labels.get(key, ABSENT)

    def annotation(self, key: str) -> Field:
        return self.annotations.get(key, ABSENT)

    def overlaid(self, other: "Metadata") -> "Metadata":
        return Metadata({**self.labels, **other.labels}, {**self.annotations, **other.annotations})


NO_METADATA = Metadata(EMPTY, EMPTY)


def read_metadata(metadata: Field) -> Metadata:
    return Metadata(metadata["labels"].entries(), metadata["annotations"].entries())


def mapped(group: Group, change: Callable[[PodSet], PodSet]) -> Group:
    """Change every pod set of the group and of its subgroups."""
    subgroups = tuple(mapped(each, change) for each in group.subgroups)
    return replace(group, pod_sets=tuple(map(change, group.pod_sets)), subgroups=subgroups)


def flattened(group: Group, copies: int = 1) -> Iterator[PodSet]:
    """Return the pods that the group needs, with those of every copy of its subgroups."""
    yield from (replace(each, pods=each.pods * copies) for each in group.pod_sets if each.pods > 0)
    for subgroup in group.subgroups:
        yield from flattened(subgroup, copies * subgroup.copies) if subgroup.copies > 0 else ()
