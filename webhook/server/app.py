"""The routes. Reviews skip Flask, which has the others.

A review must be able to wait for a live read without holding up other requests, and Flask's
handling of a request costs more than a whole review.
"""

import sys
from collections.abc import Callable, Sequence
from io import BytesIO

from flask import Flask, Response, jsonify
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from werkzeug.exceptions import HTTPException, MethodNotAllowed

from webhook.server.connection import Connections, HttpRequest
from webhook.server.replies import Reply, refusal
from webhook.server.reviews import STEPS, reply_to
from webhook.server.sources import Source


def application(
    source: Source, awaited: Sequence[Callable[[], str]], needs_client_certificate: bool
) -> Connections:
    """Each of `awaited` says what readiness still waits for, or nothing."""

    def why_not_ready() -> str:
        if connections.is_draining:
            return "shutting down"
        missing = ", ".join(filter(None, (waiting_for() for waiting_for in awaited)))
        return missing and f"waiting for {missing}"

    async def answer(request: HttpRequest) -> Reply:
        if request.method != "POST" or request.path not in STEPS:
            return _call_inline(flask, request)
        if needs_client_certificate and not request.has_client_certificate:
            return refusal(403, "a client certificate is required")
        return await reply_to(request.path, request.body, source)

    flask, connections = flask_app(why_not_ready), Connections(answer)
    return connections


def flask_app(why_not_ready: Callable[[], str]) -> Flask:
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


def _call_inline(flask: Flask, request: HttpRequest) -> Reply:
    """On the event loop, so none of Flask's routes may block."""
    environ = {
        "REQUEST_METHOD": request.method,
        "PATH_INFO": request.path,
        "SERVER_NAME": "gangkeeper",
        "SERVER_PORT": "443",
        "wsgi.url_scheme": "https",
        "wsgi.input": BytesIO(),
        "wsgi.errors": sys.stderr,
    }
    response = Response.from_app(flask, environ, buffered=True)
    return Reply(response.status_code, response.get_data(), response.content_type)
