"""With any constraint, even a preference, KAI leaves out a node that lacks a level's label."""

from collections.abc import Iterator

from webhook.capacity.proof import may_start_in
from webhook.capacity.supply import Supply, fit_of
from webhook.cluster.core import NODE
from webhook.cluster.indexes import index
from webhook.cluster.state import Collection
from webhook.contracts import Context, check
from webhook.kube.fields import Field
from webhook.model.finding import Problem, Rule
from webhook.model.gang import Attempt, Gang, Group, flattened
from webhook.model.topology import CLUSTER, Constraint, Domain, Objection, Topology
from webhook.model.wording import listed
from webhook.planning.named_topology import unusable
from webhook.rules.topology import wider_subgroups
from webhook.structs import Part, replace

_MOST_SUBGROUPS = 16  # Each costs a fit of its own.


@index(8)
def _labelled(_: Collection, root: Domain) -> Domain:
    nodes = tuple(node for child in root.children for node in child.nodes)
    return root if len(nodes) == len(root.nodes) else replace(root, nodes=nodes)


@index(8)
def _unlabelled(nodes: Collection, root: Domain) -> Domain:
    labelled = set(_labelled(nodes, root).nodes)
    return Domain(CLUSTER.name, CLUSTER, tuple(n for n in root.nodes if n not in labelled))


def could_use_unlabelled_nodes(group: Group, topology: Topology, supply: Supply) -> bool:
    """Return whether any of the pods could run today on a node that a level would rule out."""
    others = _unlabelled(supply.cluster[NODE], topology.root)
    pods = Group(group.name, tuple(flattened(group)))
    fit = fit_of(pods, others, supply, is_sure=True) if topology.levels and others.nodes else None
    return fit is not None and may_start_in(fit, fit.census.root, "exact")


def _needs_unlabelled_nodes(group: Group, topology: Topology, supply: Supply) -> bool:
    """Return whether the cluster holds the group, and its fully labelled nodes do not."""
    root = topology.root
    if not topology.levels or (labelled := _labelled(supply.cluster[NODE], root)) is root:
        return False
    group = replace(group, constraint=Constraint())
    anywhere, inside = fit_of(group, root, supply), fit_of(group, labelled, supply)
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


def attempts_of_kai(nodes: Collection, topology: Topology, group: Group) -> list[Attempt]:
    root = topology.root
    if not (group.constraint.is_set and topology.levels) or _labelled(nodes, root) is root:
        return [Attempt(group, root)]
    note = "KAI leaves out nodes that lack a label of the topology"
    return [Attempt(group, _labelled(nodes, root), note)]


class OnLabelledNodes(Part, frozen=True):
    """A gang that KAI will place."""

    gang: Gang


TOPOLOGY_EXCLUDES_NODES = Rule(
    "topology-excludes-nodes",
    "warning",
    "never-starts",
    summary="The gang needs nodes that lack a label of its topology, and KAI leaves those out.",
    remedy="Give the nodes the label of every level, or remove the constraint.",
    needs_job=True,
    raised_by="fixedCapacity",
)


@check(TOPOLOGY_EXCLUDES_NODES, OnLabelledNodes)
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
