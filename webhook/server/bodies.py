"""Reading request bodies within a limit for each, and one for all together."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]

# An API request has at most 3 MiB, and a review holds two objects.
LARGEST_BODY = 7 * 2**20
_ALL_BODIES = 64 * 2**20
_ORDINARY_BODY = 2**17  # Always has room, so that large ones cannot crowd out the usual reviews.
_DISCARDING_SECONDS = 10


class Unread(Exception):
    """The body was not taken. `is_finished` is false while the client has more to send."""

    def __init__(self, status: int, reason: str, is_finished: bool = False) -> None:
        super().__init__(reason)
        self.status, self.is_finished = status, is_finished


class Bodies:
    def __init__(self) -> None:
        self._held = 0

    async def read(self, scope: Message, receive: Receive) -> bytes:
        announced = int(dict(scope["headers"]).get(b"content-length", 0))
        self._check(announced, is_finished=False)
        chunks: list[bytes] = []
        size = 0
        try:
            while True:
                message = await receive()
                chunks.append(chunk := message.get("body", b""))
                size += len(chunk)
                self._held += len(chunk)
                is_finished = not message.get("more_body")
                self._check(size, is_finished)
                if is_finished:
                    return b"".join(chunks)
        finally:
            self._held -= size
            chunks.clear()  # A traceback would keep them while the rest is discarded.

    def _check(self, size: int, is_finished: bool) -> None:
        if size > LARGEST_BODY:
            raise Unread(413, f"the body is larger than {LARGEST_BODY} bytes", is_finished)
        if size > _ORDINARY_BODY and self._held > _ALL_BODIES:
            raise Unread(429, "too many large bodies are arriving at once", is_finished)


async def discard(receive: Receive) -> None:
    """Closing on a client that is still sending would reset it before it reads the answer."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_DISCARDING_SECONDS):
            while (await receive()).get("more_body"):
                pass
