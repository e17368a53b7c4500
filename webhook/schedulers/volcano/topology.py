"""Volcano's `networkTopology`: reading it as a constraint, and writing a constraint as one."""

from collections.abc import Iterator, Mapping

from webhook.capacity.tree import label_levels, label_tree
from webhook.cluster.core import NODE
from webhook.cluster.indexes import index
from webhook.cluster.state import Collection, Lookups
from webhook.contracts import Context, check
from webhook.kube.fields import Field, Json
from webhook.kube.patch import update
from webhook.model.finding import Problem, Rule
from webhook.model.gang import Gang
from webhook.model.topology import (
    UNCONSTRAINED,
    Constraint,
    Level,
    Source,
    Topology,
    TopologySupport,
)
from webhook.model.wording import listed, quoted, suggestion
from webhook.policy.model import PolicyLevel
from webhook.rules.references import not_known
from webhook.rules.topology import LEVEL_UNKNOWN, unknown_level
from webhook.schedulers.volcano.configuration import ignores_tiers
from webhook.schedulers.volcano.hypernodes import HyperNodeTree, tree_of
from webhook.schedulers.volcano.kinds import HYPER_NODE, NAME, is_before_1_14
from webhook.structs import Part, replace

TIER, TIER_NAME = "highestTierAllowed", "highestTierName"

_SUPPORT = TopologySupport(required=True, preferred=True, tiers=True, preference_is_free=True)


def hyper_node_tree(cluster: Lookups) -> HyperNodeTree:
    return tree_of(cluster[NODE], cluster[HYPER_NODE], not is_before_1_14(cluster))


def volcano_topology(context: Context) -> Topology:
    cluster = context.cluster
    has_virtual_root = not is_before_1_14(cluster)
    return _topology(cluster[NODE], cluster[HYPER_NODE], has_virtual_root, context.policy.levels)


@index(4)
def _topology(
    nodes: Collection,
    hyper_nodes: Collection,
    has_virtual_root: bool,
    of_policy: tuple[PolicyLevel, ...],
) -> Topology:
    """From the HyperNodes. Where those are not known, a policy's node labels stand in."""
    tree = tree_of(nodes, hyper_nodes, has_virtual_root)
    root, levels, tiers_by_name = tree.root, tree.levels, tree.tiers_by_name
    known = hyper_nodes.complete
    if stated := _stated_levels(of_policy, tiers_by_name):
        tiers = {level.tier for level in stated}
        kept = [level for level in levels if level.tier not in tiers]
        renamed = [
            replace(level, aliases=tuple(n for n, t in tiers_by_name.items() if t == level.tier))
            for level in stated
        ]
        levels = tuple(sorted([*renamed, *kept], key=lambda level: level.rank))
        root = root if known else label_tree(nodes, stated)
    return Topology(root, levels, _SUPPORT, "", known or bool(stated), HYPER_NODE, tree.faults)


def _stated_levels(
    of_policy: tuple[PolicyLevel, ...], tiers: Mapping[str, int]
) -> tuple[Level, ...]:
    by_place = label_levels([(level.name, level.label) for level in of_policy])
    levels = []
    for level, own in zip(by_place, reversed(of_policy), strict=True):
        tier = tiers.get(level.name, level.rank) if own.tier is None else own.tier
        levels.append(replace(level, rank=tier, tier=tier))
    return tuple(levels)


class NetworkTopology(Part, frozen=True):
    at: Field
    topology: Topology


def is_hard(at: Field) -> bool:
    return at.text_at("mode") != "soft"


def has_tier(at: Field) -> bool:
    return at.mapping().get(TIER) is not None or bool(at.text_at(TIER_NAME))


