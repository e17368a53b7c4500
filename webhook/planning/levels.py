"""What levels are called. A policy's names come first, then the scheduler's, then the labels'."""

from collections import Counter
from collections.abc import Iterable, Sequence

from webhook.capacity.supply import warm
from webhook.capacity.tree import label_levels, label_topology
from webhook.cluster.state import Lookups
from webhook.contracts import Context
from webhook.model.topology import Level, Topology
from webhook.structs import replace

LevelLabels = tuple[tuple[str, str], ...]  # Each level's name, if any, and label; widest first.


def policy_levels(context: Context) -> tuple[Level, ...]:
    """Return the levels that policy defines, tightest first."""
    stated = context.policy.levels
    if not stated:
        return ()
    levels = label_levels([(level.name, level.label) for level in stated])
    return tuple(
        level if own.tier is None else replace(level, tier=own.tier)
        for level, own in zip(levels, reversed(stated), strict=True)
    )


def plain_topology(context: Context) -> Topology:
    """Return the cluster as a scheduler sees it that can be given no constraint."""
    return label_topology(policy_levels(context), context.cluster)


def levels_of(pairs: LevelLabels, stated: Sequence[Level] = ()) -> tuple[Level, ...]:
    """Name a topology's levels, tightest first. `stated` are those of the policy."""
    by_label = {level.label: level for level in stated}
    plain = label_levels(pairs)
    uses = Counter(level.name for level in plain)
    levels = []
    for level, (own_name, _) in zip(plain, reversed(pairs), strict=True):
        if uses[level.name] > 1 and not own_name:  # Two labels that end alike.
            level = replace(level, name=level.label)
        if twin := by_label.get(level.label):
            aliases = (*level.aliases, level.name, twin.name)
            level = replace(level, name=own_name or twin.name, tier=twin.tier, aliases=aliases)
        elif stated:  # The policy's tier numbers are the only ones.
            level = replace(level, tier=0 if level.tier == 0 else None)
        levels.append(level)
    return tuple(levels)


def level_words(topologies: Iterable[LevelLabels]) -> list[str]:
    """Return every word by which a level of these topologies can be named."""
    levels = (level for pairs in topologies for level in levels_of(pairs))
    return [word for level in levels for word in (level.name, level.label, *level.aliases)]


def label_topologies(topologies: Iterable[LevelLabels], context: Context) -> list[Topology]:
    stated = policy_levels(context)
    return [label_topology(levels_of(pairs, stated), context.cluster) for pairs in topologies]


def warm_trees(topologies: Iterable[LevelLabels], cluster: Lookups) -> None:
    for pairs in topologies:
        warm(label_topology(levels_of(pairs), cluster).root, cluster)
