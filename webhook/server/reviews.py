"""Answering one POST to /mutate or /validate."""

from collections.abc import Callable
from datetime import UTC, date, datetime
from typing import NamedTuple

import orjson
import structlog

from webhook import engine
from webhook.engine import Environment, Result
from webhook.kube.kinds import ref_of
from webhook.model.request import Request
from webhook.server.admission import Call, NotAReview, answer, read_call
from webhook.server.sources import Source

STEPS: dict[str, Callable[[Request, Environment, date], Result]] = {
    "/mutate": engine.mutate,
    "/validate": engine.validate,
}

log = structlog.get_logger()


class Reply(NamedTuple):
    status: int
    body: bytes


def refusal(status: int, reason: str) -> Reply:
    return Reply(status, orjson.dumps({"error": reason}))


async def reply_to(route: str, body: bytes, source: Source) -> Reply:
    try:
        call = read_call(body)
    except NotAReview as error:
        return refusal(400, str(error))
    request = call.request
    if request is None or engine.handler_for(request.object) is None:
        return Reply(200, answer(call, None))
    if not source.is_ready():  # Without its policies, an answer would let anything through.
        return refusal(503, "the cluster state has not been read yet")
    today = datetime.now(UTC).date()
    try:
        result = await source.run(lambda environment: STEPS[route](request, environment, today))
        reply = Reply(200, answer(call, result))
    except Exception:
        # Not a denial: only an HTTP error lets the registration's failurePolicy decide.
        log.exception("review failed", uid=call.uid, route=route)
        return refusal(500, f"internal error in the review with uid {call.uid}")
    _log_decision(route, call, request, result)
    return reply


def _log_decision(route: str, call: Call, request: Request, result: Result) -> None:
    """Names and rule ids only: a job's body holds its owner's source code."""
    handler = engine.handler_for(request.object)
    assert handler
    ref = ref_of(handler.kind, request.object, request.namespace)
    log.info(
        "review",
        uid=call.uid,
        route=route,
        operation=call.operation,
        dry_run=call.is_dry_run,
        resource=ref.kind.resource,
        namespace=ref.namespace,
        name=ref.name,
        user=request.user,
        allowed=result.allowed,
        patched=bool(result.patch),
        rules=[finding.rule for finding in result.findings],
    )
