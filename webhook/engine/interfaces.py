"""What the engine, the workloads, the schedulers and the rules hand each other."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from webhook.capacity.budget import Budget
from webhook.capacity.supply import Supply
from webhook.cluster.config_maps import ConfigMaps
from webhook.cluster.state import Lookups
from webhook.kube.fields import EMPTY, Field, Json, Path
from webhook.kube.kinds import Kind, Ref
from webhook.model.finding import Problem
from webhook.model.gang import Gang
from webhook.model.queue import QueueTree
from webhook.model.request import Request, Settings
from webhook.model.topology import UNCONSTRAINED, Constraint
from webhook.model.waiting import GroupStatus, Word
from webhook.model.workload import Injection, Place, Role, Workload
from webhook.policy.matching import Coverage, coverage_of
from webhook.policy.model import Policy
from webhook.structs import Struct, replace


class Context(Struct, frozen=True):
    """Everything about a review other than the object, and the only way to the cluster."""

    request: Request
    namespace: str  # Empty for a cluster-scoped object.
    cluster: Lookups
    settings: Settings
    policies: tuple[Policy, ...]
    policy: Coverage  # Of the object under review.
    today: date
    registry: "Registry"
    budget: Budget
    is_settled: bool = False  # The job got its level at admission, so none has to be proved.

    @property
    def supply(self) -> Supply:
        return Supply(self.cluster, self.policy.value("nodePools", ()), self.budget)

    @property
    def is_by_controller(self) -> bool:
        """Trust comes from the requesting user alone, since anyone can write an owner reference."""
        user, stated = self.request.user, self.settings.controller_users
        if stated is not None:
            return user in stated
        return any(user in each.controller_users for each in self.registry.integrations)

    def about(self, other: Field) -> "Context":
        """Switch to the policies that cover another object of the namespace, such as an owner."""
        covering = coverage_of(other, self.namespace, self.policies, self.cluster, self.today)
        return replace(self, policy=covering)


class Subject(Struct, frozen=True):
    """An object, read into the model."""

    gangs: tuple[Gang, ...] = ()
    # Whatever else rules should see. Each goes to the rules that are registered for its type.
    parts: tuple[object, ...] = ()
    # The field that leads to the other objects that were read, such as a job's runtimeRef.
    link: Path = ()
    is_template: bool = False  # It is no job yet, so references and sizes are still open.
    # The object that a controller will make of this one, as gangkeeper will complete it.
    preview: Callable[[], Json | None] | None = None


class Doubted(Struct, frozen=True):
    """A part of a subject whose problems rest on something unseen, and so only warn."""

    part: object
    doubt: str  # A sentence that says what that is.


class Completion(NamedTuple):
    """An object with its defaults."""

    object: Json
    notes: tuple[tuple[str, Problem], ...] = ()  # About the changes, by rule id.
    subject: Subject | None = None  # What `read` would make of it, where that is known already.


class SpecSchema(Struct, frozen=True):
    """The `spec` of a kind, which `check` holds a manifest to where it has no CRD."""

    any_version: Json
    # Returns a narrower schema where the installed version is known.
    installed: Callable[[Lookups, Settings], Json | None] = lambda *_: None
    # Hints for keys that people expect and the kind lacks, by name or by dotted path.
    advice: Mapping[str, str] = EMPTY


class Scope(Struct, frozen=True):
    """Which requests about a kind are reviewed. The others pass untouched."""

    includes: Callable[[Field, Context], bool] = lambda *_: True
    condition: str = ""  # The same test in CEL, so that the API server need not ask at all.
    # False: a controller makes it of something that nobody reviewed, such as a cron job.
    trusts_creator: bool = True
    # The kind has been reviewed since 0.1, so it fails closed and controllers' are completed.
    is_core: bool = False


CORE = Scope(is_core=True)


class Handler(Struct, frozen=True):
    """How to review one kind."""

    kind: Kind
    schema: SpecSchema
    read: Callable[[Field, Context], Subject]
    complete: Callable[[Field, Context], Completion] | None = None
    keeps_warnings: bool = False  # Store the warnings at creation in an annotation.
    # `check` reviews kinds in rising order, so that an object finds what it refers to.
    order: int = 0
    scope: Scope = CORE
    is_limited: bool = True  # False: it is no gang, so no limit binds it.


class Outline(Struct, frozen=True):
    """A line of text and those under it, which `explain` draws as a tree."""

    text: str
    children: tuple["Outline", ...] = ()


class Section(Struct, frozen=True):
    """Something that an integration adds to `explain`."""

    key: str  # Under which `data` stands in the JSON output.
    outline: Outline
    data: Json


class Overrides(Struct, frozen=True):
    """How to write on a kind whose pod templates are in another object."""

    # Reads the object as if gangkeeper had written no override on it.
    read_without: Callable[[Field, Context], Workload]
    write: Callable[[Workload, Injection, Context], Completion]
    # Returns the path of a place that the user writes too, and None for one in our override.
    path_of: Callable[[Workload, Place, Context], Path | None]


class Adapter(Struct, frozen=True):
    """How one kind is read as a workload. The pipeline in `planning/` does the rest."""

    kind: Kind
    schema: SpecSchema
    read: Callable[[Field, Context], Workload]
    # Given the gang with its chosen constraint, says what to write beside the schedulers' keys.
    inject: Callable[[Workload, Gang, Context], Injection] = lambda *_: {}
    # Given the new object and the old one, puts back what only this kind knows to be ours.
    restore: Callable[[Field, Field, Context], Json] = lambda new, *_: new.mapping()
    overrides: Overrides | None = None  # None: its templates are edited in place.
    keeps_record: bool = True
    completes_pod_group: bool = False  # The PodGroups that it owns are completed from its record.
    scope: Scope = Scope()
    pod_label: str = ""  # It names the workload on pods whose owners are kinds that we do not read.
    follows_size: tuple[Path, ...] = ()  # What we wrote under these is recomputed on a resize.


class UpstreamAdmission(Struct, frozen=True):
    """What a scheduler that only admits workloads means for the one that places their pods."""

    picks_nodes: bool  # It does so even if we give it no constraint.
    scope: str  # Where it looks for a level, since that depends on the workload.
    roles: tuple[Role, ...]  # With the node selectors and tolerations that it will add.


class SchedulerView(NamedTuple):
    """A gang with one scheduler's queue and topology, and the constraint that it has by itself."""

    gang: Gang
    parts: tuple[object, ...] = ()  # For that scheduler's rules.
    # Further arrangements of the same pods that must fit too. No limit counts them again.
    also_fitted: tuple[Gang, ...] = ()
    upstream_admission: UpstreamAdmission | None = None


