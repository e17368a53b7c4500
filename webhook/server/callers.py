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
from gevent.event import Event
from gevent.lock import Semaphore

from webhook.live.errors import ApiError
from webhook.server.bodies import Refused
from webhook.server.metrics import UNVERIFIED_CALLS
from webhook.server.options import Network
from webhook.server.probes import CannotProbe
from webhook.structs import Struct, field

Address = IPv4Address | IPv6Address
Probe = Callable[[float], tuple[str, bool]]  # It takes the seconds that it may last.

_PROOF_SECONDS = 600  # A tunnel's pod can end, and its address can then go to a tenant's.
_FIRST_RENEWAL, _BETWEEN_RENEWALS = 30, 240
_UNTIL_NEXT_TRY = 30  # Where no probe can be answered.
_HOLD_SECONDS = 1.5  # For a call. The API server then tries again, for 10 s in all.
_REFUTED_SECONDS = 10
_PROBE_SECONDS, _SEARCH_SECONDS = 6, 60
_REST_SECONDS = 1  # After a search in vain, so that strangers cannot cause a flood of probes.
_AT_ONCE = 8
_MOST_LOST, _MOST_ELSEWHERE = 16, 256  # In a row. A replica that is not ready gets no probe.
# NAT can give each replica another address for one API server, so only its own answers count.
# A search is complete after so many repeats for each address that it has seen, and for one more.
# Among equally likely addresses, it then misses one in fewer than 1 of 100,000 searches.
_REPEATS = 12
_NOBODY = IPv4Address(0)

log = structlog.get_logger()


class Undecided(Refused):
    """The API server should call again on another connection, whose address may be proved."""


class _Search(Struct):
    wanted: dict[Address, Event] = field(default_factory=dict)  # Until each is seen.
    seen: set[Address] = field(default_factory=set)
    repeats: int = 0  # Since the last new address.
    lost: list[str] = field(default_factory=list)  # The reasons, since the last answer.
    elsewhere: int = 0  # Probes that other replicas answered, since this one did.
    obstacle: str = ""

    def note(self, address: Address, is_own: bool) -> None:
        self.lost.clear()
        self.elsewhere = 0 if is_own else self.elsewhere + 1
        if is_own:
            self.repeats = self.repeats + 1 if address in self.seen else 0
            self.seen.add(address)

    @property
    def is_complete(self) -> bool:
        return self.repeats >= _REPEATS * (len(self.seen) + 1)

    @property
    def is_over(self) -> bool:
        is_in_vain = len(self.lost) >= _MOST_LOST or self.elsewhere >= _MOST_ELSEWHERE
        return bool(is_in_vain or self.obstacle or self.is_complete or not self.wanted)


@lru_cache(1024)
def _address(text: str) -> Address:
    """A socket for both families shows an IPv4 address inside an IPv6 one."""
    address = ip_address(text)
    return (isinstance(address, IPv6Address) and address.ipv4_mapped) or address


class Callers:
    def __init__(self, probe: Probe, trusted: Sequence[Network]) -> None:
        self._probe, self._trusted = probe, trusted
        self._proved_until: dict[Address, float] = {}
        self._refuted_until: dict[Address, float] = {}  # By the last complete search.
        self._unverified_until = 0.0
        self._searching = Semaphore()
        self._next: _Search | None = None  # One that is under way may be older than a tunnel.

    def verify(self, remote: str) -> None:
        """Raise `Refused` unless the call is to be reviewed."""
        address, now = _address(remote), time.monotonic()
        if self._proved_until.get(address, 0) > now or any(address in n for n in self._trusted):
            return
        if now > max(self._unverified_until, self._refuted_until.get(address, 0)):
            self._search_for(address)
        # An old proof stands until a complete search overturns it, even with no API server to ask.
        if address in self._proved_until:
            return
        if self._unverified_until > now:  # To refuse an API server would stop every job.
            UNVERIFIED_CALLS.inc()
        elif self._refuted_until.get(address, 0) > now:
            raise Refused(
                403,
                f"no API server was seen to call from {address}. If one does, add that address "
                "to the chart's callers.trusted, or pass --trusted-caller",
            )
        else:
            raise Undecided(503, f"it cannot be told yet whether {address} is an API server")

    def keep_renewing(self) -> None:
        """An API server that is shutting down still calls, and no probe reaches it by then."""
        gevent.sleep(_FIRST_RENEWAL)
        while True:
            self._search_for(_NOBODY)
            gevent.sleep(_BETWEEN_RENEWALS)

    def _search_for(self, address: Address) -> None:
        """Calls that wait together share a search, which goes on after they have given up."""
        if self._next is None:
            self._next = _Search()
            gevent.spawn(self._run, self._next)
        self._next.wanted.setdefault(address, Event()).wait(_HOLD_SECONDS)

    def _run(self, search: _Search) -> None:
        with self._searching:
            self._next = None
            probers = [gevent.spawn(self._keep_probing, search) for _ in range(_AT_ONCE)]
            gevent.joinall(probers, _SEARCH_SECONDS, count=1)
            self._conclude(search)
            missed, search.wanted = search.wanted, {}
            for waiting in missed.values():
                waiting.set()
            gevent.sleep(_REST_SECONDS if missed else 0)

    def _keep_probing(self, search: _Search) -> None:
        while not search.is_over:
            try:
                remote, is_own = self._probe(_PROBE_SECONDS)
            except ApiError as error:
                search.lost.append(str(error))
            except CannotProbe as error:
                search.obstacle = str(error)
            else:
                search.note(address := _address(remote), is_own)
                self._proved_until[address] = time.monotonic() + _PROOF_SECONDS
                for each in filter(None, (search, self._next)):
                    each.wanted.pop(address, Event()).set()

    def _conclude(self, search: _Search) -> None:
        if search.obstacle:
            log.error("cannot verify callers", cause=search.obstacle)
            self._unverified_until = time.monotonic() + _UNTIL_NEXT_TRY
        elif search.is_complete:
            now = time.monotonic()
            self._proved_until = {
                a: until for a, until in self._proved_until.items() if until > now
            }
            self._refuted_until = dict.fromkeys(search.wanted, now + _REFUTED_SECONDS)
        elif search.wanted and search.lost:
            log.warning("probes are lost", cause=search.lost[-1])
