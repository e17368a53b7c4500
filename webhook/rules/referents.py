"""Referents: the claims and groups that a job's pods name, and that count towards its limits."""

import re
from collections.abc import Iterator

from webhook.cluster.dra import CLAIM_KINDS, DEVICE_CLASS, classes_in
from webhook.contracts import Context, Subject, check
from webhook.kube.fields import Field
from webhook.kube.kinds import Kind, Ref
from webhook.model.finding import Problem, Rule
from webhook.model.wording import quoted
from webhook.policy.matching import may_cover
from webhook.policy.model import Policy
from webhook.rules.device_limits import binds_claims
from webhook.rules.level_limit import LIMIT_LEVEL
from webhook.rules.limits import LIMIT_PRIORITY_CLASS, LIMIT_QUEUE, over_limits, stated_parts
from webhook.rules.pod_groups import NamedGroup

_OF_GROUP = ("queue", "requiredLevel", "priorityClass")  # The fields of `gang` that a group sets.
_STATED_BY_GROUP = (LIMIT_QUEUE, LIMIT_LEVEL, LIMIT_PRIORITY_CLASS)


def binding_policies(kind: Kind, namespace: str, context: Context) -> list[Policy]:
    """Return the policies whose limits an object of this kind can take a stored job over."""
    return [
        each
        for each in context.policies
        if each.limits.are_set
        if (
            _binds_through_claim(each, context)
            if kind in CLAIM_KINDS
            else _binds_through_group(each)
        )
        if may_cover(each, namespace, context.cluster)
    ]


def _binds_through_claim(policy: Policy, context: Context) -> bool:
    classes = context.cluster[DEVICE_CLASS]
    aliases = {each.extended_name for each in classes_in(classes).values()} - {""}
    is_in_rule = any("resources" in each.words for each in policy.limits.validations)
    is_counted = aliases and (is_in_rule or not aliases.isdisjoint(policy.gang_match.min_resources))
    return bool(is_counted) or binds_claims(policy.limits, classes)


def _binds_through_group(policy: Policy) -> bool:
    limits = policy.limits
    lists = (limits.queues, limits.priority_classes)
    is_stated = limits.widest_level or any(each is not None for each in lists)
    return bool(is_stated or policy.gang_match.queues or _has_rule_on_group(policy))


def _has_rule_on_group(policy: Policy) -> bool:
    return any(not each.words.isdisjoint(_OF_GROUP) for each in policy.limits.validations)


def answers_for_jobs(group: Subject, policy: Policy, context: Context) -> bool:
    """A group that is within limits which bind a whole namespace can take no job over them."""
    if policy.kinds or policy.is_chosen_by_users or _has_rule_on_group(policy):
        return False
    over = (each.policy for rule, each in over_limits(group, context) if rule in _STATED_BY_GROUP)
    return bool(group.gangs) and policy in context.policy.policies and policy.name not in over


def unreviewed_groups(subject: Subject) -> list[Field]:
    """Return the names of those of the job's groups that a controller could write unseen."""
    groups = (each for each in stated_parts(subject) if isinstance(each, NamedGroup))
    return [
        each.name
        for each in groups
        if each.kind.unreviewed_names and re.search(each.kind.unreviewed_names, each.name.text())
    ]


LIMIT_GROUP = Rule(
    "limit-group",
    "error",
    "runs-otherwise",
    summary="A limit depends on the job's group, whose name is of a form that controllers use.",
    remedy="Write a PodGroup with another name, and let the pods join that.",
    is_limit=True,
)


@check(LIMIT_GROUP, Subject)
def limit_group(subject: Subject, context: Context) -> Iterator[Problem]:
    for policy in filter(_binds_through_group, context.policy.policies):
        for name in unreviewed_groups(subject) if policy.limits.are_set else ():
            message = (
                f"a controller can write a group named {quoted(name.value)} with no review, "
                "so the job's queue, priority and level cannot be held to the limits"
            )
            yield Problem(name, message, offender=name.text(), policy=policy.name)


def relied_on(context: Context) -> frozenset[Ref]:
    """Return what the review has read of a tenant's other objects, and a limit depends on."""
    if not context.policies:
        return frozenset()
    read = context.cluster.consulted | context.cluster.unresolved
    parts = context.registry.scaled_parts
    named = {ref.kind for ref in read if ref.kind.named_by}
    if context.is_by_controller:  # What it makes is in the group of a job that was judged with it.
        named.intersection_update(CLAIM_KINDS)
    binding = {kind for kind in named if binding_policies(kind, context.namespace, context)}
    return frozenset(ref for ref in read if ref.kind in binding or ref.kind in parts)
