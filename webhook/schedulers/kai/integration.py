"""KAI Scheduler's line in the registry."""

from typing import TYPE_CHECKING

from webhook.deferring import Deferred
from webhook.engine.interfaces import Handler, Scheduler, SpecSchema, Waiting
from webhook.schedulers.kai.grouping import claims
from webhook.schedulers.kai.kinds import NAME, POD_GROUP, QUEUE, SCHEDULER_NAME, TOPOLOGY
from webhook.schedulers.kai.schema import POD_GROUP_SPEC

if TYPE_CHECKING:
    from webhook.schedulers.kai import hooks
else:
    hooks = Deferred("webhook.schedulers.kai.hooks")


KAI = Scheduler(
    name=NAME,
    kinds=(POD_GROUP, QUEUE, TOPOLOGY),
    handlers=(Handler(POD_GROUP, SpecSchema(POD_GROUP_SPEC), hooks.read_kai_group, order=3),),
    scheduler_names=frozenset([SCHEDULER_NAME]),
    claims=claims,
    read=hooks.read,
    inject=hooks.inject,
    for_limits=hooks.for_limits,
    preempts_daemons=False,
    controller_users=(
        "system:serviceaccount:kai-scheduler:pod-grouper",
        "system:serviceaccount:kai-scheduler:scheduler",
    ),
    waiting=Waiting(
        POD_GROUP, hooks.read_status, "pod-group-name", queue_kind=QUEUE, unused=hooks.unused_quota
    ),
    level_names=hooks.level_names,
    warm=hooks.warm,
    queues=hooks.queues,
)
