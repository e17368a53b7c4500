"""How KAI's pod-grouper counts a Ray cluster, which is not how KubeRay does."""

import re
from collections.abc import Iterator

from webhook.model.finding import Problem
from webhook.model.gang import Metadata
from webhook.model.wording import counted, quoted
from webhook.model.workload import Role
from webhook.rules.structure import GANG_NOT_FORMED, SUBGROUP_NAME_INVALID
from webhook.structs import replace
from webhook.workloads.ray.kinds import HEAD, KAI_SCHEDULER, PRIORITY_LABEL
from webhook.workloads.ray.reading import Ray, WorkerGroup
from webhook.workloads.ray.rules import Fault

_SUBGROUP_NAME = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?")
_TOPOLOGY = "kai.scheduler/topology"


def _awaited(group: WorkerGroup) -> int:
    """Return the replicas that KAI waits for. It heeds neither `maxReplicas` nor `suspend`."""
    return group.replicas.least or group.replicas.written


def roles_on_kai(ray: Ray) -> tuple[Role, ...]:
    """Each group is a subgroup, which the annotations of its pod template can constrain."""
    label = ray.label(PRIORITY_LABEL)

    def subgroup(role: Role) -> Role:
        written = role.pod_metadata.annotations if role.least else {}
        topology = {key: at for key, at in written.items() if key.startswith(_TOPOLOGY)}
        return replace(
            role,
            replica_metadata=Metadata({}, topology),
            priority_class=label if label.text() else role.priority_class,
        )

    workers = (g.starting_with(min(_awaited(g), g.replicas.clamped)) for g in ray.groups)
    return tuple(map(subgroup, (*ray.head, *workers)))


def _count_problems(group: WorkerGroup) -> Iterator[Problem]:
    written, least, most, hosts = group.replicas
    waits = f"KAI will wait for {counted(_awaited(group) * hosts, 'pod')} of {group.name}"
    if written < least:
        is_set = "is" if group.at["replicas"] else "defaults to"
        message = (
            f"replicas of {group.name} {is_set} {written}, which is below its minReplicas of "
            f"{least}, so KAI makes no PodGroup"
        )
        yield Problem(group.at["replicas"], message, f"Set replicas to {least} or more.")
    elif group.is_suspended and written:
        hint = "Set its replicas and minReplicas to 0 as well."
        yield Problem(group.at["suspend"], f"{waits}, although that group is suspended", hint)
    elif not least and written > most:
        message = f"{waits}, but maxReplicas allows only {most * hosts}"
        yield Problem(group.at["replicas"], message, f"Set replicas to {most} or less.")


def _name_problems(ray: Ray) -> Iterator[Problem]:
    """A group with no replicas is no subgroup, until it is given some."""
    taken = {HEAD}
    for group in ray.groups:
        name, at, is_subgroup = group.name, group.at["groupName"], _awaited(group) > 0
        if not is_subgroup and not (ray.is_autoscaled and group.replicas.most):
            continue
        outcome = "so KAI makes no PodGroup" if is_subgroup else "which fails once it is scaled up"
        if name in taken:
            message = f"{quoted(name)} would be the name of two subgroups, {outcome}"
            yield Problem(at, message, "Rename the group.", name, certain=is_subgroup)
        elif name and not _SUBGROUP_NAME.fullmatch(name):
            message = f"{quoted(name)} is not valid as a subgroup's name, {outcome}"
            yield Problem(at, message, offender=name, certain=is_subgroup)
        taken |= {name} if is_subgroup and name else set()


def faults_on_kai(ray: Ray, is_flag_known: bool) -> Iterator[Fault]:
    for group in ray.groups:
        yield from (Fault(GANG_NOT_FORMED, problem) for problem in _count_problems(group))
    yield from (Fault(SUBGROUP_NAME_INVALID, problem) for problem in _name_problems(ray))
    for role in roles_on_kai(ray):
        if role.least and role.scheduler_name.text() != KAI_SCHEDULER:
            message = f"KAI will wait for the pods of {role.name}, which go to another scheduler"
            hint = f"Give every pod template schedulerName: {KAI_SCHEDULER}."
            # KubeRay's flag would send them to KAI after all.
            problem = Problem(role.scheduler_name, message, hint, certain=is_flag_known)
            yield Fault(GANG_NOT_FORMED, problem)
