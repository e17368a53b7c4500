"""A PodGroup as a gang, with the pods of its owner where that is known."""

from webhook.kube.kinds import eventual_name
from webhook.kube.quantity import ZERO
from webhook.kube.resources import largest
from webhook.model.gang import Gang, Group, PodSet
from webhook.model.pod_group import MIN_RESOURCES_PATH, PodGroup
from webhook.model.topology import Topology
from webhook.podgroups.owners import GroupOwner
from webhook.rules.values import Count, ResourceList
from webhook.structs import Part

OWNER_LINK = ("metadata", "ownerReferences")


def gang_of_group(
    group: PodGroup, scheduler: str, topology: Topology, owner: GroupOwner | None
) -> Gang:
    name = eventual_name(group.obj)
    needed = group.product
    if owner and owner.totals and ZERO in group.written.values():
        # Released totals still count, or putting them back would look like growth.
        needed = largest(
            [{k: v for k, v in group.written.items() if v}, owner.totals.min_resources]
        )
    elif group.written != needed:
        needed = {name: each for name, each in largest([group.written, needed]).items() if each}
    if owner and owner.gang:
        pod_sets, placed = owner.gang.pod_sets, Group(name, owner.gang.group.pod_sets)
    else:
        pods = PodSet("pods", group.min_member, group.per_pod or {})
        pod_sets = (pods,) if group.per_pod else ()
        placed = Group(name, pod_sets, at_least=needed if needed != group.product else {})
    at = group.obj["spec", "minMember"]
    return Gang(
        name, scheduler, at, group.min_member, needed, pod_sets, placed, topology, can_grow=True
    )


def pod_group_parts(group: PodGroup, least_members: int) -> tuple[Part, ...]:
    stated = [ResourceList(group.stated_pod)] if group.per_pod is not None else []
    members = Count(group.obj["spec", "minMember"], least_members)
    return (group, members, ResourceList(group.obj[MIN_RESOURCES_PATH]), *stated)
