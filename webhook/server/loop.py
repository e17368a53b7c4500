"""The worker's event loop: accept until told to stop, and then drain."""

import asyncio
import socket
import ssl
import time
from collections.abc import Callable

import structlog
import uvloop

from webhook.server.connection import Connection, Connections

_TICK_SECONDS = 0.2
_FINISHING_SECONDS = 3  # For the reviews that are under way when the listener closes.
_BACKLOG = 2048

log = structlog.get_logger()


def serve(
    connections: Connections,
    listener: socket.socket,
    context: ssl.SSLContext,
    is_wanted: Callable[[], bool],
    shutdown_delay: int,
) -> None:
    async def tick_until(is_done: Callable[[], bool], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not is_done() and time.monotonic() < deadline:
            is_wanted()
            connections.close_overdue()
            await asyncio.sleep(_TICK_SECONDS)

    async def accept_and_drain() -> None:
        server = await asyncio.get_running_loop().create_server(
            lambda: Connection(connections), sock=listener, ssl=context, backlog=_BACKLOG
        )
        await tick_until(lambda: not is_wanted(), float("inf"))
        # API servers keep calling a pod for a while after it is told to stop.
        log.info("draining", seconds=shutdown_delay)
        connections.is_draining = True
        await tick_until(lambda: False, shutdown_delay)
        server.close()
        await tick_until(
            lambda: not any(each.is_busy for each in connections.open), _FINISHING_SECONDS
        )

    uvloop.run(accept_and_drain())
