"""What the engine hands to systems and rules, and what they hand back."""

from collections.abc import Callable, Iterable
from datetime import date
from typing import NamedTuple

from webhook.cluster.state import Lookups
from webhook.kube.fields import Field, Json, Path
from webhook.kube.kinds import Kind
from webhook.model.finding import Problem
from webhook.model.gang import Gang
from webhook.model.job import Injection, Job
from webhook.model.queue import QueueTree
from webhook.model.request import Request, Settings
from webhook.model.topology import UNCONSTRAINED, Constraint
from webhook.policy.matching import Coverage, coverage_of
from webhook.policy.model import Policy


class Context(NamedTuple):
    """Everything about a review other than the object, and the only way to the cluster."""

    request: Request
    namespace: str  # Empty for a cluster-scoped object.
    cluster: Lookups
    settings: Settings
    policies: tuple[Policy, ...]
    policy: Coverage  # Of the object under review.
    today: date
    systems: tuple["System", ...]

    def about(self, other: Field) -> "Context":
        """With the policies that cover another object of the namespace, such as an owner."""
        covering = coverage_of(other, self.namespace, self.policies, self.cluster, self.today)
        return self._replace(policy=covering)

    @property
    def schedulers(self) -> list["Scheduler"]:
        return [system.scheduler for system in self.systems if system.scheduler]


class Subject(NamedTuple):
    """An object, read into the model."""

    gangs: tuple[Gang, ...] = ()
    # Whatever else rules should see. Each goes to the rules that are registered for its type.
    parts: tuple[object, ...] = ()
    # The field that leads to the other objects that were read, such as a job's runtimeRef.
    link: Path = ()
    is_template: bool = False  # No job yet: references and sizes are still open.
    # The object that a controller will make of this one, as gangkeeper will complete it.
    preview: Callable[[], Json | None] | None = None


class Completion(NamedTuple):
    """An object with its defaults."""

    object: Json
    notes: tuple[tuple[str, Problem], ...] = ()  # About the changes, by rule id.
    subject: Subject | None = None  # What `read` would make of it, where that is known already.


class Handler(NamedTuple):
    """How to review one kind."""

    kind: Kind
    read: Callable[[Field, Context], Subject]
    complete: Callable[[Field, Context], Completion] | None = None
    keeps_warnings: bool = False  # Store the warnings at creation in an annotation.
    # `check` reviews kinds in rising order, so that an object finds what it refers to.
    order: int = 0


class Scheduler(NamedTuple):
    """How to handle a TrainJob that one gang scheduler, or Kueue, will see."""

    name: str
    scheduler_names: frozenset[str]  # Its usual values of a pod's schedulerName.
    claims: Callable[[Job], bool]
    # Given the plain gang, return a subject whose one gang has this scheduler's queue, topology
    # and native constraint, the job's own or its runtime's.
    read: Callable[[Job, Gang, Context], Subject]
    # Given that gang with the constraint that was chosen, say what to write on the job.
    inject: Callable[[Job, Gang, Context], Injection] = lambda *_: Injection()
    default_constraint: Callable[[Gang, Context], Constraint] = lambda *_: UNCONSTRAINED
    # Trainer writes its PodGroup, which we complete from the job's record.
    gang_policy: str = ""  # The key under podGroupPolicy.
    preview: Callable[[Job, Gang], Json] | None = None
    complete_runtime: Callable[[Field], Json] | None = None  # Defaults under that key.
    is_in_front: bool = False  # It admits jobs, and leaves placing their pods to another.


class Outline(NamedTuple):
    """A line of text and those under it, which `explain` draws as a tree."""

    text: str
    children: tuple["Outline", ...] = ()


class Section(NamedTuple):
    """Something that a system adds to `explain`."""

    key: str  # Under which `data` stands in the JSON output.
    outline: Outline
    data: Json


class System(NamedTuple):
    """One line of the table in `systems/table.py`."""

    name: str
    kinds: tuple[Kind, ...]  # All that it reads or reviews.
    handlers: tuple[Handler, ...] = ()
    scheduler: Scheduler | None = None
    controller_users: tuple[str, ...] = ()
    # The level names that its topology objects define. This builds its tree, too.
    level_names: Callable[[Lookups], list[str]] = lambda _: []
    # For `explain`, where Pods are known too: about an object, and about a queue by name.
    explain: Callable[[Subject, Context], Iterable[Section]] = lambda *_: ()
    explain_queue: Callable[[str, Context], Iterable[Section]] = lambda *_: ()
    queues: Callable[[Context], Iterable[QueueTree]] = lambda _: ()
