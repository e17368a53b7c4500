"""Referents: the claims and groups that a job's pods name, and that count towards its limits."""

from webhook.cluster.dra import CLAIM_KINDS, DEVICE_CLASS, classes_in
from webhook.contracts import Context
from webhook.kube.kinds import Kind, Ref
from webhook.policy.matching import may_cover
from webhook.policy.model import Policy
from webhook.rules.device_limits import binds_claims

_OF_GROUP = ("queue", "requiredLevel", "priorityClass")  # The fields of `gang` that a group sets.


def binding_policies(kind: Kind, namespace: str, context: Context) -> list[Policy]:
    """Return the policies whose limits an object of this kind can take a stored job over."""
    if context.is_by_controller and kind not in CLAIM_KINDS:
        return []  # It makes the group for its own job, which a denial would strand.
    binds = _binds_through_claim if kind in CLAIM_KINDS else _binds_through_group
    return [
        each
        for each in context.policies
        if each.limits.are_set
        if binds(each, kind, context) and may_cover(each, namespace, context.cluster)
    ]


def _binds_through_claim(policy: Policy, _: Kind, context: Context) -> bool:
    classes = context.cluster[DEVICE_CLASS]
    aliases = {each.extended_name for each in classes_in(classes).values()} - {""}
    is_in_rule = any("resources" in each.words for each in policy.limits.validations)
    is_counted = aliases and (is_in_rule or not aliases.isdisjoint(policy.gang_match.min_resources))
    return bool(is_counted) or binds_claims(policy.limits, classes)


def _binds_through_group(policy: Policy, kind: Kind, context: Context) -> bool:
    """A policy that covers all of a namespace holds the group itself to what that states."""
    limits = policy.limits
    lists = (limits.queues, limits.priority_classes)
    is_stated = limits.widest_level or any(each is not None for each in lists)
    may_be_spared = context.registry.handlers[kind.group, kind.name].may_be_no_gang
    return bool(
        (is_stated and (policy.kinds or policy.is_chosen_by_users or may_be_spared))
        or policy.gang_match.queues
        or any(not each.words.isdisjoint(_OF_GROUP) for each in limits.validations)
    )


def relied_on(context: Context) -> frozenset[Ref]:
    """Return what the review has read of a tenant's other objects, and a limit depends on."""
    if not context.policies:
        return frozenset()
    read = context.cluster.consulted | context.cluster.unresolved
    parts = context.registry.scaled_parts
    named = {ref.kind for ref in read if ref.kind.named_by}
    binding = {kind for kind in named if binding_policies(kind, context.namespace, context)}
    return frozenset(ref for ref in read if ref.kind in binding or ref.kind in parts)
