"""A new claim or claim template, through which a gang could otherwise outgrow a limit.

Its spec cannot change, but it can be deleted and made again. The jobs that name it are then held
to the limit on devices, with the new one in its place.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date

import orjson

from webhook.cluster.dra import DEVICE_CLASS
from webhook.cluster.state import Stored
from webhook.contracts import Context, Subject
from webhook.engine.admission import Result, measure
from webhook.engine.environment import Environment, context_of
from webhook.engine.judging import weigh
from webhook.kube.fields import Field
from webhook.kube.kinds import Kind, Ref, group_and_kind, ref_of
from webhook.kube.updates import is_being_deleted
from webhook.model import annotations
from webhook.model.finding import Finding, Problem
from webhook.model.request import Request
from webhook.policy.matching import Coverage, may_cover
from webhook.policy.model import Policy
from webhook.rules.device_limits import binds_claims, most_claimed
from webhook.rules.limits import LIMIT_DEVICES
from webhook.structs import replace

_MOST_BYTES = 2**19  # Of the jobs that are measured, each with its template.
_LEAST_BYTES = 1024  # Even the shortest job takes some time.
_HINT = "Give it another name, or delete the job first."


def validate_claim(request: Request, environment: Environment, today: date) -> Result:
    claim, context = request.object, context_of(request, environment, today)
    ref = ref_of(environment.registry.kinds[group_and_kind(claim)], claim, request.namespace)
    binding = [
        each
        for each in environment.policies
        if binds_claims(each.limits, context.cluster[DEVICE_CLASS])
        and may_cover(each, ref.namespace, context.cluster)
    ]
    unresolved = context.cluster.unresolved
    if request.old_object or not binding:
        return Result(claim, [], unresolved=frozenset(unresolved))
    unresolved |= {Ref(kind, ref.namespace, "") for kind in environment.registry.job_kinds}
    jobs = dict(_jobs_that_name(ref, environment))
    if sum(jobs.values()) > _MOST_BYTES:
        return Result(claim, [], _too_many(binding, context), unresolved=frozenset(unresolved))
    # An empty claim in its place shows what a job is over the limit by in any case.
    before, after = (
        environment.with_cluster(environment.cluster.with_objects({ref: each}))
        for each in ({**claim, "spec": {}}, claim)
    )
    findings: list[Finding] = []
    for job in jobs:
        asked = request.about(job.obj, None)
        result = measure(asked, after, today)
        unresolved |= result.unresolved - {ref}
        over = _over_devices(result)
        if over and not _was_admitted_with(result.subject, context_of(asked, after, today)):
            was = _over_devices(measure(asked, before, today))
            worse = (f for key, f in over.items() if key not in was or f.excess > was[key].excess)
            findings += (_on_claim(each, job.ref) for each in worse)
    return Result(claim, [], tuple(findings), unresolved=frozenset(unresolved))


def _jobs_that_name(claim: Ref, environment: Environment) -> Iterator[tuple[Stored, int]]:
    """Yield each with its size. They are found by their text, which is far quicker than reading."""
    registry, cluster = environment.registry, environment.cluster
    named = re.compile(rb'"resourceClaim(Template)?Name":' + re.escape(orjson.dumps(claim.name)))

    def near(kinds: Iterable[Kind]) -> Iterator[tuple[Stored, bytes]]:
        for stored in (each for kind in kinds for each in cluster[kind].objects.values()):
            if stored.ref.namespace in ("", claim.namespace):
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


def _too_many(policies: list[Policy], context: Context) -> tuple[Finding, ...]:
    message = "too many jobs name this to hold them all to the limit on devices"
    problems = (Problem(Field(None, ("spec",)), message, _HINT, policy=p.name) for p in policies)
    covered = replace(context, policy=Coverage(tuple(policies)))
    return weigh(((LIMIT_DEVICES, each) for each in problems), Subject(), covered)


def _was_admitted_with(job: Subject, context: Context) -> bool:
    """By its submitter's exception, or before the policy. Only a record that we wrote says so."""
    text = Field(context.request.object)["metadata", "annotations"].text_at(annotations.DEVICES)
    kind = context.registry.kind_of(context.request.object)
    has_record = any(each.kind is kind and each.keeps_record for each in context.registry.adapters)
    noted = annotations.decode(text) if has_record and context.policy.mutates else None
    if not (isinstance(noted, dict) and all(type(each) is int for each in noted.values())):
        return False
    return most_claimed(job.gangs, context) <= Counter(noted)


def _over_devices(result: Result) -> dict[tuple[str, str], Finding]:
    return {(f.policy, f.offender): f for f in result.findings if f.rule == LIMIT_DEVICES.id}


def _on_claim(finding: Finding, job: Ref) -> Finding:
    message = f"{job} names this, and with it {finding.message}"
    rule, severity = finding.rule, finding.severity
    return Finding(rule, severity, ("spec",), message, _HINT, finding.policy, finding.audited)
