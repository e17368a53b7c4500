"""YuniKorn's line in the table of systems."""

from collections.abc import Iterable

from webhook.cluster.state import Lookups
from webhook.contracts import Context, Section, Subject, System
from webhook.model.queue import QueueTree
from webhook.systems.yunikorn import rules  # noqa: F401 (registers them)
from webhook.systems.yunikorn.installation import find_installation, installation_for
from webhook.systems.yunikorn.jobs import SCHEDULER
from webhook.systems.yunikorn.kinds import CONFIG_MAP, NAME


def _level_names(cluster: Lookups) -> list[str]:
    """It has none. The server calls this after each change, so no review waits for the parse."""
    find_installation(cluster)
    return []


def _queues(context: Context) -> list[QueueTree]:
    config = installation_for(context).config
    return [config.tree] if config else []


# The previews are imported when `explain` asks, so that `check` starts without them.
def _explain(subject: Subject, context: Context) -> Iterable[Section]:
    from webhook.systems.yunikorn.job_preview import explain

    return explain(subject, context)


def _explain_queue(name: str, context: Context) -> Iterable[Section]:
    from webhook.systems.yunikorn.queue_preview import explain_queue

    return explain_queue(name, context)


YUNIKORN = System(
    NAME,
    kinds=(CONFIG_MAP,),
    scheduler=SCHEDULER,
    controller_users=(),  # It writes pods and events, and nothing that gangkeeper reviews.
    level_names=_level_names,
    explain=_explain,
    explain_queue=_explain_queue,
    queues=_queues,
)
