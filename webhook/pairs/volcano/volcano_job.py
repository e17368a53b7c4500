"""Volcano's own Job on Volcano."""

from collections.abc import Iterator

from webhook.contracts import Context, Pair, check
from webhook.model.finding import Problem
from webhook.model.stages import held_back
from webhook.model.wording import counted
from webhook.model.workload import (
    DEFAULT_SCHEDULER,
    Bound,
    Place,
    Role,
    Workload,
)
from webhook.pairs.volcano.first_pods import above_cluster, above_queue, first_pods
from webhook.rules.structure import STAGES_DEADLOCK
from webhook.schedulers.volcano.integration import VOLCANO
from webhook.schedulers.volcano.kinds import NAME
from webhook.schedulers.volcano.pairing import VolcanoPairing
from webhook.structs import Part, replace
from webhook.workloads.volcano_job import VOLCANO_JOB, Tasks


class _OnVolcano(Part, frozen=True):
    """The tasks of a job that does go to Volcano."""

    tasks: Tasks


def _late(roles: tuple[Role, ...]) -> set[str]:
    """Return the tasks whose pods are created only once the gang has started."""
    on_volcano = {role.name for role in roles if role.scheduler_name.text() == NAME}
    return held_back(roles, lambda wait: wait.role in on_volcano)


def _left_to_volcano(roles: tuple[Role, ...], minimum: Bound) -> Bound:
    """Pods that another scheduler has placed count towards the minimum too."""
    main, late = max(roles, key=lambda role: role.pods, default=None), _late(roles)
    ours = {NAME, main.scheduler_name.text() if main else ""} - set(DEFAULT_SCHEDULER)
    others = (r for r in roles if r.scheduler_name.text() not in ours and r.name not in late)
    placed = sum(role.pods for role in others)
    return replace(minimum, pods=max(minimum.pods - placed, 1)) if placed else minimum


@check(STAGES_DEADLOCK, _OnVolcano)
def late_task_has_a_minimum(job: _OnVolcano, _: Context) -> Iterator[Problem]:
    """Spare pods of the first tasks can meet the job's minimum, but not that of a later task."""
    tasks = job.tasks
    late = _late(tasks.roles)
    is_met = tasks.minimum.pods <= sum(role.pods for role in tasks.roles if role.name not in late)
    for role in (role for role in tasks.roles if role.name in late):
        if (at := role.at["partitionPolicy", "minPartitions"]).integer(0) > 0:
            needed = (at.integer(0), "partition")
        elif is_met and role.minimum and role.least > 0:
            at, needed = role.minimum.at, (role.least, "pod")
        else:
            continue
        message = (
            f"volcano will wait for {counted(*needed)} of {role.name}, whose pods are created "
            f"only once those of {role.waits[0].role} are ready"
        )
        yield Problem(at, message, f"Set this task's {at.path[-1]} to 0.", role.name)


def _pairing(job: Workload, context: Context) -> VolcanoPairing:
    tasks = job.part(Tasks)
    return VolcanoPairing(
        minimum=_left_to_volcano(tasks.roles, tasks.minimum),
        parts=(_OnVolcano(tasks), *first_pods(job, context)),
        queue=(Place(("spec", "queue")),),
        unchosen_queue="default",
        level=Place(("spec", "networkTopology")),
    )


PAIR = Pair(
    (VOLCANO_JOB,), VOLCANO, _pairing, checks=(late_task_has_a_minimum, above_cluster, above_queue)
)
