"""Volcano's line in the registry."""

from webhook.capacity.supply import warm
from webhook.cluster.state import Lookups
from webhook.contracts import Handler, Scheduler, Scope
from webhook.schedulers.volcano import (
    guarantees,
    placement,
    podgroup,
    preemption,
    topology,
    workloads,
)
from webhook.schedulers.volcano.completing import complete_volcano_group
from webhook.schedulers.volcano.configuration import CONFIG_MAPS
from webhook.schedulers.volcano.kinds import (
    HYPER_NODE,
    MIN_MEMBER_ANNOTATION,
    NAME,
    POD_GROUP,
    QUEUE,
)
from webhook.schedulers.volcano.pairing import VolcanoPairing
from webhook.schedulers.volcano.placement import soft_default
from webhook.schedulers.volcano.podgroup import read_volcano_group
from webhook.schedulers.volcano.queues import queue_tree
from webhook.schedulers.volcano.schema import POD_GROUP_SCHEMA
from webhook.schedulers.volcano.tiers import TIER_UNPROVED, TIER_WIDENED
from webhook.schedulers.volcano.topology import hyper_node_tree
from webhook.schedulers.volcano.waiting import WAITING
from webhook.schedulers.volcano.workload_levels import notes


def _level_names(cluster: Lookups) -> list[str]:
    return list(hyper_node_tree(cluster).tiers_by_name) if cluster[HYPER_NODE].complete else []


VOLCANO = Scheduler(
    name=NAME,
    kinds=(POD_GROUP, QUEUE, HYPER_NODE),
    handlers=(
        Handler(
            POD_GROUP,
            POD_GROUP_SCHEMA,
            read_volcano_group,
            complete_volcano_group,
            order=3,
            scope=Scope(of_controllers="warned"),
        ),
    ),
    config_maps=CONFIG_MAPS,
    scheduler_names=frozenset([NAME]),
    is_used_by=workloads.is_used_by,
    read=workloads.read,
    inject=workloads.inject,
    plain_pairing=VolcanoPairing(),
    notes=notes,
    note_rules=(TIER_UNPROVED, TIER_WIDENED),
    minimum_annotation=MIN_MEMBER_ANNOTATION,
    preempts_daemons=False,
    default_constraint=soft_default,
    preview=workloads.preview,
    checks=(
        guarantees.guaranteed_to_others,
        topology.tier_number_and_name,
        topology.tier_name_unknown,
        topology.hypernodes_absent,
        preemption.topology_disables_preemption,
        placement.tier_does_nothing,
        placement.level_pinned_elsewhere,
        podgroup.min_member_below_tasks,
        podgroup.min_member_below_subgroups,
        podgroup.subgroup_matches_nothing,
        workloads.queue_annotation_ignored,
    ),
    controller_users=(
        "system:serviceaccount:volcano-system:volcano-controllers",
        "system:serviceaccount:volcano-system:volcano-scheduler",
    ),
    waiting=WAITING,
    level_names=_level_names,
    topologies=lambda context: [topology.volcano_topology(context)],
    warm=lambda cluster: warm(hyper_node_tree(cluster).root, cluster),
    queues=lambda context: [queue_tree(context)],
)
