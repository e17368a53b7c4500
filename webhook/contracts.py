"""What the engine, the workloads, the schedulers, the pairs and the rules hand each other."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from functools import partial
from typing import Any, Generic, Literal, TypeVar

from webhook.capacity.budget import Budget
from webhook.capacity.holdings import Holdings
from webhook.capacity.supply import Supply
from webhook.cluster.config_maps import ConfigMaps
from webhook.cluster.state import Lookups
from webhook.definitions.schema import OWN_KINDS
from webhook.kube.fields import EMPTY, Field, Json, Path
from webhook.kube.kinds import Kind, Ref, group_and_kind
from webhook.model.finding import Effect, Note, Problem, Rule
from webhook.model.gang import Gang, PodSet
from webhook.model.outline import Section
from webhook.model.queue import QueueTree
from webhook.model.request import Request, Settings
from webhook.model.topology import UNCONSTRAINED, Constraint, LevelChoice, Topology
from webhook.model.waiting import Allotment, Applicant, GroupStatus, Obstacle, Statement
from webhook.model.workload import Injection, Pairing, Place, Role, Workload
from webhook.policy.matching import Coverage, coverage_of
from webhook.policy.model import Policy
from webhook.structs import Part, Struct, field, replace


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
    is_child: bool = False  # Its owner has been given the run time, or was spared one.

    @property
    def supply(self) -> Supply:
        return Supply(self.cluster, self.policy.value("nodePools", ()), self.budget)

    @property
    def is_by_controller(self) -> bool:
        """Return whether a listed account sent the request, whatever its object's owner."""
        user, stated = self.request.user, self.settings.controller_users
        return user in (self.registry.controller_users if stated is None else stated)

    def queues_in_front(self, obj: Json | None) -> dict[str, str]:
        """Return, by label, the queues in which a scheduler in front will hold the object."""
        labels = Field(obj)["metadata", "labels"]
        passing = self.passing_over(Field(obj))
        keys = (each.queue_label for each in self.registry.schedulers if each not in passing)
        return {key: name for key in keys if key and (name := labels.text_at(key))}

    def passing_over(self, job: Field) -> dict["Scheduler", str]:
        """Return the schedulers whose queue label the job has in vain, each with the reason."""
        labels, schedulers = job["metadata", "labels"], self.registry.schedulers
        named = (s for s in schedulers if s.queue_label and labels.text_at(s.queue_label))
        return {each: why for each in named if (why := each.passes_over(job, self))}

    def is_moved(self, obj: Field) -> bool:
        """Return whether the update takes the object from one such queue to another."""
        before = self.queues_in_front(self.request.old_object)
        return any(
            before.get(key, now) != now for key, now in self.queues_in_front(obj.value).items()
        )

    def about(self, other: Field) -> "Context":
        """Switch to the policies that may cover another object of the namespace, such as an owner.

        `rules.matching.matched` then drops those that ask for another size or queue.
        """
        covering = coverage_of(
            other, self.namespace, self.policies, self.cluster, self.today, self.request
        )
        return replace(self, policy=covering)


P = TypeVar("P", bound=Part)
Finder = Callable[[P, Context], Iterable[Problem]]


class Check(Struct, Generic[P], frozen=True):
    """A function that finds a rule's problems. It runs only if an integration lists it."""

    rule: Rule
    part_type: type[P]
    find: Finder[P]

    def __call__(self, part: P, context: Context) -> Iterable[Problem]:
        return self.find(part, context)


def check(rule: Rule, part_type: type[P]) -> Callable[[Finder[P]], Check[P]]:
    """Make the decorated function a check on each part of this type."""
    return partial(Check, rule, part_type)


class Subject(Part, frozen=True):
    """An object, read into the model."""

    gangs: tuple[Gang, ...] = ()
    # Whatever else rules should see. Each part goes to the checks for its type.
    parts: tuple[Part, ...] = ()
    # The field that leads to the other objects that were read, such as a job's runtimeRef.
    link: Path = ()
    is_template: bool = False  # It is no job yet, so references and sizes are still open.
    # The object that a controller will make of this one, as gangkeeper will complete it.
    preview: Callable[[], Json | None] | None = None
    spared: frozenset[Rule] = frozenset()  # The rules that do not apply to it.

    def parts_of(self, wanted: type[P]) -> list[P]:
        return [part for part in self.parts if isinstance(part, wanted)]


class Doubted(Part, frozen=True):
    """A part of a subject whose problems rest on something unseen, and so only warn."""

    part: Part
    doubt: str  # A sentence that says what that is.
    effect: Effect | None = None  # It replaces the effect of each problem.


