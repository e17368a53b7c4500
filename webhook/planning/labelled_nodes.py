"""With any constraint, even a preference, KAI leaves out a node that lacks a level's label.

That holds for the gangs that Grove passes on to it too.
"""

from collections.abc import Iterator
from functools import lru_cache

from webhook.capacity.supply import Supply, fit_of
from webhook.engine.interfaces import Context
from webhook.kube.fields import Field
from webhook.model.finding import Problem
from webhook.model.gang import Attempt, Gang, Group
from webhook.model.topology import CLUSTER, Constraint, Domain, Objection, Topology
from webhook.model.wording import listed
from webhook.planning.named_topology import unusable
from webhook.rules.registry import Rule
from webhook.rules.topology import wider_subgroups
from webhook.structs import Struct, replace

_MOST_SUBGROUPS = 16  # Each costs a fit of its own.


@lru_cache(maxsize=8)
def _labelled(root: Domain) -> Domain:
    nodes = tuple(node for child in root.children for node in child.nodes)
    return root if len(nodes) == len(root.nodes) else replace(root, nodes=nodes)


def _needs_unlabelled_nodes(group: Group, topology: Topology, supply: Supply) -> bool:
    """Return whether the cluster holds the group, and its fully labelled nodes do not."""
    root = topology.root
    if not topology.levels or _labelled(root) is root:
        return False
    group = replace(group, constraint=Constraint())
    anywhere, inside = fit_of(group, root, supply), fit_of(group, _labelled(root), supply)
    return bool(anywhere and anywhere.holds_at(CLUSTER.rank)) and not (
        inside and inside.holds_at(CLUSTER.rank)
    )


def objection_of_kai(gang: Gang, wanted: Constraint) -> Objection | None:
    """Object to a level that contradicts the gang."""
    group, topology = gang.largest or gang.group, gang.topology
    if any(wider_subgroups(replace(group, constraint=wanted), topology)):
        why = "a part of the gang asks for a wider one"
        return unusable(why, "Write the constraint of the whole gang yourself.")
    return None


def attempts_of_kai(topology: Topology, group: Group) -> list[Attempt]:
    root = topology.root
    if not group.constraint.is_set or not topology.levels or _labelled(root) is root:
        return [Attempt(group, root)]
    return [
        Attempt(group, _labelled(root), "KAI leaves out nodes that lack a label of the topology")
    ]


class OnLabelledNodes(Struct, frozen=True):
    """A gang that KAI will place."""

    gang: Gang


@Rule(
    "topology-excludes-nodes",
    "warning",
    summary="The gang needs nodes that lack a label of its topology, and KAI leaves those out.",
    remedy="Give the nodes the label of every level, or remove the constraint.",
    needs_job=True,
    raised_by="fixedCapacity",
).on(OnLabelledNodes)
def topology_excludes_nodes(placed: OnLabelledNodes, context: Context) -> Iterator[Problem]:
    gang = placed.gang
    constraint, topology = gang.constraint, gang.topology
    is_judged_by_fit = constraint.required and topology.root.children
    if gang.unknown_reason or is_judged_by_fit:
        return
    for at, group in _constrained_parts(gang.group):
        if _needs_unlabelled_nodes(group, topology, context.supply):
            labels = listed(level.label for level in topology.levels)
            message = (
                f"KAI will use only nodes with all of {labels}, and those cannot hold the gang"
            )
            yield Problem(at, message)
            return


def _constrained_parts(group: Group) -> Iterator[tuple[Field, Group]]:
    """Yield the gang if it has a constraint, or else all copies of each subgroup that prefers."""
    if group.constraint.is_set:
        yield group.constraint.at, group
        return
    for part in group.subgroups[:_MOST_SUBGROUPS]:
        if part.constraint.preferred and not part.constraint.required:
            yield part.constraint.at, Group(group.name, subgroups=(part,))
