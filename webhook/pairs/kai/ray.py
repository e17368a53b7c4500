"""How KAI's pod-grouper counts a Ray cluster, which is not how KubeRay does."""

import re
from collections.abc import Iterator

from webhook.cluster.releases import KAI_0_15
from webhook.contracts import Context, Pair, check
from webhook.model.finding import Effect, Problem
from webhook.model.gang import Metadata
from webhook.model.wording import counted, quoted
from webhook.model.workload import Role
from webhook.pairs.shared.flags import behind_flag
from webhook.pairs.shared.ray import of_cluster, priority_of_label, stopped_by_flag
from webhook.rules.structure import CONTROLLER_REFUSES, GANG_NOT_FORMED, SUBGROUP_NAME_INVALID
from webhook.schedulers.kai.integration import KAI
from webhook.schedulers.kai.keys import TOPOLOGY_KEYS
from webhook.schedulers.kai.kinds import QUEUE_LABEL, SCHEDULER_NAME
from webhook.schedulers.kai.pairing import KaiPairing
from webhook.structs import Part, replace
from webhook.workloads.ray.flag import operator_kinds, stated_flag
from webhook.workloads.ray.kinds import HEAD, PRIORITY_LABEL, RAY_KINDS
from webhook.workloads.ray.reading import JOB_MODE, Ray, WorkerGroup

_SUBGROUP_NAME = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?")


class _OnKai(Part, frozen=True):
    ray: Ray


def _awaited(group: WorkerGroup) -> int:
    """Return the replicas that KAI waits for. It heeds neither `maxReplicas` nor `suspend`."""
    return group.replicas.least or group.replicas.written


def _roles(ray: Ray) -> tuple[Role, ...]:
    """Each group is a subgroup, which the annotations of its pod template can constrain."""
    label = ray.label(PRIORITY_LABEL)

    def subgroup(role: Role) -> Role:
        written = role.pod_metadata.annotations if role.least else {}
        topology = {key: at for key, at in written.items() if key.startswith(TOPOLOGY_KEYS[0])}
        return replace(
            role,
            replica_metadata=Metadata({}, topology),
            priority_class=label if label.text() else role.priority_class,
        )

    workers = (g.starting_with(min(_awaited(g), g.replicas.clamped)) for g in ray.groups)
    return tuple(map(subgroup, (*ray.head, *workers)))


def _count_problems(group: WorkerGroup) -> Iterator[Problem]:
    replicas = group.replicas
    written, least, most, hosts = replicas.written, replicas.least, replicas.most, replicas.hosts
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


@check(GANG_NOT_FORMED, _OnKai)
def groups_miscounted(placed: _OnKai, _: Context) -> Iterator[Problem]:
    return (problem for group in placed.ray.groups for problem in _count_problems(group))


@check(SUBGROUP_NAME_INVALID, _OnKai)
def group_name_invalid(placed: _OnKai, context: Context) -> Iterator[Problem]:
    """A group with no replicas is no subgroup, until it is given some."""
    ray, taken = placed.ray, {HEAD}
    for group in ray.groups:
        name, at, is_subgroup = group.name, group.at["groupName"], _awaited(group) > 0
        if not is_subgroup and not (ray.is_autoscaled and group.replicas.most):
            continue
        outcome = "so KAI makes no PodGroup" if is_subgroup else "which fails once it is scaled up"
        effect: Effect | None = None if is_subgroup else "runs-otherwise"
        if name in taken:
            message = f"{quoted(name)} would be the name of two subgroups, {outcome}"
            yield Problem(
                at, message, "Rename the group.", name, certain=is_subgroup, effect=effect
            )
        elif name and not _SUBGROUP_NAME.fullmatch(name):
            message = f"{quoted(name)} is not valid as a subgroup's name, {outcome}"
            problem = Problem(at, message, offender=name, certain=is_subgroup, effect=effect)
            yield from KAI_0_15.brings(problem, context.cluster)
        taken |= {name} if is_subgroup and name else set()


@check(GANG_NOT_FORMED, _OnKai)
def role_on_another_scheduler(placed: _OnKai, context: Context) -> Iterator[Problem]:
    """KubeRay's flag would send such pods to KAI after all, so only a known flag is certain."""
    is_flag_known = bool(stated_flag(placed.ray, context))
    for role in _roles(placed.ray):
        if role.least and role.scheduler_name.text() != SCHEDULER_NAME:
            message = f"KAI will wait for the pods of {role.name}, which go to another scheduler"
            hint = f"Give every pod template schedulerName: {SCHEDULER_NAME}."
            yield Problem(role.scheduler_name, message, hint, certain=is_flag_known)


def _has_sign(ray: Ray) -> bool:
    """Whoever names KAI in the templates has no need of KubeRay's flag."""
    return QUEUE_LABEL in ray.own_keys and not ray.names_scheduler(SCHEDULER_NAME)


@check(CONTROLLER_REFUSES, Ray)
def submission_mode_not_supported(ray: Ray, context: Context) -> Iterator[Problem]:
    if ray.mode == JOB_MODE:
        hint = "Set submissionMode to HTTPMode or SidecarMode."
        obstacle = Problem(
            ray.obj["spec", "submissionMode"], f"it does not support {JOB_MODE}", hint
        )
        yield from stopped_by_flag(ray, KAI.name, _has_sign(ray), obstacle, context)


def _pairing(ray: Ray, context: Context) -> KaiPairing:
    pairing = KaiPairing()
    if not ray.names_scheduler(SCHEDULER_NAME):
        pairing = behind_flag(pairing, KAI.name, _has_sign(ray), operator_kinds(ray), context)
        if not pairing.is_selected:
            return pairing
        ray = ray.sent_to(SCHEDULER_NAME)
    return replace(pairing, roles=_roles(ray), parts=(_OnKai(ray), priority_of_label(ray)))


PAIR = Pair(
    RAY_KINDS,
    KAI,
    of_cluster(_pairing),
    checks=(
        groups_miscounted,
        group_name_invalid,
        role_on_another_scheduler,
        submission_mode_not_supported,
    ),
)