class Completion(Struct, frozen=True):
    """An object with its defaults."""

    object: Json
    notes: tuple[Note, ...] = ()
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

    includes: Callable[[Field, Context], bool] | None = None  # None: every object of the kind.
    condition: str = ""  # The same test in CEL, so that the API server need not ask at all.
    # What becomes of a controller's request. Usually it is skipped, since the object was made of
    # one that has been judged. Where the controller also makes the kind of something that nobody
    # reviews, such as a cron job, only its updates are. "warned" completes it, and denies nothing.
    # "limited" holds it to the limits, since it is made of a template that may have grown.
    of_controllers: Literal["skipped", "skipped-on-update", "warned", "limited"] = "skipped"


class Handler(Struct, frozen=True):
    """How to review one kind."""

    kind: Kind
    schema: SpecSchema
    read: Callable[[Field, Context], Subject]
    complete: Callable[[Field, Context], Completion] | None = None
    # Given the completed object, says whether to store its warnings in an annotation.
    keeps_warnings: Callable[[Json], bool] = lambda _: False
    # `check` reviews kinds in rising order, so that an object finds what it refers to.
    order: int = 0
    scope: Scope = Scope()
    is_limited: bool = True  # False: it is no gang, so no limit binds it.


class Overrides(Struct, frozen=True):
    """How to write on a kind whose pod templates are in another object."""

    # Reads the object as if gangkeeper had written no override on it.
    read_without: Callable[[Field, Context], Workload]
    write: Callable[[Workload, Injection, Context], Completion]
    # Returns the path of a place that the user writes too, and None for one in our override.
    path_of: Callable[[Workload, Place, Context], Path | None]


class Adapter(Struct, frozen=True):
    """How one kind is read as a workload. Its pairs, `planning/` and `record/` do the rest."""

    kind: Kind
    schema: SpecSchema
    read: Callable[[Field, Context], Workload]
    # Says what to write on the workload beside the scheduler's keys.
    inject: Callable[["View", Context], Injection] = lambda *_: {}
    # Given the new object and the old one, puts back what only this kind knows to be ours.
    restore: Callable[[Field, Field, Context], Json] | None = None
    overrides: Overrides | None = None  # None: its templates are edited in place.
    has_fixed_templates: bool = False  # Its own webhook refuses any update that changes them.
    keeps_record: bool = True
    always_keeps_warnings: bool = False  # Otherwise only beside a record of its totals.
    completes_pod_group: bool = False  # The PodGroups that it owns are completed from its record.
    scope: Scope = Scope()
    wraps_jobs: bool = False  # Outside a queue in front, its children get their own defaults.
    pod_label: str = ""  # It names the workload on pods whose owners are kinds that we do not read.
    marks: tuple[tuple[str, ...], ...] = ()  # If it has any: see `Pair.marks`.
    scheduler_name_path: tuple[str, ...] = ()  # A gang scheduler's name there is a mark too.
    follows_size: tuple[Path, ...] = ()  # What we wrote under these is recomputed on a resize.


class UpstreamAdmission(Part, frozen=True):
    """What a scheduler that only admits workloads means for the one that places their pods."""

    picks_nodes: bool  # It does so even if we give it no constraint.
    scope: str  # Where it looks for a level, since that depends on the workload.
    roles: tuple[Role, ...]  # With the node selectors and tolerations that it will add.


class SchedulerView(Struct, frozen=True):
    """A gang with one scheduler's queue and topology, and the constraint that it has by itself."""

    gang: Gang
    parts: tuple[Part, ...] = ()  # For that scheduler's rules.
    # Further arrangements of the same pods that must fit too. No limit counts them again.
    also_fitted: tuple[Gang, ...] = ()
    upstream_admission: UpstreamAdmission | None = None


class View(Struct, frozen=True):
    """One scheduler's view of a workload, and the constraint that was chosen for it."""

    pair: "Pair | None"  # None: no gang scheduler is used.
    workload: Workload  # As it reaches this scheduler.
    gang: Gang  # It has the constraint that the workload has by itself.
    choice: LevelChoice
    parts: tuple[Part, ...] = ()
    upstream_admission: UpstreamAdmission | None = None
    together: tuple[PodSet, ...] = ()  # The pods that must exist at once, for it to start.

    @property
    def scheduler(self) -> "Scheduler | None":
        return self.pair.scheduler if self.pair else None

    @property
    def chosen(self) -> Gang:
        return self.gang.constrained(self.choice.constraint)

    @property
    def pairing(self) -> Pairing:
        return self.workload.pairings[self.scheduler.name] if self.scheduler else Pairing()


