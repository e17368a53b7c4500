"""Serving tenants in turn, and bounding the memory of the reviews that are under way.

A review runs to its end once it has begun, and a dear one takes a good part of a second. Left to
itself, the worker would run all that one tenant has sent before it read anybody else's request.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import lru_cache, partial

import gevent
import msgspec
from gevent.lock import Semaphore

from webhook.structs import Struct, field

Turn = Callable[[], AbstractContextManager[None]]

_LARGE_BODY = 2**16  # What is read from a body takes some fifty times its size.
_LARGE_UNDER_WAY = 2  # Each is another tenant's.
_UNDER_WAY = 32  # Of one tenant. All but one of them are waiting for the API server.
_ALL_SHARES = 64 * 2**20

# Between a tenant's reviews, the others get a rest. It has to be a pause and not just a place in
# line, since a handshake and a second route take several rounds.
_SHORTEST_REST, _LONGEST_REST = 0.01, 0.5
_GLANCE = 0.001  # Long enough for the worker to see which requests have arrived.
_MOST_TENANTS = 4096


class _Allowance(Struct, frozen=True):
    share: int  # The bytes of a tenant's bodies that may wait.
    seconds: float  # The API server gives up after 10 s, and the review itself must fit in too.
    rest: float  # The part of a review's time that the others get after it.


# A rest after a large review must hold another's whole create, or that waits for the next one too.
_SMALL = _Allowance(share=16 * 2**20, seconds=7, rest=0.25)
_LARGE = _Allowance(share=2 * 2**20, seconds=4, rest=0.5)


class Busy(Exception):
    """The request cannot be reviewed in time, and its sender should try again."""

    def __init__(self, why: str = "you have sent more jobs at once than gangkeeper can review"):
        super().__init__(why)


class _User(Struct, frozen=True):
    username: str = ""


class Sender(Struct, frozen=True, rename="camel"):
    uid: str = ""
    namespace: str = ""
    user_info: _User = _User()


class _Review(Struct, frozen=True):
    request: Sender = Sender()


def sender_of(body: bytes) -> Sender:
    """Read who is asking, and build nothing of the object."""
    try:
        return msgspec.json.decode(body, type=_Review).request
    except (ValueError, RecursionError):  # It is refused as soon as it has its turn.
        return Sender()


def tenant_of(sender: Sender) -> tuple[str, str]:
    """A tenant is a user in a namespace, so that a controller's work for one delays no other."""
    return tenant_user(sender.user_info.username), sender.namespace


def tenant_user(user: str) -> str:
    """Accounts cost nothing to make, so those of one namespace count as one user."""
    return user.rpartition(":")[0] if user.startswith("system:serviceaccount:") else user


class _Tenant(Struct):
    reviews: int = 0  # Waiting, or under way.
    held: int = 0  # The bytes of their bodies.
    owed: float = 0  # The seconds of rest that were due when its last turn ended.
    last_turn: float = 0
    under_way: Semaphore = field(default_factory=lambda: Semaphore(_UNDER_WAY))
    large: Semaphore = field(default_factory=Semaphore)
    turn: Semaphore = field(default_factory=Semaphore)


class Turns:
    def __init__(self) -> None:
        self._tenant = lru_cache(_MOST_TENANTS)(lambda _: _Tenant())
        self._held = 0
        self._large = Semaphore(_LARGE_UNDER_WAY)
        self._dear = Semaphore()  # Tenants that owe a rest take it one after another.

    @contextmanager
    def under_way(self, name: tuple[str, str], size: int) -> Iterator[Turn]:
        """Wait for room for one review. Each stretch of its work must then take a `Turn`."""
        tenant, is_large = self._tenant(name), size > _LARGE_BODY
        allowed = _LARGE if is_large else _SMALL
        if tenant.reviews and tenant.held + size > allowed.share:
            raise Busy
        if (tenant.reviews or is_large) and self._held + size > _ALL_SHARES:
            raise Busy
        deadline = time.monotonic() + allowed.seconds
        self._count(tenant, 1, size)
        try:
            with ExitStack() as stack:
                for room in (tenant.large, self._large) if is_large else (tenant.under_way,):
                    stack.enter_context(_holding(room, deadline))
                yield partial(self._turn, tenant, allowed.rest, deadline)
        finally:
            self._count(tenant, -1, -size)

    def _count(self, tenant: _Tenant, reviews: int, size: int) -> None:
        tenant.reviews += reviews
        tenant.held += size
        self._held += size

    @contextmanager
    def _turn(self, tenant: _Tenant, rest: float, deadline: float) -> Iterator[None]:
        with _holding(tenant.turn, deadline):
            owed = max(tenant.owed - (time.monotonic() - tenant.last_turn), 0)
            if owed > _SHORTEST_REST:
                gevent.sleep(_GLANCE)
                with _holding(self._dear, deadline):
                    # Large bodies arrive slowly, so one that seems to be alone may not be.
                    is_alone = tenant.reviews == 1 and tenant.held <= _LARGE_BODY
                    gevent.sleep(0 if is_alone else owed)
                owed = 0
            started = time.monotonic()
            try:
                yield
            finally:
                tenant.last_turn = time.monotonic()
                tenant.owed = min(owed + (tenant.last_turn - started) * rest, _LONGEST_REST)


@contextmanager
def _holding(room: Semaphore, deadline: float) -> Iterator[None]:
    if not room.acquire(timeout=max(deadline - time.monotonic(), 0)):
        raise Busy
    try:
        yield
    finally:
        room.release()
