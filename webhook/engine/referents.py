"""Holding a claim or a group against the stored jobs that name it.

Either can be made after the job, or deleted and made again, and a group can be edited. So each
such job is measured with the new object in its place, and without it. A Kubeflow job is held
against them in the place of its group, which has its name.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import date

from webhook.cluster.dra import CLAIM_KINDS
from webhook.contracts import Context, Registry, Subject
from webhook.engine.admission import Result, measure
from webhook.engine.children import is_made_by_owner
from webhook.engine.environment import Environment, context_of
from webhook.engine.judging import in_order, weigh
from webhook.engine.naming_jobs import jobs_of, owner_uid, uid_of, without
from webhook.kube.fields import Field, Json
from webhook.kube.kinds import Kind, Ref, controller_of, ref_of
from webhook.model import annotations
from webhook.model.finding import Finding, Problem
from webhook.model.request import Request
from webhook.policy.matching import coverage_by
from webhook.policy.model import Policy
from webhook.rules.device_limits import most_claimed
from webhook.rules.limits import stated_parts
from webhook.rules.pod_groups import MayRegroup
from webhook.rules.priority import PriorityClassName
from webhook.rules.referents import answers_for_jobs, binding_policies, written_group
from webhook.rules.unmeasured import unmeasurable
from webhook.structs import replace

_MOST_BYTES = 2**19  # Of the jobs that are measured, each with its template.
_SPEC = ("spec",)
_SIZES = ("minMember", "minResources")  # A job's limits count its own pods.
_OR_DELETE = "Give it another name, or delete the job first."


def held_against_jobs(
    own: Result, request: Request, environment: Environment, today: date
) -> Result:
    """Add to an object's `own` result the limits that it would take a stored job over."""
    kind = environment.registry.kind_of(own.object)
    if not (kind and kind.is_referent and environment.policies and own.allowed):
        return own
    if not _changes_placement(kind, own, request, environment, today):
        return own
    ref = ref_of(kind, own.object, request.namespace)
    context = context_of(request, environment, today)
    binding = [
        each
        for each in binding_policies(kind, ref.namespace, context)
        if kind in CLAIM_KINDS or not answers_for_jobs(kind, own.subject, each, context)
    ]
    if not binding:
        return replace(own, unresolved=own.unresolved | context.cluster.unresolved)
    named = replace(ref, kind=(kind.group_writer and written_group(kind, context)) or kind)
    jobs, made_for = jobs_of(named, context, environment), _made_for(own.object, context)
    lists = (Ref(each, ref.namespace, "") for each in environment.registry.job_kinds)
    unresolved = own.unresolved.union(context.cluster.unresolved, lists) - {ref}
    findings, relied = list(own.findings), own.relied | {ref}
    # The JobSet of the job that the group is for, and its Jobs, must never be too many.
    allowance = 2 * max((n for job, n in jobs.items() if owner_uid(job) == made_for), default=0)
    if sum(jobs.values()) > _MOST_BYTES + allowance:
        findings, jobs = [*findings, *_too_many(binding, context)], {}
    after = _with({ref: own.object}, environment)
    before = _with({ref: _earlier(ref, request.old_object)}, environment)
    owners = {made_for, *map(uid_of, jobs)} if made_for else set()
    # A controller answers only for its own job, so the others are measured as nobody's.
    sender = Request({}, namespace=ref.namespace) if context.is_by_controller else request
    for job in (each for each in jobs if each.ref != ref and uid_of(each) != made_for):
        asked = sender.about(job.obj, None)
        result, of_job = measure(asked, after, today), context_of(asked, after, today)
        unresolved, relied = unresolved | (result.unresolved - {ref}), relied | result.relied
        if kind in CLAIM_KINDS and _had_devices(result.subject, of_job):
            continue
        # Its owner was admitted with this group, or is measured here too.
        if not (owner_uid(job) in owners and is_made_by_owner(result.subject, of_job)):
            worse = _made_worse(result, asked, before, after, today)
            findings += (_on_referent(each, job.ref, ref) for each in worse)
    return replace(own, findings=in_order(findings), unresolved=unresolved, relied=relied)


