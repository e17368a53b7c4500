"""The review. It does no I/O and reads no clock, so the server and the CLI cannot disagree."""

import dataclasses
from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

from webhook.capacity.budget import Budget
from webhook.cluster.state import ClusterState, Lookups
from webhook.engine.interfaces import Completion, Context, Handler, Subject
from webhook.engine.judging import (
    Judgement,
    as_problem,
    as_warning,
    in_order,
    judge,
    tolerate_existing,
    weigh,
    with_limits_broken,
)
from webhook.kube.fields import Field, Json, Malformed
from webhook.kube.kinds import Kind, Ref, group_and_kind, ref_of
from webhook.kube.patch import diff, get, update
from webhook.kube.updates import is_being_deleted, is_bookkeeping
from webhook.model import annotations
from webhook.model.finding import Finding, Problem, Skipped
from webhook.model.request import Request, Settings
from webhook.policy.matching import UNCOVERED, coverage_of
from webhook.policy.model import Policy
from webhook.policy.schema import GANG_POLICY
from webhook.registry import HANDLERS, REGISTRY
from webhook.rules.annotations import Annotations
from webhook.rules.limits import UNSTATED
from webhook.rules.registry import RULES, Rule
from webhook.rules.size import MOST_FIELDS, TOO_LARGE, fields_in, steps_for, too_large
from webhook.rules.topology import LevelChoice
from webhook.rules.values import STRUCTURE_INVALID
from webhook.structs import Struct, field, replace

# All annotations of an object share 256 KiB, and ours must never be what overflows them.
_MOST_STORED_WARNINGS = 16
_LONGEST_STORED_WARNING = 512
_ANNOTATIONS = ("metadata", "annotations")


class Environment(Struct, frozen=True):
    """What an object is reviewed against."""

    cluster: ClusterState = field(default_factory=ClusterState)
    policies: tuple[Policy, ...] = ()
    settings: Settings = field(default_factory=Settings)
    # Where some of `cluster` is only the last good copy, this is the part that is known to be
    # current. Completion and limits use the copy, and the other rules rest on this alone.
    current: ClusterState | None = None


