"""The run time that gangkeeper writes on a job that states none."""

from webhook.contracts import Context
from webhook.model.workload import Injection, Workload
from webhook.policy.consequences import is_enforced
from webhook.policy.durations import seconds_in
from webhook.rules.run_time import LIMIT_RUN_TIME, UNLIMITED, clocks_of

_LONGEST_LABEL = int(UNLIMITED) - 1  # Kueue reads 32 bits.


def run_time_injection(workload: Workload, context: Context) -> Injection:
    """Write the default, but never more than a limit allows, or the job would be denied for it.

    A limit that is waived, or that only warns, must not end a job.
    """
    coverage = context.policy
    limits = (
        seconds_in(each.limits.max_run_time)
        for each in coverage.policies
        if each.limits.max_run_time and is_enforced(LIMIT_RUN_TIME.id, each.name, coverage)
        if each.name not in coverage.presumed
    )
    most = min(filter(None, limits), default=None)
    usual = min(filter(None, (coverage.value("defaults.maxRunTime"), most)), default=None)
    if usual is None or context.is_child:
        return {}
    injection = {}
    for clock in clocks_of(workload, context):
        seconds = max(usual, clock.asked[0] if clock.asked else 0)
        is_free = clock.place and workload.at(clock.place).value in (None, UNLIMITED)
        # A job that asks for more than the limit is told so, and is not cut short in silence.
        if clock.place and is_free and not clock.stated and seconds <= (most or _LONGEST_LABEL):
            injection[clock.place] = str(seconds) if clock.is_label else seconds
    return injection
