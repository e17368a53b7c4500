"""Pairs that exist only if an operator was started with a flag, which no object shows."""

from collections.abc import Sequence

from webhook.contracts import Context
from webhook.kube.kinds import Kind
from webhook.model.workload import OwnPairing
from webhook.rules.operators import stated_scheduler
from webhook.structs import replace


def behind_flag(
    pairing: OwnPairing, scheduler: str, has_sign: bool, kinds: Sequence[Kind], context: Context
) -> OwnPairing:
    """Select the pair as a policy states, or else in doubt if the object looks meant for it."""
    if stated := stated_scheduler(kinds, context):
        return replace(pairing, is_selected=stated == scheduler)
    doubt = (
        f"This holds if the operator was started for {scheduler}, which a GangPolicy can state "
        f"as operators: {{{kinds[0].name}: {scheduler}}}."
    )
    return replace(pairing, is_selected=has_sign, doubt=doubt)
