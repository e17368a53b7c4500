"""Running the rules on a subject, and deciding what each problem leads to."""

import dataclasses
from collections.abc import Iterable

from webhook.engine.interfaces import Context, Doubted, Subject
from webhook.kube.fields import Malformed, dotted
from webhook.model.finding import Finding, Problem, Skipped, Unknown
from webhook.policy import consequences
from webhook.policy.consequences import Consequence
from webhook.rules.limits import unmeasurable
from webhook.rules.registry import CHECKS, Rule
from webhook.rules.values import STRUCTURE_INVALID
from webhook.structs import Struct, replace

_ORDER = {"error": 0, "warning": 1, "info": 2}


class Judgement(Struct, frozen=True):
    findings: tuple[Finding, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    unmeasured: Problem | None = None  # A value that kept a limit from being checked.


def judge(subject: Subject, context: Context) -> Judgement:
    problems: list[tuple[Rule, Problem]] = []
    skipped: list[Skipped] = []
    unmeasured = None
    has_policies = context.policy.policies or context.policy.undecided
    # The subject has the limits. They spend no steps, so a spent budget never skips them.
    for each in (*subject.parts, *subject.gangs, subject):
        part, doubt = each.part if type(each) is Doubted else each, getattr(each, "doubt", "")
        for rule, check in CHECKS.get(type(part), ()):
            if rule.is_limit and not has_policies:
                continue
            try:
                for problem in check(part, context):
                    problems.append((rule, _doubted(problem, rule, doubt) if doubt else problem))
            except Unknown as unknown:
                skipped.append(Skipped(rule.id, str(unknown)))
            except Malformed as malformed:
                problems.append((STRUCTURE_INVALID, as_problem(malformed)))
                unmeasured = problems[-1][1] if rule.is_limit else unmeasured
    return Judgement(weigh(problems, subject, context), tuple(dict.fromkeys(skipped)), unmeasured)


def with_limits_broken(
    judgement: Judgement, cause: Problem, subject: Subject, context: Context
) -> Judgement:
    """A gang that cannot be measured breaks the limits that bind it, however soft its fault is."""
    if any(finding.severity == "error" for finding in judgement.findings):
        return judgement
    broken = [
        finding
        for policy in context.policy.policies
        for finding in weigh(unmeasurable(policy, cause), subject, context)[:1]
    ]
    return replace(judgement, findings=in_order((*judgement.findings, *broken)))


def _doubted(problem: Problem, rule: Rule, doubt: str) -> Problem:
    return replace(problem, certain=False, hint=f"{problem.hint or rule.remedy} {doubt}")


def as_problem(malformed: Malformed) -> Problem:
    return Problem(malformed.at, f"{dotted(malformed.at.path[-1:])} {malformed}")


def weigh(
    problems: Iterable[tuple[Rule, Problem]], subject: Subject, context: Context
) -> tuple[Finding, ...]:
    findings = [_finding(rule, problem, subject, context) for rule, problem in problems]
    return in_order(filter(None, findings)) if findings else ()


def in_order(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Put errors first and drop repeats, since two roles or two schedulers can share a fault."""
    first: dict[tuple[object, ...], Finding] = {}
    for each in sorted(findings, key=lambda finding: _ORDER[finding.severity]):
        first.setdefault((each.rule, each.path, each.message, each.policy, each.offender), each)
    return tuple(first.values())


def _finding(rule: Rule, problem: Problem, subject: Subject, context: Context) -> Finding | None:
    outcome: Consequence | None
    if rule.is_fixed:
        outcome = Consequence(rule.severity, problem.policy)
    elif rule.is_limit:
        outcome = consequences.of_limit(rule.id, problem.policy, context.policy)
    else:
        outcome = consequences.of_builtin(
            rule.id, rule.severity, problem.policy, rule.raised_by, context.policy
        )
    if outcome is None:
        return None
    severity, audited = outcome.severity, outcome.audited
    is_doubtful = not problem.certain or (rule.needs_job and subject.is_template)
    if is_doubtful and (severity == "error" or audited):
        severity, audited = "warning", False

    at, message, offender = problem.at, problem.message, problem.offender
    if at.origin:  # The fault lies in another object, and the finding must be on this one.
        message += f" (in {at.origin}, at {dotted(at.path)})"
        offender += f" {at.origin} {dotted(at.path)}"
    hint = f"Waived: {outcome.waived_for}" if outcome.waived_for else problem.hint or rule.remedy
    if severity == "error" and context.policy.expired:
        hint += consequences.expiry_note(rule.id, rule.is_limit, outcome.policy, context.policy)
    path = subject.link if at.origin else at.path
    return Finding(
        rule.id, severity, path, message, hint, outcome.policy, audited, offender, problem.excess
    )


def tolerate_existing(findings: Iterable[Finding], before: Iterable[Finding]) -> list[Finding]:
    """Turn the errors of an UPDATE into warnings, unless they are new or worse."""
    worst: dict[tuple[object, ...], int] = {}
    for finding in before:
        worst[_identity(finding)] = max(finding.excess, worst.get(_identity(finding), 0))
    return [
        as_warning(finding)
        if finding.excess <= worst.get(_identity(finding), finding.excess - 1)
        else finding
        for finding in findings
    ]


def as_warning(finding: Finding) -> Finding:
    if finding.audited:  # It would not have been denied either.
        return dataclasses.replace(finding, audited=False)
    return (
        dataclasses.replace(finding, severity="warning") if finding.severity == "error" else finding
    )


def _identity(finding: Finding) -> tuple[object, ...]:
    is_error = finding.severity == "error" or finding.audited
    return finding.rule, finding.policy, finding.path, finding.offender, is_error
