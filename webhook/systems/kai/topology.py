"""KAI's Topology objects, and the constraints that name them."""

from collections.abc import Iterator
from typing import NamedTuple

from webhook.capacity.tree import label_topology
from webhook.cluster.state import Lookups
from webhook.contracts import Context
from webhook.kube.fields import Field
from webhook.model.finding import Problem
from webhook.model.topology import Constraint
from webhook.model.wording import quoted
from webhook.rules.registry import rule
from webhook.rules.topology import Choice, preferred_wider_in
from webhook.systems.kai.fabric import (
    Fabric,
    Nameless,
    Pairs,
    Placement,
    Reference,
    default_name,
    fabric_of,
    levels_of,
    pairs_in,
    unknown_words,
)
from webhook.systems.kai.kinds import TOPOLOGY


class _Levelless(NamedTuple):
    placement: Placement
    certain: bool


def _read_pairs(obj: Field) -> Pairs:
    return tuple(
        (lv["alias"].text(), lv["nodeLabel"].text()) for lv in obj["spec", "levels"].each()
    )


def kai_fabric(name: str, context: Context) -> Fabric:
    """The named Topology, or the default one."""
    name = name or default_name(TOPOLOGY, context)
    pairs = pairs_in(context.cluster.find(TOPOLOGY, name), _read_pairs) if name else None
    return fabric_of(TOPOLOGY, name, pairs, lambda alias, label: (label, alias), context)


def level_names(cluster: Lookups) -> list[str]:
    names: list[str] = []
    for _, pairs in cluster[TOPOLOGY].read_all(_read_pairs)[0]:
        for level in label_topology(levels_of(pairs), cluster).levels:
            names += (level.name, level.label, *level.aliases)
    return names


def placement_parts(placement: Placement, context: Context, certain: bool = True) -> list[object]:
    """What the rules should see of one constraint. `certain` is false if we see only a part."""
    name = placement.name.text()
    if not name:
        unapplied = Choice(unknown="the constraint names no topology")
        return [Nameless(placement, certain), unapplied] if placement.levels else []
    words = unknown_words(placement.levels, kai_fabric(name, context), context)
    levelless = [] if placement.levels else [_Levelless(placement, certain)]
    return [Reference(TOPOLOGY, placement.name), words, *levelless]


def subgroup_constraint(
    placement: Placement, gangs_fabric: Fabric, context: Context
) -> tuple[Constraint, list[object]]:
    """Levels of another Topology than the gang's are checked, but cannot be set against it."""
    name, parts = placement.name.text(), placement_parts(placement, context)
    if not name:  # A subgroup does not inherit it.
        return Constraint(), parts
    if name == gangs_fabric.topology.name:
        return placement.constraint(gangs_fabric), parts
    apart = placement.constraint(kai_fabric(name, context))
    return Constraint(), [*parts, Choice(contradictions=tuple(preferred_wider_in(apart)))]


@rule(
    "topology-level-missing",
    "error",
    summary="A KAI constraint names a topology but no level, so the gang is never placed.",
    remedy="Add a required or a preferred level, or remove the name.",
    needs_job=True,
).on(_Levelless)
def topology_level_missing(levelless: _Levelless, _: Context) -> Iterator[Problem]:
    name, required, preferred = levelless.placement
    yield Problem(
        name,
        f"topology {quoted(name.value)} is named with no level, and KAI never places such a gang",
        f"Add {required.path[-1]} or {preferred.path[-1]}, or remove the name.",
        certain=levelless.certain,
    )
