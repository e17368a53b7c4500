"""Answering one POST to /mutate or /validate."""

import time
from collections.abc import Callable
from datetime import UTC, date, datetime
from functools import partial

import structlog

from webhook.contracts import Registry
from webhook.engine import admission as engine
from webhook.engine.admission import Result
from webhook.engine.environment import Environment
from webhook.engine.referents import held_against_jobs
from webhook.kube.kinds import Kind, ref_of
from webhook.model.request import Request
from webhook.model.wording import printable
from webhook.server.admission import (
    Call,
    NotAReview,
    answer,
    denial_of_excess,
    denial_of_unreadable,
    read_call,
)
from webhook.server.metrics import REFUSALS, count_review
from webhook.server.ordering import Write
from webhook.server.replies import Reply, refusal
from webhook.server.scaling import validate_scale
from webhook.server.sources import NotReady, StateSource
from webhook.server.turns import Busy, Turn, Turns, sender_of, tenant_of, tenant_user


def _validate(request: Request, environment: Environment, today: date) -> Result:
    own = engine.validate(request, environment, today)
    return held_against_jobs(own, request, environment, today)


STEPS: dict[str, Callable[[Request, Environment, date], Result]] = {
    "/mutate": engine.mutate,
    "/validate": _validate,
}
_SCALE_STEPS = {"/validate": validate_scale}

_LONGEST_NAME = 253

log = structlog.get_logger()


def reply_to(route: str, body: bytes, source: StateSource, turns: Turns) -> Reply:
    started, sender = time.perf_counter(), sender_of(body)
    try:
        with turns.under_way(tenant_of(sender), len(body)) as turn:
            return _reviewed(route, body, source, turn, started)
    except Busy as busy:
        REFUSALS.labels(429).inc()
        user, namespace = _name(sender.user_info.username), _name(sender.namespace)
        log.warning("too many reviews", user=user, namespace=namespace)
        return Reply(200, denial_of_excess(sender.uid, str(busy)))


def _reviewed(route: str, body: bytes, source: StateSource, turn: Turn, started: float) -> Reply:
    try:
        with turn():
            call = read_call(body, source.registry())
    except NotAReview as error:
        denial = denial_of_unreadable(body, str(error), source.registry())
        return Reply(200, denial) if denial else refusal(400, str(error))
    request, steps = call.request, _SCALE_STEPS if call.is_scale else STEPS
    if not (request and (step := steps.get(route))):
        return Reply(200, answer(call, None))
    today = datetime.now(UTC).date()

    def review(environment: Environment) -> Result:
        with turn():
            return step(request, environment, today)

    try:
        result = source.run(review, _write_of(route, call, source.registry()))
        if call.is_scale and result.object is request.object:
            raise NotReady("the job that is being scaled cannot be read")
        answered = answer(call, result)
    except NotReady as error:
        return refusal(503, str(error))
    except Busy:
        raise
    except Exception:
        # Not a denial: only an HTTP error lets the registration's failurePolicy decide.
        log.exception("review failed", uid=_name(call.uid), route=route)
        return refusal(500, f"internal error in the review with uid {_name(call.uid)}")
    seconds = time.perf_counter() - started
    registry = source.registry()  # The review may have brought the object's GangKind.
    kind = registry.kind_of(request.object)
    if not (kind and (kind.named_by or registry.handler_for(request.object))):
        return Reply(200, answered)
    return Reply(200, answered, partial(_record, route, call, kind, result, seconds))


def _write_of(route: str, call: Call, registry: Registry) -> Write | None:
    assert call.request
    obj, namespace = call.request.object, call.request.namespace
    kind = registry.kind_of(obj) if route == "/validate" and not call.is_dry_run else None
    user = _name(tenant_user(call.request.user))
    return Write(ref_of(kind, obj, namespace), call.version, user) if kind else None


def _record(route: str, call: Call, kind: Kind, result: Result, seconds: float) -> None:
    """Names and rule ids only: a job's body holds its owner's source code."""
    assert call.request
    count_review(route, kind, result, seconds)
    ref = ref_of(kind, call.request.object, call.request.namespace)
    log.info(
        "review",
        uid=_name(call.uid),
        route=route,
        operation=call.operation,
        dry_run=call.is_dry_run,
        resource=kind.resource,
        namespace=_name(ref.namespace),
        name=_name(ref.name),
        user=_name(call.request.user),
        allowed=result.allowed,
        patched=bool(result.patch),
        rules=list({each.rule: None for each in result.findings}),
        audited=list({each.rule: None for each in result.findings if each.audited}),
        seconds=round(seconds, 6),
    )


def _name(text: str) -> str:
    """Mutation comes before the API server has checked that a name is one."""
    return printable(text[:_LONGEST_NAME])
