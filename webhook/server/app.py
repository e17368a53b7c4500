"""The HTTP application: Flask, behind an ASGI front that takes the reviews itself.

Reviews skip Flask because they must be able to wait for a live read without holding up the other
requests, and because its request handling costs more than a whole review.
"""

import sys
from collections.abc import Awaitable, Callable, Sequence
from io import BytesIO
from typing import Any

from flask import Flask, Response, jsonify
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from werkzeug.exceptions import HTTPException, MethodNotAllowed

from webhook.server.bodies import Bodies, Message, Receive, Unread, discard
from webhook.server.reviews import STEPS, Reply, refusal, reply_to
from webhook.server.sources import Source

Send = Callable[[Message], Awaitable[None]]
Headers = list[tuple[bytes, bytes]]

_CLOSE = (b"connection", b"close")


class Application:
    def __init__(
        self, source: Source, awaited: Sequence[Callable[[], str]], needs_client_certificate: bool
    ) -> None:
        """Each of `awaited` says what readiness still waits for, or nothing."""
        self._source, self._awaited = source, awaited
        self._needs_client_certificate = needs_client_certificate
        self._is_draining = False
        self._bodies = Bodies()
        self._flask = _flask_app(self._why_not_ready)

    def drain(self) -> None:
        """Go on answering, but have each client take its next request elsewhere."""
        self._is_draining = True

    def _why_not_ready(self) -> str:
        if self._is_draining:
            return "shutting down"
        awaited = ", ".join(filter(None, (waiting_for() for waiting_for in self._awaited)))
        return awaited and f"waiting for {awaited}"

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        if scope["method"] != "POST" or scope["path"] not in STEPS:
            await self._send(send, *_call_inline(self._flask, scope))
            return
        try:
            if self._needs_client_certificate and not _has_client_certificate(receive):
                raise Unread(403, "a client certificate is required")
            body = await self._bodies.read(scope, receive)
        except Unread as unread:
            await self._reply(send, refusal(unread.status, str(unread)), _CLOSE)
            if not unread.is_finished:
                await discard(receive)
        else:
            await self._reply(send, await reply_to(scope["path"], body, self._source))

    async def _reply(self, send: Send, reply: Reply, *more: tuple[bytes, bytes]) -> None:
        length = b"%d" % len(reply.body)
        headers = [(b"content-type", b"application/json"), (b"content-length", length), *more]
        await self._send(send, reply.status, headers, reply.body)

    async def _send(self, send: Send, status: int, headers: Headers, body: bytes) -> None:
        if self._is_draining:
            headers.append(_CLOSE)
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body})


def _has_client_certificate(receive: Any) -> bool:
    """The handshake has verified any that was shown. gunicorn leaves it out of the scope."""
    return bool(receive.__self__.protocol.transport.get_extra_info("peercert"))


def _flask_app(why_not_ready: Callable[[], str]) -> Flask:
    app = Flask("gangkeeper", static_folder=None)

    @app.get("/healthz")
    def healthz() -> str:
        return "ok\n"

    @app.get("/readyz")
    def readyz() -> tuple[str, int]:
        return (f"{reason}\n", 503) if (reason := why_not_ready()) else ("ok\n", 200)

    @app.get("/metrics")
    def metrics() -> Response:
        return Response(generate_latest(), content_type=CONTENT_TYPE_LATEST)

    @app.get("/mutate")
    @app.get("/validate")
    def not_a_post() -> Response:
        raise MethodNotAllowed(["POST"], "POST an AdmissionReview here.")

    @app.errorhandler(HTTPException)
    def as_json(error: HTTPException) -> tuple[Response, int]:
        return jsonify(error=error.description), error.code or 500

    return app


def _call_inline(flask: Flask, scope: Message) -> tuple[int, Headers, bytes]:
    """On the event loop, so none of Flask's routes may block."""
    environ = {
        "REQUEST_METHOD": scope["method"],
        "PATH_INFO": scope["path"].encode(errors="replace").decode("latin-1"),
        "SERVER_NAME": "gangkeeper",
        "SERVER_PORT": "443",
        "wsgi.url_scheme": "https",
        "wsgi.input": BytesIO(),
        "wsgi.errors": sys.stderr,
    }
    response = Response.from_app(flask, environ, buffered=True)
    headers = [(name.lower().encode(), value.encode()) for name, value in response.headers]
    return response.status_code, headers, response.get_data()
