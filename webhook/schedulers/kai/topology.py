"""KAI's Topology objects, and the constraints that name them."""

from collections.abc import Iterator

from webhook.cluster.state import Lookups
from webhook.contracts import Context, check
from webhook.kube.fields import Field
from webhook.model.finding import Problem, Rule
from webhook.model.named_topology import NamedTopology, WrittenConstraint
from webhook.model.topology import Constraint, LevelChoice
from webhook.model.wording import quoted
from webhook.planning.levels import LevelLabels
from webhook.planning.named_topology import default_name, named_topology
from webhook.rules.named_topologies import NamelessConstraint, TopologyReference, unknown_words
from webhook.rules.topology import preferred_wider_in
from webhook.schedulers.kai.kinds import TOPOLOGY
from webhook.structs import Part


class _Levelless(Part, frozen=True):
    written: WrittenConstraint
    certain: bool


def _read_pairs(obj: Field) -> LevelLabels:
    return tuple(
        (lv["alias"].text(), lv["nodeLabel"].text()) for lv in obj["spec", "levels"].each()
    )


def kai_topology(name: str, context: Context) -> NamedTopology:
    """The named Topology, or the default one."""
    name = name or default_name(TOPOLOGY, context)
    stored = context.cluster.find(TOPOLOGY, name) if name else None
    pairs = stored.read_if_sound(_read_pairs) if stored else None
    return named_topology(TOPOLOGY, name, pairs, lambda alias, label: (label, alias), context)


def all_levels(cluster: Lookups) -> list[LevelLabels]:
    return [pairs for _, pairs in cluster[TOPOLOGY].read_all(_read_pairs)[0]]


def constraint_parts(
    written: WrittenConstraint, context: Context, certain: bool = True
) -> list[Part]:
    """What the rules should see of one constraint. `certain` is false if we see only a part."""
    name = written.name.text()
    if not name:
        # KAI ignores such levels, and the gang runs.
        unsettled = [] if certain else [LevelChoice(unknown="the constraint names no topology")]
        return [NamelessConstraint(written, certain=False), *unsettled] if written.levels else []
    words = unknown_words(written.levels, kai_topology(name, context), context)
    levelless = [] if written.levels else [_Levelless(written, certain)]
    return [TopologyReference(TOPOLOGY, written.name), words, *levelless]


def subgroup_constraint(
    written: WrittenConstraint, of_gang: NamedTopology, context: Context
) -> tuple[Constraint, list[Part]]:
    """Levels of another Topology than the gang's are checked, but cannot be set against it."""
    name, parts = written.name.text(), constraint_parts(written, context)
    if not name:  # A subgroup does not inherit it.
        return Constraint(), parts
    if name == of_gang.topology.name:
        return written.constraint(of_gang), parts
    apart = written.constraint(kai_topology(name, context))
    return Constraint(), [*parts, LevelChoice(contradictions=tuple(preferred_wider_in(apart)))]


TOPOLOGY_LEVEL_MISSING = Rule(
    "topology-level-missing",
    "error",
    "never-starts",
    summary="A KAI constraint names a topology but no level, so the gang is never placed.",
    remedy="Add a required or a preferred level, or remove the name.",
    needs_job=True,
)


@check(TOPOLOGY_LEVEL_MISSING, _Levelless)
def topology_level_missing(levelless: _Levelless, _: Context) -> Iterator[Problem]:
    name, required, preferred = (
        levelless.written.name,
        levelless.written.required,
        levelless.written.preferred,
    )
    yield Problem(
        name,
        f"topology {quoted(name.value)} is named with no level, and KAI never places such a gang",
        f"Add {required.path[-1]} or {preferred.path[-1]}, or remove the name.",
        certain=levelless.certain,
    )
