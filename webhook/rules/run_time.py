"""How long a job may run: where that is stated, and a policy's `limits.maxRunTime`."""

import re
from collections.abc import Iterator

from webhook.contracts import Context, Subject, check
from webhook.kube.fields import Field
from webhook.kube.kinds import Deadlines
from webhook.model.annotations import MIN_MEMBER
from webhook.model.finding import Problem, Rule
from webhook.model.workload import Place, Role, Workload, label
from webhook.policy.durations import duration_text, seconds_in
from webhook.rules.measures import on_job
from webhook.structs import Struct

# Release 0.2 wrote this on waiting jobs, only to make their scheduler read them again.
UNLIMITED = str(2**31 - 1)
_FOR_EVER = 10**62  # No label is long enough for it.
_NUMBER = re.compile(r"\+?[0-9]{1,62}")
_POD_DEADLINE = ("spec", "activeDeadlineSeconds")


class Clock(Struct, frozen=True):
    """What ends a job, or the pods of one of its roles, after some time."""

    stated: tuple[tuple[int, Field], ...]  # In seconds. Each of these would end it.
    # Where a time counts only while it runs. None: every field that it has counts waiting too.
    place: Place | None = None
    is_label: bool = False
    # The longest deadline of a part of the job. It does not end the whole, since a retry starts it
    # again, but a default must not cut it short.
    asked: tuple[int, Field] | None = None

    @property
    def shortest(self) -> tuple[int, Field] | None:
        return min(self.stated, key=lambda each: each[0], default=None)


def clocks_of(workload: Workload, context: Context) -> list[Clock]:
    """Return nothing for a server, which runs until it is deleted."""
    if workload.is_server or not workload.kind.can_end:
        return list(_of_wrapped(workload, context))
    deadlines = workload.kind.deadlines
    of_job = _stated(workload.obj[deadlines.of_job]) if deadlines.of_job else ()

    def of_role(role: Role) -> Clock:
        own = _stated(role.at[deadlines.of_role]) if deadlines.of_role else ()
        stated = (*_stated(role.spec[_POD_DEADLINE[1:]]), *own, *of_job)
        return Clock(stated, Place(_POD_DEADLINE, role.name))

    clocks = [of_role(role) for role in workload.roles if _ends_with_pods(role, deadlines)]
    clocks = [*clocks, *_of_wrapped(workload, context)] or [Clock(of_job)]
    for scheduler in (each for each in context.registry.schedulers if each.run_time_label):
        is_queued = workload.metadata.label(scheduler.queue_label).text()
        # It ends a job by suspending it.
        if is_queued and scheduler.name in workload.pairings and workload.kind.suspend_path:
            key = scheduler.run_time_label
            in_label = _stated(workload.metadata.label(key))
            inside = filter(None, (each.shortest for each in clocks))
            asked = max(inside, key=lambda each: each[0], default=None)
            return [Clock((*in_label, *of_job), label(key), is_label=True, asked=asked)]
    return clocks


def _of_wrapped(wrapper: Workload, context: Context) -> Iterator[Clock]:
    """The wrapper has other names for the roles, so their places are given as paths."""
    for job in wrapper.wrapped:
        for clock in clocks_of(job, context):
            path = job.path_of(clock.place) if clock.place else None
            yield Clock(clock.stated, Place(path) if path else None)


def _ends_with_pods(role: Role, deadlines: Deadlines) -> bool:
    """A deadline on pods that are replaced without end would only interrupt the job."""
    restart = deadlines.restart_policy
    is_replaced = restart and (role.at.text_at("restartPolicy") or restart) != "Never"
    return deadlines.on_pods and role.has_template and not is_replaced


def _stated(at: Field) -> tuple[tuple[int, Field], ...]:
    """A value that is no positive number ends nothing."""
    value = at.value
    if isinstance(value, str) and value != UNLIMITED and _NUMBER.fullmatch(value):
        value = int(value)
    is_time = type(value) in (int, float) and 1 <= value < _FOR_EVER
    return ((int(value), at),) if is_time else ()


LIMIT_RUN_TIME = Rule(
    "limit-run-time",
    "error",
    "runs-otherwise",
    summary="The job may run for longer than a policy's maxRunTime.",
    remedy="State a shorter run time, or ask an operator for an exception.",
    is_limit=True,
)


@check(LIMIT_RUN_TIME, Subject)
def limit_run_time(subject: Subject, context: Context) -> Iterator[Problem]:
    for policy, limits in on_job(subject, context):
        if (most := seconds_in(limits.max_run_time)) is None:
            continue
        for workload in subject.parts_of(Workload)[:1]:
            for clock in clocks_of(workload, context):
                # Whichever field it is in, a time is worse only if it is longer.
                seconds, at = clock.shortest or (_FOR_EVER, None)
                if seconds <= most:
                    continue
                is_certain = True
                if at is None and clock.asked and clock.asked[0] > most:
                    has, at = f"asks for {duration_text(clock.asked[0])}", clock.asked[1]
                elif at is not None:
                    has = f"may run for {duration_text(seconds)}"
                elif clock.place:
                    has, at = "states no run time", workload.at(clock.place)
                    is_certain = not (clock.is_label and _is_chore(workload, context))
                else:
                    continue
                message = f"the job {has}, and the limit is {limits.max_run_time}"
                hint = f"Set {at.path[-1]} to {most} or less, or ask for an exception to {policy}."
                excess = seconds - most
                yield Problem(at, message, hint, excess=excess, certain=is_certain, policy=policy)


def _is_chore(workload: Workload, context: Context) -> bool:
    """Return whether it is one pod without devices, which was queued too late to be completed.

    A namespace's default queue takes in every Job, such as a chart's hook, after our mutation.
    """
    was_passed_over = context.policy.mutates and not workload.metadata.annotation(MIN_MEMBER)
    has_devices = any(
        role.pod.setting("resourceClaims")
        or any("/" in name and amount.nanos for name, amount in role.requests.items())
        for role in workload.roles
    )
    return was_passed_over and sum(role.most for role in workload.roles) <= 1 and not has_devices


RUN_TIME_NOT_ENFORCED = Rule(
    "run-time-not-enforced",
    "info",
    "runs-otherwise",
    summary="A policy sets a run time, and the job has no field for one that leaves out waiting.",
    remedy="Put the job in a Kueue queue, or give it an activeDeadlineSeconds with time to wait.",
)


@check(RUN_TIME_NOT_ENFORCED, Workload)
def run_time_not_enforced(workload: Workload, context: Context) -> Iterator[Problem]:
    setting = (each.name for each in context.policy.policies if each.sets_run_time)
    if workload.is_template or not (policy := next(setting, "")):
        return
    if any(not (each.place or each.stated) for each in clocks_of(workload, context)):
        message = "the job gets no run time, since no deadline ends it without counting waiting"
        has_restarts = workload.kind.deadlines.restart_policy
        hint = "Give a role restartPolicy: Never, or use a Kueue queue." if has_restarts else ""
        yield Problem(workload.obj["spec"], message, hint, policy=policy)
