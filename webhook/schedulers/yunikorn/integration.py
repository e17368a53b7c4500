"""YuniKorn's line in the registry."""

from typing import TYPE_CHECKING

from webhook.deferring import Deferred
from webhook.engine.interfaces import Scheduler
from webhook.schedulers.yunikorn.kinds import CONFIG_MAPS, NAME, NAMES
from webhook.schedulers.yunikorn.pod_keys import claims

if TYPE_CHECKING:
    from webhook.schedulers.yunikorn import hooks
else:
    hooks = Deferred("webhook.schedulers.yunikorn.hooks")


YUNIKORN = Scheduler(
    name=NAME,
    kinds=(),
    config_maps=CONFIG_MAPS,
    scheduler_names=NAMES,
    claims=claims,
    read=hooks.read,
    inject=hooks.inject,
    preempts_daemons=False,  # It spares the pods that are pinned to their node.
    controller_users=(),  # It writes pods and events, and nothing that gangkeeper reviews.
    warm=hooks.find_installation,
    explain=hooks.explain,
    explain_queue=hooks.explain_queue,
    queues=hooks.queues,
)
