"""What a preferred level would cost on Kueue. It must never cost a job a start.

A pod set with a level can use only the flavors that have that level. Two pod sets that are
grouped must also share their flavor.
"""

from collections.abc import Sequence

from webhook.contracts import Context
from webhook.model.topology import Objection
from webhook.model.wording import listed, quoted
from webhook.schedulers.kueue.assignments import flavor_wants
from webhook.schedulers.kueue.forecast import QueuedPodSets, forecast
from webhook.schedulers.kueue.podsets import PodSetRequest
from webhook.schedulers.kueue.queues import cohorts_in


def _choices(
    requests: Sequence[PodSetRequest], queued: QueuedPodSets, context: Context
) -> dict[str, list[list[str]]]:
    """Return, by role and then by resource group, the flavors that suit it and have its quota."""
    assert queued.route.queue is not None
    ceilings = cohorts_in(context.cluster).likely(queued.route.queue)
    choices: dict[str, list[list[str]]] = {each.role.name: [] for each in requests}
    for want in flavor_wants(requests, queued.route):
        names = [name for name in want.objections if not want.why_not(name, ceilings)]
        for role in (role for role, amounts in want.charges.items() if amounts):
            choices[role].append(names)
    return choices


def _only_in(these: list[list[str]], those: list[list[str]]) -> list[str]:
    others = {name for names in those for name in names}
    return [name for names in these for name in names if name not in others]


def _flavors(names: Sequence[str]) -> str:
    return f"flavor{'s' * (len(names) > 1)} {listed(map(quoted, names))}"


def cost_of(
    planned: Sequence[PodSetRequest],
    instead: Sequence[PodSetRequest],
    queued: QueuedPodSets,
    context: Context,
) -> Objection | None:
    """Say which flavors the pod sets lose if they ask as `planned`, and not as in `instead`."""
    before, after = (_choices(each, queued, context) for each in (instead, planned))
    for request, bare in zip(planned, instead, strict=True):
        role, objection = request.role.name, None
        choice = next((names for names in before[role] if len(names) > 1), [])
        if lost := _only_in(before[role], after[role]):
            objection = _losing(role, lost, _only_in(after[role], before[role]))
        elif choice and request.group and not bare.group and request is _smallest(planned):
            why = f"the pods of {role} could no longer choose between {_flavors(choice)}"
            objection = Objection(why, "")
        if objection:  # A job that would not start as it is has nothing to lose.
            is_stuck = forecast(queued, instead, context, proves=False).trouble
            return None if is_stuck else objection
    return None


def _smallest(planned: Sequence[PodSetRequest]) -> PodSetRequest:
    return min((each for each in planned if each.group), key=lambda each: each.role.pods)


def _losing(role: str, lost: list[str], gained: list[str]) -> Objection:
    why = f"the pods of {role} would lose {_flavors(lost)}"
    if not gained:
        return Objection(why, "Require the level, if placement matters more than an early start.")
    return Objection(
        f"{why}. Without a level they give up {_flavors(gained)}, which takes only pods with one",
        f"To use {listed(gained)} instead, select its nodes, or require the level.",
    )
