"""Starting servers on loopback, and ending them again."""

import os
import random
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


_claims: list[socket.socket] = []


def free_port() -> int:
    """One that stays free between a server's restarts.

    It is below the range that the kernel hands out, and holding its UDP twin keeps other
    sandboxes from choosing it.
    """
    for port in random.SystemRandom().sample(range(15000, 30000), 100):
        claim = socket.socket(type=socket.SOCK_DGRAM)
        with suppress(OSError), socket.socket() as probe:
            claim.bind(("127.0.0.1", port))
            probe.bind(("127.0.0.1", port))
            _claims.append(claim)
            return port
        claim.close()
    raise OSError("no free port on loopback")


def wait_for(condition: Callable[[], T], what: str, seconds: float = 90) -> T:
    """Until it gives something true. A connection that fails counts as "not yet"."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError):
            if found := condition():
                return found
        time.sleep(0.05)
    raise TimeoutError(f"waited {seconds} s for {what}")


class Process:
    def __init__(
        self, command: Sequence[object], log: Path, env: Mapping[str, str] | None = None
    ) -> None:
        self.log = log
        with log.open("ab") as output:
            self.popen = subprocess.Popen(
                [str(word) for word in command],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env={**os.environ, **(env or {})},
                start_new_session=True,  # So that its children can be ended with it.
            )

    def wait_until(self, condition: Callable[[], object], what: str) -> None:
        def holds() -> object:
            if self.popen.poll() is not None:
                raise RuntimeError(f"{what} exited:\n{self.log.read_text()[-2000:]}")
            return condition()

        try:
            wait_for(holds, what)
        except BaseException:
            self.kill()
            raise

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.popen.pid, signal.SIGKILL)
        self.popen.wait()
