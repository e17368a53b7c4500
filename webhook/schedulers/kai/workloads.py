"""Workloads whose pods name KAI's scheduler. Its pod-grouper makes their PodGroups."""

from collections.abc import Iterator

from webhook.capacity.queues import would_strand
from webhook.contracts import Context, SchedulerView, View
from webhook.kube.fields import ABSENT, Field
from webhook.kube.patch import get
from webhook.model.gang import Gang, Group
from webhook.model.named_topology import NamedTopology, WrittenConstraint
from webhook.model.queue import QueueRef
from webhook.model.topology import Constraint
from webhook.model.workload import Injection, Role, Subgroups, Workload, annotation, label
from webhook.planning.default_queue import unless_stranding
from webhook.planning.gangs import with_subgroups
from webhook.planning.named_topology import unsettled
from webhook.planning.topology_request import request_of
from webhook.rules.priority import PriorityClassName
from webhook.schedulers.kai.common_domain import Offered
from webhook.schedulers.kai.gpu_sharing import SharingPods
from webhook.schedulers.kai.grouping import Grouped, least_pods, roles_on_kai
from webhook.schedulers.kai.keys import MIN_MEMBER, TOPOLOGY_KEYS, Keys
from webhook.schedulers.kai.kinds import (
    NAME,
    NODE_POOL_LABEL,
    PREEMPTIBILITY_LABEL,
    PRIORITY_CLASS_LABEL,
    PROJECT_LABEL,
    QUEUE_LABEL,
)
from webhook.schedulers.kai.labelled_nodes import OnLabelledNodes
from webhook.schedulers.kai.node_pools import pools_of
from webhook.schedulers.kai.other_gpus import other_gpus
from webhook.schedulers.kai.owners import deciding_owners, queues_of_owners, to_settle_queue
from webhook.schedulers.kai.pairing import KaiPairing
from webhook.schedulers.kai.placement import as_placed
from webhook.schedulers.kai.preemptibility import standing_of
from webhook.schedulers.kai.queues import DEFAULT_QUEUE, QueuedGang, project_queue, queue_ref
from webhook.schedulers.kai.sizes import sizes_of
from webhook.schedulers.kai.stages import first_stages
from webhook.schedulers.kai.topology import constraint_parts, kai_topology, subgroup_constraint
from webhook.structs import Part, replace


def _pod_labels(workload: Workload, key: str) -> list[Field]:
    return [role.pod_metadata.label(key) for role in roles_on_kai(workload)]


def _label(keys: Keys, key: str) -> Field:
    """Return the workload's label, or else a pod's."""
    return keys.get("labels", key) or next(filter(None, _pod_labels(keys.workload, key)), ABSENT)


def _queue(keys: Keys, context: Context) -> QueueRef | None:
    workload, at = keys.workload, _label(keys, QUEUE_LABEL)
    certain = not workload.is_estimate
    if at:
        if not keys.get("labels", QUEUE_LABEL):  # Whichever pod comes first decides.
            certain = len({each.text() for each in _pod_labels(workload, QUEUE_LABEL)}) == 1
        return queue_ref(
            at.text(), at, "native" if workload.is_own(at) else "runtime", context, certain
        )
    if workload.is_template or workload.is_estimate:
        return None
    if (project := _label(keys, PROJECT_LABEL)).text():
        name = project_queue(
            project, next(filter(None, _pod_labels(workload, NODE_POOL_LABEL)), ABSENT)
        )
        source = "native" if workload.is_own(project) else "runtime"
        return queue_ref(name, project, source, context)
    at = keys.get("labels", QUEUE_LABEL)
    return queue_ref(DEFAULT_QUEUE, at, "default", context, not deciding_owners(workload))


def _queues_of_pods(keys: Keys, context: Context) -> Iterator[QueueRef]:
    """Where the job names no queue, whichever pod comes first decides."""
    for role in () if keys.get("labels", QUEUE_LABEL) else roles_on_kai(keys.workload):
        of_pod = role.pod_metadata.label
        if (at := of_pod(QUEUE_LABEL)).text():
            yield queue_ref(at.text(), at, "native", context)
        elif (at := keys.get("labels", PROJECT_LABEL) or of_pod(PROJECT_LABEL)).text():
            yield queue_ref(project_queue(at, of_pod(NODE_POOL_LABEL)), at, "native", context)


