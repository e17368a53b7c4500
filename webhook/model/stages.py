"""Which of a workload's roles start later than the others, and which go to another scheduler."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from webhook.model.workload import DEFAULT_SCHEDULER, Role, Wait, Workload


def main_role(workload: Workload) -> Role:
    return max(workload.roles, key=lambda role: (role.is_main, role.pods))


def roles_elsewhere(workload: Workload, scheduler_names: frozenset[str]) -> set[str]:
    """Return the roles that are known to bypass the gang scheduler.

    Where no role names one, something that we cannot see may be setting it on all of them.
    """
    if len(workload.roles) < 2 or not scheduler_names:
        return set()
    names = set(scheduler_names)
    if (custom := main_role(workload).scheduler_name.text()) not in DEFAULT_SCHEDULER:
        names.add(custom)
    others = {role.name for role in workload.roles if role.scheduler_name.text() not in names}
    return others if len(others) < len(workload.roles) else set()


def held_back(roles: Sequence[Role], holds: Callable[[Wait], bool]) -> set[str]:
    """Return the roles behind such a wait, however indirectly."""
    behind: dict[str, list[str]] = defaultdict(list)
    pending: list[str] = []
    for role in roles:
        for wait in role.waits:
            (pending if holds(wait) else behind[wait.role]).append(role.name)
    held: set[str] = set()
    while pending:
        held.add(name := pending.pop())
        pending += behind.pop(name, ())
    return held


def late_roles(workload: Workload, elsewhere: set[str]) -> set[str]:
    """Return the roles that are created only once the gang runs, so it must not wait for them."""
    names = {role.name for role in workload.roles} - elsewhere
    return held_back(workload.roles, lambda wait: wait.until != "Complete" and wait.role in names)
