"""The HTTP application: Flask, behind an ASGI front that takes the reviews itself.

Reviews skip Flask because they must be able to wait for a live read without holding up the other
requests, and because its request handling costs more than a whole review.
"""

import sys
from collections.abc import Awaitable, Callable
from io import BytesIO
from typing import Any

from flask import Flask, Response, jsonify
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from werkzeug.exceptions import HTTPException, MethodNotAllowed

from webhook.server.reviews import STEPS, refusal, reply_to
from webhook.server.sources import Source

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[Message, Receive, Send], Awaitable[None]]

# An API request has at most 3 MiB, and a review holds two objects.
LARGEST_BODY = 7 * 2**20

_JSON = [(b"content-type", b"application/json")]


def flask_app(source: Source) -> Flask:
    app = Flask("gangkeeper", static_folder=None)

    @app.get("/healthz")
    def healthz() -> str:
        return "ok\n"

    @app.get("/readyz")
    def readyz() -> tuple[str, int]:
        return ("ok\n", 200) if source.is_ready() else ("the caches are not filled yet\n", 503)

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


def application(source: Source) -> Application:
    flask = flask_app(source)

    async def serve(scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        if scope["method"] == "POST" and scope["path"] in STEPS:
            request = await _body(receive)
            if request is None:
                status, body = refusal(413, f"the body is larger than {LARGEST_BODY} bytes")
            else:
                status, body = await reply_to(scope["path"], request, source)
            headers = [*_JSON, (b"content-length", b"%d" % len(body))]
        else:
            status, headers, body = _call_inline(flask, scope)
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    return serve


async def _body(receive: Receive) -> bytes | None:
    """None if it is too large. The rest is still read, so that the client hears the answer."""
    chunks: list[bytes] = []
    size = 0
    while True:
        message = await receive()
        size += len(chunk := message.get("body", b""))
        if size <= LARGEST_BODY:
            chunks.append(chunk)
        if not message.get("more_body"):
            return b"".join(chunks) if size <= LARGEST_BODY else None


def _call_inline(flask: Flask, scope: Message) -> tuple[int, list[tuple[bytes, bytes]], bytes]:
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
