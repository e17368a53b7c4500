"""Which requests are not reviewed, and which errors are no grounds for a denial."""

from collections.abc import Iterable

from webhook.capacity.budget import Budget
from webhook.contracts import Context, Handler, Registry
from webhook.engine.children import under_owners_policies
from webhook.engine.environment import Environment, context_of
from webhook.engine.judging import in_order, is_unmeasured
from webhook.engine.owners import Owner, reviewed_controller
from webhook.engine.verdicts import verdict_on
from webhook.kube.fields import Field, Json, Malformed
from webhook.kube.updates import is_being_deleted, is_bookkeeping, is_same_spec
from webhook.model.finding import Finding
from webhook.rules.size import fields_in, steps_for
from webhook.structs import replace


def is_in_scope(handler: Handler, context: Context) -> bool:
    """A gang is judged once, at the top, so what controllers make of it is left alone."""
    scope, request = handler.scope, context.request
    is_update = request.old_object is not None
    if context.is_by_controller and (
        scope.of_controllers == "skipped"
        or (scope.of_controllers == "skipped-on-update" and is_update)
        or (scope.of_controllers == "limited" and not reviewed_controller(context))
    ):
        return False
    try:
        return scope.includes is None or scope.includes(Field(request.object), context)
    except Malformed:  # The review will say what is wrong.
        return True


def excused(
    findings: tuple[Finding, ...],
    handler: Handler,
    obj: Json,
    context: Context,
    environment: Environment,
    owner: Owner | None,
) -> tuple[Finding, ...]:
    """Errors become warnings where a denial would reach nobody, or trap the object."""
    if not any(finding.severity == "error" or finding.audited for finding in findings):
        return findings
    request, old = context.request, context.request.old_object
    is_controller = handler.scope.of_controllers == "warned" and context.is_by_controller
    if is_controller or (old is not None and is_bookkeeping(old, obj)):
        return in_order(finding.as_warning() for finding in findings)
    if old is None:
        return findings
    if is_being_deleted(old):
        findings = only_limits_deny(findings, context.registry)
    before, fields = context_of(request.about(old, old), environment, context.today), fields_in(old)
    # It shares the lookups, so that a live read settles the old object's references too.
    before = replace(before, cluster=context.cluster, budget=Budget(steps_for(fields)))
    if not is_in_scope(handler, replace(before, request=request.about(old, None))):
        return findings  # The update makes it a gang, so all that is wrong with it is new.
    existing = verdict_on(handler, old, fields, under_owners_policies(before, owner)).findings
    if not is_same_spec(old, obj):  # What cannot be measured may have grown.
        existing = tuple(each for each in existing if not is_unmeasured(each))
    return in_order(_tolerate_existing(findings, existing))


def only_limits_deny(findings: Iterable[Finding], registry: Registry) -> tuple[Finding, ...]:
    return in_order(f if registry.rules[f.rule].is_limit else f.as_warning() for f in findings)


def _tolerate_existing(findings: Iterable[Finding], before: Iterable[Finding]) -> list[Finding]:
    """Turn the errors of an UPDATE into warnings, unless they are new or worse."""
    worst: dict[tuple[object, ...], int] = {}
    for finding in before:
        worst[_identity(finding)] = max(finding.excess, worst.get(_identity(finding), 0))
    return [
        finding.as_warning()
        if finding.excess <= worst.get(_identity(finding), finding.excess - 1)
        else finding
        for finding in findings
    ]


def _identity(finding: Finding) -> tuple[object, ...]:
    is_error = finding.severity == "error" or finding.audited
    return finding.rule, finding.policy, finding.path, finding.offender, is_error
