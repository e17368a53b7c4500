"""LeaderWorkerSet. Each of its groups is a gang, and they are alike, so one stands for all."""

import re
from collections.abc import Iterator

from webhook.engine.interfaces import Adapter, Context, Operator, Scope, SpecSchema
from webhook.kube.fields import ABSENT, EMPTY, Field
from webhook.kube.kinds import Kind, controller_of
from webhook.model.finding import Problem
from webhook.model.gang import Gang, Metadata
from webhook.model.needs import Spacing
from webhook.model.topology import Objection
from webhook.model.wording import counted, quoted
from webhook.model.workload import (
    DEFAULT_SCHEDULER,
    Injection,
    Pairing,
    Role,
    Subgroups,
    Wait,
    Workload,
    annotation,
    read_role,
)
from webhook.planning.gangs import workload_of
from webhook.planning.operators import behind_flag
from webhook.planning.written_constraint import NamelessConstraint, WrittenConstraint
from webhook.rules.structure import (
    EXCLUSIVE_DEADLOCK,
    GANG_NOT_FORMED,
    MINIMUM_ABOVE_PODS,
    SCHEDULER_NAME_MISSING,
)
from webhook.rules.values import Count
from webhook.schemas import vocabulary as v
from webhook.structs import Struct, replace

LEADER_WORKER_SET = Kind(
    "leaderworkerset.x-k8s.io", ("v1",), "LeaderWorkerSet", "leaderworkersets", namespaced=True
)
_SPEC = v.growing(
    "networkConfig rolloutStrategy",
    replicas=v.INTEGER,
    startupPolicy=v.one_of("LeaderCreated", "LeaderReady"),
    leaderWorkerTemplate=v.Required(
        v.growing(
            "persistentVolumeClaimRetentionPolicy restartPolicy volumeClaimTemplates",
            size=v.INTEGER,
            leaderTemplate=v.POD_TEMPLATE,
            workerTemplate=v.Required(v.POD_TEMPLATE),
            subGroupPolicy=v.growing(subGroupSize=v.INTEGER, subGroupPolicyType=v.STRING),
        )
    ),
)
_NAME_LABEL = "leaderworkerset.sigs.k8s.io/name"
_EXCLUSIVE_TOPOLOGY = "leaderworkerset.sigs.k8s.io/exclusive-topology"
_VOLCANO_QUEUE = "scheduling.volcano.sh/queue-name"
_KAI = "kai-scheduler"
_KAI_TOPOLOGY = "kai.scheduler/topology"
_SEGMENT_SIZE = "kai.scheduler/segment-size"
_SEGMENT_LEVELS = (
    "kai.scheduler/segment-topology-required-placement",
    "kai.scheduler/segment-topology-preferred-placement",
)
_KUEUE_GROUP = "kueue.x-k8s.io/podset-group-name"
_KUEUE_OFFSET = "kueue.x-k8s.io/pod-index-offset"
_NUMBER = re.compile(r"\+?[0-9]{1,9}")
_UNDER_AN_OWNER = "KAI may group the pods by the object that owns this one, which is not reviewed."
_LEADER_PICKS = Objection(
    "with LeaderReady, KAI picks a domain for the leader alone, which may not hold the workers",
    "Set startupPolicy: LeaderCreated, or name the level yourself.",
)


class _Group(Struct, frozen=True):
    """One group. With no leaderTemplate, both roles have the worker's template."""

    obj: Field
    leader: Role
    worker: Role

    @property
    def size(self) -> int:
        return self.leader.pods + self.worker.pods

    @property
    def template(self) -> Field:
        return self.obj["spec", "leaderWorkerTemplate"]

    @property
    def leader_starts_first(self) -> bool:
        return self.obj["spec", "startupPolicy"].text() == "LeaderReady"

    @property
    def in_start_order(self) -> tuple[Role, ...]:
        """The workers may come late, but the group is of no use until there is room for them."""
        wait = Wait(self.leader.name, "Ready", self.obj["spec", "startupPolicy"])
        worker = replace(self.worker, waits=(wait,) if self.leader_starts_first else ())
        return (self.leader, worker) if worker.pods else (self.leader,)

    def annotation(self, key: str) -> Field:
        return self.obj["metadata", "annotations", key]


