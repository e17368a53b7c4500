"""Pairs that exist only if an operator was started with a flag, which no object shows."""

from collections.abc import Sequence

from webhook.engine.interfaces import Context
from webhook.kube.kinds import Kind
from webhook.model.workload import Pairing
from webhook.structs import replace


def stated_scheduler(kinds: Sequence[Kind], context: Context) -> str:
    """Return what a policy's `operators` says, or nothing.

    `kinds` are those of one operator, with the one under review first. What holds for one of
    them holds for the others.
    """
    names = (name for kind in kinds for name in (repr(kind), kind.name))
    stated = (context.policy.value(f"operators.{name}", "") for name in names)
    return next(filter(None, stated), "")


def behind_flag(
    pairing: Pairing, scheduler: str, has_sign: bool, kinds: Sequence[Kind], context: Context
) -> Pairing:
    """Select the pair as a policy states, or else in doubt if the object looks meant for it."""
    if stated := stated_scheduler(kinds, context):
        return replace(pairing, is_selected=stated == scheduler)
    doubt = (
        f"This holds if the operator was started for {scheduler}, which a GangPolicy can state "
        f"as operators: {{{kinds[0].name}: {scheduler}}}."
    )
    return replace(pairing, is_selected=has_sign, doubt=doubt)
