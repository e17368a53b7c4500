"""An HTTP answer."""

from collections.abc import Callable

import orjson
import structlog

from webhook.server.metrics import REFUSALS
from webhook.structs import Struct

log = structlog.get_logger()


class Reply(Struct, frozen=True):
    status: int
    body: bytes
    afterwards: Callable[[], None] | None = None  # What the caller need not wait for.


def refusal(status: int, reason: str) -> Reply:
    REFUSALS.labels(status).inc()
    if status != 500:  # That one is logged with its traceback.
        log.warning("request refused", status=status, reason=reason)
    return Reply(status, orjson.dumps({"error": reason}))