def _written_constraint(keys: Keys) -> WrittenConstraint:
    return WrittenConstraint(*(keys.get("annotations", key) for key in TOPOLOGY_KEYS))


def _replica_constraint(role: Role) -> WrittenConstraint:
    written = role.replica_metadata.annotations
    return WrittenConstraint(*(written.get(key) or Field(None, (key,)) for key in TOPOLOGY_KEYS))


def _topology(workload: Workload, own: WrittenConstraint, context: Context) -> NamedTopology:
    # After `kubectl replace`, the name to put back is the old one, whatever today's default.
    before = get(context.request.old_object, ("metadata", "annotations", TOPOLOGY_KEYS[0]))
    names = [own.name.text(), before if isinstance(before, str) else ""]
    names += (_replica_constraint(role).name.text() for role in roles_on_kai(workload))
    return kai_topology(next(filter(None, names), ""), context)


def _group(
    workload: Workload, plain: Group, named: NamedTopology, context: Context, is_full: bool = False
) -> tuple[Group, list[Part]]:
    """Each replica of a role is a subgroup, which its Job template can constrain or shrink."""
    roles = {role.name: role for role in workload.roles}
    constraints, parts = {}, []
    for on_kai in roles_on_kai(workload):
        if (written := _replica_constraint(on_kai)).levels:  # A name alone is dropped here.
            constraints[on_kai.name], more = subgroup_constraint(written, named, context)
            parts += more
    loose, subgroups = [], []
    for pod_set in plain.pod_sets:
        role, constraint = roles.get(pod_set.name), constraints.get(pod_set.name)
        copies = max(role.replicas, 1) if role else 1
        each = pod_set.pods // copies
        each = min(least_pods(role), each) if role and not is_full else each
        if constraint and constraint.is_set:
            replica = replace(pod_set, pods=each)
            subgroups.append(Group(pod_set.name, (replica,), constraint, copies=copies))
        else:
            loose.append(replace(pod_set, pods=min(each * copies, pod_set.pods)))
    is_one = not loose and [each.copies for each in subgroups] == [1]
    group = Group(plain.name, tuple(loose), subgroups=tuple(subgroups), is_one_subgroup=is_one)

    def of_segment(segment: Subgroups) -> Constraint:
        constraint, more = subgroup_constraint(WrittenConstraint(*segment.written), named, context)
        parts.extend(more)
        return constraint

    return with_subgroups(group, workload.roles, of_segment), parts


def read(workload: Workload, gang: Gang, context: Context) -> SchedulerView:
    keys = Keys(workload, context.policy.mutates)
    own = _written_constraint(keys)
    named = _topology(workload, own, context)
    is_native = any(workload.is_own(at) for at in own.levels)
    constraint = own.constraint(named, "native" if is_native else "runtime")
    is_whole = not (workload.is_estimate or workload.is_template)
    if is_whole and not own.name.text():  # KAI ignores levels that have no topology name.
        constraint = replace(constraint, required=None, preferred=None)
    group, parts = _group(workload, gang.group, named, context)
    roles = roles_on_kai(workload)
    pools = pools_of(keys.get("labels", NODE_POOL_LABEL), roles)
    sizes = sizes_of(roles, pools, context)
    by_label = _label(keys, PRIORITY_CLASS_LABEL)
    classes = (*gang.priority_classes, *([by_label] if by_label.text() else []))
    queue = _queue(keys, context)
    if queue and (to_settle := to_settle_queue(keys)):
        queue = replace(queue, to_settle=to_settle)
    others = [*_queues_of_pods(keys, context)]
    if any(each.limits.queues is not None for each in context.policy.policies):
        others += queues_of_owners(keys, context)
    counts_roles = workload.pairing(NAME, KaiPairing).minimum_counts_roles
    if counts_roles and not workload.needs_all_pods and any(role.waits for role in workload.roles):
        gang = replace(gang, doubt="Its stages may run one after another.")
        queue = queue and replace(queue, limits_decide=False)
    if queue and counts_roles and _may_start_smaller(keys):
        queue = replace(queue, limits_decide=False)
    gang = replace(
        gang,
        min_resources=sizes.in_queue(group),
        group=replace(group, constraint=constraint),
        largest=_largest(workload, gang, named, context),
        topology=named.topology,
        queue=queue,
        other_queues=tuple(each for each in others if queue and each.name != queue.name),
        priority_classes=classes,
    )
    gang = as_placed(gang, sizes, context, first_stages(keys) if counts_roles else None)
    labels = [keys.get("labels", key) for key in (PREEMPTIBILITY_LABEL, PRIORITY_CLASS_LABEL)]
    standings = tuple(standing_of(role, *labels) for role in roles)
    parts += (
        *constraint_parts(own, context, not workload.is_estimate),
        unsettled(workload.obj, gang.topology, context),
        keys,
        PriorityClassName(by_label, certain=False),
        OnLabelledNodes(gang),
        Offered(gang, sizes.pool),
        QueuedGang(gang, standings, pools, other_gpus=other_gpus(group, context)),
        *map(SharingPods, roles),
    )
    return SchedulerView(gang, (*parts, *([Grouped(keys)] if counts_roles else [])))


