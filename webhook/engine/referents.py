"""Holding a claim or a group against the stored jobs that name it.

Either can be made after the job, or deleted and made again, and a group can be edited. So each
such job is measured with the new object in its place, and without it.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date

import orjson

from webhook.cluster.dra import CLAIM_KINDS
from webhook.cluster.state import Stored
from webhook.contracts import Context, Registry, Subject
from webhook.engine.admission import Result, measure
from webhook.engine.environment import Environment, context_of
from webhook.engine.judging import in_order, weigh
from webhook.kube.fields import Field
from webhook.kube.kinds import Kind, Ref, ref_of
from webhook.kube.patch import update
from webhook.kube.updates import is_being_deleted, is_same_spec
from webhook.model import annotations
from webhook.model.finding import Finding, Problem
from webhook.model.request import Request
from webhook.policy.matching import coverage_by
from webhook.policy.model import Policy
from webhook.rules.device_limits import most_claimed
from webhook.rules.referents import binding_policies
from webhook.rules.unmeasured import unmeasurable
from webhook.structs import replace

_MOST_BYTES = 2**19  # Of the jobs that are measured, each with its template.
_LEAST_BYTES = 1024  # Even the shortest job takes some time.
_SPEC = ("spec",)
_SIZES = dict.fromkeys(("minMember", "minResources"))  # A job's limits count its own pods.
_OR_DELETE = "Give it another name, or delete the job first."


def held_against_jobs(
    own: Result, request: Request, environment: Environment, today: date
) -> Result:
    """Add to an object's `own` result the limits that it would take a stored job over."""
    kind, old = environment.registry.kind_of(own.object), request.old_object
    if not (kind and kind.named_by and environment.policies and own.allowed):
        return own
    context, ref = (
        context_of(request, environment, today),
        ref_of(kind, own.object, request.namespace),
    )
    if old and is_same_spec(*(update(each, _SPEC, _SIZES) for each in (old, own.object))):
        return own
    binding = binding_policies(kind, ref.namespace, context)
    own = replace(own, unresolved=own.unresolved | context.cluster.unresolved)
    if not binding:
        return own
    findings, unresolved, relied = list(own.findings), set(own.unresolved), {ref}
    unresolved |= {Ref(each, ref.namespace, "") for each in environment.registry.job_kinds}
    jobs = dict(_jobs_that_name(ref, environment))
    if sum(jobs.values()) > _MOST_BYTES:
        findings, jobs = [*findings, *_too_many(binding, context)], {}
    # An empty claim in its place shows what a job is over the limits by in any case.
    without = {**own.object, "spec": {}} if kind in CLAIM_KINDS else old
    before, after = (
        environment.with_cluster(environment.cluster.with_objects({ref: each}))
        for each in (without, own.object)
    )
    for job in jobs:
        asked = request.about(job.obj, None)
        result = measure(asked, after, today)
        unresolved |= result.unresolved - {ref}
        relied |= result.relied
        over = _over_limits(result, environment.registry)
        if over and not (kind in CLAIM_KINDS and _had_devices(result.subject, asked, after, today)):
            was = _over_limits(measure(asked, before, today), environment.registry)
            worse = (f for key, f in over.items() if key not in was or f.excess > was[key].excess)
            findings += (_on_referent(each, job.ref, ref) for each in worse)
    return replace(
        own, findings=in_order(findings), unresolved=frozenset(unresolved), relied=frozenset(relied)
    )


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
    for job, text in near(registry.job_kinds):
        # Only the kinds that we keep have their pods in a template.
        used = [size for name, size in templates.items() if job.ref.kind.trim and name in text]
        has_ended = job.ref.kind.endings.of(job.obj) or is_being_deleted(job.obj)
        if (used or named.search(text)) and not has_ended:
            yield job, max(len(text) + sum(used), _LEAST_BYTES)


def _too_many(policies: list[Policy], context: Context) -> Iterator[Finding]:
    cause = Problem(Field(None, _SPEC), "too many jobs name this for one review to measure")
    obj = Field(context.request.object)
    coverage = coverage_by(policies, obj, context.namespace, context.today, context.request)
    for policy in policies:
        found = ((r, replace(p, hint=_OR_DELETE)) for r, p in unmeasurable(policy, cause))
        yield from weigh(found, Subject(), replace(context, policy=coverage))[:1]


def _had_devices(job: Subject, asked: Request, environment: Environment, today: date) -> bool:
    """By its submitter's exception, or before the policy. Only a record that we wrote says so."""
    context = context_of(asked, environment, today)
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
