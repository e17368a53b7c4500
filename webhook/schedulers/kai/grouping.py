"""How KAI makes one gang of a workload's roles, and the ways in which that gang never starts."""

from collections.abc import Iterator

from webhook.contracts import Context, check
from webhook.kube.fields import ABSENT, Field
from webhook.model.finding import Problem
from webhook.model.wording import counted, quoted
from webhook.model.workload import DEFAULT_SCHEDULER, Role, Workload, stated_pods
from webhook.rules.structure import SCHEDULER_NAME_MISSING, SUBGROUPS_INVALID
from webhook.rules.values import COUNT_INVALID
from webhook.schedulers.kai.keys import MIN_MEMBER, Keys
from webhook.schedulers.kai.kinds import NAME, SCHEDULER_NAME
from webhook.structs import Part

_SKIP_GROUPER = "kai.scheduler/skip-podgrouper"


class Grouped(Part, frozen=True):
    """A job whose PodGroup KAI's pod-grouper writes."""

    keys: Keys


def roles_on_kai(workload: Workload) -> list[Role]:
    return [role for role in workload.roles if role.scheduler_name.text() == SCHEDULER_NAME]


def own_kai_key(workload: Workload) -> Field:
    """Find a label or annotation by which the workload itself shows that it is meant for KAI."""
    sides = (side for each in (workload.metadata, workload.child_metadata) for side in each.sides)
    written = (item for side in sides for item in side.items())
    return next(
        (at for key, at in written if key.startswith("kai.scheduler/") and workload.is_own(at)),
        ABSENT,
    )


def is_used_by(workload: Workload) -> bool:
    if workload.is_estimate:
        return bool(own_kai_key(workload))
    # Without the pod-grouper, somebody else writes the PodGroup, and the job's keys mean nothing.
    shared = workload.metadata.overlaid(workload.child_metadata)
    return any(
        all(
            metadata.annotation(_SKIP_GROUPER).value != "true"
            for metadata in (shared, role.replica_metadata, role.pod_metadata)
        )
        for role in roles_on_kai(workload)
    )


def minimum_in(at: Field) -> int:
    """Return 0 for one that is absent or unusable."""
    stated = stated_pods(at)
    return stated.pods if stated else 0


def least_pods(role: Role) -> int:
    """Return the number of pods with which one replica of the role starts."""
    stated = minimum_in(role.replica_metadata.annotation(MIN_MEMBER))
    return min(stated or role.parallelism, role.parallelism)


@check(COUNT_INVALID, Grouped)
def minimum_invalid(grouped: Grouped, _: Context) -> Iterator[Problem]:
    keys = grouped.keys
    inner = (role.replica_metadata.annotation(MIN_MEMBER) for role in keys.workload.roles)
    for at in (keys.get("annotations", MIN_MEMBER), *(each for each in inner if each.text())):
        if at and not minimum_in(at):
            message = f"{MIN_MEMBER} is {quoted(at.value)}, and must be a whole number from 1"
            yield Problem(at, message, offender=at.text())


@check(SUBGROUPS_INVALID, Grouped)
def minimum_out_of_reach(grouped: Grouped, _: Context) -> Iterator[Problem]:
    workload = grouped.keys.workload
    for role in () if workload.is_template else roles_on_kai(workload):
        at = role.replica_metadata.annotation(MIN_MEMBER)
        if (excess := minimum_in(at) - role.parallelism) > 0 and at:
            message = (
                f"KAI will wait for {at.value} pods of {role.name}, "
                f"which has {counted(role.parallelism, 'pod')}"
            )
            yield Problem(at, message, f"Lower {MIN_MEMBER}, or add nodes.", excess=excess)


@check(SCHEDULER_NAME_MISSING, Workload)
def keys_without_scheduler(workload: Workload, _: Context) -> Iterator[Problem]:
    is_default = all(role.scheduler_name.text() in DEFAULT_SCHEDULER for role in workload.roles)
    pairing = workload.pairings.get(NAME)
    if (
        is_default
        and pairing
        and not (pairing.is_selected or workload.is_estimate or workload.gangs)
        and (at := own_kai_key(workload))
    ):
        message = f"the job sets {at.path[-1]}, but no pod has a schedulerName that leads to KAI"
        yield Problem(at, message, f"Give the pod templates schedulerName: {SCHEDULER_NAME}.")