class Waiting(Struct, frozen=True):
    """How to read what a scheduler is doing now. Only commands ask, and never a review."""

    group_kind: Kind  # It keeps one of these for each gang.
    read: Callable[[Field], GroupStatus]
    pod_key: str = ""  # The label or annotation by which a pod names its group.
    read_event: Callable[[str], Statement] = Statement
    queue_kind: Kind | None = None
    # Returns the queues with only their unused quota.
    unused: Callable[[Holdings, Context], Mapping[Ref, Json]] = lambda *_: {}
    allotments: Callable[[Holdings, Context], Iterable[Allotment]] = lambda *_: ()
    # What a gang waits for, other than that quota and room on the nodes.
    obstacles: Callable[[Applicant, Holdings, Context], Iterable[Obstacle]] = lambda *_: ()
    victims: Callable[[Applicant, Holdings, Context], Iterable[Ref]] = lambda *_: ()  # Its groups.
    # What a level takes away beside other domains, each as a clause such as "rules out ...".
    level_costs: Callable[[Applicant, Context], Iterable[str]] = lambda *_: ()
    # Given some groups and bound pods, says why their end would not make it try the gang again.
    overlooks: Callable[[Applicant, Sequence[GroupStatus], Sequence[Json], Context], str] = (
        lambda *_: ""
    )
    # Returns a job without what this scheduler wrote on it when it let the job in.
    unadmitted: Callable[[Json, GroupStatus, Context], Json] = lambda job, *_: job
    pod_field: Path = ()  # In place of `pod_key`, the field by which a pod names its group.


class Integration(Struct, frozen=True, kw_only=True, eq=False):
    """What any upstream project brings along."""

    name: str
    kinds: tuple[Kind, ...]  # All that it reads or reviews.
    handlers: tuple[Handler, ...] = ()  # For those of its objects that are no workloads.
    checks: tuple[Check[Any], ...] = ()
    note_rules: tuple[Rule, ...] = ()  # Those that it reports as notes, and not through a check.
    controller_users: tuple[str, ...] = ()
    level_names: Callable[[Lookups], list[str]] = lambda _: []  # From its topology objects.
    # The server calls this after each change of the cluster, so that no review builds an index.
    warm: Callable[[Lookups], object] = lambda _: None
    explain: Callable[[Subject, Context], Iterable[Section]] = lambda *_: ()


# Given a part of a job and its new size, returns that job as it would be, and as it is.
Resizer = Callable[[Ref, int, Lookups], Iterable[tuple[Json, Json]]]


class Operator(Integration, frozen=True, kw_only=True, eq=False):
    """A project that turns what people submit into pods."""

    adapters: tuple[Adapter, ...]
    # The kinds that it makes of a job, and whose own `spec.replicas` resizes that job.
    scaled_parts: Mapping[Kind, Resizer] = field(default_factory=dict)


class Scheduler(Integration, frozen=True, kw_only=True, eq=False):
    """A project that places gangs, or admits them. It never learns a workload's kind."""

    scheduler_names: frozenset[str]  # Its usual values of a pod's schedulerName.
    # Asked where the workload's pairing leaves it open whether this scheduler is used.
    is_used_by: Callable[[Workload], bool]
    read: Callable[[Workload, Gang, Context], SchedulerView]
    plain_pairing: Pairing = Pairing()  # For a kind of which it needs to know nothing special.
    # Says what to write on the workload, so that the gang gets its chosen constraint.
    inject: Callable[[View, Context], Injection] = lambda *_: {}
    notes: Callable[[View, Context], Iterable[Note]] = lambda *_: ()
    default_constraint: Callable[[Gang, Context], Constraint] = lambda *_: UNCONSTRAINED
    preview: Callable[[Workload, Gang, Context], Json] | None = None  # Of the completed PodGroup.
    # Adds what limits must count and only this scheduler reads. It is asked about every workload.
    for_limits: Callable[[Workload, list[Gang], Context], list[Gang]] = lambda _, gangs, __: gangs
    # Annotations that exclude each other. If an update brings one, ours are not put back.
    exclusive_keys: frozenset[str] = frozenset()
    minimum_annotation: str = ""  # In it, a job states how many of its pods must start together.
    config_maps: ConfigMaps | None = None
    preempts_daemons: bool = True  # False: it evicts only the pods of its own groups.
    admits_upstream: bool = False  # It admits workloads, and leaves placing their pods to another.
    reads_owner: bool = False  # It takes an owned job's queue and level from the top owner.
    # Given a job, says whether it will have the job's pods created in another cluster.
    dispatches: Callable[[Field, Context], bool] = lambda *_: False
    # A job waits in the queue that this label names, and its templates can change until it starts.
    queue_label: str = ""
    # Given a job with that label, says why it is set to manage no such job.
    passes_over: Callable[[Field, Context], str] = lambda *_: ""
    # What its own webhook adds to a new job before ours judges it, and a file therefore lacks.
    default_labels: Callable[[Field, Context], Mapping[str, str]] = lambda *_: EMPTY
    waiting: Waiting | None = None
    run_time_label: str = ""  # It stops a job that has been admitted for so many seconds.
    queues: Callable[[Context], Iterable[QueueTree]] = lambda _: ()
    topologies: Callable[[Context], Iterable[Topology]] = lambda _: ()  # Whatever the gang.
    explain_queue: Callable[[str, Context], Iterable[Section]] = lambda *_: ()


