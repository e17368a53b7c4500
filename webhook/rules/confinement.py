"""Which of a job's pods a level would bind, and which its scheduler places apart from the rest."""

from collections import Counter
from collections.abc import Iterable

from webhook.contracts import Context, Subject
from webhook.kube.fields import Field
from webhook.kube.resources import is_extended
from webhook.model.gang import Gang, Group
from webhook.model.stages import main_role, roles_elsewhere
from webhook.model.topology import Level, Objection, Topology
from webhook.model.workload import Role, Workload
from webhook.rules.limits import at_one_time, stated_parts
from webhook.structs import Part


class OwnLevel(Part, frozen=True):
    """Roles whose level is stated apart from the gang's."""

    roles: tuple[Role, ...]
    topology: Topology
    required: Level | None
    title: str  # What they are called in a finding.
    hint: str


class Apart(Part, frozen=True):
    """Sets of roles, for each of which a scheduler picks a domain without regard to the others."""

    scheduler: str
    sets: tuple[tuple[Role, ...], ...]
    why: Objection
    is_per_replica: bool = False  # It does so for each replica of a role, too.


class LostLevel(Part, frozen=True):
    """A group that lacks the level with which its owner was admitted."""

    at: Field
    why: Objection


class Component(Part, frozen=True):
    """A job inside the reviewed object, which will get its level only when it is made."""

    subject: Subject


def confining_level(group: Group) -> Level | None:
    """The group's required level, or that of a subgroup which is the whole of it."""
    levels = [group.constraint.required]
    if group.is_one_subgroup:
        levels.append(confining_level(group.subgroups[0]))
    return min(filter(None, levels), key=lambda level: level.rank, default=None)


def has_devices(role: Role) -> bool:
    requested = (name for name, amount in role.requests.items() if amount)
    return any(map(is_extended, requested)) or bool(role.pod.setting("resourceClaims").each())


def working_roles(workload: Workload) -> set[str]:
    """Return the roles that do the job's work. The others do no harm outside the domain."""
    with_devices = {role.name for role in workload.roles if role.most and has_devices(role)}
    return with_devices or ({main_role(workload).name} if workload.roles else set())


def pods_in(roles: Iterable[Role], working: set[str]) -> int:
    return sum(role.most for role in roles if role.name in working)


def beyond_one_domain(apart: Apart, gang: Gang, working: set[str]) -> int:
    """Count the working pods that run together and are not in the largest of the sets."""
    roles = {role.name: (index, role) for index, each in enumerate(apart.sets) for role in each}
    outside = 0
    for pod_sets in at_one_time([gang]):
        running = [roles[s.name] for s in pod_sets if s.name in working and s.name in roles]
        inside = Counter[int]()
        for index, role in running:
            inside[index] += role.most // max(role.replicas if apart.is_per_replica else 1, 1)
        pods = sum(role.most for _, role in running)
        outside = max(outside, pods - max(inside.values(), default=0))
    return outside


def in_no_gang(subject: Subject, context: Context) -> dict[str, int]:
    """Count by role the trainers and the pods with devices that are in no scheduler's gang.

    A scheduler in front picks the nodes, whichever one binds the pods.
    """
    gangs = [*subject.gangs, *(each for each in stated_parts(subject) if isinstance(each, Gang))]
    used = [s for s in context.registry.schedulers if s.name in {each.scheduler for each in gangs}]
    workload = next(iter(subject.parts_of(Workload)), None)
    if not (workload and used) or workload.gangs or any(s.admits_upstream for s in used):
        return {}
    names = frozenset(name for each in used for name in each.scheduler_names)
    grouped = {pod_set.name for gang in gangs if gang.scheduler for pod_set in gang.pod_sets}
    grouped -= roles_elsewhere(workload, names)
    return {
        role.name: role.most
        for role in workload.roles
        if role.name not in grouped and role.most and (role.is_main or has_devices(role))
    }
