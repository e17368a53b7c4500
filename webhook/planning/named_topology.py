"""Finding the levels of a topology object that a constraint names."""

from collections.abc import Callable

from webhook.capacity.tree import label_topology
from webhook.contracts import Context
from webhook.kube.fields import Field
from webhook.kube.kinds import Kind
from webhook.model.named_topology import NamedTopology
from webhook.model.topology import LevelChoice, Objection, Topology, TopologySupport
from webhook.model.wording import quoted
from webhook.planning.levels import LevelLabels, levels_of, policy_levels
from webhook.planning.topology_request import request_of
from webhook.rules.references import not_known
from webhook.structs import replace

_BOTH = TopologySupport(required=True, preferred=True, both=True)


def named_topology(
    kind: Kind,
    name: str,
    pairs: LevelLabels | None,
    spell: Callable[[str, str], tuple[str, ...]],
    context: Context,
) -> NamedTopology:
    """Build it from `pairs`. Where the object is not known, the policy's levels stand in."""
    stated, objects = policy_levels(context), context.cluster[kind]
    known, support = pairs is not None, _BOTH
    if pairs is None:
        known = objects.complete and not objects.objects
        if why := _why_unusable(kind, name, context):
            support = obstructed(why, f"Name a {kind.name} in a GangPolicy's topology.name.")
        is_described = name and not why and policy_name(context) in ("", name)
        pairs = tuple((lv.name, lv.label) for lv in reversed(stated)) if is_described else ()
    levels = levels_of(pairs, stated)
    spellings = {
        word: level
        for level, pair in zip(levels, reversed(pairs), strict=True)
        for word in spell(*pair)
        if word
    }
    topology = label_topology(levels, context.cluster, support, name=name, known=known)
    return NamedTopology(replace(topology, defined_by=kind), spellings)


def _why_unusable(kind: Kind, name: str, context: Context) -> str:
    objects = context.cluster[kind]
    if name:
        return f"{kind.name} {quoted(name)} does not exist" if objects.complete else ""
    if len(objects.objects) > 1:
        return f"there are several {kind.name} objects"
    is_open = context.policy.levels and not objects.complete
    return f"the name of the cluster's {kind.name} is not known" if is_open else ""


def unusable(why: str, hint: str) -> Objection:
    return Objection(f"no level can be applied: {why}", hint)


def obstructed(why: str, hint: str) -> TopologySupport:
    return TopologySupport(obstacle=unusable(why, hint))


def policy_name(context: Context) -> str:
    return str(context.policy.value("topology.name", ""))


def default_name(kind: Kind, context: Context) -> str:
    """Return the name that the policy gives, or else that of the only object of the kind."""
    names = context.cluster[kind].names()
    return policy_name(context) or (names[0] if len(names) == 1 else "")


def unsettled(obj: Field, topology: Topology, context: Context) -> LevelChoice:
    """Report a request that might have been granted, had the topology objects been known."""
    kind = topology.defined_by
    if kind and not topology.name and not context.cluster[kind].complete:
        return LevelChoice(unknown=str(not_known(kind)) if request_of(obj, context).levels else "")
    return LevelChoice()
