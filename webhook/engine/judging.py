"""Running the rules on a subject, and deciding what each problem leads to."""

from collections.abc import Iterable
from functools import partial
from itertools import chain

from webhook.capacity.budget import OverBudget
from webhook.contracts import Context, Doubted, Subject
from webhook.kube.fields import Malformed, dotted
from webhook.model.finding import Finding, Problem, Rule, Skipped, Unknown
from webhook.model.gang import Gang
from webhook.model.wording import quoted
from webhook.policy import consequences
from webhook.policy.consequences import Consequence
from webhook.rules.limits import LIMIT_QUEUE, UNMEASURED, UNSTATED_OFFENDER
from webhook.rules.size import FIT_SKIPPED, NOT_FITTED
from webhook.rules.unmeasured import unmeasurable
from webhook.rules.values import STRUCTURE_INVALID
from webhook.structs import Part, Struct, replace

_ORDER = {"error": 0, "warning": 1, "info": 2}


class Judgement(Struct, frozen=True):
    findings: tuple[Finding, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    unmeasured: Problem | None = None  # A value that kept a limit from being checked.
    unread_amount: Problem | None = None  # One that only the limits on resources would count.


def judge(subject: Subject, context: Context) -> Judgement:
    problems: list[tuple[Rule, Problem]] = []
    skipped: list[Skipped] = []
    unmeasured = None
    has_policies = context.policy.policies or context.policy.undecided
    # The limits are checks on the subject. They spend no steps, so a spent budget skips none.
    for each in (*subject.parts, *subject.gangs, subject):
        part, doubted = _with_doubt(each)
        for check in context.registry.checks.get(type(part), ()):
            rule = check.rule
            if (rule.is_limit and not has_policies) or rule in subject.spared:
                continue
            try:
                for problem in check.find(part, context):
                    problems.append(
                        (
                            rule,
                            _doubted(problem, rule, doubted)
                            if doubted and not rule.is_limit
                            else problem,
                        )
                    )
            except Unknown as unknown:
                skipped.append(Skipped(rule.id, str(unknown)))
                problems += [(FIT_SKIPPED, NOT_FITTED)] if isinstance(unknown, OverBudget) else []
            except Malformed as malformed:
                problems.append((STRUCTURE_INVALID, as_problem(malformed)))
                unmeasured = problems[-1][1] if rule.is_limit else unmeasured
    unread = next((problem for rule, problem in problems if rule.hides_amount), None)
    findings = weigh(problems, subject, context)
    return Judgement(findings, tuple(dict.fromkeys(skipped)), unmeasured, unread)


def with_limits_broken(
    judgement: Judgement, cause: Problem, subject: Subject, context: Context
) -> Judgement:
    """A gang that cannot be measured breaks the limits that bind it, however soft its fault is."""
    broken = partial(unmeasurable, cause=cause, only_amounts=cause is judgement.unread_amount)
    found = (weigh(broken(policy), subject, context)[:1] for policy in context.policy.policies)
    return replace(judgement, findings=in_order(chain(judgement.findings, *found)))


def without_needless(findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
    """A value for which the gang is denied need not also be reported as one that is unmeasured.

    Nor is anything else said of a queue that the job may not use, since it is another team's.
    """
    errors = [each for each in findings if each.severity == "error"]
    denied = {each.path for each in errors if not is_unmeasured(each)}
    forbidden = [quoted(e.offender) for e in errors if e.rule == LIMIT_QUEUE.id and e.offender]
    mentions = [f"{word} {name}" for name in forbidden for word in ("queue", "above")]
    return tuple(
        each
        for each in findings
        if not (each.path in denied and is_unmeasured(each))
        if each.rule == LIMIT_QUEUE.id or not any(words in each.message for words in mentions)
    )


def is_unmeasured(finding: Finding) -> bool:
    return finding.message.startswith(UNMEASURED) and finding.offender != UNSTATED_OFFENDER


def _with_doubt(part: Part) -> tuple[Part, Doubted | None]:
    if isinstance(part, Doubted):
        return part.part, part
    return part, Doubted(part, part.doubt) if isinstance(part, Gang) and part.doubt else None


def _doubted(problem: Problem, rule: Rule, doubted: Doubted) -> Problem:
    hint = f"{problem.hint or rule.remedy} {doubted.doubt}"
    return replace(problem, certain=False, hint=hint, effect=doubted.effect or problem.effect)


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
        outcome = consequences.of_limit(rule.id, problem.policy, context.policy, problem.validation)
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
    if rule.is_limit and outcome.policy in context.policy.presumed:
        hint = f"Name the queue on the job itself: until then it may be in any. {hint}"
    if severity == "error" and context.policy.expired:
        hint += consequences.expiry_note(rule.id, rule.is_limit, outcome.policy, context.policy)
    path = subject.link if at.origin else at.path
    return Finding(
        rule.id,
        severity,
        path,
        message,
        hint,
        outcome.policy,
        audited,
        offender,
        problem.excess,
        problem.effect or rule.effect,
        problem.certain,
        problem.validation,
    )
