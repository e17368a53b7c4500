"""A child is judged by its owner: only a limit denies it, and only beyond what the owner has.

So a controller needs no listed account, and a forged reference gains no more than the owner had.
"""

from collections.abc import Iterator, Mapping

from webhook.contracts import Context, Handler, Scheduler, Subject
from webhook.engine.judging import in_order, is_unmeasured, weigh
from webhook.engine.likeness import (
    answered_by_owner,
    is_owners_group,
    is_within,
    unanswered_validations,
)
from webhook.engine.owners import (
    Owner,
    admitted_over_limits,
    is_about_placement,
    owner_of,
    read_owner,
    reviewed_controller,
)
from webhook.engine.verdicts import Verdict
from webhook.kube.fields import ABSENT, Malformed
from webhook.kube.patch import get
from webhook.model.finding import Finding, Problem, Rule
from webhook.model.gang import Gang
from webhook.model.workload import Workload
from webhook.podgroups.owners import completing_adapter, stored_owner
from webhook.record.exceptions import with_submitters_exceptions
from webhook.rules.group_names import LIMIT_GROUP
from webhook.rules.level_limit import LIMIT_LEVEL, LOST_OFFENDER
from webhook.rules.limits import (
    LIMIT_PRIORITY_CLASS,
    LIMIT_QUEUE,
    LIMIT_RESOURCES,
    UNSTATED_OFFENDER,
    is_denied,
    most_pods,
    over_limits,
)
from webhook.structs import replace

_ON_THE_GROUP = (LIMIT_QUEUE.id, LIMIT_PRIORITY_CLASS.id)
_Key = tuple[str, str, str]  # A rule, its policy and its offender.


def is_completed(handler: Handler, owner: Owner, context: Context) -> bool:
    """A child gets no defaults. A PodGroup still gets its totals, and a TrainJob its record.

    A wrapper has no place for the queue or the level of a scheduler that only its jobs name.
    """
    registry = context.registry
    if handler.kind in registry.group_kinds:
        return handler.scope.of_controllers == "warned"  # These expect a controller's groups.
    wrappers = (each.kind for each in registry.adapters if each.wraps_jobs)
    if owner.handler.kind in wrappers and not context.queues_in_front(owner.obj):
        return True
    return any(each.kind is handler.kind and each.completes_pod_group for each in registry.adapters)


def under_owners_policies(context: Context, owner: Owner | None) -> Context:
    """Add the policies that cover only the owner, by its kind or its labels."""
    if not (owner and owner.obj and context.policies):
        return context
    own = context.policy
    more = (each for each in owner.context(context).policy.policies if each not in own.policies)
    return replace(context, policy=replace(own, policies=(*own.policies, *more)))


def as_child(verdict: Verdict, owner: Owner, context: Context) -> tuple[Finding, ...]:
    """Return a child's findings, given its verdict as a gang of its own."""
    rules = context.registry.rules
    unmeasured = [each for each in verdict.findings if is_unmeasured(each)]
    others = [each for each in verdict.findings if not rules[each.rule].is_limit]
    # A known controller would only log again what the person was told about the owner.
    warnings = [] if context.is_by_controller else [each.as_warning() for each in others]
    beyond: tuple[Finding, ...] = ()
    if len(others) + len(unmeasured) < len(verdict.findings):
        try:
            beyond = weigh(_beyond_owner(verdict.subject, owner, context), verdict.subject, context)
        except Malformed:  # One of the two cannot be measured, so the owner answers for nothing.
            beyond = tuple(each for each in verdict.findings if rules[each.rule].is_limit)
    return in_order((*beyond, *unmeasured, *warnings))


def is_made_by_owner(child: Subject, context: Context) -> bool:
    """Return whether a job is what its owner's controller would make, and not just its child."""
    handler = context.registry.handler_for(context.request.object)
    owner = owner_of(handler, context) if handler else None
    return bool(owner and answered_by_owner(child, read_owner(owner, context), context))


def redirected(verdict: Verdict, handler: Handler, context: Context) -> tuple[Finding, ...]:
    """Return the denials of a group that an edited template moves to another queue or priority.

    Nothing else denies a listed controller's group. The group alone decides these two.
    """
    new, old = context.request.object, context.request.old_object

    def is_move(finding: Finding) -> bool:
        is_denial = finding.severity == "error" and finding.rule in _ON_THE_GROUP
        return is_denial and (old is None or get(old, finding.path) != get(new, finding.path))

    if not (handler.complete and context.is_by_controller and any(map(is_move, verdict.findings))):
        return ()
    of_owner, reference = reviewed_controller(context) or (handler, ABSENT)
    if handler.scope.of_controllers != "warned" or not completing_adapter(reference, context):
        return ()
    stored = stored_owner(reference, of_owner.kind, context)
    as_owned = as_child(verdict, Owner(of_owner, stored.obj), context) if stored else ()
    return tuple(filter(is_move, as_owned))