class Probe(Struct, frozen=True):
    """What sends the TrainJob that `capacity --pod` makes up into a scheduler's queue."""

    queue_key: Path  # Under the job's metadata.
    usual_queue: str
    gang_policy: Json | None = None  # The runtime's podGroupPolicy.
    is_on_pods: bool = False  # The pods must name the queue too.


class Pair(Struct, frozen=True, eq=False):
    """What is special about some kinds on one scheduler. Without a pair, nothing is known."""

    kinds: tuple[Kind, ...]
    scheduler: Scheduler
    # None takes the scheduler's plain pairing. A result of None says that there is no pair.
    pairing: Callable[[Workload, Context], Pairing | None] | None = None
    checks: tuple[Check[Any], ...] = ()
    # Adds to the workload what holds whether or not it turns out to use the scheduler.
    amend: Callable[[Workload, Context], Workload] | None = None
    # These two stand in for the scheduler's own.
    read: Callable[[Workload, Gang, Context], SchedulerView] | None = None
    inject: Callable[[View, Context], Injection] | None = None
    # Given the new object and the old one, puts back what the scheduler cannot do without.
    restore: Callable[[Field, Field, Context], Json] | None = None
    # Of a kind that is seldom a gang, only the objects with one of these fields are reviewed.
    marks: tuple[tuple[str, ...], ...] = ()
    probe: Probe | None = None


class Registry(Struct, frozen=True, eq=False):
    """The kinds, schedulers and rules that a review knows. `registry_of` builds the tables."""

    operators: tuple[Operator, ...]
    schedulers: tuple[Scheduler, ...]
    pairs: tuple[Pair, ...]
    kinds: Mapping[tuple[str, str], Kind]  # By group and name.
    handlers: Mapping[tuple[str, str], Handler]  # The same.
    pairs_by_kind: Mapping[Kind, Sequence[Pair]]  # In the order of the schedulers.
    rules: Mapping[str, Rule]  # By id.
    checks: Mapping[type[Part], Sequence[Check[Any]]]
    controller_users: frozenset[str]

    @property
    def integrations(self) -> tuple[Integration, ...]:
        return (*self.operators, *self.schedulers)

    @property
    def adapters(self) -> list[Adapter]:
        return [adapter for operator in self.operators for adapter in operator.adapters]

    @property
    def scaled_parts(self) -> dict[Kind, Resizer]:
        return {k: resize for each in self.operators for k, resize in each.scaled_parts.items()}

    @property
    def scheduler_names(self) -> set[str]:
        """Return the usual values of schedulerName, of all gang schedulers."""
        return {name for each in self.schedulers for name in each.scheduler_names}

    @property
    def job_kinds(self) -> tuple[Kind, ...]:
        return tuple(adapter.kind for adapter in self.adapters)

    @property
    def group_kinds(self) -> tuple[Kind, ...]:
        """Return the reviewed kinds that describe a gang and have no pod templates."""
        handlers = (handler for each in self.integrations for handler in each.handlers)
        return tuple(each.kind for each in handlers if each.is_limited)

    @property
    def gang_kinds(self) -> tuple[Kind, ...]:
        return self.job_kinds + self.group_kinds

    def kind_of(self, obj: object) -> Kind | None:
        """Return None for a kind that gangkeeper neither reviews nor reads."""
        return self.kinds.get(group_and_kind(obj))

    def handler_for(self, obj: object) -> Handler | None:
        """Return None for a kind that passes untouched."""
        return self.handlers.get(group_and_kind(obj))

    def describes_gangs(self, kind: Kind) -> bool:
        """Return whether a gang is read from stored objects of this kind, as from a runtime."""
        is_reviewed = (kind.group, kind.name) in self.handlers
        return is_reviewed and bool(kind.trim) and kind not in OWN_KINDS

    def scheduler(self, name: str) -> Scheduler:
        return next(each for each in self.schedulers if each.name == name)
