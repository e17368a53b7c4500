"""Pods that name a scheduler which does not exist wait for ever, and get no event."""

from collections.abc import Iterator

from webhook.contracts import Context, check
from webhook.model.finding import Problem, Rule
from webhook.model.wording import closest, quoted
from webhook.model.workload import DEFAULT_SCHEDULER, Workload

_ONE_SLIP = 0.85  # How alike two names are that differ in about one letter.


SCHEDULER_NAME_MISTYPED = Rule(
    "scheduler-name-mistyped",
    "warning",
    "never-starts",
    summary="The pods name a scheduler that is one slip away from a well-known one.",
    remedy="Correct schedulerName, unless the cluster does have a scheduler of that name.",
)


@check(SCHEDULER_NAME_MISTYPED, Workload)
def scheduler_name_mistyped(workload: Workload, context: Context) -> Iterator[Problem]:
    named = {role.scheduler_name.text(): role.scheduler_name for role in workload.roles}
    known = {*context.registry.scheduler_names, *DEFAULT_SCHEDULER}
    for name in [name for name in named if name not in known][:4]:
        meant = closest(name, known, _ONE_SLIP)
        # A second installation is often given a suffix.
        if meant and not name.startswith(meant) and abs(len(name) - len(meant)) < 2:
            message = f"the pods will wait for a scheduler called {quoted(name)}"
            yield Problem(named[name], message, f'Did you mean "{meant}"?', name)
