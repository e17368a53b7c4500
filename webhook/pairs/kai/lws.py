"""A LeaderWorkerSet on KAI, which makes a gang of each group and can divide it into segments."""

from collections.abc import Iterator

from webhook.contracts import Context, Pair, check
from webhook.kube.fields import EMPTY, Field
from webhook.kube.kinds import controller_of
from webhook.model.finding import Problem
from webhook.model.gang import Metadata
from webhook.model.named_topology import WrittenConstraint
from webhook.model.topology import Objection
from webhook.model.wording import counted, quoted
from webhook.model.workload import (
    Subgroups,
    Workload,
)
from webhook.pairs.shared.lws import WholeGroup, workers_wait_for_leader
from webhook.rules.named_topologies import NamelessConstraint
from webhook.rules.structure import (
    GANG_NOT_FORMED,
    MINIMUM_ABOVE_PODS,
)
from webhook.schedulers.kai.grouping import minimum_in
from webhook.schedulers.kai.integration import KAI
from webhook.schedulers.kai.keys import SEGMENT_LEVELS, SEGMENT_SIZE, TOPOLOGY_KEYS
from webhook.schedulers.kai.kinds import SCHEDULER_NAME
from webhook.schedulers.kai.pairing import KaiPairing
from webhook.structs import Part, replace
from webhook.workloads.lws import LEADER_WORKER_SET, LeaderGroup

_UNDER_AN_OWNER = "KAI may group the pods by the object that owns this one, which is not reviewed."
_LEADER_PICKS = Objection(
    "with LeaderReady, KAI picks a domain for the leader alone, which may not hold the workers",
    "Set startupPolicy: LeaderCreated, or name the level yourself.",
)


class _OnKai(Part, frozen=True):
    group: LeaderGroup


def _segment_size(group: LeaderGroup) -> tuple[Field, int]:
    """Return the first place that has one, and the size, which is 0 if it is no number."""
    if at := group.template["subGroupPolicy", "subGroupSize"]:
        return at, at.integer(0)
    at = group.annotation(SEGMENT_SIZE) or group.worker.pod_metadata.annotation(SEGMENT_SIZE)
    return at, minimum_in(at)


def _excludes_leader(group: LeaderGroup) -> bool:
    return group.template["subGroupPolicy", "subGroupPolicyType"].text() == "LeaderExcluded"


def _segment_constraint(group: LeaderGroup) -> WrittenConstraint:
    of_workers = group.worker.pod_metadata.annotation
    name = of_workers(TOPOLOGY_KEYS[0])
    name = name if name.text() else group.annotation(TOPOLOGY_KEYS[0])
    return WrittenConstraint(name, *map(of_workers, SEGMENT_LEVELS))


def _in_segments(
    group: LeaderGroup, at: Field, size: int, written: WrittenConstraint
) -> LeaderGroup:
    """The leader is in the first segment, on top of its size if the workers fill every one."""
    leader, worker = group.leader, group.worker
    is_alike = (leader.requests, leader.node_filter) == (worker.requests, worker.node_filter)
    # A subgroup has one shape of pod. A leader of another shape stays outside, which asks less.
    if is_alike and not _excludes_leader(group):
        first = size + (worker.pods % size == 0)
        leader = replace(
            leader, parallelism=first, subgroups=Subgroups(first, 1, at, written.fields)
        )
        worker = replace(worker, parallelism=group.size - first)
    segments = Subgroups(size, worker.pods // size, at, written.fields)
    # The gang's levels are then those of the Topology that the segments name.
    named = Metadata(EMPTY, {TOPOLOGY_KEYS[0]: written.name})
    leader = replace(leader, replica_metadata=named)
    return replace(group, leader=leader, worker=replace(worker, subgroups=segments))


def _pairing(workload: Workload, _: Context) -> KaiPairing:
    group = workload.part(LeaderGroup)
    parts: list[Part] = [WholeGroup(group, SCHEDULER_NAME, takes_level=True), _OnKai(group)]
    (at, size), written = _segment_size(group), _segment_constraint(group)
    if written.levels and 1 < size <= group.size:
        if written.name.text():
            group = _in_segments(group, at, size, written)
        else:  # KAI drops the levels, and the pods run.
            parts.append(NamelessConstraint(written, certain=False))
    doubt = _UNDER_AN_OWNER if controller_of(group.obj) else ""
    objection = _LEADER_PICKS if group.leader_starts_first and group.worker.pods else None
    return KaiPairing(
        roles=group.in_start_order, parts=tuple(parts), doubt=doubt, objection=objection
    )


@check(MINIMUM_ABOVE_PODS, _OnKai)
def role_on_another_scheduler(on_kai: _OnKai, _: Context) -> Iterator[Problem]:
    """Volcano needs no such rule, since it counts the pods that another scheduler has placed."""
    group = on_kai.group
    for role in group.in_start_order:
        if role.scheduler_name.text() != SCHEDULER_NAME and not role.waits:
            message = (
                f"KAI will wait for all {group.size} pods of a group, "
                f"but those of {role.name} go to another scheduler"
            )
            yield Problem(
                role.scheduler_name, message, f"Set schedulerName: {SCHEDULER_NAME} here too."
            )


@check(GANG_NOT_FORMED, _OnKai)
def segments_refused(on_kai: _OnKai, _: Context) -> Iterator[Problem]:
    group = on_kai.group
    at, size = _segment_size(group)
    if not at:
        return
    name, hint = at.path[-1], f"Use a size from 2 to {group.size}, or remove it."
    if not 1 < size <= group.size:
        most = f"may have no more than the group's {counted(group.size, 'pod')}"
        why = f"{name} is {quoted(at.value)}, and a segment "
        why += most if size > 1 else "needs at least 2 pods"
        hint = hint if group.size > 1 else "Remove it."
    elif group.leader_starts_first:
        why = f"with LeaderReady it counts only the leader at first, and {name} is {size}"
        hint = f"Set startupPolicy: LeaderCreated, or remove {name}."
    elif _excludes_leader(group) and group.worker.pods % size:
        why = f"with LeaderExcluded, {name} ({size}) must divide the {group.worker.pods} workers"
        hint = "Use a size that does."
    else:
        return
    yield Problem(at, f"KAI will make no PodGroup: {why}", hint)


@check(MINIMUM_ABOVE_PODS, _OnKai)
def only_segment_counts_leader_twice(on_kai: _OnKai, _: Context) -> Iterator[Problem]:
    """This is a fault of one version, and we cannot see which is installed."""
    group = on_kai.group
    at, size = _segment_size(group)
    if 1 < size == group.worker.pods and not group.leader_starts_first:
        message = (
            f"where one segment holds all {size} workers, KAI v0.17 waits for {size + 1} of them"
        )
        hint = f"Remove {at.path[-1]}, and give the level to the whole group."
        yield Problem(at, message, hint, certain=False)


PAIR = Pair(
    (LEADER_WORKER_SET,),
    KAI,
    _pairing,
    checks=(
        workers_wait_for_leader,
        role_on_another_scheduler,
        segments_refused,
        only_segment_counts_leader_twice,
    ),
)
