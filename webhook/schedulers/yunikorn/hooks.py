"""The code behind YuniKorn's line in the registry. It is imported when it is first called."""

from webhook.engine.interfaces import Context
from webhook.model.queue import QueueTree
from webhook.schedulers.yunikorn import group_rules, queue_rules, rules  # noqa: F401 (they register)
from webhook.schedulers.yunikorn.injecting import inject
from webhook.schedulers.yunikorn.installation import find_installation, installation_for
from webhook.schedulers.yunikorn.job_preview import explain
from webhook.schedulers.yunikorn.queue_preview import explain_queue
from webhook.schedulers.yunikorn.workloads import read

__all__ = ["explain", "explain_queue", "find_installation", "inject", "queues", "read"]


def queues(context: Context) -> list[QueueTree]:
    config = installation_for(context).config
    return [config.tree] if config else []
