"""Which of a workload's roles form the gang, and which run at the same time."""

from collections.abc import Callable, Iterable, Sequence

from webhook.cluster.core import admitted
from webhook.cluster.priorities import HIGHEST
from webhook.cluster.volumes import reaches_of
from webhook.contracts import Context, Scheduler
from webhook.kube.fields import Field
from webhook.kube.kinds import Kind, eventual_name
from webhook.kube.quantity import ZERO
from webhook.kube.resources import total
from webhook.kube.selectors import ANY_NODE
from webhook.model.gang import Gang, Group, PodSet, read_metadata
from webhook.model.needs import Needs
from webhook.model.stages import held_back, late_roles, main_role, roles_elsewhere
from webhook.model.topology import Constraint
from webhook.model.workload import Bound, Role, Subgroups, Workload
from webhook.planning.levels import plain_topology
from webhook.planning.needs import own_needs
from webhook.structs import replace

OTHER_PODS = "other pods"  # Those of a minimum that may be of any role.


def admitted_role(role: Role, context: Context) -> Role:
    """Apply what the API server's own admission plugins do to the role's pods."""
    created = admitted(role.pod, role.node_filter, context.namespace, context.cluster)
    needs = own_needs(role, created.assumed, context)
    volumes = reaches_of(role.pod, context.namespace, context.cluster)
    return replace(
        role,
        pod=created.pod,
        requests=created.requests,
        node_filter=replace(created.node_filter, volumes=volumes),
        needs=needs,
    )


def workload_of(
    kind: Kind,
    obj: Field,
    roles: Iterable[Role],
    size_at: Field,
    context: Context,
    labels: tuple[str, ...] = (),
) -> Workload:
    """Start the workload of a kind that holds its own pod templates.

    `labels` are the keys under which its controller gives each pod the job's name and its role's.
    """
    if labels:
        named = ((role, (eventual_name(obj), role.name.lower())) for role in roles)
        roles = (
            replace(r, added_labels=dict(zip(labels, names, strict=False))) for r, names in named
        )
    return Workload(
        kind,
        obj,
        eventual_name(obj),
        context.namespace,
        read_metadata(obj["metadata"]),
        tuple(admitted_role(role, context) for role in roles),
        size_at,
    )


def is_measurable(workload: Workload) -> bool:
    """Return False where totals would be wrong, which matters if policy lets errors through."""
    roles = workload.roles
    if not roles or any(block.unusable for role in roles for block in role.pod.blocks()):
        return False
    return min(role.pods for role in roles) >= 0 and main_role(workload).pods > 0


def _apart_from_main(workload: Workload) -> set[str]:
    """Return the roles that have ended when the main one starts, or start when it has ended."""
    if not any(role.waits for role in workload.roles):
        return set()
    main = main_role(workload).name
    apart = held_back(workload.roles, lambda wait: wait.until == "Complete" and wait.role == main)
    earlier = {main}
    for role in reversed(workload.roles):
        if role.name in earlier:
            earlier.update(wait.role for wait in role.waits)
            apart.update(wait.role for wait in role.waits if wait.until == "Complete")
    return apart - {main}


def _pod_sets(workload: Workload, late: set[str], size: Callable[[Role], int]) -> list[PodSet]:
    apart, phases = _apart_from_main(workload), dict[str, int]()
    for role in workload.roles:
        after = [phases.get(wait.role, 0) + (wait.until == "Complete") for wait in role.waits]
        phases[role.name] = max(after, default=0)
    waits = (wait for role in workload.roles for wait in role.waits)
    awaited = {wait.role for wait in waits if wait.until == "Complete"}
    return [
        PodSet(
            role.name,
            size(role),
            role.requests,
            role.node_filter,
            role.name not in late,
            role.name not in apart,
            phases[role.name],
            role.needs,
            role.pod,
            role.name in awaited,
        )
        for role in workload.roles
    ]


