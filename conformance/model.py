"""A scheduler's set-up, a scenario, and what was seen of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from random import Random
from typing import Any, NamedTuple

from conformance.programs import Program
from webhook.kube.fields import Json
from webhook.kube.nodes import HOSTNAME


@dataclass(frozen=True)
class Draft:
    """A job and its cluster, before a scheduler's module has added what that one needs."""

    rng: Random
    name: str  # Of its namespace. Every cluster-scoped object and label of it has this in its name.
    kind: str
    nodes: list[Json]
    workers: int
    worker: Json  # A pod template.
    leader: Json | None
    labels: dict[str, str] = field(default_factory=dict)
    annotations: dict[str, str] = field(default_factory=dict)
    policy: Json = field(default_factory=dict)  # The spec of its GangPolicy.
    objects: list[Json] = field(default_factory=list)  # The rest of its cluster.

    @property
    def templates(self) -> list[Json]:
        return [self.worker, *([self.leader] if self.leader else [])]

    @property
    def gpus(self) -> int:
        limits = self.worker["spec"]["containers"][0]["resources"].get("limits", {})
        return self.workers * int(limits.get(GPU, 0))

    def level_label(self, level: str) -> str:
        return HOSTNAME if level == "host" else f"{self.name}.example.com/{level}"


GPU = "nvidia.com/gpu"


class Scenario(NamedTuple):
    cluster: list[Json]
    job: Json
    pods: int  # It has started once so many of its pods are bound.


@dataclass(frozen=True)
class Stack:
    """A scheduler in one configuration."""

    name: str
    programs: tuple[Program, ...]  # It cannot run without these.
    kinds: tuple[str, ...]  # One whose operator is absent is left out.
    # Adds queues and topology to the draft's objects, and marks the job. Returns the whole job.
    complete: Callable[[Draft], Scenario]
    settings: Mapping[str, str] = field(default_factory=dict)  # For the programs' flags.
    shared: tuple[Json, ...] = ()  # What an installation has, for all scenarios.
    # Stories with several jobs or with updates. Each is given a Stage, and asserts what it sees.
    scenes: tuple[Callable[[Any], None], ...] = ()
    # A program, and what it logs after each pass over the waiting jobs, where those can be slow.
    end_of_pass: tuple[str, bytes] | None = None
    # What it needs of the control plane: the least minor release, and what is off by default.
    kubernetes: int = 0
    gates: tuple[str, ...] = ()
    api_versions: tuple[str, ...] = ()


class Run(NamedTuple):
    """What happened to one submission."""

    starts: bool
    domains: Mapping[str, int]  # By level: over how many domains its main pods were spread.
    refusal: str = ""  # By the API server, or by another project's webhook.
