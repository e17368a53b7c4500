"""The review. It does no I/O and reads no clock, so the server and the CLI cannot disagree."""

from datetime import date

from webhook.capacity.budget import Budget
from webhook.contracts import Completion, Context, Handler, Subject
from webhook.definitions.schema import EVERY_GANG_KIND
from webhook.engine.children import as_child, is_completed, redirected, under_owners_policies
from webhook.engine.environment import Environment, context_of
from webhook.engine.excusing import excused, is_in_scope
from webhook.engine.judging import in_order, weigh, without_needless
from webhook.engine.owners import Owner, owner_of
from webhook.engine.verdicts import (
    Verdict,
    gaps_in,
    on_current_state,
    verdict_on,
    with_sound_metadata,
)
from webhook.kube.fields import Field, Json, Malformed
from webhook.kube.kinds import Ref, group_and_kind
from webhook.kube.patch import diff, get, update
from webhook.kube.updates import is_being_deleted, is_winding_up
from webhook.model import annotations
from webhook.model.finding import Finding, Skipped
from webhook.model.request import Request
from webhook.rules.matching import matched
from webhook.rules.referents import relied_on
from webhook.rules.size import MOST_FIELDS, fields_in, steps_for
from webhook.structs import Struct, replace

# All annotations of an object share 256 KiB, and ours must never be what overflows them.
_MOST_STORED_WARNINGS = 16
_LONGEST_STORED_WARNING = 512
_ANNOTATIONS = ("metadata", "annotations")
_VOUCHING = (annotations.RUNTIME, annotations.DEVICES)


