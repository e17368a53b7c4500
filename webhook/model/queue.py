"""Queues, in one form for every scheduler."""

from collections.abc import Mapping
from functools import cached_property

from webhook.kube.fields import EMPTY, Field
from webhook.kube.resources import Resources
from webhook.structs import Struct


class Queue(Struct, frozen=True):
    name: str
    parent: str = ""
    # In Kubernetes' names and units. An absent resource is unlimited, and zero is zero.
    limits: Resources = EMPTY
    closed: bool = False
    is_parent: bool = False  # Takes no jobs, even while it has no children.


class QueueTree(Struct, frozen=True, eq=False, dict=True):
    queues: Mapping[str, Queue]
    complete: bool  # False: a queue that is not here may still exist.
    noun: str = "queue"  # The scheduler's words, for messages.
    limit_noun: str = "limit"
    hierarchy_doubt: str = ""  # Why the scheduler may be ignoring parents, as a sentence.

    @cached_property
    def parents(self) -> frozenset[str]:
        return frozenset(q.parent for q in self.queues.values() if q.parent != q.name)


NO_QUEUES = QueueTree({}, complete=False)


class QueueRef(Struct, frozen=True):
    """The queue that a gang will land in."""

    name: str
    at: Field
    tree: QueueTree
    source: str = "native"  # Or annotation, runtime, policy, default.
    certain: bool = True  # False: something that we cannot see may choose another.
    aliases: tuple[str, ...] = ()  # Other spellings that a policy may use for it.
    # False: the room depends on which pods ask, so the scheduler's module compares the sizes.
    limits_decide: bool = True
    # The job's owner may choose another queue. This sentence says how to rule that out.
    to_settle: str = ""