class _OnScheduler(Struct, frozen=True):
    """A scheduler waits for the whole group, unless the leader starts first."""

    group: _Group
    scheduler_name: str


class _OnKai(Struct, frozen=True):
    group: _Group


def _on_volcano(group: _Group, workload: Workload, context: Context) -> Pairing:
    """The operator writes a PodGroup for each group, and leaves schedulerName to the user."""
    pairing = Pairing(
        roles=group.in_start_order,
        queue=(annotation(_VOLCANO_QUEUE),),
        parts=(_OnScheduler(group, "volcano"),),
    )
    if not workload.names_scheduler(frozenset(["volcano"])):
        return replace(pairing, is_selected=False)
    return behind_flag(pairing, "volcano", True, [LEADER_WORKER_SET], context)


def _segment_size(group: _Group) -> tuple[Field, int]:
    """Return the first place that has one, and the size, which is 0 if it is no number."""
    if at := group.template["subGroupPolicy", "subGroupSize"]:
        return at, at.integer(0)
    at = group.annotation(_SEGMENT_SIZE) or group.worker.pod_metadata.annotation(_SEGMENT_SIZE)
    return at, int(at.text()) if _NUMBER.fullmatch(at.text()) else 0


def _excludes_leader(group: _Group) -> bool:
    return group.template["subGroupPolicy", "subGroupPolicyType"].text() == "LeaderExcluded"


def _segment_constraint(group: _Group) -> WrittenConstraint:
    of_workers = group.worker.pod_metadata.annotation
    name = of_workers(_KAI_TOPOLOGY)
    name = name if name.text() else group.annotation(_KAI_TOPOLOGY)
    return WrittenConstraint(name, *map(of_workers, _SEGMENT_LEVELS))