def _beyond_owner(child: Subject, owner: Owner, context: Context) -> Iterator[tuple[Rule, Problem]]:
    parent, own = read_owner(owner, context), owner.context(context)
    covering, answered = own.policy.policies, answered_by_owner(child, parent, context)
    # The owner is measured against the child's policies too, and keeps its own exceptions.
    # It answers for none that the child has brought on itself, by another size or queue.
    is_alike = is_within(child, parent)
    shared = (p for p in context.policy.policies if is_alike or not p.gang_match or p in covering)
    own = replace(own, policy=replace(own.policy, policies=tuple(shared)))
    had: dict[_Key, int] = {}
    for rule, problem in admitted_over_limits(parent, own) if parent.gangs else ():
        key = (rule.id, problem.policy, problem.offender)
        had[key] = max(had.get(key, 0), problem.excess)
    used = {each.scheduler for each in parent.gangs}
    readers = [s for s in context.registry.schedulers if s.name in used and s.reads_owner]
    # A scheduler in front confines the owner's own pods, and none of a job that only names it.
    is_in_front = bool(answered) and any(each.admits_upstream for each in readers)
    is_confined = context.is_by_controller or is_in_front
    gangs = tuple(_as_owned(gang, parent, readers, is_confined) for gang in child.gangs)
    if used == {each.scheduler for each in child.gangs} and _has_lost_placement(parent, had, own):
        is_confined, gangs = False, child.gangs  # It was made of the edited template.
    most = max((most_pods([gang]) for gang in parent.gangs), default=-1)
    unanswered = unanswered_validations(child, parent, context)
    for rule, problem in over_limits(replace(child, gangs=gangs), context):
        if rule is LIMIT_LEVEL and problem.offender == LOST_OFFENDER:
            if most > 1 and _would_be_denied(problem, parent, owner.context(context)):
                yield rule, problem
            continue
        is_answered = rule in answered and problem.validation not in unanswered
        if is_answered or (is_confined and rule is LIMIT_LEVEL):
            continue
        if rule is LIMIT_GROUP and is_owners_group(problem.offender, child, parent):
            continue
        # A group that does not state its resources has those of as many of the owner's pods.
        allowed = most if (rule, problem.offender) == (LIMIT_RESOURCES, UNSTATED_OFFENDER) else -1
        if problem.excess > max(had.get((rule.id, problem.policy, problem.offender), -1), allowed):
            yield rule, problem


def _would_be_denied(lost: Problem, parent: Subject, own: Context) -> bool:
    """Return whether the owner would have been denied without the level that its child has lost."""
    is_covered = any(each.name == lost.policy for each in own.policy.policies)
    excepted = (with_submitters_exceptions(job, own) for job in parent.parts_of(Workload))
    return is_covered and any(is_denied(LIMIT_LEVEL, lost, each) for each in excepted)


def _has_lost_placement(parent: Subject, had: Mapping[_Key, int], context: Context) -> bool:
    """Return whether an edit of its template has left the owner without its level or its queue."""
    is_templated = any(each.link for each in parent.parts_of(Workload))
    found = over_limits(parent, context) if is_templated else ()
    return any(
        is_about_placement(r, p) and (r.id, p.policy, p.offender) not in had for r, p in found
    )


def _as_owned(gang: Gang, parent: Subject, readers: list[Scheduler], is_confined: bool) -> Gang:
    """Where a scheduler takes the queue and the level from the owner, a child need name neither."""
    follows_owner = is_confined or any(each.name == gang.scheduler for each in readers)
    queue = gang.queue and replace(gang.queue, to_settle="")  # This owner was reviewed.
    if not follows_owner:  # An owner that is seen not to choose the queue leaves nothing to guess.
        return replace(gang, queue=replace(queue, certain=True)) if queue and parent.gangs else gang
    return replace(
        gang,
        queue=queue if queue and queue.source != "default" else None,
        takes_queue=False,
        is_stated_elsewhere=gang.is_stated_elsewhere or not gang.constraint.required,
    )
