"""Policies that match by size or by queue, and so apply only once the gang has been read."""

from webhook.capacity.budget import Budget
from webhook.cluster.config_maps import CONFIG_MAP
from webhook.contracts import Context, Doubted, Subject
from webhook.kube.fields import Field, Malformed
from webhook.kube.kinds import controller_of
from webhook.kube.quantity import ZERO
from webhook.kube.resources import Resources
from webhook.model.gang import Gang
from webhook.policy.model import GangMatch
from webhook.rules.group_names import unreviewed_groups
from webhook.rules.limits import chosen_queues, most_pods
from webhook.rules.measures import distinct_gangs, peak_with_devices
from webhook.rules.policy_queues import matching
from webhook.rules.size import MOST_FIELDS, fields_in
from webhook.structs import Struct, replace


def matched(context: Context, obj: Field) -> Context:
    """Drop the policies whose size or queue none of the object's gangs has.

    A gang that cannot be measured keeps them all, since such a policy can only be stricter.
    """
    coverage = context.policy
    asked = [each.gang_match for each in (*coverage.policies, *coverage.undecided)]
    if not any(asked):
        return context
    others = coverage.narrowed(lambda each: not each.gang_match)
    handler = context.registry.handler_for(obj.value)
    if handler is None or not handler.is_limited:
        return replace(context, policy=others)
    if fields_in(obj.value) > MOST_FIELDS:
        return context
    # The gang is read as limits need it, with none of the settings that are still in question.
    # No step is spent on fit, since the size and the queue do not depend on it.
    reading = replace(context, policy=replace(coverage, settings=others.settings), budget=Budget(0))
    try:
        subject = handler.read(obj, reading)
        has_amounts = any(each.min_resources for each in asked) and not _hides_amount(
            subject, reading
        )
        gangs = [_measured(each, subject, reading, has_amounts) for each in distinct_gangs(subject)]
        is_hidden = _hides_queue(obj, subject, context)
    except Malformed:
        return context

    def meeting(gangs: list[_Measured]) -> frozenset[str]:
        policies = (*coverage.policies, *coverage.undecided)
        met = (
            p for p in policies if not p.gang_match or any(_meets(p.gang_match, g) for g in gangs)
        )
        return frozenset(each.name for each in met)

    certain = meeting(gangs)
    possible = meeting([replace(each, queues=None) for each in gangs]) if is_hidden else certain
    narrowed = coverage.narrowed(lambda each: each.name in possible, possible - certain)
    return replace(context, policy=narrowed)


def _hides_queue(obj: Field, subject: Subject, context: Context) -> bool:
    """Return whether an owner, a group or placement rules that we do not see choose the queue."""
    by_queue = (each.gang_match.queues for each in context.policy.policies)
    if any(by_queue) and any(unreviewed_groups(subject, context)):
        return True
    owner = controller_of(obj)
    if owner and context.registry.handler_for(owner.value):
        return False  # The policies that cover that owner bind its child.
    knows_rules = context.cluster[CONFIG_MAP].complete
    return any(
        ref.to_settle or (knows_rules and not ref.name) for ref in chosen_queues(subject.gangs)
    )


class _Measured(Struct, frozen=True):
    """What is None cannot be told."""

    pods: int | None
    resources: Resources | None
    queues: set[str] | None  # In every spelling.


def _measured(
    gangs: list[Gang], subject: Subject, context: Context, has_amounts: bool
) -> _Measured:
    """`gangs` are one gang, as each of its schedulers sees it."""
    refs = chosen_queues(gangs)
    queues = {name for ref in refs for name in (ref.name, *ref.aliases) if name}
    if gangs[0].unknown_reason:
        return _Measured(None, None, queues or None)
    peak = peak_with_devices(gangs, subject, context) if has_amounts else None
    return _Measured(most_pods(gangs), peak if peak or gangs[0].pod_sets else None, queues)


def _hides_amount(subject: Subject, context: Context) -> bool:
    parts = (each.part if isinstance(each, Doubted) else each for each in subject.parts)
    return any(
        check.rule.hides_amount and list(check(part, context))
        for part in parts
        for check in context.registry.checks.get(type(part), ())
    )


def _meets(match: GangMatch, gang: _Measured) -> bool:
    if gang.pods is not None and gang.pods < match.min_pods:
        return False
    if match.min_resources and gang.resources is not None:
        least = match.min_resources.items()
        if all(gang.resources.get(name, ZERO) < amount for name, amount in least):
            return False
    return not match.queues or gang.queues is None or matching(gang.queues, match.queues)
