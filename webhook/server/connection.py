"""One HTTP/1.1 connection, on llhttp's parser.

gunicorn's threaded workers hang on the spare connections that the API server dials and leaves
silent, and its ASGI worker costs more per request than a review does.
"""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import NamedTuple, cast

import httptools

from webhook.server.replies import Reply, refusal

# An API request has at most 3 MiB, and a review holds two objects.
LARGEST_BODY = 7 * 2**20
_ALL_BODIES = 64 * 2**20
_ORDINARY_BODY = 2**17  # Always has room, so that large ones cannot crowd out the usual reviews.
_LARGEST_HEAD = 2**16
_IDLE_SECONDS = 120  # Above Go's 90 s, so that we never close a connection it is about to use.
_DISCARDING_SECONDS = 10

_STATUS_LINES = {each.value: f"HTTP/1.1 {each.value} {each.phrase}\r\n" for each in HTTPStatus}


class HttpRequest(NamedTuple):
    method: str
    path: str
    body: bytes
    has_client_certificate: bool


@dataclass
class Connections:
    """What all of a worker's connections share."""

    answer: Callable[[HttpRequest], Awaitable[Reply]]
    open: set["Connection"] = field(default_factory=set)
    bytes_arriving: int = 0
    is_draining: bool = False  # Go on answering, but have each client go elsewhere next.

    def close_overdue(self) -> None:
        now = time.monotonic()
        for connection in [each for each in self.open if each.deadline < now]:
            connection.abort()


class _Refused(Exception):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


def _check_head(size: int) -> None:
    if size > _LARGEST_HEAD:
        raise _Refused(431, f"the headers are larger than {_LARGEST_HEAD} bytes")


class Connection(asyncio.Protocol):
    def __init__(self, shared: Connections) -> None:
        self.deadline = time.monotonic() + _IDLE_SECONDS  # To get a whole request in.
        self._shared = shared
        self._parser = httptools.HttpRequestParser(self)
        self._url = b""
        self._body = bytearray()
        self._head_size = 0
        self._unparsed = (
            0  # Since the last piece of a body: the parser holds a header until it ends.
        )
        self._refusal: Reply | None = None
        self._is_congested = False
        # Each request that awaits its answer, and whether the connection lives on after it.
        self._waiting: deque[tuple[HttpRequest, bool]] = deque()
        self._answering: asyncio.Task[None] | None = None

    @property
    def is_busy(self) -> bool:
        return bool(self._waiting or self._url)

    def abort(self) -> None:
        self._transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        # The handshake has verified any that was shown.
        self._has_certificate = bool(transport.get_extra_info("peercert"))
        self._shared.open.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._shared.open.discard(self)
        self._take_body()

    def pause_writing(self) -> None:
        self._is_congested = True
        self._transport.pause_reading()

    def resume_writing(self) -> None:
        self._is_congested = False
        self._transport.resume_reading()

    def data_received(self, data: bytes) -> None:
        if self._refusal:
            return
        self._unparsed += len(data)
        try:
            self._parser.feed_data(data)
            _check_head(self._unparsed)
        except (_Refused, httptools.HttpParserError, httptools.HttpParserUpgrade) as error:
            cause = error.__context__ or error  # The parser wraps what its callbacks raise.
            if not isinstance(cause, _Refused):
                cause = _Refused(400, f"this is not an HTTP/1.1 request: {error}")
            self._refuse(cause)

    def on_url(self, piece: bytes) -> None:
        self._url += piece

    def on_header(self, name: bytes, value: bytes) -> None:
        self._head_size += len(name) + len(value)
        name = name.lower()
        if name == b"content-length":
            self._check_size(int(value))
        elif name == b"expect" and not self._waiting:
            self._transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")

    def on_headers_complete(self) -> None:
        _check_head(len(self._url) + self._head_size)

    def on_body(self, chunk: bytes) -> None:
        self._body += chunk
        self._shared.bytes_arriving += len(chunk)
        self._unparsed = 0
        self._check_size(len(self._body))

    def on_message_complete(self) -> None:
        method, path = self._parser.get_method(), self._url.partition(b"?")[0]
        request = HttpRequest(
            method.decode(), path.decode("latin-1"), self._take_body(), self._has_certificate
        )
        self._url, self._head_size, self._unparsed = b"", 0, 0
        self.deadline = time.monotonic() + _IDLE_SECONDS
        self._waiting.append((request, self._parser.should_keep_alive()))
        if len(self._waiting) == 1:
            self._answering = asyncio.create_task(self._answer_in_order())
        else:
            self._transport.pause_reading()

    def _check_size(self, size: int) -> None:
        if size > LARGEST_BODY:
            raise _Refused(413, f"the body is larger than {LARGEST_BODY} bytes")
        if size > _ORDINARY_BODY and self._shared.bytes_arriving > _ALL_BODIES:
            raise _Refused(429, "too many large bodies are arriving at once")

    def _take_body(self) -> bytes:
        body, self._body = bytes(self._body), bytearray()
        self._shared.bytes_arriving -= len(body)
        return body

    def _refuse(self, refused: _Refused) -> None:
        """Closing on a client that is still sending would reset it before it reads the answer."""
        self._refusal, self._url = refusal(refused.status, str(refused)), b""
        self._take_body()
        self.deadline = time.monotonic() + _DISCARDING_SECONDS
        if not self._waiting:  # Or it would pass for the answer to an earlier request.
            self._write(self._refusal, stays_open=False)

    async def _answer_in_order(self) -> None:
        while self._waiting and not self._transport.is_closing():
            request, stays_open = self._waiting[0]
            try:
                reply = await self._shared.answer(request)
            except BaseException:
                self.abort()  # Or the client would wait for its whole timeout.
                raise
            stays_open = stays_open and not self._shared.is_draining
            self._write(reply, stays_open=stays_open, with_body=request.method != "HEAD")
            self._waiting.popleft()
            if not stays_open:
                self._transport.close()
            elif not self._waiting and not self._is_congested:
                self._transport.resume_reading()
        if self._refusal:
            self._write(self._refusal, stays_open=False)

    def _write(self, reply: Reply, *, stays_open: bool, with_body: bool = True) -> None:
        closing = "" if stays_open else "Connection: close\r\n"
        head = (
            f"{_STATUS_LINES[reply.status]}Content-Type: {reply.content_type}\r\n"
            f"Content-Length: {len(reply.body)}\r\n{closing}\r\n"
        )
        if not self._transport.is_closing():
            self._transport.write(head.encode() + (reply.body if with_body else b""))
