"""The gang scheduler for which an operator was started. No object shows that, so a policy must."""

from collections.abc import Sequence

from webhook.contracts import Context
from webhook.kube.kinds import Kind


def stated_scheduler(kinds: Sequence[Kind], context: Context) -> str:
    """Return what a policy's `operators` says, or nothing.

    `kinds` are those of one operator, with the one under review first. What holds for one of
    them holds for the others.
    """
    names = (name for kind in kinds for name in (repr(kind), kind.name))
    stated = (context.policy.value(f"operators.{name}", "") for name in names)
    return next(filter(None, stated), "")


def scheduler_name_for(flag: str, context: Context) -> str:
    """Return the schedulerName that an operator with this flag gives its pods, if any."""
    schedulers = (each for each in context.registry.schedulers if each.name == flag)
    return min((name for each in schedulers for name in each.scheduler_names), default="")