def _largest(
    workload: Workload, gang: Gang, named: NamedTopology, context: Context
) -> Group | None:
    """Return all the pods that a level will bind, with the subgroups that they will be in."""
    is_lowered = any(least_pods(role) < role.parallelism for role in workload.roles)
    if gang.largest is None and not is_lowered:
        return None
    return _group(workload, gang.largest or gang.group, named, context, is_full=True)[0]


def _may_start_smaller(keys: Keys) -> bool:
    """KAI v0.15 counts the job's own minimum in pods, and later versions in roles."""
    stated = keys.get("annotations", MIN_MEMBER)
    return bool(stated) and stated.text() != str(sum(role.pods for role in keys.workload.roles))


def _topology_to_write(keys: Keys, gang: Gang, context: Context) -> dict[str, str]:
    """An empty value switches off the runtime's."""
    constraint, workload = gang.constraint, keys.workload
    request = request_of(workload.obj, context)
    is_refused = request.source == "annotation" and request.levels != request.stated
    # A request that we cannot translate leaves the runtime's constraint as it is.
    is_decided = constraint.is_set or is_refused or gang.topology.levels
    if constraint.source not in ("annotation", "policy") or not is_decided:
        return {}
    values = (
        gang.topology.name if constraint.is_set else "",
        *(level.label if level else "" for level in (constraint.required, constraint.preferred)),
    )
    return {
        key: value
        for key, value, now in zip(
            TOPOLOGY_KEYS, values, _written_constraint(keys).fields, strict=True
        )
        if value != now.text() and not (now.text() and workload.is_own(now))
    }


def inject(view: View, context: Context) -> Injection:
    workload, gang = view.workload, view.chosen
    keys = Keys(workload, lifts=True)
    queue = keys.own("labels", QUEUE_LABEL).text()
    is_named = _label(keys, QUEUE_LABEL) or _label(keys, PROJECT_LABEL).text()
    if not (is_named or deciding_owners(workload)):
        queue = context.policy.default_queue

    def strands(name: str) -> bool:
        return would_strand(queue_ref(name, ABSENT, "native", context), gang.min_resources)

    queue = unless_stranding(queue, bool(view.pairing.doubt), strands)
    topology, lifted = _topology_to_write(keys, gang, context), keys.lifted("annotations")
    if any(keys.on_child("annotations", key) for key in (*TOPOLOGY_KEYS[1:], *topology)):
        # If our keys were in two places, a second review would take some for the user's.
        topology, lifted = {}, lifted | topology
    return {
        **({label(QUEUE_LABEL): queue} if queue else {}),
        **{annotation(key): value for key, value in topology.items()},
        **{label(key, in_child=True): value for key, value in keys.lifted("labels").items()},
        **{annotation(key, in_child=True): value for key, value in lifted.items()},
    }
