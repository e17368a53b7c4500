"""KAI Scheduler's line in the registry."""

from webhook.capacity.tree import label_tree
from webhook.cluster.core import NODE
from webhook.cluster.state import Lookups
from webhook.contracts import Context, Handler, Scheduler, Scope, SpecSchema
from webhook.model.queue import QueueTree
from webhook.planning.levels import label_topologies, level_words, levels_of, warm_trees
from webhook.schedulers.kai import (
    common_domain,
    gpu_sharing,
    grouping,
    keys,
    labelled_nodes,
    queues,
    stages,
    subgroups,
    topology,
)
from webhook.schedulers.kai.common_domain import common_levels_by_pool
from webhook.schedulers.kai.gpu_sharing import gpu_memories
from webhook.schedulers.kai.grouping import is_used_by
from webhook.schedulers.kai.keys import MIN_MEMBER
from webhook.schedulers.kai.kinds import NAME, POD_GROUP, QUEUE, SCHEDULER_NAME, TOPOLOGY
from webhook.schedulers.kai.limits import for_limits
from webhook.schedulers.kai.node_pools import pools_in
from webhook.schedulers.kai.pairing import KaiPairing
from webhook.schedulers.kai.podgroup import read_kai_group
from webhook.schedulers.kai.queues import queue_tree
from webhook.schedulers.kai.schema import POD_GROUP_SPEC
from webhook.schedulers.kai.topology import all_levels
from webhook.schedulers.kai.waiting import WAITING
from webhook.schedulers.kai.workloads import inject, read


def _level_names(cluster: Lookups) -> list[str]:
    return level_words(all_levels(cluster))


def _queues(context: Context) -> list[QueueTree]:
    return [queue_tree(context)]


def _warm(cluster: Lookups) -> None:
    warm_trees(all_levels(cluster), cluster)
    for pairs in all_levels(cluster):
        common_levels_by_pool(cluster[NODE], label_tree(cluster[NODE], levels_of(pairs)))
    pools_in(cluster[NODE])
    gpu_memories(cluster[NODE])


KAI = Scheduler(
    name=NAME,
    kinds=(POD_GROUP, QUEUE, TOPOLOGY),
    handlers=(
        Handler(
            POD_GROUP,
            SpecSchema(POD_GROUP_SPEC),
            read_kai_group,
            order=3,
            scope=Scope(of_controllers="warned"),
        ),
    ),
    scheduler_names=frozenset([SCHEDULER_NAME]),
    reads_owner=True,
    is_used_by=is_used_by,
    read=read,
    plain_pairing=KaiPairing(),
    inject=inject,
    minimum_annotation=MIN_MEMBER,
    for_limits=for_limits,
    preempts_daemons=False,
    checks=(
        keys.kai_key_ignored,
        grouping.minimum_invalid,
        grouping.minimum_out_of_reach,
        grouping.keys_without_scheduler,
        stages.gang_waits_for_absent_pods,
        gpu_sharing.gpu_share_invalid,
        common_domain.level_above_nodes,
        labelled_nodes.topology_excludes_nodes,
        queues.ancestor_missing,
        queues.queue_of_another_pool,
        queues.may_be_over_limit,
        queues.queue_quota_too_small,
        subgroups.name_invalid,
        subgroups.not_a_tree,
        subgroups.minimums_contradict,
        topology.topology_level_missing,
    ),
    controller_users=(
        "system:serviceaccount:kai-scheduler:pod-grouper",
        "system:serviceaccount:kai-scheduler:scheduler",
    ),
    waiting=WAITING,
    level_names=_level_names,
    topologies=lambda context: label_topologies(all_levels(context.cluster), context),
    warm=_warm,
    queues=_queues,
)