class Result(NamedTuple):
    object: Json  # After mutation. It shares what did not change with the request's object.
    patch: list[Json]
    findings: tuple[Finding, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    subject: Subject = Subject()
    # References that a live read could settle, and those that were found.
    unresolved: frozenset[Ref] = frozenset()
    consulted: frozenset[Ref] = frozenset()
    gaps: tuple[str, ...] = ()  # Why a policy or a required level could not be applied.

    @property
    def allowed(self) -> bool:
        return not any(finding.severity == "error" for finding in self.findings)


def handler_for(obj: object) -> Handler | None:
    """Return None for a kind that passes untouched."""
    return HANDLERS.get(group_and_kind(obj))


def describes_gangs(kind: Kind) -> bool:
    """Return whether a gang is read from stored objects of this kind, as from a runtime."""
    return (kind.group, kind.name) in HANDLERS and bool(kind.trim) and kind is not GANG_POLICY


def mutate(request: Request, environment: Environment, today: date) -> Result:
    """Complete the object. This never denies, and warns only about its own changes."""
    return _run(request, environment, today, mutating=True, validating=False)


def validate(request: Request, environment: Environment, today: date) -> Result:
    """Judge the object as it is."""
    return _run(request, environment, today, mutating=False, validating=True)


def review(request: Request, environment: Environment, today: date) -> Result:
    """Complete the object and then judge it, as the API server does with both routes."""
    return _run(request, environment, today, mutating=True, validating=True)


def examine(request: Request, environment: Environment, today: date) -> Result:
    """Judge a stored object as it is, even one that is never reviewed, and excuse nothing."""
    handler, obj = HANDLERS[group_and_kind(request.object)], request.object
    context = context_of(dataclasses.replace(request, old_object=obj), environment, today)
    context = replace(context, is_settled=bool(get(obj, (*_ANNOTATIONS, annotations.MIN_MEMBER))))
    subject, judgement = _judge_object(handler, obj, fields_in(obj), context)
    return Result(obj, [], judgement.findings, judgement.skipped, subject)


def _run(
    request: Request, environment: Environment, today: date, *, mutating: bool, validating: bool
) -> Result:
    obj, old = request.object, request.old_object
    handler = handler_for(obj)
    if handler is None or (old is not None and is_being_deleted(old, obj)):
        return Result(obj, [])
    context = context_of(request, environment, today)

    if not is_in_scope(handler, context):
        return Result(obj, [])
    completion, size = None, fields_in(obj)
    steps = steps_for(size)
    context = replace(context, budget=Budget(steps))
    if mutating and context.policy.mutates and not is_being_deleted(obj) and size <= MOST_FIELDS:
        completion = _complete(handler, obj, context)
    obj, problems, known_subject = completion or (obj, (), None)
    context = replace(context, budget=Budget(steps))  # As when the other route is called by itself.
    notes = _as_notes(problems, context) if problems else ()
    is_recorded = handler.scope.is_core or get(obj, (*_ANNOTATIONS, annotations.MIN_MEMBER))
    stores_warnings = (
        completion and handler.keeps_warnings and is_recorded and old is None and steps
    )
    subject, judgement = Subject(), Judgement()
    gaps: tuple[str, ...] = ()
    if validating or stores_warnings:
        size = size if obj is request.object else fields_in(obj)
        subject, judgement = _judge_object(handler, obj, size, context, known_subject)
        gaps = _gaps(subject, judgement, context)
        if environment.current is not None:
            judgement = _on_current_state(judgement, handler, obj, context, environment.current)
        judgement = replace(
            judgement, findings=_excused(judgement.findings, handler, obj, context, environment)
        )
    everything = in_order((*judgement.findings, *notes)) if notes else judgement.findings
    if stores_warnings:
        obj = _with_warnings(obj, everything)
    return Result(
        obj,
        diff(request.object, obj),
        everything if validating else notes,
        judgement.skipped if validating else (),
        subject,
        frozenset(context.cluster.unresolved),
        frozenset(context.cluster.consulted),
        gaps,
    )


def _gaps(subject: Subject, judgement: Judgement, context: Context) -> tuple[str, ...]:
    skipped = (each for each in judgement.skipped if RULES[each.rule].is_limit)
    gaps = [each.reason for each in skipped if each.reason != UNSTATED]
    gaps += [part.unknown for part in subject.parts if type(part) is LevelChoice and part.unknown]
    if context.policy.undecided and subject.gangs:
        gaps.insert(0, "a policy selects by the namespace's labels, which are not known")
    return tuple(gaps)


def _on_current_state(
    on_copy: Judgement, handler: Handler, obj: Json, context: Context, current: ClusterState
) -> Judgement:
    size, cluster = fields_in(obj), context.cluster.over(current)
    careful = replace(context, cluster=cluster, budget=Budget(steps_for(size)))
    _, others = _judge_object(handler, obj, size, careful)
    findings = [each for each in on_copy.findings if RULES[each.rule].is_limit]
    findings += [each for each in others.findings if not RULES[each.rule].is_limit]
    skipped = [each for each in on_copy.skipped if RULES[each.rule].is_limit]
    skipped += [each for each in others.skipped if not RULES[each.rule].is_limit]
    return Judgement(in_order(findings), tuple(skipped))


def context_of(request: Request, environment: Environment, today: date) -> Context:
    handler, cluster = handler_for(request.object), Lookups(environment.cluster)
    namespace, policies = request.namespace, environment.policies
    if handler:
        namespace = ref_of(handler.kind, request.object, namespace).namespace
    if handler and handler.kind is GANG_POLICY:  # No policy can relax the checks on policies.
        policies = ()
    try:
        coverage = coverage_of(Field(request.object), namespace, policies, cluster, today)
    except Malformed:  # The API server refuses such metadata before it calls a webhook.
        coverage = UNCOVERED
    return Context(
        request,
        namespace,
        cluster,
        environment.settings,
        policies,
        coverage,
        today,
        REGISTRY,
        Budget(),
    )


def is_in_scope(handler: Handler, context: Context) -> bool:
    """A gang is judged once, at the top, so what controllers make of it is left alone."""
    scope, request = handler.scope, context.request
    if scope.is_core:
        return True
    if context.is_by_controller and (scope.trusts_creator or request.old_object is not None):
        return False
    try:
        return scope.includes(Field(request.object), context)
    except Malformed:  # The review will say what is wrong.
        return True


def _complete(handler: Handler, obj: Json, context: Context) -> Completion | None:
    try:
        return handler.complete(_checked(obj), context) if handler.complete else None
    except Malformed:  # Mutation comes before the schema check, which is about to refuse this.
        return None


def _as_notes(problems: Iterable[tuple[str, Problem]], context: Context) -> tuple[Finding, ...]:
    findings = weigh(((RULES[rule], problem) for rule, problem in problems), Subject(), context)
    return tuple(as_warning(finding) for finding in findings)


def _checked(obj: Json) -> Field:
    checked = Field(obj)
    checked["metadata", "labels"].strings()
    checked["metadata", "annotations"].strings()
    return checked


def _judge_object(
    handler: Handler, obj: Json, size: int, context: Context, subject: Subject | None = None
) -> tuple[Subject, Judgement]:
    subject, judgement = _read_and_judge(handler, obj, size, context, subject)
    if not context.policy.policies or not handler.is_limited:
        return subject, judgement
    cause = judgement.unmeasured or _unknown_size(subject, context)
    return subject, with_limits_broken(judgement, cause, subject, context) if cause else judgement


def _read_and_judge(
    handler: Handler, obj: Json, size: int, context: Context, subject: Subject | None
) -> tuple[Subject, Judgement]:
    try:
        if size > MOST_FIELDS:
            return _unread(TOO_LARGE, too_large(), context)
        subject = subject or handler.read(_checked(obj), context)
    except Malformed as malformed:
        return _unread(STRUCTURE_INVALID, as_problem(malformed), context)
    written = Annotations(Field(obj)["metadata", "annotations"])
    return subject, judge(replace(subject, parts=(*subject.parts, written)), context)


def _unread(rule: Rule, problem: Problem, context: Context) -> tuple[Subject, Judgement]:
    return Subject(), Judgement(weigh([(rule, problem)], Subject(), context), unmeasured=problem)


def _unknown_size(subject: Subject, context: Context) -> Problem | None:
    """A runtime that nobody gave to `check` may well exist, so that is only skipped."""
    reason = next((gang.unknown_reason for gang in subject.gangs if gang.unknown_reason), "")
    cluster = context.cluster
    missing = (ref.kind for ref in cluster.unresolved if describes_gangs(ref.kind))
    if not reason or subject.is_template or not all(cluster[kind].complete for kind in missing):
        return None
    return Problem(Field(None, subject.link), reason)


def _excused(
    findings: tuple[Finding, ...],
    handler: Handler,
    obj: Json,
    context: Context,
    environment: Environment,
) -> tuple[Finding, ...]:
    """Errors become warnings where a denial would reach nobody, or trap the object."""
    if not any(finding.severity == "error" or finding.audited for finding in findings):
        return findings
    request, old = context.request, context.request.old_object
    is_controller = handler.scope.is_core and context.is_by_controller
    if is_controller or (old is not None and is_bookkeeping(old, obj)):
        return in_order(as_warning(finding) for finding in findings)
    if old is None:
        return findings
    before = context_of(dataclasses.replace(request, object=old), environment, context.today)
    size = fields_in(old)
    # It looks into the same cluster, since its misses count too.
    before = replace(before, cluster=context.cluster, budget=Budget(steps_for(size)))
    if not is_in_scope(
        handler, replace(before, request=dataclasses.replace(before.request, old_object=None))
    ):
        return findings  # The update makes it a gang, so all that is wrong with it is new.
    _, of_old = _judge_object(handler, old, size, before)
    return in_order(tolerate_existing(findings, of_old.findings))


def _with_warnings(obj: Json, findings: Iterable[Finding]) -> Json:
    warnings = [f.sentence[:_LONGEST_STORED_WARNING] for f in findings if f.severity == "warning"]
    stored = annotations.encode(warnings[:_MOST_STORED_WARNINGS]) if warnings else None
    return update(obj, _ANNOTATIONS, {annotations.ADMISSION_WARNINGS: stored})
