"""A gang that waits for quota, and how much it lacks."""

from collections.abc import Iterable, Iterator

from webhook.capacity.holdings import scarce_first
from webhook.capacity.queues import overruns, path_to_root
from webhook.cluster.core import RESOURCE_QUOTA
from webhook.kube.kinds import Ref
from webhook.kube.patch import get
from webhook.kube.quantity import ZERO
from webhook.kube.resources import amount
from webhook.model.finding import Finding
from webhook.model.gang import Gang
from webhook.model.waiting import Obstacle
from webhook.model.wording import amount_text, quoted
from webhook.questions.answers import Case
from webhook.questions.families import taken_by
from webhook.questions.present import QUOTA_RULES, counted_resource

_NAMESPACE_RULE = "resource-quota-too-small"
_HARD_AND_USED = (("spec", "hard"), ("status", "used"))
_HELP = "Wait for a holder to end, make the job smaller, or {}."


def quota_obstacles(case: Case, findings: Iterable[Finding]) -> Iterator[Obstacle]:
    """`findings` are those of the job against the quota that is unused."""
    lacking = [each for each in findings if each.rule in QUOTA_RULES]
    for finding in sorted(lacking, key=lambda each: "/" not in each.offender):
        owner, _, resource = finding.offender.rpartition(" ")
        if finding.rule == _NAMESPACE_RULE:
            if len(case.family.pods) < case.needed:
                yield in_namespace(case, owner, resource, finding.excess)
        elif finding.excess:
            yield _in_queue(case, owner, resource, _need(case, resource), finding.excess)
        elif owner:  # No flavor has any left, and the finding is about the pods.
            wanted = scarce_first({name for gang in case.gangs for name in gang.min_resources})
            yield _in_queue(case, owner.partition(" ")[0], next(iter(wanted), "quota"), 0, 0)


def over_limits(case: Case, whole: Gang) -> Iterator[Obstacle]:
    """The engine judges each gang of a job by itself, and here they are one."""
    ref, needs = whole.queue, whole.min_resources
    over = {each.resource: each for each in overruns(ref.tree, ref.name, needs)} if ref else {}
    for resource in scarce_first(over):
        need, queue = needs[resource].nanos, over[resource].queue.name.rpartition("/")[2]
        yield _in_queue(case, queue, resource, need, need - over[resource].limit.nanos)


def _need(case: Case, resource: str) -> int:
    return max((gang.min_resources.get(resource, ZERO).nanos for gang in case.gangs), default=0)


def _lack(resource: str, need: int, short: int, held: int, offer: str) -> str:
    """`offer` has a place for the amount that is left."""
    need -= held
    before, _, after = offer.rpartition("{}")
    if not 0 < short <= need:
        return f"It waits for quota: {before}too little {resource}{after}."
    free, lacking = (amount_text(each, resource) for each in (need - short, short))
    return (
        f"It waits for quota: it needs {amount_text(need, resource)}{' more' * bool(held)} "
        f"{resource}, and {before}{free}{after}, so it is {lacking} short."
    )


def _may_borrow(gang: Gang) -> bool:
    """A LocalQueue's parent is its ClusterQueue, and above that are the cohorts."""
    ref = gang.queue
    return bool(ref and not ref.limits_decide and len(path_to_root(ref.tree, ref.name)) > 2)


def _in_queue(case: Case, queue: str, resource: str, need: int, short: int) -> Obstacle:
    offer = "has {} unused"
    if any(map(_may_borrow, case.gangs)):
        offer = "has {} left with all that it can borrow"
    held = taken_by(case.family.bound)[resource]
    summary = _lack(resource, need, short, held, f"queue {quoted(queue)} {offer}")
    return Obstacle("quota", summary, _HELP.format("use another queue"), f"queue {queue}", resource)


def in_namespace(case: Case, quota: str, key: str, short: int = 0) -> Obstacle:
    resource = counted_resource(key)
    need, own = _need(case, resource), taken_by(case.family.pods)[resource]
    stored = case.present.state.get(Ref(RESOURCE_QUOTA, case.job.ref.namespace, quota))
    hard, used = (amount(get(stored and stored.obj, (*at, key))) for at in _HARD_AND_USED)
    if not short and hard is not None and used is not None:
        short = need - own - (hard.nanos - used.nanos)
    summary = _lack(resource, need, short, own, f"ResourceQuota {quoted(quota)} has {{}} unused")
    limit = f"ResourceQuota {quota}"
    return Obstacle("quota", summary, _HELP.format("ask for more"), limit, resource)
