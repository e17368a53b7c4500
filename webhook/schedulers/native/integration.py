"""The line of Kubernetes' own gangs in the registry."""

from webhook.contracts import Handler, Scheduler, Scope, SpecSchema, Waiting
from webhook.kube.fields import Field
from webhook.model.waiting import GroupStatus
from webhook.schedulers.native import levels, members, workloads
from webhook.schedulers.native.groups import complete_group, minimum_of, read_group, read_workload
from webhook.schedulers.native.kinds import GROUP_SPEC, NAME, POD_GROUP, WORKLOAD, WORKLOAD_SPEC


def _status(group: Field) -> GroupStatus:
    """Its pods have the scheduler's word. The group's own condition stops at the first start."""
    spec = group["spec"]
    return GroupStatus(
        group.value, priority=spec["priority"].integer(0), is_gang=bool(minimum_of(spec))
    )


NATIVE = Scheduler(
    name=NAME,
    kinds=(WORKLOAD, POD_GROUP),
    handlers=(
        # Only a Job's Workload shows whether the API server keeps that Job's level.
        Handler(
            WORKLOAD,
            SpecSchema(WORKLOAD_SPEC),
            read_workload,
            order=1,
            scope=Scope(of_controllers="limited"),
        ),
        Handler(POD_GROUP, SpecSchema(GROUP_SPEC), read_group, complete_group, order=1),
    ),
    checks=(
        workloads.workload_lacks_group,
        levels.level_may_be_dropped,
        levels.label_is_on_no_node,
        members.schedulers_differ,
        members.priorities_differ,
        members.preemption_policies_differ,
    ),
    scheduler_names=frozenset(),
    is_used_by=workloads.names_a_group,
    read=workloads.read,
    inject=workloads.inject,
    plain_pairing=workloads.NativePairing(),
    waiting=Waiting(
        POD_GROUP,
        _status,
        obstacles=members.too_few_pods,
        pod_field=("spec", "schedulingGroup", "podGroupName"),
    ),
)
