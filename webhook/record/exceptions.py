"""A stored job does not say who submitted it, so its record notes the submitter's exceptions."""

from hashlib import sha256

from webhook.contracts import Context
from webhook.model import annotations
from webhook.model.workload import Workload
from webhook.policy.matching import is_for_object
from webhook.policy.model import Policy, Waiver
from webhook.structs import replace


def exceptions_annotation(workload: Workload, context: Context) -> dict[str, str]:
    """It is needed only where a job is measured again, as one is whose template can change."""
    marks = sorted({_mark(*each) for each in context.policy.waivers if _is_personal(each[1])})
    is_needed = marks and (workload.link or workload.is_measured_again)
    return {annotations.EXCEPTIONS: ",".join(marks)} if is_needed else {}


def with_submitters_exceptions(job: Workload, context: Context) -> Context:
    """Where gangkeeper writes no record, anyone whose exception covers the job may have sent it."""
    coverage = context.policy
    noted = job.obj["metadata", "annotations"].text_at(annotations.EXCEPTIONS).split(",")
    theirs = (
        (policy, each)
        for policy in coverage.policies
        for each in policy.waivers
        if _is_personal(each)
        and (
            _mark(policy, each) in noted
            if coverage.mutates
            else is_for_object(each, job.namespace, job.name)
            and (each.expires or context.today) >= context.today
        )
    )
    return replace(context, policy=replace(coverage, waivers=(*coverage.waivers, *theirs)))


def _is_personal(waiver: Waiver) -> bool:
    return bool(waiver.users or waiver.groups)


def _mark(policy: Policy, waiver: Waiver) -> str:
    """Whoever can read the job need not learn the reason."""
    return sha256(annotations.encode([policy.name, waiver.reason]).encode()).hexdigest()[:16]
