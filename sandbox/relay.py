"""A TCP relay on loopback: a Service in front of replicas, or a network that can go silent."""

import asyncio
import random
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress


class Relay:
    """Each new connection goes to the next of `targets`, which may be replaced at any time.

    It comes from any one of `sources`, as through a cluster's tunnels.
    """

    def __init__(self, *targets: int, sources: Sequence[str] = ("127.0.0.1",)) -> None:
        self.targets, self.sources = list(targets), sources
        self.connections = 0
        self._silent_below = 0
        self._writers: set[asyncio.StreamWriter] = set()

    def __enter__(self) -> "Relay":
        self._loop = asyncio.new_event_loop()
        start = asyncio.start_server(self._connect, "127.0.0.1", 0, backlog=1024)
        self._server = self._loop.run_until_complete(start)
        self.port: int = self._server.sockets[0].getsockname()[1]
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        asyncio.run_coroutine_threadsafe(self._close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def drop_open_connections(self) -> None:
        """They stay open and carry nothing, as when a firewall forgets them. New ones work."""
        self._silent_below = self.connections

    def go_silent(self) -> None:
        """New connections carry nothing either."""
        self._silent_below = sys.maxsize

    async def _close(self) -> None:
        self._server.close()
        for writer in self._writers:
            writer.transport.abort()
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})

    async def _connect(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        number = self.connections
        self.connections += 1
        self._writers.add(writer)
        with suppress(OSError):
            target = self.targets[number % len(self.targets)]
            far_reader, far_writer = await asyncio.open_connection(
                "127.0.0.1", target, local_addr=(random.choice(self.sources), 0)
            )
            self._writers.add(far_writer)
            await asyncio.gather(
                self._copy(reader, far_writer, number), self._copy(far_reader, writer, number)
            )
        writer.close()

    async def _copy(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, number: int
    ) -> None:
        with suppress(OSError):
            while data := await reader.read(2**16):
                if number >= self._silent_below:
                    writer.write(data)
                    await writer.drain()
        if number >= self._silent_below:
            writer.close()
