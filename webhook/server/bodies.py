"""The limits on a request's size, and on the memory that all arriving requests hold together."""

import socket
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import gevent
from gunicorn.http.errors import ParseException

from webhook.server.options import PATIENCE_SECONDS

# An API request has at most 3 MiB, and a review holds two objects.
LARGEST_BODY = 7 * 2**20
LARGEST_HEAD = 2**16

_ALL_BODIES = 64 * 2**20
_ORDINARY_BODY = 2**17  # It always has room, so large ones cannot crowd out the usual reviews.
_PIECE = 2**16
_DISCARDING_SECONDS = 10


class Refused(Exception):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class Bodies:
    def __init__(self) -> None:
        self._arriving = 0

    def read(self, environ: Mapping[str, Any]) -> bytes:
        body = bytearray()
        if sum([len(v) for k, v in environ.items() if k.startswith("HTTP_")]) > LARGEST_HEAD:
            raise Refused(431, f"the headers are larger than {LARGEST_HEAD} bytes")
        self._check(int(environ.get("CONTENT_LENGTH") or 0))  # gunicorn has seen that it is one.
        try:
            with gevent.Timeout(PATIENCE_SECONDS, Refused(408, "the body did not arrive in time")):
                while piece := environ["wsgi.input"].read(_PIECE):
                    body += piece
                    self._arriving += len(piece)
                    self._check(len(body))
            return bytes(body)
        except (OSError, ParseException) as error:
            raise Refused(400, f"the body cannot be read: {error}") from None
        finally:
            self._arriving -= len(body)
            body.clear()  # A refusal's traceback keeps this frame.

    def _check(self, size: int) -> None:
        if size > LARGEST_BODY:
            raise Refused(413, f"the body is larger than {LARGEST_BODY} bytes")
        if size > _ORDINARY_BODY and self._arriving > _ALL_BODIES:
            raise Refused(429, "too many large bodies are arriving at once")


def discard_body(environ: Mapping[str, Any]) -> None:
    """Closing on a client that is still sending would reset it before it reads the answer.

    gunicorn would discard the rest too, but for longer, and without letting others run.
    """
    with suppress(OSError, ParseException):
        with suppress(Refused), gevent.Timeout(_DISCARDING_SECONDS, Refused(408, "")):
            while environ["wsgi.input"].read(_PIECE):
                gevent.sleep(0)
            return
        environ["gunicorn.socket"].shutdown(socket.SHUT_RDWR)
