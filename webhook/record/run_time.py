"""The run time that gangkeeper writes on a job that states none."""

from webhook.contracts import Context
from webhook.model.workload import Injection, Workload
from webhook.policy.consequences import is_enforced
from webhook.policy.durations import seconds_in
from webhook.rules.run_time import LIMIT_RUN_TIME, UNLIMITED, clocks_of


def run_time_injection(workload: Workload, context: Context) -> Injection:
    """Write the default, but never more than a limit allows, or the job would be denied for it.

    A limit that is waived, or that only warns, must not end a job.
    """
    coverage = context.policy
    limits = (
        seconds_in(each.limits.max_run_time)
        for each in coverage.policies
        if each.limits.max_run_time and is_enforced(LIMIT_RUN_TIME.id, each.name, coverage)
    )
    seconds = min(filter(None, (coverage.value("defaults.maxRunTime"), *limits)), default=None)
    if seconds is None:
        return {}
    return {
        clock.place: str(seconds) if clock.is_label else seconds
        for clock in clocks_of(workload, context)
        if clock.place and not clock.stated and workload.at(clock.place).value in (None, UNLIMITED)
    }