def _changes_placement(
    kind: Kind, own: Result, request: Request, environment: Environment, today: date
) -> bool:
    """Return whether the request changes anything that another job's limits can depend on."""
    old = request.old_object
    if not kind.group_writer:
        specs = [without(each.get("spec"), _SIZES) for each in (own.object, old or {})]
        return not old or specs[0] != specs[1]
    if own.is_passed_over or not old:
        return not own.is_passed_over
    was = measure(request.about(old, None), environment, today).subject
    return _placement(was) != _placement(own.subject)


def _placement(job: Subject) -> object:
    stated = (each.at for each in stated_parts(job) if isinstance(each, PriorityClassName))
    classes = {at.text() for at in (*stated, *(c for g in job.gangs for c in g.priority_classes))}
    regrouped = [each for each in stated_parts(job) if isinstance(each, MayRegroup)]
    return {gang.queue.name for gang in job.gangs if gang.queue}, classes, regrouped


def _earlier(ref: Ref, old: Json | None) -> Json | None:
    """Return what the jobs are measured with, to see how far over the limits they already are."""
    if ref.kind in CLAIM_KINDS:
        return _empty(ref)
    return None if ref.kind.group_writer else old


def _made_for(group: Json, context: Context) -> str | None:
    """Return the uid of the job that a listed controller makes a new group for."""
    is_made = context.is_by_controller and context.request.old_object is None
    owner = controller_of(Field(group)) if is_made else None
    return (owner["uid"].text() or None) if owner else None


def _made_worse(
    result: Result, asked: Request, before: Environment, after: Environment, today: date
) -> list[Finding]:
    """`result` is what the job gets `after` the change."""
    claims = (ref for ref in result.relied if ref.kind in CLAIM_KINDS)
    # With another claim missing it cannot be measured, and would seem no worse for any change.
    if missing := {ref: _empty(ref) for ref in claims if not after.cluster.get(ref)}:
        before, result = _with(missing, before), measure(asked, _with(missing, after), today)
    if not (over := _over_limits(result, after.registry)):
        return []
    was = _over_limits(measure(asked, before, today), after.registry)
    return [each for key, each in over.items() if key not in was or each.excess > was[key].excess]


def _with(changes: Mapping[Ref, Json | None], environment: Environment) -> Environment:
    return environment.with_cluster(environment.cluster.with_objects(changes))


def _empty(claim: Ref) -> Json:
    """In a claim's place, this shows what a job is over the limits by in any case."""
    metadata = {"name": claim.name, "namespace": claim.namespace}
    return {"apiVersion": claim.kind.api_version, "kind": claim.kind.name, "metadata": metadata}


def _too_many(policies: list[Policy], context: Context) -> Iterator[Finding]:
    cause = Problem(Field(None, _SPEC), "too many jobs name this for one review to measure")
    obj = Field(context.request.object)
    coverage = coverage_by(policies, obj, context.namespace, context.today, context.request)
    for policy in policies:
        found = ((r, replace(p, hint=_OR_DELETE)) for r, p in unmeasurable(policy, cause))
        yield from weigh(found, Subject(), replace(context, policy=coverage))[:1]


def _had_devices(job: Subject, context: Context) -> bool:
    """By its submitter's exception, or before the policy. Only a record that we wrote says so."""
    asked = context.request
    text = Field(asked.object)["metadata", "annotations"].text_at(annotations.DEVICES)
    kind = context.registry.kind_of(asked.object)
    has_record = any(each.kind is kind and each.keeps_record for each in context.registry.adapters)
    noted = annotations.decode(text) if has_record and context.policy.mutates else None
    if not (isinstance(noted, dict) and all(type(each) is int for each in noted.values())):
        return False
    return most_claimed(job.gangs, context) <= Counter(noted)


def _over_limits(result: Result, registry: Registry) -> dict[tuple[object, ...], Finding]:
    limits = (each for each in result.findings if registry.rules[each.rule].is_limit)
    return {(f.rule, f.policy, f.path, f.offender): f for f in limits}


def _on_referent(finding: Finding, job: Ref, referent: Ref) -> Finding:
    message = f"{job} names this, and with it {finding.message}"
    hint = _OR_DELETE if referent.kind in CLAIM_KINDS else finding.hint
    rule, severity = finding.rule, finding.severity
    return Finding(
        rule,
        severity,
        _SPEC,
        message,
        hint,
        finding.policy,
        finding.audited,
        validation=finding.validation,
    )