def read_constraint(
    written: NetworkTopology, source: Source, context: Context, crd_tier: int | None
) -> Constraint:
    """`crd_tier` is what the CRD fills in, which also prunes the name."""
    at, topology = written.at, written.topology
    if not at:
        return UNCONSTRAINED
    tier, name = at[TIER].integer(), at.text_at(TIER_NAME)
    if tier is None:
        tier = crd_tier
    if tier is None and name:
        tier = hyper_node_tree(context.cluster).tiers_by_name.get(name)
    level = None if tier is None else topology.tier(tier)
    if level is None and name and not context.cluster[HYPER_NODE].complete:
        level = topology.level(name)
    if is_hard(at):
        return Constraint(level, None, source, at)
    return Constraint(None, level or topology.tier(1), source, at)


def as_network_topology(constraint: Constraint) -> Json | None:
    level = constraint.required or constraint.preferred
    if level is None:
        return None
    return {"mode": "hard" if constraint.required else "soft", TIER: level.tier}


def with_defaults(obj: Json, at: Field, tier: int | None) -> Json:
    """Never a number beside a name: Volcano refuses the pair."""
    missing: Json = {} if at["mode"] else {"mode": "hard"}
    if not has_tier(at) and tier is not None:
        missing[TIER] = tier
    return update(obj, at.path, missing)


TIER_NUMBER_AND_NAME = Rule(
    "tier-number-and-name",
    "error",
    "never-starts",
    summary="A networkTopology has both a tier number and a tier name.",
    remedy=f"Keep one of {TIER} and {TIER_NAME}.",
)


@check(TIER_NUMBER_AND_NAME, NetworkTopology)
def tier_number_and_name(written: NetworkTopology, _: Context) -> Iterator[Problem]:
    number, name = written.at[TIER], written.at[TIER_NAME]
    if number and name.text():
        message = (
            f"{TIER} {number.integer()} and {TIER_NAME} {quoted(name.value)} exclude each other"
        )
        yield Problem(name, message)


@check(LEVEL_UNKNOWN, NetworkTopology)
def tier_name_unknown(written: NetworkTopology, context: Context) -> Iterator[Problem]:
    at = written.at[TIER_NAME]
    names = hyper_node_tree(context.cluster).tiers_by_name
    if at.text() and at.value not in names:
        if not context.cluster[HYPER_NODE].complete:
            raise not_known(HYPER_NODE)
        # Only the HyperNodes' own names count here: Volcano has never heard of a policy's.
        close = suggestion(at.value, names, f"Use {TIER}, or a tierName.")
        known = f" Known: {listed(sorted(names))}." if close.endswith("?") else ""
        yield replace(
            unknown_level(at.value, at, written.topology, context),
            message=f"no HyperNode has the tier name {quoted(at.value)}",
            hint=close + known,
        )


HYPERNODES_ABSENT = Rule(
    "hypernodes-absent",
    "warning",
    "never-starts",
    summary="The gang has a hard tier, but the cluster has no HyperNodes of that tier or below.",
    remedy="Ask an operator to describe the network with HyperNodes, or drop the constraint.",
)


@check(HYPERNODES_ABSENT, Gang)
def hypernodes_absent(gang: Gang, context: Context) -> Iterator[Problem]:
    if gang.scheduler != NAME or ignores_tiers(context):
        return
    hard = (group.constraint for group in gang.group.walk() if group.constraint.required)
    tightest = min(hard, key=lambda constraint: constraint.ranks[0] or 0, default=None)
    if tightest is None or tightest.required is None:
        return
    hyper_nodes, root, tier = (
        context.cluster[HYPER_NODE],
        gang.topology.root,
        tightest.required.rank,
    )
    at = tightest.at if tightest.at.path else gang.at
    if not hyper_nodes.complete:
        raise not_known(HYPER_NODE)
    if not hyper_nodes.objects:
        waits = tier < 1 or is_before_1_14(context.cluster)
        outcome = "leaves the gang waiting for ever" if waits else "does nothing"
        message = f"there are no HyperNodes, so hard tier {tier} {outcome}"
        yield Problem(at, message, effect=None if waits else "runs-otherwise")
    elif root.children and not any(root.within(tier)):
        message = f"no HyperNode has tier {tier} or below, so the gang would wait for ever"
        yield Problem(at, message, "Allow the tier of the cluster's tightest HyperNodes.")
