"""KAI 0.17 measures room only inside the tightest domain that has all the nodes on offer.

So it finds none at a required level above that domain, such as a block on a cluster of one rack.
A preferred level beside the required one keeps it from looking any tighter.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

from webhook.capacity.budget import Budget
from webhook.engine.interfaces import Context
from webhook.model.finding import Problem
from webhook.model.gang import Gang, Group
from webhook.model.topology import CLUSTER, Constraint, Domain, Level
from webhook.rules.registry import Rule
from webhook.schedulers.kai.kinds import NODE_POOL_LABEL
from webhook.schedulers.kai.node_pools import Pool
from webhook.schedulers.kai.sizes import may_fit
from webhook.structs import Struct, replace


@lru_cache(maxsize=8)
def common_levels_by_pool(root: Domain) -> Mapping[Pool, Mapping[Domain, Level]]:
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


def common_levels(root: Domain, pool: Pool) -> Mapping[Domain, Level]:
    return common_levels_by_pool(root).get(pool, {})


def lone_level(constraint: Constraint) -> Level | None:
    return None if constraint.preferred else constraint.required


def is_above_nodes(constraint: Constraint, root: Domain, pool: Pool) -> bool:
    level = lone_level(constraint)
    return bool(level and level.rank > common_levels(root, pool).get(root, CLUSTER).rank)


def next_required(group: Group) -> Iterator[Group]:
    """Return the subgroups that require a level, and are offered the nodes that this one got."""
    for subgroup in group.subgroups:
        if subgroup.copies > 0:
            yield from [subgroup] if subgroup.constraint.required else next_required(subgroup)


def usable_by(group: Group, root: Domain, pool: Pool, budget: Budget) -> Domain:
    """Drop the domains of the group's level in which one of its subgroups would find no room."""
    level = group.constraint.required
    inner = [lone.rank for each in next_required(group) if (lone := lone_level(each.constraint))]
    if not level or not inner or max(inner) > level.rank or not common_levels(root, pool):
        return root
    budget.spend_once((root, pool, level, max(inner)), len(common_levels(root, pool)) // 4)
    return _spanning(root, pool, level.rank, max(inner))


@lru_cache(maxsize=8)
def _spanning(root: Domain, pool: Pool, rank: int, least: int) -> Domain:
    levels = common_levels(root, pool)
    narrow = {each for each in root.within(rank) if levels.get(each, CLUSTER).rank < least}

    def without(domain: Domain) -> Domain:
        if domain.level.rank <= rank:
            return domain
        children = tuple(without(each) for each in domain.children if each not in narrow)
        return replace(domain, nodes=tuple(n for c in children for n in c.nodes), children=children)

    return without(root) if narrow else root


class Offered(Struct, frozen=True):
    """A gang, and the node pool that its scheduler sees."""

    gang: Gang
    pool: Pool


def _holds(group: Group, root: Domain, context: Context) -> bool:
    return bool(root.nodes) and may_fit(group, root, context)


def _problem(group: Group, why: str) -> Problem:
    level = (group.constraint.required or CLUSTER).name
    message = f"{why}, and KAI 0.17 then never grants a required {level} that stands alone"
    return Problem(group.constraint.at, message, f"Give it {level} as its preferred level too.")


@Rule(
    "kai-level-above-nodes",
    "warning",
    summary="A required level is wider than all the nodes on offer span, and KAI never grants it.",
    remedy="Name the same level as the preferred one too.",
    needs_job=True,
).on(Offered)
def level_above_nodes(offered: Offered, context: Context) -> Iterator[Problem]:
    gang, pool = offered.gang, offered.pool
    root = gang.topology.root
    for group in next_required(Group("", subgroups=(gang.group,))):
        if is_above_nodes(group.constraint, root, pool):
            common = common_levels(root, pool)[root]
            yield _problem(group, f"all nodes of the topology are in one {common.name}")
            return
    for group in gang.group.walk():
        usable = usable_by(group, root, pool, context.budget)
        if usable is root or _holds(group, usable, context) or not _holds(group, root, context):
            continue
        lone = (each for each in next_required(group) if lone_level(each.constraint))
        widest = max(lone, key=lambda each: each.constraint.ranks[0] or 0)
        outer = (group.constraint.required or CLUSTER).name
        yield _problem(
            widest, f"each {outer} that holds the gang has its nodes in a tighter domain"
        )
        return
