"""Reviewing only for API servers.

A review tells of a namespace's quotas and jobs, and takes the user's name on trust. An API server
shows a webhook no credentials, and a tunnel or NAT may stand between the two. So a replica finds
out with probes which addresses the API servers' calls come from.
"""

import time
from collections.abc import Callable, Sequence
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address

import gevent
import structlog
from gevent.lock import Semaphore

from webhook.live.errors import ApiError
from webhook.server.bodies import Refused
from webhook.server.metrics import UNVERIFIED_CALLS
from webhook.server.options import Network
from webhook.server.probes import CannotProbe
from webhook.structs import Struct, field

Address = IPv4Address | IPv6Address
Probe = Callable[[float], str]  # It takes the seconds that it may last.

_PROOF_SECONDS = 600  # A tunnel's pod can end, and its address can then go to a tenant's.
_GRACE_SECONDS = 3000  # For a proof that a search had no time to renew.
_UNTIL_NEXT_TRY = 30  # Where no probe can be answered.
_SEARCH_SECONDS = 4
_REST_SECONDS = 1  # After a search that found nothing, so that strangers cannot cause a flood.
_AT_ONCE = 8
_MOST_LOST = 16
# A search is complete after so many repeats for each address that it has seen, and for one more.
# Among equally likely addresses, it then misses one in fewer than 1 of 100,000 searches.
_REPEATS = 12

log = structlog.get_logger()


class _Search(Struct):
    began: float
    seen: set[Address] = field(default_factory=set)
    repeats: int = 0  # Since the last new address.
    lost: list[str] = field(default_factory=list)  # The reasons, since the last answer.
    obstacle: str = ""

    @property
    def is_complete(self) -> bool:
        return self.repeats >= _REPEATS * (len(self.seen) + 1)

    @property
    def is_over(self) -> bool:
        return self.is_complete or bool(self.obstacle) or len(self.lost) >= _MOST_LOST


@lru_cache(1024)
def _address(text: str) -> Address:
    """A socket for both families shows an IPv4 address inside an IPv6 one."""
    address = ip_address(text)
    return (isinstance(address, IPv6Address) and address.ipv4_mapped) or address


class Callers:
    def __init__(self, probe: Probe, trusted: Sequence[Network]) -> None:
        self._probe, self._trusted = probe, trusted
        self._proved_until: dict[Address, float] = {}
        self._unverified_until = 0.0
        self._searching = Semaphore()
        self._fruitless: _Search | None = None  # The last search that did not find its address.
        self._rest_until = 0.0

    def verify(self, remote: str) -> None:
        """Raise `Refused` unless the call is to be reviewed."""
        address, arrived = _address(remote), time.monotonic()
        if self._is_proved(address) or any(address in each for each in self._trusted):
            return
        with self._searching:
            search = self._search_since(arrived, address)
        if search and not search.obstacle:
            self._refuse_unless_once_proved(address, search)
        elif not self._is_proved(address):
            UNVERIFIED_CALLS.inc()

    def _is_proved(self, address: Address) -> bool:
        return self._proved_until.get(address, 0) > time.monotonic()

    def _search_since(self, arrived: float, address: Address) -> _Search | None:
        """Return the search that failed to find it. Calls that wait together share one."""
        if self._is_proved(address) or time.monotonic() < self._unverified_until:
            return None
        if self._fruitless and self._fruitless.began > arrived:
            return self._fruitless
        gevent.sleep(max(self._rest_until - time.monotonic(), 0))
        search = _Search(time.monotonic())
        probers = [gevent.spawn(self._probe_for, address, search) for _ in range(_AT_ONCE)]
        gevent.joinall(probers, _SEARCH_SECONDS, count=1)
        if address in search.seen:
            return None
        if search.obstacle:
            # To refuse what may be the API server would stop every job.
            log.error("cannot verify callers", cause=search.obstacle)
            self._unverified_until = time.monotonic() + _UNTIL_NEXT_TRY
        self._fruitless, self._rest_until = search, time.monotonic() + _REST_SECONDS
        return search

    def _probe_for(self, wanted: Address, search: _Search) -> None:
        deadline = search.began + _SEARCH_SECONDS
        while not (search.is_over or wanted in search.seen or time.monotonic() >= deadline):
            try:
                address = _address(self._probe(_SEARCH_SECONDS))
            except ApiError as error:
                search.lost.append(str(error))
            except CannotProbe as error:
                search.obstacle = str(error)
            else:
                search.repeats = search.repeats + 1 if address in search.seen else 0
                search.seen.add(address)
                search.lost.clear()
                self._proved_until[address] = time.monotonic() + _PROOF_SECONDS

    def _refuse_unless_once_proved(self, address: Address, search: _Search) -> None:
        """A replica that cannot reach the API server goes on answering those that it knew."""
        if search.is_complete:
            self._proved_until.pop(address, None)
            raise Refused(
                403,
                f"no API server was seen to call from {address}. If one does, add that address "
                "to the chart's callers.trusted, or pass --trusted-caller",
            )
        until = self._proved_until.get(address)
        if until is None or (search.seen and time.monotonic() > until + _GRACE_SECONDS):
            why = search.lost[-1] if search.lost else "the probes took too long"
            log.warning("cannot tell whether a caller is an API server", cause=why)
            raise Refused(503, f"it cannot be told yet whether {address} is an API server")
