"""A gang that waits for quota: how much it lacks, and who holds it."""

from collections.abc import Iterator

from webhook.capacity.queues import path_to_root
from webhook.cluster.core import RESOURCE_QUOTA
from webhook.cluster.state import Stored
from webhook.engine.admission import Result, examine
from webhook.engine.environment import context_of
from webhook.kube.kinds import Ref
from webhook.kube.patch import get
from webhook.kube.quantity import NANO, ZERO
from webhook.kube.resources import amount
from webhook.model.finding import Finding
from webhook.model.request import Request
from webhook.model.wording import amount_text, quoted
from webhook.questions.answers import Case, Details, Reason, largest_holders
from webhook.questions.families import StoredGroup
from webhook.questions.present import QUOTA_RULES, Present

_NAMESPACE_RULE = "resource-quota-too-small"
_HARD_AND_USED = (("spec", "hard"), ("status", "used"))
_HELP = "Wait for a holder to end, make the job smaller, or {}."


def quota_reasons(case: Case, on_busy: Result) -> Iterator[Reason]:
    findings = [each for each in on_busy.findings if each.rule in QUOTA_RULES]
    # A job is short of GPUs long before anybody cares that it is short of memory too.
    for finding in sorted(findings, key=lambda each: "/" not in each.offender):
        owner, _, resource = finding.offender.rpartition(" ")
        if finding.rule == _NAMESPACE_RULE:
            if not case.family.pods:  # Otherwise its own pods are among what is in use.
                yield in_namespace(case, owner, resource, finding.excess)
        elif not any(_has_its_share(group, resource) for group in case.family.groups):
            yield _in_queue(case, finding, owner, resource)


def _has_its_share(group: StoredGroup, resource: str) -> bool:
    if group.scheduler.admits_upstream:
        return group.status.is_admitted
    return bool(group.status.held.get(resource))


def _need(case: Case, resource: str) -> int:
    needs = (gang.min_resources.get(resource, ZERO).nanos for gang in case.on_empty.subject.gangs)
    return max(needs, default=0)


def _lack(case: Case, resource: str, short: int, where: str, held: int = 0) -> str:
    need = _need(case, resource) - held
    if not 0 < short <= need:
        return f"{where} has too little {resource} unused"
    free, lacking = (amount_text(each, resource) for each in (need - short, short))
    return (
        f"it needs {amount_text(need, resource)}{' more' * bool(held)} {resource}, and {where} has "
        f"{free} unused, so it is {lacking} short"
    )


def _in_queue(case: Case, finding: Finding, queue: str, resource: str) -> Reason:
    if not finding.excess:  # No flavor has any left, and the finding is about the pods.
        gangs = case.on_empty.subject.gangs
        wanted = sorted({name for gang in gangs for name in gang.min_resources} or ["quota"])
        resource = next((name for name in wanted if "/" in name), wanted[0])

    def details() -> Details:
        groups = [each for each in _sharing(case, queue) if each.status.held.get(resource)]
        tops = [case.present.families.top_of_group(each.ref) for each in groups]
        amounts = ((t, g.status.held[resource].nanos) for t, g in zip(tops, groups, strict=True))
        where = {t: f"queue {g.status.queue}" for t, g in zip(tops, groups, strict=True)}
        holders, more = largest_holders(amounts, resource, where)
        unseen = () if holders else ("Who holds it cannot be seen in this state.",)
        return Details((*more, *unseen), holders)

    lack = _lack(case, resource, finding.excess, f"queue {quoted(queue)}")
    return Reason(
        "quota", f"It waits for quota: {lack}.", _HELP.format("use another queue"), details
    )


def _sharing(case: Case, queue: str) -> Iterator[StoredGroup]:
    """Find the groups in the queue, below it, or in a cohort from which it borrows."""
    request = Request(case.job.obj, namespace=case.job.ref.namespace)
    context = context_of(request, case.present.empty, case.present.today)
    used = {gang.scheduler for gang in case.on_empty.subject.gangs}
    for scheduler in (each for each in context.registry.schedulers if each.name in used):
        names = {queue}
        for tree in (each for each in scheduler.queues(context) if queue in each.queues):
            top = path_to_root(tree, queue)[-1 if scheduler.admits_upstream else 0]
            names |= {name for name in tree.queues if top in path_to_root(tree, name)}
        groups = case.present.families.groups
        yield from (g for g in groups if g.scheduler is scheduler and g.status.queue in names)


def in_namespace(case: Case, quota: str, key: str, short: int = 0, said: str = "") -> Reason:
    resource = key.removeprefix("requests.").removeprefix("limits.").removeprefix("count/")
    own = sum(pod.requests.get(resource, ZERO).nanos for pod in case.family.pods)

    def details() -> Details:
        families, job = case.present.families, case.job.ref
        pods = (pod for pod in families.pods if pod.stored.ref.namespace == job.namespace)
        amounts = (
            (top, NANO if resource == "pods" else pod.requests.get(resource, ZERO).nanos)
            for pod in pods
            if (top := families.top_of(pod.stored.ref)) != job
        )
        holders, more = largest_holders(amounts, resource, {})
        mine = f"Its own pods hold {amount_text(own, resource)} {resource}." if own else ""
        return Details((*filter(None, [said, mine]), *more), holders)

    stored = case.present.state.get(Ref(RESOURCE_QUOTA, case.job.ref.namespace, quota))
    hard, used = (amount(get(stored and stored.obj, (*at, key))) for at in _HARD_AND_USED)
    if not short and hard is not None and used is not None:
        short = _need(case, resource) - own - (hard.nanos - used.nanos)
    lack = _lack(case, resource, short, f"ResourceQuota {quoted(quota)}", own)
    return Reason("quota", f"It waits for quota: {lack}.", _HELP.format("ask for more"), details)


def quota_lacking(ref: Ref, admitted: Result, present: Present) -> str:
    """For a job that is yet to be created, say which quota it would wait for, if any."""
    never = any(finding.rule in QUOTA_RULES for finding in admitted.findings)
    if never or not admitted.subject.gangs or admitted.subject.is_template:
        return ""
    on_busy = examine(
        Request(admitted.object, namespace=ref.namespace), present.busy, present.today
    )
    case = Case(Stored(ref, admitted.object), present.families.of(ref), admitted, present)
    first = next(quota_reasons(case, on_busy), None)
    return first.summary.partition(": ")[2].rstrip(".") if first else ""
