"""Staged jobs. KAI makes one gang of all stages, though JobSet creates their pods in turn.

The gang needs some number of its stages. Until that many run, KAI tries only so many, in the order
of their names, even if those have no pods yet or have finished.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from webhook.capacity.budget import Budget
from webhook.contracts import Context, check
from webhook.model.finding import Problem
from webhook.model.wording import listed
from webhook.model.workload import Role, Workload
from webhook.rules.structure import STAGES_DEADLOCK
from webhook.schedulers.kai.grouping import Grouped, minimum_in, roles_on_kai
from webhook.schedulers.kai.keys import MIN_MEMBER, Keys
from webhook.schedulers.kai.kinds import SCHEDULER_NAME

_GRACE_PERIOD = "kai.scheduler/staleness-grace-period"


def _stages(workload: Workload) -> list[Role]:
    return sorted((role for role in workload.roles if role.replicas > 0), key=lambda r: r.name)


def _is_in_order(workload: Workload) -> bool:
    return any("startupPolicy" in wait.at.path for role in workload.roles for wait in role.waits)


def stages_needed(keys: Keys) -> int:
    stages, stated = len(_stages(keys.workload)), minimum_in(keys.get("annotations", MIN_MEMBER))
    return min(stated or (1 if _is_in_order(keys.workload) else stages), stages)


def first_stages(keys: Keys) -> set[str]:
    """Return the stages that KAI places in its first pass."""
    return {role.name for role in _stages(keys.workload)[: stages_needed(keys)]}


def _never_placed(workload: Workload, needed: int, budget: Budget) -> list[str]:
    """Play the job through. A stage finishes only if another waits for that."""
    stages, on_kai = _stages(workload), {role.name for role in roles_on_kai(workload)}
    names = dict.fromkeys(role.name for role in stages)
    waits = {r.name: {(w.role, w.until) for w in r.waits if w.role in names} for r in stages}
    waiting = defaultdict(list)
    for name, events in waits.items():
        for event in events:
            waiting[event].append(name)
    created = [name for name in names if not waits[name]]
    pending, running, finishing, placed = set[str](), set[str](), set[str](), set[str]()
    while True:
        started = [name for name in created if name not in on_kai]
        pending.update(name for name in created if name in on_kai)
        if len(running) >= needed:
            started += pending
        elif len(running) + len(pending) >= needed:
            budget.spend(1 + needed // 4)
            tried = islice((name for name in names if name not in running), needed)
            started += (name for name in tried if name in pending)
        if started:
            happened = [(name, "Ready") for name in started]
            pending.difference_update(started)
            placed.update(started)
            running.update(name for name in started if name in on_kai)
            finishing.update(name for name in started if (name, "Complete") in waiting)
        elif finishing:
            happened = [(name, "Complete") for name in finishing]
            running, finishing = running - finishing, set()
        else:
            return [name for name in names if name not in placed]
        created = []
        for event in happened:
            for name in waiting.pop(event, ()):
                waits[name].discard(event)
                created += [] if waits[name] else [name]


def _remedy(workload: Workload, elsewhere: list[str], budget: Budget) -> str:
    waits = [wait for role in workload.roles for wait in role.waits]
    steps = [f"give {listed(elsewhere)} schedulerName: {SCHEDULER_NAME}"] if elsewhere else []
    if waits:
        steps.append(f"remove {'startupPolicy' if _is_in_order(workload) else 'dependsOn'}")
    hint = f"So that KAI gets all pods at once, {' and '.join(steps)}."
    if earlier := [wait.role for wait in waits if wait.until == "Complete"]:
        return f"{hint} Do the work of {listed(earlier)} in init containers, or in an earlier job."
    if not elsewhere and not _never_placed(workload, 1, budget):
        return f'{hint} Or set the annotation {MIN_MEMBER}: "1".'
    return hint


@check(STAGES_DEADLOCK, Grouped)
def gang_waits_for_absent_pods(grouped: Grouped, context: Context) -> Iterator[Problem]:
    """This is never certain, since it depends on KAI's version, which we cannot see."""
    keys, workload = grouped.keys, grouped.keys.workload
    stages, on_kai = _stages(workload), {role.name for role in roles_on_kai(workload)}
    absent = [role for role in stages if role.waits or role.name not in on_kai]
    if len(stages) < 2 or not absent:
        return
    elsewhere, needed = [r.name for r in absent if r.name not in on_kai], stages_needed(keys)
    at = absent[0].waits[0].at if absent[0].waits else absent[0].scheduler_name
    if stuck := _never_placed(workload, needed, context.budget):
        tried = listed(role.name for role in stages[:needed])
        why = f"it waits for {tried} at once"
        if needed < len(stages):
            why = f"it tries only the first by name ({tried}), even with no pods or finished ones"
        message = f"KAI puts every stage in one gang, and may never place {listed(stuck)}: {why}"
        yield Problem(at, message, _remedy(workload, elsewhere, context.budget), certain=False)
    elif elsewhere and not keys.get("annotations", _GRACE_PERIOD).text().startswith("-"):
        message = (
            f"KAI evicts a gang that lacks a stage for a minute, and the pods of "
            f"{listed(elsewhere)} go to another scheduler"
        )
        hint = f'Set the annotation {_GRACE_PERIOD}: "-1s" (KAI 0.17 or later).'
        yield Problem(at, message, hint, certain=False, effect="hangs")
