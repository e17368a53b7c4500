"""The routes."""

from collections.abc import Callable

from flask import Flask, Response, jsonify, request
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from werkzeug.exceptions import HTTPException

from webhook.server.bodies import Bodies, Refused, discard_body
from webhook.server.callers import Callers, Undecided
from webhook.server.closing import close_after_answer
from webhook.server.probes import answer_to_probe
from webhook.server.replies import Reply, refusal
from webhook.server.reviews import reply_to
from webhook.server.sources import NO_STATE, StateSource
from webhook.server.turns import Turns


def flask_app(
    why_not_ready: Callable[[], str],
    source: StateSource = NO_STATE,
    needs_client_certificate: bool = False,
    callers: Callers | None = None,
) -> Flask:
    app, bodies, turns = Flask("gangkeeper", static_folder=None), Bodies(), Turns()

    @app.post("/mutate", defaults={"route": "/mutate"}, endpoint="mutate")
    @app.post("/validate", defaults={"route": "/validate"}, endpoint="validate")
    def review(route: str) -> Response:
        environ = request.environ
        # The handshake has verified any certificate that was shown.
        if needs_client_certificate and not environ["gunicorn.socket"].getpeercert():
            raise Refused(403, "a client certificate is required")
        if callers:
            callers.verify(environ["REMOTE_ADDR"])
        return _response(reply_to(route, bodies.read(environ), source, turns))

    @app.post("/caller")
    def caller() -> Response:
        close_after_answer()  # The next probe may then come through another tunnel.
        environ = request.environ
        return _response(Reply(200, answer_to_probe(bodies.read(environ), environ["REMOTE_ADDR"])))

    @app.get("/healthz")
    def healthz() -> str:
        return "ok\n"

    @app.get("/readyz")
    def readyz() -> tuple[str, int]:
        return (f"{reason}\n", 503) if (reason := why_not_ready()) else ("ok\n", 200)

    @app.get("/metrics")
    def metrics() -> Response:
        return Response(generate_latest(), content_type=CONTENT_TYPE_LATEST)

    @app.errorhandler(Refused)
    def refused(error: Refused) -> Response:
        response = _response(refusal(error.status, str(error)))
        if error.status == 403:  # The API server shows its user the reason only if it is text.
            response = Response(str(error), 403, content_type="text/plain")
        elif isinstance(error, Undecided):
            close_after_answer()
            response.headers["Retry-After"] = "0"
        return _after_unread_body(response)

    @app.errorhandler(HTTPException)
    def as_json(error: HTTPException) -> tuple[Response, int]:
        return _after_unread_body(jsonify(error=error.description)), error.code or 500

    return app


def _response(reply: Reply) -> Response:
    response = Response(reply.body, reply.status, content_type="application/json")
    if reply.afterwards:
        response.call_on_close(reply.afterwards)
    return response


def _after_unread_body(response: Response) -> Response:
    environ = request.environ
    response.call_on_close(lambda: discard_body(environ))
    return response
