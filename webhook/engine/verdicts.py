"""Reading one version of an object, and judging it."""

from webhook.capacity.budget import Budget
from webhook.cluster.state import ClusterState
from webhook.contracts import Context, Handler, Subject
from webhook.engine.judging import Judgement, as_problem, in_order, judge, weigh, with_limits_broken
from webhook.kube.fields import Field, Json, Malformed
from webhook.model.finding import Finding, Problem, Rule, Skipped
from webhook.model.topology import LevelChoice
from webhook.rules.annotations import Annotations
from webhook.rules.limits import UNSTATED
from webhook.rules.size import MOST_FIELDS, TOO_LARGE, fields_in, steps_for, too_large
from webhook.rules.values import STRUCTURE_INVALID
from webhook.structs import Struct, replace


class Verdict(Struct, frozen=True):
    subject: Subject = Subject()
    findings: tuple[Finding, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    gaps: tuple[str, ...] = ()  # Why a policy or a required level could not be applied.


def with_sound_metadata(obj: Json) -> Field:
    """Raise `Malformed` here, so that no reader has to expect a label that is not text."""
    checked = Field(obj)
    checked["metadata", "labels"].strings()
    checked["metadata", "annotations"].strings()
    return checked


def verdict_on(
    handler: Handler, obj: Json, fields: int, context: Context, subject: Subject | None = None
) -> Verdict:
    """`subject` is given where the object has been read already."""
    subject, judgement = _read_and_judge(handler, obj, fields, context, subject)
    if context.policy.policies and handler.is_limited:
        cause = judgement.unmeasured or _unknown_size(subject, context) or judgement.unread_amount
        judgement = with_limits_broken(judgement, cause, subject, context) if cause else judgement
    return Verdict(subject, judgement.findings, judgement.skipped)


def _read_and_judge(
    handler: Handler, obj: Json, fields: int, context: Context, subject: Subject | None
) -> tuple[Subject, Judgement]:
    if fields > MOST_FIELDS:
        return _unread(TOO_LARGE, too_large(), context)
    try:
        subject = subject or handler.read(with_sound_metadata(obj), context)
    except Malformed as malformed:
        return _unread(STRUCTURE_INVALID, as_problem(malformed), context)
    written = Annotations(Field(obj)["metadata", "annotations"])
    return subject, judge(replace(subject, parts=(*subject.parts, written)), context)


def _unread(rule: Rule, problem: Problem, context: Context) -> tuple[Subject, Judgement]:
    return Subject(), Judgement(weigh([(rule, problem)], Subject(), context), unmeasured=problem)


def _unknown_size(subject: Subject, context: Context) -> Problem | None:
    """A runtime that nobody gave to `check` may well exist, so that is only skipped."""
    reason = next((gang.unknown_reason for gang in subject.gangs if gang.unknown_reason), "")
    cluster, describes_gangs = context.cluster, context.registry.describes_gangs
    templates = (ref.kind for ref in cluster.unresolved if describes_gangs(ref.kind))
    missing = (kind for kind in templates if kind not in context.registry.gang_kinds)  # No owners.
    if not reason or subject.is_template or not all(cluster[kind].complete for kind in missing):
        return None
    return Problem(Field(None, subject.link), reason)


def gaps_in(verdict: Verdict, context: Context) -> tuple[str, ...]:
    skipped = (each for each in verdict.skipped if context.registry.rules[each.rule].is_limit)
    gaps = [each.reason for each in skipped if each.reason != UNSTATED]
    gaps += [each.unknown for each in verdict.subject.parts_of(LevelChoice) if each.unknown]
    if context.policy.undecided and verdict.subject.gangs:
        gaps.insert(0, "a policy selects by the namespace's labels, which are not known")
    return tuple(gaps)


def on_current_state(
    on_copy: Verdict, handler: Handler, obj: Json, context: Context, current: ClusterState
) -> Verdict:
    """Keep what the limits say on a stale copy, and show the other rules only what is current."""
    fields, cluster, rules = fields_in(obj), context.cluster.over(current), context.registry.rules
    careful = replace(context, cluster=cluster, budget=Budget(steps_for(fields)))
    others = verdict_on(handler, obj, fields, careful)
    findings = [each for each in on_copy.findings if rules[each.rule].is_limit]
    findings += [each for each in others.findings if not rules[each.rule].is_limit]
    skipped = [each for each in on_copy.skipped if rules[each.rule].is_limit]
    skipped += [each for each in others.skipped if not rules[each.rule].is_limit]
    return replace(on_copy, findings=in_order(findings), skipped=tuple(skipped))