def _any_of(pods: int, pod_sets: list[PodSet], roles: Sequence[Role]) -> list[PodSet]:
    """Return what any choice of so many pods needs at least, so that a "no" stays proved."""
    first = [each for each in pod_sets if each.is_member]
    offered = first if sum(each.pods for each in first) >= pods else pod_sets
    floors = {role.name: role.least for role in roles if role.minimum}
    spare = max(sum(each.pods for each in offered) - pods, 0)
    sure = [replace(s, pods=max(s.pods - spare, floors.get(s.name, 0))) for s in offered]
    open_sets = [
        each for each, needed in zip(offered, sure, strict=True) if each.pods > needed.pods
    ]
    if not open_sets or (rest := pods - sum(each.pods for each in sure)) <= 0:
        return sure
    requests = {
        name: min(each.requests.get(name, ZERO) for each in open_sets)
        for name in open_sets[0].requests
    }
    filters = {each.node_filter for each in open_sets}
    nodes = filters.pop() if len(filters) == 1 else ANY_NODE
    if len({(repr(each.requests), each.node_filter, each.needs) for each in open_sets}) == 1:
        return [*sure, replace(open_sets[0], name=OTHER_PODS, pods=rest)]
    needs = Needs(priority=HIGHEST, unmodelled="which of its pods will start first is not known")
    return [*sure, PodSet(OTHER_PODS, rest, requests, nodes, needs=needs)]


def at_most(workload: Workload) -> tuple[PodSet, ...]:
    return tuple(_pod_sets(workload, set(), lambda role: role.most))


def plain_gang(
    workload: Workload, scheduler: Scheduler | None, context: Context, minimum: Bound | None = None
) -> Gang:
    """Build the workload's gang, before a scheduler adds its queue and topology."""
    names, roles = scheduler.scheduler_names if scheduler else frozenset(), workload.roles
    elsewhere = roles_elsewhere(workload, names)
    late = late_roles(workload, elsewhere)
    pod_sets = _pod_sets(workload, late, lambda role: role.pods)
    is_fixed = not minimum and not any(role.minimum or role.maximum for role in roles)
    needed = pod_sets if is_fixed else _pod_sets(workload, late, lambda role: role.least)
    members = sum(each.pods for each in needed if each.is_member)
    if minimum:
        needed, members = _any_of(minimum.pods, pod_sets, roles), minimum.pods

    def placed(sets: Sequence[PodSet]) -> Group:
        kept = (each for each in sets if each.is_concurrent and each.name not in elsewhere)
        return Group(workload.name, tuple(kept))

    return Gang(
        name=workload.name,
        scheduler=scheduler.name if scheduler else "",
        at=workload.size_at,
        min_member=members,
        min_resources=total(each.total for each in needed if each.is_concurrent),
        pod_sets=tuple(pod_sets),
        group=placed(needed),
        topology=plain_topology(context),
        priority_classes=tuple(s.priority_class for s in roles if s.priority_class.text()),
        unknown_reason=workload.unknown_reason,
        largest=None if is_fixed else placed(at_most(workload)),
    )


def with_subgroups(
    group: Group, roles: Sequence[Role], read: Callable[[Subgroups], Constraint]
) -> Group:
    """Move each role's pods into its subgroups, whose constraint `read` translates."""
    partitions = {role.name: role.subgroups for role in roles}
    loose, subgroups = [], list(group.subgroups)
    for pod_set in group.pod_sets:
        partition, rest = partitions.get(pod_set.name), pod_set.pods
        if partition and partition.size > 0:
            part, title = replace(pod_set, pods=partition.size), f"a subgroup of {pod_set.name}"
            subgroup = Group(pod_set.name, (part,), read(partition), title=title, at=partition.at)
            subgroups.append(replace(subgroup, copies=partition.copies))
            rest = max(rest - partition.size * partition.copies, 0)
        loose.append(replace(pod_set, pods=rest))
    return replace(group, pod_sets=tuple(loose), subgroups=tuple(subgroups))
