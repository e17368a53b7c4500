"""Holding a claim or a group against the stored jobs that name it.

Either can be made after the job, or deleted and made again, and a group can be edited. So each
such job is measured with the new object in its place, and without it. A Kubeflow job is held
against them in the place of its group, which has its name.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import date

import orjson

from webhook.cluster.dra import CLAIM_KINDS
from webhook.cluster.state import Stored
from webhook.contracts import Context, Registry, Subject
from webhook.engine.admission import Result, measure
from webhook.engine.children import is_made_by_owner
from webhook.engine.environment import Environment, context_of
from webhook.engine.judging import in_order, weigh
from webhook.kube.fields import Field, Json
from webhook.kube.kinds import Kind, Ref, controller_of, ref_of
from webhook.kube.patch import get
from webhook.kube.updates import is_being_deleted
from webhook.model import annotations
from webhook.model.finding import Finding, Problem
from webhook.model.request import Request
from webhook.policy.matching import coverage_by
from webhook.policy.model import Policy
from webhook.rules.device_limits import most_claimed
from webhook.rules.referents import answers_for_jobs, binding_policies, written_group
from webhook.rules.unmeasured import unmeasurable
from webhook.structs import replace

_MOST_BYTES = 2**19  # Of the jobs that are measured, each with its template.
_LEAST_BYTES = 1024  # Even the shortest job takes some time.
_SPEC = ("spec",)
_SIZES = ("minMember", "minResources")  # A job's limits count its own pods.
_OR_DELETE = "Give it another name, or delete the job first."


def held_against_jobs(
    own: Result, request: Request, environment: Environment, today: date
) -> Result:
    """Add to an object's `own` result the limits that it would take a stored job over."""
    kind, old = environment.registry.kind_of(own.object), request.old_object
    if not (kind and kind.is_referent and environment.policies and own.allowed):
        return own
    if kind.group_writer and own.is_passed_over:
        return own
    if old and _deciding_part(kind, old) == _deciding_part(kind, own.object):
        return own
    ref = ref_of(kind, own.object, request.namespace)
    context = context_of(request, environment, today)
    binding = [
        each
        for each in binding_policies(kind, ref.namespace, context)
        if kind in CLAIM_KINDS or not answers_for_jobs(kind, own.subject, each, context)
    ]
    unresolved = own.unresolved | context.cluster.unresolved
    if not binding:
        return replace(own, unresolved=unresolved)
    unresolved |= {Ref(each, ref.namespace, "") for each in environment.registry.job_kinds}
    findings, relied = list(own.findings), own.relied | {ref}
    group = written_group(kind, context) if kind.group_writer else None
    jobs = dict(_jobs_that_name(replace(ref, kind=group or kind), environment))
    if sum(jobs.values()) > _MOST_BYTES:
        findings, jobs = [*findings, *_too_many(binding, context)], {}
    after = _with({ref: own.object}, environment)
    before = _with(
        {ref: _empty(ref) if kind in CLAIM_KINDS else None if group else old}, environment
    )
    made_for = _owner_uid(Stored(ref, own.object)) if context.is_by_controller else ""
    owners = {made_for, *map(_uid, jobs)} - {""} if made_for else set()
    # A controller answers only for its own job, so the others are measured as nobody's.
    sender = Request({}, namespace=ref.namespace) if context.is_by_controller else request
    for job in jobs:
        if job.ref == ref or (made_for and _uid(job) == made_for):
            continue
        asked = sender.about(job.obj, None)
        result = measure(asked, after, today)
        unresolved, relied = unresolved | (result.unresolved - {ref}), relied | result.relied
        of_job = context_of(asked, after, today)
        if kind in CLAIM_KINDS and _had_devices(result.subject, of_job):
            continue
        # Its owner was admitted with this group, or is measured here too.
        if not (_owner_uid(job) in owners and is_made_by_owner(result.subject, of_job)):
            worse = _made_worse(result, asked, before, after, today)
            findings += (_on_referent(each, job.ref, ref) for each in worse)
    return replace(own, findings=in_order(findings), unresolved=unresolved, relied=relied)


def _deciding_part(kind: Kind, obj: Json) -> object:
    """An MPIJob's group can take its queue from an annotation."""
    annotations = get(obj, ("metadata", "annotations")) if kind.group_writer else None
    return _without(obj.get("spec"), _SIZES), annotations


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


def _jobs_that_name(referent: Ref, environment: Environment) -> Iterator[tuple[Stored, int]]:
    """Yield each with its size. They are found by their text, which is far quicker than reading."""
    registry, cluster = environment.registry, environment.cluster
    entries = (orjson.dumps({key: referent.name})[1:-1] for key in referent.kind.named_by)
    named = re.compile(b"|".join(map(re.escape, entries)))

    def near(kinds: Iterable[Kind]) -> Iterator[tuple[Stored, bytes]]:
        for stored in (each for kind in kinds for each in cluster[kind].objects.values()):
            if stored.ref.namespace in ("", referent.namespace):
                yield stored, orjson.dumps(stored.obj.get("spec"))

    kinds = (k for k in cluster.collections if registry.describes_gangs(k))
    templates = {
        orjson.dumps(each.ref.name): len(text)
        for each, text in near(kind for kind in kinds if kind not in registry.gang_kinds)
        if named.search(text)
    }
    seen = set[object]()
    for job, text in near(registry.job_kinds):
        # Only the kinds that we keep have their pods in a template.
        used = [size for name, size in templates.items() if job.ref.kind.trim and name in text]
        has_ended = job.ref.kind.endings.of(job.obj) or is_being_deleted(job.obj)
        if (used or named.search(text)) and not has_ended and _likeness(job) not in seen:
            seen.add(_likeness(job))
            yield job, max(len(text) + sum(used), _LEAST_BYTES)


def _uid(job: Stored) -> str:
    return job.field["metadata", "uid"].text()


def _owner_uid(stored: Stored) -> str:
    owner = stored.read_if_sound(controller_of)
    return str(owner["uid"].value) if owner else ""


def _likeness(job: Stored) -> object:
    """One stands for the Jobs of a JobSet's role, which differ only in what names their pods."""
    if not (owner := _owner_uid(job)):
        return job.ref
    spec = _without(job.obj["spec"], ("selector",))
    spec["template"] = _without(spec.get("template"), ("metadata",))
    return job.ref.kind, orjson.dumps([owner, spec])


def _without(mapping: object, keys: tuple[str, ...]) -> Json:
    return {k: v for k, v in mapping.items() if k not in keys} if isinstance(mapping, dict) else {}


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
