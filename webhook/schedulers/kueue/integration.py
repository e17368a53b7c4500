"""Kueue's line in the registry."""

from typing import TYPE_CHECKING

from webhook.deferring import Deferred
from webhook.engine.interfaces import Scheduler, Waiting
from webhook.schedulers.kueue.keys import POD_SET_KEYS, claims
from webhook.schedulers.kueue.kinds import CLUSTER_QUEUE, GROUP, KINDS, NAME, QUEUE_LABEL, WORKLOAD

if TYPE_CHECKING:
    from webhook.schedulers.kueue import hooks
else:
    hooks = Deferred("webhook.schedulers.kueue.hooks")


KUEUE = Scheduler(
    name=NAME,
    kinds=KINDS,
    scheduler_names=frozenset(),
    claims=claims,
    read=hooks.read,
    inject=hooks.inject,
    exclusive_keys=frozenset(POD_SET_KEYS),
    admits_upstream=True,
    queue_label=QUEUE_LABEL,
    # Kueue rewrites a Workload if this differs, but not if an annotation does. It is 68 years.
    refresh_label=(f"{GROUP}/max-exec-time-seconds", str(2**31 - 1)),
    controller_users=("system:serviceaccount:kueue-system:kueue-controller-manager",),
    waiting=Waiting(
        WORKLOAD, hooks.read_status, queue_kind=CLUSTER_QUEUE, unused=hooks.unused_quota
    ),
    level_names=hooks.level_names,
    warm=hooks.index_queues,
    queues=hooks.queue_trees,
)
