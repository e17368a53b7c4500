"""KAI 0.17 measures room only inside the tightest domain that has all the nodes on offer.

So it finds none at a required level above that domain, such as a block on a cluster of one rack.
A preferred level beside the required one keeps it from looking any tighter.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from webhook.cluster.core import NODE
from webhook.cluster.indexes import index
from webhook.cluster.state import Collection
from webhook.contracts import Context, check
from webhook.model.finding import Problem, Rule
from webhook.model.gang import Gang, Group
from webhook.model.topology import CLUSTER, Constraint, Domain, Level
from webhook.schedulers.kai.kinds import NODE_POOL_LABEL
from webhook.schedulers.kai.node_pools import Pool
from webhook.schedulers.kai.sizes import may_fit
from webhook.structs import Part, replace


@index(8)
def common_levels_by_pool(_: Collection, root: Domain) -> Mapping[Pool, Mapping[Domain, Level]]:
    """Give each domain, for each pool in it, the tightest level that has all of those nodes."""
    levels: dict[Pool, dict[Domain, Level]] = defaultdict(dict)

    def visit(domain: Domain) -> Iterable[Pool]:
        common: dict[Pool, Level] = {}
        for child in domain.children:
            for pool in visit(child):
                common[pool] = domain.level if pool in common else levels[pool][child]
        if domain is not root and not domain.children:
            common = {node.labels.get(NODE_POOL_LABEL): domain.level for node in domain.nodes}
        for pool, level in common.items():
            levels[pool][domain] = level
        return common

    visit(root)
    return dict(levels)


def common_levels(nodes: Collection, root: Domain, pool: Pool) -> Mapping[Domain, Level]:
    return common_levels_by_pool(nodes, root).get(pool, {})


def lone_level(constraint: Constraint) -> Level | None:
    return None if constraint.preferred else constraint.required


def is_above_nodes(constraint: Constraint, root: Domain, pool: Pool, context: Context) -> bool:
    level, nodes = lone_level(constraint), context.cluster[NODE]
    return bool(level and level.rank > common_levels(nodes, root, pool).get(root, CLUSTER).rank)


def next_required(group: Group) -> Iterator[Group]:
    """Return the subgroups that require a level, and are offered the nodes that this one got."""
    for subgroup in group.subgroups:
        if subgroup.copies > 0:
            yield from [subgroup] if subgroup.constraint.required else next_required(subgroup)


def usable_by(group: Group, root: Domain, pool: Pool, context: Context) -> Domain:
    """Drop the domains of the group's level in which one of its subgroups would find no room."""
    level, nodes = group.constraint.required, context.cluster[NODE]
    inner = [lone.rank for each in next_required(group) if (lone := lone_level(each.constraint))]
    if not level or not inner or max(inner) > level.rank or not common_levels(nodes, root, pool):
        return root
    context.budget.spend_once(
        (root, pool, level, max(inner)), len(common_levels(nodes, root, pool)) // 4
    )
    return _spanning(nodes, root, pool, level.rank, max(inner))


@index(8)
def _spanning(nodes: Collection, root: Domain, pool: Pool, rank: int, least: int) -> Domain:
    levels = common_levels(nodes, root, pool)
    narrow = {each for each in root.within(rank) if levels.get(each, CLUSTER).rank < least}

    def without(domain: Domain) -> Domain:
        if domain.level.rank <= rank:
            return domain
        children = tuple(without(each) for each in domain.children if each not in narrow)
        return replace(domain, nodes=tuple(n for c in children for n in c.nodes), children=children)

    return without(root) if narrow else root


class Offered(Part, frozen=True):
    """A gang, and the node pool that its scheduler sees."""

    gang: Gang
    pool: Pool


def _holds(group: Group, root: Domain, context: Context) -> bool:
    return bool(root.nodes) and may_fit(group, root, context)


def _problem(group: Group, why: str) -> Problem:
    level = (group.constraint.required or CLUSTER).name
    message = f"{why}, and KAI 0.17 then never grants a required {level} that stands alone"
    return Problem(group.constraint.at, message, f"Give it {level} as its preferred level too.")


KAI_LEVEL_ABOVE_NODES = Rule(
    "kai-level-above-nodes",
    "warning",
    "never-starts",
    summary="A required level is wider than all the nodes on offer span, and KAI never grants it.",
    remedy="Name the same level as the preferred one too.",
    needs_job=True,
)


@check(KAI_LEVEL_ABOVE_NODES, Offered)
def level_above_nodes(offered: Offered, context: Context) -> Iterator[Problem]:
    gang, pool = offered.gang, offered.pool
    root, nodes = gang.topology.root, context.cluster[NODE]
    for group in next_required(Group("", subgroups=(gang.group,))):
        if is_above_nodes(group.constraint, root, pool, context):
            common = common_levels(nodes, root, pool)[root]
            yield _problem(group, f"all nodes of the topology are in one {common.name}")
            return
    for group in gang.group.walk():
        usable = usable_by(group, root, pool, context)
        if usable is root or _holds(group, usable, context) or not _holds(group, root, context):
            continue
        lone = (each for each in next_required(group) if lone_level(each.constraint))
        widest = max(lone, key=lambda each: each.constraint.ranks[0] or 0)
        outer = (group.constraint.required or CLUSTER).name
        yield _problem(
            widest, f"each {outer} that holds the gang has its nodes in a tighter domain"
        )
        return
