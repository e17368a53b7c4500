"""YuniKorn's configuration: its queues and the rules that place a job in one."""

import re
from collections.abc import Mapping
from functools import cached_property

from webhook.kube.resources import Resources
from webhook.model.queue import Queue, QueueTree
from webhook.structs import Struct, field

ROOT = "root"
ANYONE = "*"  # In a limit: each user, or all groups, that no other limit of the queue names.
QUEUE_NAME = re.compile(r"[a-zA-Z0-9_:#/@-]{1,64}")  # One step of a path.
# YuniKorn's name for CPU. In amounts here it has swapped names with `cpu`, which limits nothing.
VCORE = "vcore"
SORT_POLICY = "application.sort.policy"
PREEMPTION_POLICY = "preemption.policy"
PRIORITY_POLICY = "priority.policy"
PRIORITY_OFFSET = "priority.offset"


class Terms(Struct, frozen=True):
    """What a queue gives its jobs, and what a `childtemplate` passes to created leaves."""

    maximum: Resources = field(default_factory=dict)
    guaranteed: Resources = field(default_factory=dict)
    properties: Mapping[str, str] = field(default_factory=dict)  # After inheritance.


class QueueConfig(Struct, frozen=True):
    name: str  # The whole path, in lower case.
    terms: Terms = field(default_factory=Terms)
    is_parent: bool = False
    # Whether its ACLs, or those above, let a job in. None: that depends on the pods' user.
    admits: bool | None = None
    template: Terms = field(default_factory=Terms)  # Its own, or the nearest above.
    user_limits: Mapping[str, Resources] = field(default_factory=dict)
    group_limits: Mapping[str, Resources] = field(default_factory=dict)

    @property
    def parent(self) -> str:
        return self.name.rpartition(".")[0]

    @property
    def is_fair(self) -> bool:
        return self.terms.properties.get(SORT_POLICY) == "fair"

    def normalised(self) -> Queue:
        limits = {name: most for name, most in self.terms.maximum.items() if name != VCORE}
        return Queue(self.name, self.parent, limits, is_parent=self.is_parent)


class PlacementRule(Struct, frozen=True):
    name: str  # provided, user, fixed or tag.
    value: str = ""
    creates: bool = False
    parent: "PlacementRule | None" = None
    applies: bool | None = True  # By its filter. None: that depends on the pods' user.


class Config(Struct, frozen=True, eq=False, dict=True):
    """The default partition, which is the only one that Kubernetes uses."""

    queues: Mapping[str, QueueConfig]
    rules: tuple[PlacementRule, ...]
    preempts: bool = True
    sheds: bool = False  # Quota preemption.
    schedules_gangs: bool = True

    @cached_property
    def tree(self) -> QueueTree:
        queues = {name: queue.normalised() for name, queue in self.queues.items()}
        return QueueTree(queues, complete=True, limit_noun="max")

    def nearest(self, name: str) -> QueueConfig:
        """The configured queue of that name, or else the closest above it."""
        while name and name not in self.queues:
            name = name.rpartition(".")[0]
        return self.queues[name or ROOT]


def in_force(amounts: Resources) -> Resources:
    """YuniKorn drops a map of nothing but zeros, so 0 binds only beside a positive amount."""
    return amounts if any(amounts.values()) else {}