class Waiting(Struct, frozen=True):
    """How to read what a scheduler is doing now. Only commands ask, and never a review."""

    group_kind: Kind  # It keeps one of these for each gang.
    read: Callable[[Field], GroupStatus]
    pod_key: str = ""  # The label or annotation by which a pod names its group.
    read_event: Callable[[str], Word] = Word
    queue_kind: Kind | None = None
    # Given all groups with what they hold, returns the queues with only their unused quota.
    unused: Callable[[Sequence[GroupStatus], Context], Mapping[Ref, Json]] = lambda *_: {}


class Integration(Struct, frozen=True, kw_only=True, eq=False):
    """What any upstream project brings along."""

    name: str
    kinds: tuple[Kind, ...]  # All that it reads or reviews.
    handlers: tuple[Handler, ...] = ()  # For those of its objects that are no workloads.
    controller_users: tuple[str, ...] = ()
    level_names: Callable[[Lookups], list[str]] = lambda _: []  # From its topology objects.
    # The server calls this after each change of the cluster, so that no review builds an index.
    warm: Callable[[Lookups], object] = lambda _: None
    explain: Callable[[Subject, Context], Iterable[Section]] = lambda *_: ()


class Operator(Integration, frozen=True, kw_only=True, eq=False):
    """A project that turns what people submit into pods."""

    adapters: tuple[Adapter, ...]


class Scheduler(Integration, frozen=True, kw_only=True, eq=False):
    """A project that places gangs, or admits them. It never learns a workload's kind."""

    scheduler_names: frozenset[str]  # Its usual values of a pod's schedulerName.
    # Asked where the workload's pairing leaves it open whether this scheduler is used.
    claims: Callable[[Workload], bool]
    read: Callable[[Workload, Gang, Context], SchedulerView]
    # Given the gang with its chosen constraint, says what to write on the workload.
    inject: Callable[[Workload, Gang, Context], Injection] = lambda *_: {}
    # Given the same, says what the user should know about those changes, by rule id.
    notes: Callable[[Workload, Gang, Context], Iterable[tuple[str, Problem]]] = lambda *_: ()
    default_constraint: Callable[[Gang, Context], Constraint] = lambda *_: UNCONSTRAINED
    preview: Callable[[Workload, Gang], Json] | None = None  # Of the completed PodGroup.
    # Adds what limits must count and only this scheduler reads. It is asked about every workload.
    for_limits: Callable[[Workload, list[Gang], Context], list[Gang]] = lambda _, gangs, __: gangs
    # Annotations that exclude each other. If an update brings one, ours are not put back.
    exclusive_keys: frozenset[str] = frozenset()
    config_maps: ConfigMaps | None = None
    preempts_daemons: bool = True  # False: it evicts only the pods of its own groups.
    admits_upstream: bool = False  # It admits workloads, and leaves placing their pods to another.
    # A job waits in the queue that this label names, and its templates can change until it starts.
    queue_label: str = ""
    waiting: Waiting | None = None
    # A label with a harmless value. Adding or removing it makes it read a waiting job again.
    refresh_label: tuple[str, str] | None = None
    queues: Callable[[Context], Iterable[QueueTree]] = lambda _: ()
    explain_queue: Callable[[str, Context], Iterable[Section]] = lambda *_: ()


class Registry(Struct, frozen=True):
    """Through this, code finds workloads and schedulers that it may not import."""

    workloads: tuple[Operator, ...]
    schedulers: tuple[Scheduler, ...]

    @property
    def integrations(self) -> tuple[Integration, ...]:
        return (*self.workloads, *self.schedulers)

    @property
    def adapters(self) -> list[Adapter]:
        return [adapter for operator in self.workloads for adapter in operator.adapters]

    def scheduler(self, name: str) -> Scheduler:
        return next(each for each in self.schedulers if each.name == name)