class Result(Struct, frozen=True):
    object: Json  # After mutation. It shares what did not change with the request's object.
    patch: list[Json]
    findings: tuple[Finding, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    subject: Subject = Subject()
    # References that a live read could settle, and those that were found.
    unresolved: frozenset[Ref] = frozenset()
    consulted: frozenset[Ref] = frozenset()
    gaps: tuple[str, ...] = ()  # Why a policy or a required level could not be applied.
    # The objects on which a limit depends, and which a tenant may be changing at this moment.
    relied: frozenset[Ref] = frozenset()
    is_passed_over: bool = False  # It was not reviewed, as a plain Job is not.

    @property
    def allowed(self) -> bool:
        return not any(finding.severity == "error" for finding in self.findings)


class _Review(Struct, frozen=True):
    """A request that gangkeeper has a say in."""

    handler: Handler
    context: Context
    environment: Environment
    fields: int  # The size of the object as it arrived.
    owner: Owner | None  # None: the object is judged by itself.
    is_fitted: bool = True

    def step_context(self) -> Context:
        """Each step has a budget of its own, so it does the same whichever route runs it."""
        budget = Budget(steps_for(self.fields) if self.is_fitted else 0)
        return replace(self.context, budget=budget, is_child=self.owner is not None)


def mutate(request: Request, environment: Environment, today: date) -> Result:
    """Complete the object. This denies nothing, and warns only about its own changes.

    It runs the rules too if the record depends on them, since only a mutation can write.
    """
    if (under_way := _begin(request, environment, today)) is None:
        return _untouched(request, environment)
    under_way, completion = _complete_as_queued(under_way)
    notes = _as_findings(completion, under_way.context)
    obj, verdict = _completed(completion, under_way), Verdict()
    if _keeps_warnings(completion, under_way) or _vouches(completion, under_way):
        verdict = _judge(under_way, completion)
        obj = _with_verdict(completion, in_order((*verdict.findings, *notes)), under_way)
    return _result(under_way, obj, replace(verdict, findings=notes, skipped=()))


def validate(request: Request, environment: Environment, today: date) -> Result:
    """Judge the object as it is."""
    if (under_way := _begin(request, environment, today)) is None:
        return _untouched(request, environment)
    return _result(under_way, request.object, _judge(under_way, None))


def measure(request: Request, environment: Environment, today: date) -> Result:
    """Validate for the sake of the limits, and so spend no step on fit."""
    if (under_way := _begin(request, environment, today)) is None:
        return _untouched(request, environment)
    return _result(under_way, request.object, _judge(replace(under_way, is_fitted=False), None))


def review(request: Request, environment: Environment, today: date) -> Result:
    """Complete the object and then judge it, as the API server does with both routes."""
    if (under_way := _begin(request, environment, today)) is None:
        return _untouched(request, environment)
    under_way, completion = _complete_as_queued(under_way)
    notes = _as_findings(completion, under_way.context)
    verdict = _judge(under_way, completion)
    if notes:
        verdict = replace(verdict, findings=in_order((*verdict.findings, *notes)))
    return _result(under_way, _with_verdict(completion, verdict.findings, under_way), verdict)


def examine(request: Request, environment: Environment, today: date) -> Result:
    """Judge a stored object as it is, even one that is never reviewed, and excuse nothing."""
    obj = request.object
    handler = environment.registry.handlers[group_and_kind(obj)]
    context = context_of(request.about(obj, obj), environment, today)
    context = replace(context, is_settled=bool(get(obj, (*_ANNOTATIONS, annotations.MIN_MEMBER))))
    verdict = verdict_on(handler, obj, fields_in(obj), context)
    return Result(obj, [], without_needless(verdict.findings), verdict.skipped, verdict.subject)


def _untouched(request: Request, environment: Environment) -> Result:
    """We are sent only the kinds that are registered, so the cache may just lack a GangKind."""
    obj = request.object
    if environment.registry.kind_of(obj) or "." not in group_and_kind(obj)[0]:
        return Result(obj, [], is_passed_over=True)
    gap = "no GangKind is known to describe the object"
    return Result(obj, [], unresolved=frozenset([EVERY_GANG_KIND]), gaps=(gap,))


def _begin(request: Request, environment: Environment, today: date) -> _Review | None:
    """Return None for a request that passes untouched."""
    obj, old = request.object, request.old_object
    handler = environment.registry.handler_for(obj)
    if handler is None or (old is not None and is_winding_up(old, obj)):
        return None
    context = context_of(request, environment, today)
    if not is_in_scope(handler, context):
        return None
    return _Review(handler, context, environment, fields_in(obj), owner_of(handler, context))


def _complete_as_queued(under_way: _Review) -> tuple[_Review, Completion | None]:
    """The queue that we write decides which policies match, and so which other defaults apply."""
    completion, context = _complete(under_way), under_way.context
    may_write_queue = context.policy.default_queue or context.request.old_object is not None
    if completion and may_write_queue and any(each.gang_match.queues for each in context.policies):
        queued = Field(completion.object)
        rematched = matched(context.about(queued), queued)
        if rematched.policy != context.policy:
            under_way = replace(under_way, context=rematched)
            return under_way, _complete(under_way)
    return under_way, completion


def _complete(under_way: _Review) -> Completion | None:
    """Return None where the object may not be changed, or cannot be read."""
    complete, context = under_way.handler.complete, under_way.context
    obj = context.request.object
    if not (complete and context.policy.mutates):
        return None
    if under_way.owner and not is_completed(under_way.handler, under_way.owner, context):
        return None
    if is_being_deleted(obj) or under_way.fields > MOST_FIELDS:
        return None
    try:
        return complete(with_sound_metadata(obj), under_way.step_context())
    except Malformed:  # Mutation comes before the schema check, which is about to refuse this.
        return None


def _as_findings(completion: Completion | None, context: Context) -> tuple[Finding, ...]:
    if not (completion and completion.notes):
        return ()
    findings = weigh(((each.rule, each.problem) for each in completion.notes), Subject(), context)
    return tuple(finding.as_warning() for finding in findings)


def _judge(under_way: _Review, completion: Completion | None) -> Verdict:
    """Run the rules on the completed object, and then excuse what must not be denied."""
    handler, environment, owner = under_way.handler, under_way.environment, under_way.owner
    context = under_owners_policies(under_way.step_context(), owner)
    obj, fields = context.request.object, under_way.fields
    if completion and completion.object is not obj:
        obj, fields = completion.object, fields_in(completion.object)
    verdict = verdict_on(handler, obj, fields, context, completion.subject if completion else None)
    verdict = replace(verdict, gaps=gaps_in(verdict, context))
    if environment.current is not None:
        verdict = on_current_state(verdict, handler, obj, context, environment.current)
    findings = as_child(verdict, owner, context) if owner else verdict.findings
    findings = excused(findings, handler, obj, context, environment, owner)
    if moved := redirected(verdict, handler, context):
        findings = in_order((*moved, *findings))
    return replace(verdict, findings=without_needless(findings))


def _keeps_warnings(completion: Completion | None, under_way: _Review) -> bool:
    """A very large object is read only once, and so gets none."""
    is_new = under_way.context.request.old_object is None
    if not (completion and is_new and steps_for(under_way.fields)):
        return False
    return under_way.handler.keeps_warnings(completion.object)


def _completed(completion: Completion | None, under_way: _Review) -> Json:
    """A child gets no record, and may not bring one that would vouch for its claims."""
    obj = under_way.context.request.object
    if completion or not (under_way.owner and under_way.context.policy.mutates):
        return completion.object if completion else obj
    return update(obj, _ANNOTATIONS, {annotations.DEVICES: None})


def _vouches(completion: Completion | None, under_way: _Review) -> bool:
    """Return whether a new record says that the limits have passed a runtime or a claim."""
    context = under_way.context
    if not (completion and context.request.old_object is None and context.policy.has_limits):
        return False
    return any(get(completion.object, (*_ANNOTATIONS, key)) for key in _VOUCHING)


def _with_verdict(
    completion: Completion | None, findings: tuple[Finding, ...], under_way: _Review
) -> Json:
    obj = _completed(completion, under_way)
    if _keeps_warnings(completion, under_way):
        said = [f.sentence[:_LONGEST_STORED_WARNING] for f in findings if f.severity == "warning"]
        stored = annotations.encode(said[:_MOST_STORED_WARNINGS]) if said else None
        obj = update(obj, _ANNOTATIONS, {annotations.ADMISSION_WARNINGS: stored})
    rules = under_way.context.registry.rules
    is_over = any(each.severity == "error" and rules[each.rule].is_limit for each in findings)
    # The replica that validates may see another runtime or claim, and admit the job even so.
    if is_over and _vouches(completion, under_way):
        return update(obj, _ANNOTATIONS, dict.fromkeys(_VOUCHING))
    return obj


def _result(under_way: _Review, obj: Json, verdict: Verdict) -> Result:
    context, relied = under_way.context, relied_on(under_way.context)
    return Result(
        obj,
        diff(context.request.object, obj),
        verdict.findings,
        verdict.skipped,
        verdict.subject,
        relied | context.cluster.unresolved,  # A limit must not rest on a copy.
        frozenset(context.cluster.consulted),
        verdict.gaps,
        relied,
    )
