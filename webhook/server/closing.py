"""Closing a connection after its answer, which WSGI leaves to the server."""

from collections.abc import Callable
from contextvars import ContextVar

# gunicorn's hook sets this for each request.
CLOSE: ContextVar[Callable[[], None]] = ContextVar("close", default=lambda: None)


def close_after_answer() -> None:
    CLOSE.get()()
