"""A new claim or claim template, through which a gang could otherwise outgrow a limit.

Its spec cannot change, but it can be deleted and made again. The jobs that name it are then held
to the limit on devices, with the new one in its place.
"""

from collections.abc import Iterable, Iterator
from datetime import date

import orjson

from webhook.cluster.dra import DEVICE_CLASS
from webhook.cluster.state import Lookups, Stored
from webhook.engine.admission import Result, measure
from webhook.engine.environment import Environment
from webhook.kube.kinds import Kind, Ref, group_and_kind, ref_of
from webhook.kube.updates import is_being_deleted
from webhook.model.finding import Finding
from webhook.model.request import Request
from webhook.policy.matching import may_cover
from webhook.rules.device_limits import binds_claims
from webhook.rules.limits import LIMIT_DEVICES

_MOST_BYTES = 2**19  # Of the jobs that are measured. This bounds the review.
_HINT = "Give it another name, or delete the job first."


def validate_claim(request: Request, environment: Environment, today: date) -> Result:
    claim, cluster = request.object, Lookups(environment.cluster)
    ref = ref_of(environment.registry.kinds[group_and_kind(claim)], claim, request.namespace)
    binding = (p for p in environment.policies if binds_claims(p.limits, cluster[DEVICE_CLASS]))
    if request.old_object or not any(may_cover(each, ref.namespace, cluster) for each in binding):
        return Result(claim, [], unresolved=frozenset(cluster.unresolved))
    unresolved = {Ref(kind, ref.namespace, "") for kind in environment.registry.job_kinds}
    jobs = list(_jobs_that_may_name(ref, environment))
    if sum(len(orjson.dumps(job.obj.get("spec"))) for job in jobs) > _MOST_BYTES:
        message = "too many jobs name this to hold them all to the limit on devices"
        too_many = Finding(LIMIT_DEVICES.id, "error", ("spec",), message, _HINT)
        return Result(claim, [], (too_many,), unresolved=frozenset(unresolved))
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
        if over := _over_devices(result):
            was = _over_devices(measure(asked, before, today))
            worse = (f for key, f in over.items() if key not in was or f.excess > was[key].excess)
            findings += (_on_claim(each, job.ref) for each in worse)
    return Result(claim, [], tuple(findings), unresolved=frozenset(unresolved))


def _jobs_that_may_name(claim: Ref, environment: Environment) -> Iterator[Stored]:
    """Look at the text alone, since reading each job of a namespace would take far longer."""
    registry, cluster = environment.registry, environment.cluster

    def near(kinds: Iterable[Kind]) -> Iterator[Stored]:
        stored = (each for kind in kinds for each in cluster[kind].objects.values())
        return (each for each in stored if each.ref.namespace in ("", claim.namespace))

    def names(stored: Stored, name: str) -> bool:
        return orjson.dumps(name) in orjson.dumps(stored.obj.get("spec"))

    templates = near(
        k
        for k in cluster.collections
        if registry.describes_gangs(k) and k not in registry.gang_kinds
    )
    wanted = [claim.name, *(each.ref.name for each in templates if names(each, claim.name))]
    for job in near(registry.job_kinds):
        is_over = job.ref.kind.endings.of(job.obj) or is_being_deleted(job.obj)
        if not is_over and any(names(job, name) for name in wanted):
            yield job


def _over_devices(result: Result) -> dict[tuple[str, str], Finding]:
    return {(f.policy, f.offender): f for f in result.findings if f.rule == LIMIT_DEVICES.id}


def _on_claim(finding: Finding, job: Ref) -> Finding:
    message = f"{job} names this, and with it {finding.message}"
    rule, severity = finding.rule, finding.severity
    return Finding(rule, severity, ("spec",), message, _HINT, finding.policy, finding.audited)
