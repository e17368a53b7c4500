"""Referents: the claims and groups that a job's pods name, and that count towards its limits."""

from collections.abc import Iterator

from webhook.cluster.dra import CLAIM_KINDS, DEVICE_CLASS, classes_in
from webhook.cluster.state import Stored
from webhook.contracts import Context, Subject
from webhook.kube.kinds import Kind, Ref
from webhook.kube.updates import is_being_deleted
from webhook.model.gang import Gang
from webhook.model.workload import Workload
from webhook.policy.matching import may_cover
from webhook.policy.model import Policy
from webhook.rules.device_limits import binds_claims
from webhook.rules.level_limit import LIMIT_LEVEL
from webhook.rules.limits import LIMIT_PRIORITY_CLASS, LIMIT_QUEUE, over_limits
from webhook.rules.operators import stated_scheduler
from webhook.rules.pod_groups import NamedGroup
from webhook.structs import replace

_OF_GROUP = ("queue", "requiredLevel", "priorityClass")  # The fields of `gang` that a group sets.
_STATED_BY_GROUP = (LIMIT_QUEUE, LIMIT_LEVEL, LIMIT_PRIORITY_CLASS)


def binding_policies(kind: Kind, namespace: str, context: Context) -> list[Policy]:
    """Return the policies whose limits an object of this kind can take a stored job over."""
    if kind.group_writer and not written_group(kind, context):
        return []
    return [
        each
        for each in context.policies
        if each.limits.are_set
        if (
            _binds_through_claim(each, context)
            if kind in CLAIM_KINDS
            else binds_through_group(each)
        )
        if may_cover(each, namespace, context.cluster)
    ]


def _binds_through_claim(policy: Policy, context: Context) -> bool:
    classes = context.cluster[DEVICE_CLASS]
    aliases = {each.extended_name for each in classes_in(classes).values()} - {""}
    is_in_rule = any("resources" in each.words for each in policy.limits.validations)
    is_counted = aliases and (is_in_rule or not aliases.isdisjoint(policy.gang_match.min_resources))
    return bool(is_counted) or binds_claims(policy.limits, classes)


def binds_through_group(policy: Policy) -> bool:
    limits = policy.limits
    lists = (limits.queues, limits.priority_classes)
    is_stated = limits.widest_level or any(each is not None for each in lists)
    return bool(is_stated or policy.gang_match.queues or _has_rule_on_group(policy))


def _has_rule_on_group(policy: Policy) -> bool:
    return any(not each.words.isdisjoint(_OF_GROUP) for each in policy.limits.validations)


def written_group(job: Kind, context: Context) -> Kind | None:
    """Return the kind of group that this job's operator may write, and that other jobs can join."""
    registry = context.registry
    others = (each for each in registry.job_kinds if each.group_writer == job.group_writer)
    flag = stated_scheduler((job, *others), context)
    groups = (
        kind
        for scheduler in registry.schedulers
        if flag in ("", scheduler.name)
        for kind in scheduler.kinds
        if kind.is_named_after_jobs
        if any(context.cluster[each].objects for each in scheduler.kinds)
    )
    return next(groups, None)


def namesakes(group: Kind, name: str, context: Context) -> Iterator[Stored]:
    """Yield the unfinished jobs whose operators may write a group of this name."""
    for kind in (each for each in context.registry.job_kinds if each.group_writer):
        is_writer = written_group(kind, context) is group
        job = context.cluster.find(kind, name, context.namespace) if is_writer else None
        is_live = job and not (kind.endings.of(job.obj) or is_being_deleted(job.obj))
        if job and is_live and written_group(kind, context.about(job.field)):
            yield job


def adoptable_group(job: Workload, context: Context) -> NamedGroup | None:
    """Return the group of the job's own name, if one that others wrote could free it of a limit.

    Training Operator takes over any group of that name, and keeps its queue.
    """
    if not (job.kind.group_writer and job.name):
        return None
    binding = binding_policies(job.kind, job.namespace, context)
    is_free = any(_is_selective(each) or each.waivers for each in binding)
    group = written_group(job.kind, context) if is_free else None
    return NamedGroup(group, job.obj["metadata", "name"]) if group else None


def _is_selective(policy: Policy) -> bool:
    """Return whether the policy can bind a job, and not bind its group in the same way."""
    return bool(policy.kinds or policy.is_chosen_by_users or _has_rule_on_group(policy))


def gangs_in(group: Kind | None, job: Subject, context: Context) -> tuple[Gang, ...]:
    """Return the job's gangs on the scheduler that has this kind of group."""
    names = [each.name for each in context.registry.schedulers if group in each.kinds]
    return tuple(each for each in job.gangs if each.scheduler in names)


def answers_for_jobs(kind: Kind, group: Subject, policy: Policy, context: Context) -> bool:
    """A group that is within limits which bind a whole namespace can take no job over them.

    A job stands for the group that it will get, which has no level.
    """
    if kind.group_writer:
        gangs = gangs_in(written_group(kind, context), group, context)
        group = replace(group, gangs=() if policy.limits.widest_level else gangs)
    if not group.gangs or _is_selective(policy):
        return False
    over = (each.policy for rule, each in over_limits(group, context) if rule in _STATED_BY_GROUP)
    return policy in context.policy.policies and policy.name not in over


def relied_on(context: Context) -> frozenset[Ref]:
    """Return what the review has read of a tenant's other objects, and a limit depends on."""
    if not context.policies:
        return frozenset()
    read = context.cluster.consulted | context.cluster.unresolved
    parts = context.registry.scaled_parts
    named = {ref.kind for ref in read if ref.kind.is_referent}
    if context.is_by_controller:  # What it makes is in the group of a job that was judged with it.
        named.intersection_update(CLAIM_KINDS)
    binding = {kind for kind in named if binding_policies(kind, context.namespace, context)}
    return frozenset(ref for ref in read if ref.kind in binding or ref.kind in parts)
