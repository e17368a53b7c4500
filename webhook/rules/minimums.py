"""A gang's minimum against the pods that exist before it starts."""

from collections.abc import Iterator

from webhook.capacity.supply import pod_sets_in
from webhook.contracts import Context, Scheduler, check
from webhook.model.finding import Problem
from webhook.model.gang import Gang
from webhook.model.stages import held_back, roles_elsewhere
from webhook.model.wording import counted, listed
from webhook.model.workload import Bound, Workload
from webhook.rules.fit import GANG_DOES_NOT_FIT, gang_does_not_fit, is_misfit
from webhook.rules.structure import MINIMUM_ABOVE_PODS, STAGES_DEADLOCK
from webhook.structs import Part, replace


class Awaited(Part, frozen=True):
    """A scheduler places no pod of these roles until so many of them exist."""

    workload: Workload
    scheduler: Scheduler
    minimum: Bound
    is_shared: bool = False  # The pods of other workloads may count towards it too.

    def problem(self, why: str, hint: str, excess: int) -> Problem:
        pods, at = self.minimum.pods, self.minimum.at
        name = at.path[-1]
        source = f"as {name} says" if at else f"the default of {name}"
        message = (
            f"{self.scheduler.name} will wait for {counted(pods, 'pod')} ({source}), but {why}"
        )
        return Problem(at, message, hint, excess=excess, certain=not self.is_shared)


def awaited(workload: Workload, scheduler: Scheduler, minimum: Bound | None) -> Iterator[Awaited]:
    if minimum:
        yield Awaited(workload, scheduler, minimum)
    for role in workload.roles:
        if role.minimum:
            alone = replace(workload, roles=(replace(role, waits=()),))
            yield Awaited(alone, scheduler, role.minimum)


@check(MINIMUM_ABOVE_PODS, Awaited)
def minimum_above_pods(gang: Awaited, _: Context) -> Iterator[Problem]:
    roles, elsewhere = (
        gang.workload.roles,
        roles_elsewhere(gang.workload, gang.scheduler.scheduler_names),
    )
    pods = sum(role.pods for role in roles if role.name not in elsewhere)
    if gang.minimum.pods > pods > 0:  # A job with no pods at all has been paused.
        why = f"only {pods} will exist"
        why += f": those of {listed(sorted(elsewhere))} go to another scheduler" * bool(elsewhere)
        instead = "give all pods the same schedulerName" if elsewhere else "add pods"
        hint = f"Set {gang.minimum.at.path[-1]} to {pods} or less, or {instead}."
        yield gang.problem(why, hint, gang.minimum.pods - pods)


@check(STAGES_DEADLOCK, Awaited)
def minimum_counts_late_pods(gang: Awaited, _: Context) -> Iterator[Problem]:
    elsewhere = roles_elsewhere(gang.workload, gang.scheduler.scheduler_names)
    held = held_back(gang.workload.roles, lambda wait: wait.role not in elsewhere)
    roles = [role for role in gang.workload.roles if role.name not in elsewhere]
    first = sum(role.pods for role in roles if role.name not in held)
    if first < gang.minimum.pods <= sum(role.pods for role in roles):
        late = next(role for role in roles if role.name in held)
        wait = late.waits[0]
        why = (
            f"the pods of {late.name} are created only once those of {wait.role} are "
            f"{wait.until.lower()}"
        )
        hint = f"Set {gang.minimum.at.path[-1]} to {first}, or let all pods be created at once."
        yield gang.problem(why, hint, gang.minimum.pods - first)


class StartedByMinimum(Part, frozen=True):
    """A gang whose stated minimum leaves out the roles that are created once it runs."""

    gang: Gang


@check(GANG_DOES_NOT_FIT, StartedByMinimum)
def later_pods_do_not_fit(started: StartedByMinimum, context: Context) -> Iterator[Problem]:
    """It only warns, since the first pods may end and make room."""
    gang, group = started.gang, started.gang.group
    counted = {each.name for each in pod_sets_in(group)}
    later = [
        s for s in gang.pod_sets if s.is_concurrent and not s.is_member and s.name not in counted
    ]
    if not later or is_misfit(gang, context):
        return
    whole = replace(gang, group=replace(group, pod_sets=(*group.pod_sets, *later)))
    names = listed(each.name for each in later)
    for problem in gang_does_not_fit(whole, context):
        yield replace(
            problem,
            message=f"with the pods of {names}, {problem.message}",
            certain=False,
            effect="hangs",
        )
