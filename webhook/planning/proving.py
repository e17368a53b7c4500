"""Confining a job needs a proof that it starts. Each level that nobody required is tried here."""

from webhook.capacity.budget import OverBudget
from webhook.capacity.proof import is_proved, unmodelled_in
from webhook.cluster.core import NODE
from webhook.contracts import Context
from webhook.model.annotations import TOPOLOGY_REQUIRED
from webhook.model.gang import Gang, Group
from webhook.model.topology import Constraint, Objection
from webhook.structs import replace

NAME_IT = f"To confine it all the same, name a level in {TOPOLOGY_REQUIRED}."


def can_prove(gang: Gang, context: Context) -> bool:
    """Return False where the nodes, or the domains that they form, are not known at all."""
    topology = gang.topology
    has_tree = bool(topology.root.children) or (
        topology.known and all(lv.label for lv in topology.levels)
    )
    is_here = bool(topology.root.nodes) or not context.cluster[NODE].objects
    return context.cluster[NODE].complete and has_tree and is_here


def doubt_about(
    gang: Gang, wanted: Constraint, context: Context, group: Group | None = None
) -> Objection | None:
    """Return None only if the gang starts with this constraint, as its scheduler would place it."""
    support = gang.topology.support
    if context.is_settled or (support.preference_is_free and not wanted.required):
        return None
    if context.budget.left <= 0:
        return Objection(str(OverBudget()), NAME_IT)
    if objection := gang.objection_to(wanted):
        return objection
    if support.proves_itself:
        return None
    if not can_prove(gang, context):
        return None  # The caller decides what to write where the nodes are not known.
    group = replace((group or gang.largest or gang.group), constraint=wanted)
    if reason := unmodelled_in(group):
        return Objection(f"it cannot be shown that the gang would start, since {reason}", NAME_IT)
    try:
        tried = gang.attempts(group)
        if any(
            is_proved(each.group, each.root, context.supply, support.picks_blindly)
            for each in tried
        ):
            return None
    except OverBudget as too_large:
        return Objection(str(too_large), NAME_IT)
    where = f"one {gang.topology.describe(wanted.required)}" if wanted.required else "the topology"
    note = next((f" ({each.note})" for each in tried if each.note), "")
    return Objection(
        f"the nodes that are ready today are not shown to hold the gang in {where}{note}", NAME_IT
    )
