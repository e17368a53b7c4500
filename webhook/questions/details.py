"""The part of an answer that takes trials: the holders, the remedies, and the evidence for them."""

from collections.abc import Iterator

from webhook.model.waiting import ROOM
from webhook.model.wording import listed
from webhook.questions.answers import Case, Details, Holder, Remedy
from webhook.questions.holders import holders_of, why_overlooked
from webhook.questions.remedies import at_best_size, edited, level_evidence, relevelled, uncordoning
from webhook.questions.trials import Trial, on_idle, tried
from webhook.structs import replace


def of_wait(case: Case, now: Trial, evidence: tuple[str, ...] = ()) -> Details:
    leading = now.obstacles[0]
    if leading.cause == "held":
        is_all = len(now.obstacles) == 1
        lifted = [edited(leading.edit, leading.help)] if leading.edit and is_all else []
        return Details(evidence, remedies=tuple(lifted))
    holders, remedies = holders_of(case, now), [*uncordoning(case, now), *_created_again(case)]
    evidence += tuple(_evidence(case, now, holders, remedies))
    if overlooked := why_overlooked(case, (each for each in holders if each.is_needed)):
        holders = tuple(replace(each, is_needed=False) for each in holders)
        evidence += (overlooked,)
    needed = sum(each.is_needed for each in holders)
    which = "the first holder has" if needed == 1 else f"the first {needed} holders have"
    waiting = [f"It starts once {which} ended."] if needed else []
    help_ = " ".join((*waiting, *(each.text for each in remedies)))
    if help_ and case.context(case.present.empty).supply.pools and leading.cause in ROOM:
        help_ += " An autoscaler may add nodes."
    return Details(evidence, holders, tuple(remedies), help_)


def of_misfit(case: Case, evidence: tuple[str, ...]) -> Details:
    """For a job that can never start as it is."""
    remedies = tuple(_created_again(case))
    return Details(evidence, (), remedies, " ".join(each.text for each in remedies))


def _created_again(case: Case) -> list[Remedy]:
    """Nothing can be promised where free room is not known, or the job itself cannot be read."""
    is_known = case.present.knows_pods and not case.is_stand_in
    return [*relevelled(case), *at_best_size(case)] if is_known and case.gangs else []


def _evidence(
    case: Case, now: Trial, holders: tuple[Holder, ...], remedies: list[Remedy]
) -> Iterator[str]:
    causes = {each.cause for each in now.obstacles}
    if any(each.action == "relevel" for each in remedies) or "fragmented" in causes:
        yield from level_evidence(case)
    if holders and case.present.knows_pods and not any(each.is_needed for each in holders):
        yield "Other jobs wait too, and may take what the holders leave."
    if "quota" in causes and not holders and not case.present.knows_pods:
        yield "Who holds it cannot be seen in this state."
    for state, names in _unavailable(case, now).items():
        yield f"Of the nodes that it could use, these are {state}: {listed(names)}."


def nodes_awaited(case: Case, now: Trial) -> dict[str, list[str]]:
    """Return the unavailable nodes, if nothing but their return would make room for it."""
    lacks_room = case.present.rooms.down and any(each.cause in ROOM for each in now.obstacles)
    if not lacks_room or case.context(case.present.empty).supply.pools:
        return {}
    return _unavailable(case, tried(case, on_idle(case)))


def _unavailable(case: Case, now: Trial) -> dict[str, list[str]]:
    """Return the nodes that it lacks for the time being, by their state."""
    rooms = case.present.rooms
    if not any(each.cause in ROOM for each in now.obstacles):
        return {}
    down = {
        node.name
        for placing in now.placings
        for domain in placing.domains
        for node in domain.nodes
        if node.name in rooms.down
        if any(f.admits(node.name, node.labels, node.taints) for f in placing.fit.demand.filters)
    }
    states = {"cordoned": down & rooms.cordoned, "not ready": down - rooms.cordoned}
    return {state: sorted(names) for state, names in states.items() if names}
