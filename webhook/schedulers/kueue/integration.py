"""Kueue's line in the registry."""

from webhook.contracts import Scheduler
from webhook.schedulers.kueue import (
    admission,
    configuration,
    constraints,
    fitting,
    injecting,
    podsets,
    queues,
    workloads,
)
from webhook.schedulers.kueue.keys import POD_SET_KEYS, is_used_by
from webhook.schedulers.kueue.kinds import GROUP, KINDS, NAME, QUEUE_LABEL
from webhook.schedulers.kueue.multikueue import is_dispatched
from webhook.schedulers.kueue.pairing import KueuePairing
from webhook.schedulers.kueue.queues import index_queues, queue_trees
from webhook.schedulers.kueue.topology import level_names, topologies
from webhook.schedulers.kueue.turns import WAITING
from webhook.schedulers.kueue.workloads import inject, read

KUEUE = Scheduler(
    name=NAME,
    kinds=KINDS,
    scheduler_names=frozenset(),
    reads_owner=True,
    is_used_by=is_used_by,
    read=read,
    plain_pairing=KueuePairing(),
    inject=inject,
    exclusive_keys=frozenset(POD_SET_KEYS),
    admits_upstream=True,
    dispatches=is_dispatched,
    queue_label=QUEUE_LABEL,
    config_maps=configuration.CONFIG_MAPS,
    passes_over=configuration.passes_over,
    default_labels=configuration.default_labels,
    run_time_label=f"{GROUP}/max-exec-time-seconds",
    checks=(
        podsets.podset_annotation_invalid,
        podsets.podset_annotation_misplaced,
        queues.cluster_queue_missing,
        queues.queue_on_hold,
        queues.closed_to_namespace,
        admission.no_flavor_holds_it,
        admission.resource_not_covered,
        admission.not_one_topology,
        admission.default_request_above_limit,
        admission.workload_priority_missing,
        configuration.not_managed,
        constraints.level_not_offered,
        constraints.slice_wider_than_preferred,
        fitting.placed_badly,
        injecting.leader_left_out,
        workloads.queued_after_mutation,
        workloads.queue_label_on_child,
        workloads.queue_name_misplaced,
    ),
    controller_users=(
        "system:serviceaccount:kueue-system:kueue-controller-manager",
        "system:serviceaccount:openshift-kueue-operator:kueue-controller-manager",
    ),
    waiting=WAITING,
    level_names=level_names,
    topologies=topologies,
    warm=index_queues,
    queues=queue_trees,
)
