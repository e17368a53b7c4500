"""A busy scenario, and what a scheduler must bring along to be run in one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from conformance.model import Draft, Scenario, Stack
from webhook.kube.fields import Json

TEAMS = ("team-a", "team-b", "team-c")  # Each is a namespace, and has a queue.
JOB = "example.com/job"  # On each pod: the name of the job that it belongs to.

# What became of a job. The last three are the effects that a finding can predict.
Fate = Literal["runs", "refused", "pods-refused", "never-starts", "hangs"]
Objects = Mapping[str, list[Json]]  # What the cluster holds now, by kind.


class Job(NamedTuple):
    manifest: Json
    team: str
    workers: int
    gpus: int  # Of each worker.
    least: int  # It has started once so many of its pods are bound, initializers apart.

    @property
    def name(self) -> str:
        return str(self.manifest["metadata"]["name"])


class Edit(NamedTuple):
    """A change to a stored object, as two merge patches."""

    target: Json
    patch: Json
    undo: Json


class Event(NamedTuple):
    """What happens once all the jobs are in."""

    name: str
    edit: Edit | None = None
    job: str = ""  # It finishes, or is suspended.


class BusyScenario(NamedTuple):
    name: str
    cluster: list[Json]  # With the jobs' runtimes.
    strays: list[Json]  # Pods that belong to no job and to no queue.
    jobs: list[Job]  # In the order in which they arrive.
    event: Event
    probe: Job  # What `capacity` is asked about.
    has_slow_initializers: bool  # They still run when the questions are asked.


class Signs(NamedTuple):
    """What a scheduler's own objects show of a job that waits."""

    causes: set[str]  # Of quota, behind and held.
    lacks_room: bool = False  # It says so, which covers room that is promised and not yet taken.
    nodes: frozenset[str] | None = None  # The only ones that it has let the job use.
    promised: int = 0  # GPUs that it keeps for other jobs, whose pods are not on them yet.


@dataclass(frozen=True)
class BusyStack:
    stack: Stack
    kinds: tuple[str, ...]
    groups: tuple[tuple[str, str], ...]  # The API version and kind of its objects for one gang.
    queues: tuple[str, str]  # The same, for its queues.
    # Adds queues and topology to the cluster, and returns what an event may do to those.
    furnish: Callable[[Draft], list[Event]]
    # Builds the job of a team. An elastic one is given its least number of workers.
    send: Callable[[Draft, str, int | None], Scenario]
    signs: Callable[[Job, Objects], Signs]
    requeues_after: float = 0  # For so long it gathers what should make it try a job again.
    corrects_after: float = 0  # So often gangkeeper looks at what its groups reserve.
    evicts_pods: bool = False  # It preempts by deleting pods, which their Job counts as failed.
    ignores_levels: bool = False
    confines_all_pods: bool = False  # With a level, it wants room for more than a job's minimum.
    initializer_scheduler: str = "default-scheduler"  # Empty: it starts no job that has one.
