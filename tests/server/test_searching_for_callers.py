"""How a replica searches for a caller's address, on networks that a sandbox cannot have."""

from random import Random
from types import SimpleNamespace

import gevent
import pytest

from webhook.live.errors import ApiError
from webhook.server import callers as module
from webhook.server.bodies import Refused
from webhook.server.callers import Callers
from webhook.server.probes import CannotProbe, probed_address

TENANT, LOST = "10.9.9.9", ApiError("connection refused")


class Network:
    """Each probe comes through any one of `ways`, and takes no time on the clock."""

    def __init__(self):
        self.ways, self.probes, self.now, self._random = [], 0, 1000.0, Random(0)
        self.callers = Callers(self._probe, ())

    def _probe(self, _):
        gevent.sleep(0)
        self.probes += 1
        if isinstance(way := self._random.choice(self.ways), Exception):
            raise way
        return (way, True) if isinstance(way, str) else way

    def clock(self):
        self.now += 1e-6
        return self.now

    def status(self, address):
        try:
            self.callers.verify(address)
        except Refused as refused:
            return refused.status
        return 200


@pytest.fixture
def network(monkeypatch):
    network = Network()
    monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=network.clock))
    monkeypatch.setattr(module, "_REST_SECONDS", 0)
    monkeypatch.setattr(module, "_HOLD_SECONDS", 60)
    return network


@pytest.mark.parametrize("count", [1, 3, 100])
@pytest.mark.parametrize("broken", [0, 1])
def test_every_tunnel_is_found_though_as_many_probes_are_lost(network, count, broken):
    tunnels = [f"10.0.0.{number}" for number in range(count)]
    network.ways = [*tunnels, *[LOST] * (count * broken)]
    assert {network.status(each) for each in tunnels} == {200}
    assert network.status(TENANT) == 403


def test_an_address_that_only_this_replica_sees_is_found_among_many_replicas(network):
    for each in range(100):
        own = [f"10.1.{each}.1", "10.0.0.2", "10.0.0.3"]
        network.ways = [*own, *[(f"10.0.0.{1 + number % 3}", False) for number in range(15)]]
        assert network.status(own[0]) == 200


def test_a_replica_that_no_probe_reaches_gives_up(network):
    network.ways = [("10.0.0.1", False)]
    assert (network.status(TENANT), network.status("10.0.0.1")) == (503, 200)


def test_an_api_server_that_is_shutting_down_keeps_its_proof(network, monkeypatch):
    monkeypatch.setattr(module, "_FIRST_RENEWAL", 0)
    network.ways = ["10.0.0.1", "10.0.0.2"]
    renewing = gevent.spawn(network.callers.keep_renewing)
    while network.probes < 36:
        gevent.sleep(0)
    renewing.kill()
    network.ways = ["10.0.0.2"]
    assert (network.status(TENANT), network.status("10.0.0.1")) == (403, 200)


def test_a_proof_spares_probes_for_ten_minutes(network):
    network.ways = ["10.0.0.1"]
    assert network.status("10.0.0.1") == 200
    network.ways, network.now = ["10.0.0.2"], network.now + 590
    assert network.status("::ffff:10.0.0.1") == 200
    network.now += 20
    assert (network.status("10.0.0.1"), network.status("10.0.0.2")) == (403, 200)


def test_with_no_api_server_to_ask_only_those_that_it_knew_are_answered(network):
    network.ways = ["10.0.0.1"]
    assert network.status("10.0.0.1") == 200
    network.ways, network.now = [LOST], network.now + 86400
    assert (network.status("10.0.0.1"), network.status(TENANT)) == (200, 503)


def test_calls_that_wait_together_share_their_searches(network):
    network.ways = ["10.0.0.1"]
    calls = [gevent.spawn(network.status, f"10.9.0.{number}") for number in range(200)]
    assert {each.get() for each in calls} == {403}
    assert network.probes < 100


def test_it_verifies_again_once_probes_are_answered(network):
    network.ways = [CannotProbe("forbidden")]
    assert network.status(TENANT) == 200
    network.ways, network.now = ["10.0.0.1"], network.now + 31
    assert network.status(TENANT) == 403


@pytest.mark.parametrize(
    ("error", "raised"),
    [
        (ApiError("forbidden", 403), CannotProbe),
        (ApiError("too many requests", 429), ApiError),
        (ApiError("timed out"), ApiError),
        (ApiError('failed calling webhook: Post "https://...": EOF', 500), ApiError),
    ],
)
def test_no_overload_makes_a_probe_look_impossible(error, raised):
    def fail(*_):
        raise error

    with pytest.raises(raised):
        probed_address(SimpleNamespace(warnings_on_dry_run=fail), 1)
