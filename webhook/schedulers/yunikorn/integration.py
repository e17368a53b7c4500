"""YuniKorn's line in the registry."""

from webhook.contracts import Context, Scheduler
from webhook.model.queue import QueueTree
from webhook.schedulers.yunikorn import group_rules, queue_rules, rules
from webhook.schedulers.yunikorn.injecting import inject
from webhook.schedulers.yunikorn.installation import find_installation, installation_for
from webhook.schedulers.yunikorn.job_preview import explain
from webhook.schedulers.yunikorn.kinds import CONFIG_MAPS, NAME, NAMES
from webhook.schedulers.yunikorn.pairing import YuniKornPairing
from webhook.schedulers.yunikorn.pod_keys import is_used_by
from webhook.schedulers.yunikorn.queue_preview import explain_queue
from webhook.schedulers.yunikorn.workloads import read


def _queues(context: Context) -> list[QueueTree]:
    config = installation_for(context).config
    return [config.tree] if config else []


YUNIKORN = Scheduler(
    name=NAME,
    kinds=(),
    config_maps=CONFIG_MAPS,
    scheduler_names=NAMES,
    is_used_by=is_used_by,
    read=read,
    plain_pairing=YuniKornPairing(),
    inject=inject,
    preempts_daemons=False,  # It spares the pods that are pinned to their node.
    checks=(
        group_rules.task_groups_invalid,
        group_rules.operators_gang_lost,
        group_rules.task_group_too_small,
        group_rules.task_groups_stale,
        group_rules.task_groups_unusable,
        queue_rules.placement_fails,
        queue_rules.queue_not_used,
        queue_rules.queue_takes_no_gangs,
        queue_rules.reservation_too_large,
        queue_rules.config_invalid,
        queue_rules.over_user_limit,
        rules.gangs_disabled,
        rules.application_inconsistent,
        rules.application_id_shared,
        rules.domain_may_be_too_small,
    ),
    controller_users=(),  # It writes pods and events, and nothing that gangkeeper reviews.
    warm=find_installation,
    explain=explain,
    explain_queue=explain_queue,
    queues=_queues,
)