def _in_segments(group: _Group, at: Field, size: int, written: WrittenConstraint) -> _Group:
    """The leader is in the first segment, on top of its size if the workers fill every one."""
    leader, worker = group.leader, group.worker
    is_alike = (leader.requests, leader.node_filter) == (worker.requests, worker.node_filter)
    # A subgroup has one shape of pod. A leader of another shape stays outside, which asks less.
    if is_alike and not _excludes_leader(group):
        first = size + (worker.pods % size == 0)
        leader = replace(leader, parallelism=first, subgroups=Subgroups(first, 1, at, written))
        worker = replace(worker, parallelism=group.size - first)
    segments = Subgroups(size, worker.pods // size, at, written)
    # The gang's levels are then those of the Topology that the segments name.
    named = Metadata(EMPTY, {_KAI_TOPOLOGY: written.name})
    leader = replace(leader, replica_metadata=named)
    return replace(group, leader=leader, worker=replace(worker, subgroups=segments))


def _on_kai(group: _Group) -> Pairing:
    parts: list[object] = [_OnScheduler(group, _KAI), _OnKai(group)]
    (at, size), written = _segment_size(group), _segment_constraint(group)
    if written.levels and 1 < size <= group.size:
        if written.name.text():
            group = _in_segments(group, at, size, written)
        else:  # KAI drops the levels, and the pods run.
            parts.append(NamelessConstraint(written, certain=False))
    doubt = _UNDER_AN_OWNER if controller_of(group.obj) else ""
    objection = _LEADER_PICKS if group.leader_starts_first and group.worker.pods else None
    return Pairing(roles=group.in_start_order, parts=tuple(parts), doubt=doubt, objection=objection)


def _pod_sets(template: Field) -> list[Role]:
    """Return a role for each template, as Kueue counts them, so that none is written on twice."""

    def role(name: str, at: Field, pods: int) -> Role:
        return read_role(name, at, at["spec"], at["metadata"], pods)

    size = max(template["size"].integer(1), 1)
    if not template["leaderTemplate"]:
        return [replace(role("worker", template["workerTemplate"], size), is_main=True)]
    leader = role("leader", template["leaderTemplate"], 1)
    worker = role("worker", template["workerTemplate"], size - 1)
    if worker.pods:
        return [leader, replace(worker, is_main=True)]
    # A template with no pods matters only as the other half of a group of pod sets.
    return [leader, worker] if worker.pod_metadata.annotation(_KUEUE_GROUP) else [leader]


def read_lws(obj: Field, context: Context) -> Workload:
    template = obj["spec", "leaderWorkerTemplate"]
    key = obj["metadata", "annotations", _EXCLUSIVE_TOPOLOGY].text()
    exclusive = Spacing("affinity", key, selector="the group") if key else None
    roles = (replace(role, exclusive=exclusive) for role in _pod_sets(template))
    workload = workload_of(obj, roles, template["size"], context, (_NAME_LABEL,))
    first, last = workload.roles[0], workload.roles[-1]
    workers = sum(role.pods for role in workload.roles) - 1
    group = _Group(
        obj,
        replace(first, name="leader", parallelism=1, is_main=False),
        replace(last, name="worker", parallelism=workers),
    )
    if not workers:  # KAI reads the worker's annotations even so.
        written = template["workerTemplate", "metadata", "annotations"].entries()
        group = replace(group, worker=replace(group.worker, pod_metadata=Metadata(EMPTY, written)))
    return replace(
        workload,
        pairings={
            "volcano": _on_volcano(group, workload, context),
            "kai": _on_kai(group),
            "kueue": Pairing(),
        },
        copies=obj["spec", "replicas"].integer(1),
        parts=(group, Count(template["size"], 1), Count(obj["spec", "replicas"], 0)),
    )


def _inject(workload: Workload, gang: Gang, context: Context) -> Injection:
    """Kueue's webhook may have shifted the workers' ranks, which joining the leader does again."""
    offset = annotation(_KUEUE_OFFSET, "worker")
    if gang.scheduler != "kueue" or not workload.at(offset):
        return {}
    wanted = context.registry.scheduler("kueue").inject(workload, gang, context)
    return {offset: "0"} if annotation(_KUEUE_GROUP, "worker") in wanted else {}


@EXCLUSIVE_DEADLOCK.on(_OnScheduler)
def workers_wait_for_leader(placed: _OnScheduler, _: Context) -> Iterator[Problem]:
    group, name = placed.group, placed.scheduler_name
    at, is_ours = group.annotation(_EXCLUSIVE_TOPOLOGY), group.leader.scheduler_name.text() == name
    if at and is_ours and group.worker.pods and not group.leader_starts_first:
        message = (
            "with exclusive-topology, the workers are created only once the leader is scheduled, "
            f"but {name} waits for all {group.size} pods"
        )
        instead = ", and use gangkeeper.dev/topology-required" if name == _KAI else ""
        yield Problem(
            at, message, f"Set startupPolicy: LeaderReady, or remove the annotation{instead}."
        )


@MINIMUM_ABOVE_PODS.on(_OnKai)
def role_on_another_scheduler(on_kai: _OnKai, _: Context) -> Iterator[Problem]:
    """Volcano needs no such rule, since it counts the pods that another scheduler has placed."""
    group = on_kai.group
    for role in group.in_start_order:
        if role.scheduler_name.text() != _KAI and not role.waits:
            message = (
                f"KAI will wait for all {group.size} pods of a group, "
                f"but those of {role.name} go to another scheduler"
            )
            yield Problem(role.scheduler_name, message, f"Set schedulerName: {_KAI} here too.")


@GANG_NOT_FORMED.on(_OnKai)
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


@MINIMUM_ABOVE_PODS.on(_OnKai)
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


@SCHEDULER_NAME_MISSING.on(_Group)
def queue_without_scheduler(group: _Group, _: Context) -> Iterator[Problem]:
    names = (role.scheduler_name.text() for role in group.in_start_order)
    at = group.annotation(_VOLCANO_QUEUE) if set(names) <= set(DEFAULT_SCHEDULER) else ABSENT
    if at:
        message = "the job names a Volcano queue, but its pods do not go to volcano"
        yield Problem(at, message, "Give the pod templates schedulerName: volcano.")


LWS = Operator(
    name="lws",
    kinds=(LEADER_WORKER_SET,),
    adapters=(
        Adapter(
            LEADER_WORKER_SET,
            SpecSchema(_SPEC),
            read_lws,
            _inject,
            # Its controller makes them of DisaggregatedSets, which nobody has reviewed.
            scope=Scope(trusts_creator=False),
            pod_label="leaderworkerset.sigs.k8s.io/name",
        ),
    ),
    controller_users=("system:serviceaccount:lws-system:lws-controller-manager",),
)
