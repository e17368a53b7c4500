"""Clocks, meters and a keep-alive client."""

import os
import socket
import ssl
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from http.client import HTTPResponse
from pathlib import Path
from statistics import median
from typing import NamedTuple

from sandbox.processes import Process


class Figure(NamedTuple):
    measure: str
    value: float
    unit: str  # "x" for a ratio.
    limit: float
    detail: str


def interleaved(rounds: int, contenders: Mapping[str, Callable[[], float]]) -> dict[str, float]:
    """Each one's median. Taking turns spreads the machine's noise over all of them."""
    samples: dict[str, list[float]] = {name: [] for name in contenders}
    names = list(contenders)
    for number in range(rounds):
        first = number % len(names)
        for name in names[first:] + names[:first]:
            samples[name].append(contenders[name]())
    return {name: median(values) for name, values in samples.items()}


def percentile(samples: Sequence[float], percent: int) -> float:
    return sorted(samples)[len(samples) * percent // 100]


def _family(process: Process) -> list[int]:
    pid = process.popen.pid
    return [pid, *map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())]


def cpu_seconds(process: Process) -> float:
    """User and system time, its children's included."""
    stats = (
        Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in _family(process)
    )
    return sum(int(fields[11]) + int(fields[12]) for fields in stats) / os.sysconf("SC_CLK_TCK")


def megabytes(process: Process, key: str = "Rss") -> float:
    """Rss counts the pages that master and worker share twice, and Pss once."""
    lines = (
        line
        for pid in _family(process)
        for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    )
    return sum(int(line.split()[1]) for line in lines if line.startswith(f"{key}:")) * 1024 / 1e6


def peak_of(process: Process) -> float:
    """In megabytes: the highest resident memory of each of its processes, added up."""
    statuses = (Path(f"/proc/{pid}/status").read_text() for pid in _family(process))
    return sum(int(each.partition("VmHWM:")[2].split()[0]) for each in statuses) * 1024 / 1e6


def run_command(command: Iterable[object]) -> float:
    """Wall seconds of the whole process, with compiled modules cached as in any installation."""
    env = {key: value for key, value in os.environ.items() if not key.startswith("PYTHON")}
    started = time.perf_counter()
    done = subprocess.run(list(map(str, command)), stdout=subprocess.DEVNULL, env=env, check=False)
    if done.returncode not in (0, 1):  # A denial is as much a result as an admission.
        done.check_returncode()
    return time.perf_counter() - started


def cost(command: Iterable[object]) -> tuple[float, float]:
    """Return the CPU seconds and the peak megabytes of a whole process.

    The peak is polled, since the kernel's own figure for a child starts from its parent's.
    """
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    peak = 0
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        _, found, rest = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")
        peak = int(rest.split()[0]) if found else peak
        time.sleep(0.002)
    process.returncode = os.waitstatus_to_exitcode(ended[1])
    if process.returncode not in (0, 1):
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return ended[2].ru_utime + ended[2].ru_stime, peak * 1024 / 1e6


class Client:
    """One connection, kept open, and one write for each request, as the API server does it."""

    def __init__(self, port: int, ca: Path, token: str = "") -> None:
        plain = socket.create_connection(("127.0.0.1", port), timeout=60)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket = ssl.create_default_context(cafile=ca).wrap_socket(
            plain, server_hostname="127.0.0.1"
        )
        self._credentials = f"Authorization: Bearer {token}\r\n" if token else ""

    def send(self, path: str, body: bytes, method: str = "POST") -> bytes:
        form = "merge-patch+json" if method == "PATCH" else "json"
        head = (
            f"{method} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n{self._credentials}"
            f"Content-Type: application/{form}\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        self._socket.sendall(head.encode() + body)
        response = HTTPResponse(self._socket)
        response.begin()
        answer = response.read()
        if response.status >= 300:
            raise RuntimeError(f"{method} {path}: {response.status} {answer[:300]!r}")
        return answer

    def timed(self, path: str, body: bytes) -> float:
        started = time.perf_counter()
        self.send(path, body)
        return time.perf_counter() - started
