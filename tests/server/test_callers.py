"""Only API servers get reviews, with the shipped registrations, arguments and rights."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from sandbox.https import request
from sandbox.installation import TUNNELS
from sandbox.processes import wait_for
from sandbox.relay import Relay
from sandbox.shipped import registrations
from sandbox.webhook_process import review_of
from tests.load import failure_of_a_create, try_create
from tests.support import make, pod_group
from webhook.kube.patch import get, put

TENANT = "127.0.0.99"
URL = ("clientConfig", "url")
ACCOUNT = "system:serviceaccount:gangkeeper-system:gangkeeper"


@pytest.fixture(scope="module")
def replicas(installed):
    with installed.replica() as one, installed.replica("--trusted-caller=127.0.2.0/30") as other:
        yield one, other


@pytest.fixture
def plane(installed, replicas):
    installed.route_to(*replicas)
    yield installed.plane
    installed.service.sources = TUNNELS


@pytest.fixture
def replica(plane, replicas):
    return replicas[0]


def ask_once(replica, source=TENANT, route="/validate"):
    """A mistyped queue draws the name of a real one."""
    review = review_of(pod_group(queue="defaul"), namespace="team-a")
    return request(replica.port, replica.cert_dir / "ca.crt", "POST", route, review, source=source)


def ask(*arguments, **keywords):
    """A 503 says that the search is not over."""

    def decided():
        answer = ask_once(*arguments, **keywords)
        return answer.status != 503 and answer

    return wait_for(decided, "the search to end")


def test_a_tenants_pod_gets_no_review_from_any_replica(plane, replicas):
    one, other = replicas
    assert "default" in str(ask(one, "127.0.0.1").body)
    for answer in (ask(one), ask(other, route="/mutate")):
        assert (answer.status, "default" in answer.body) == (403, False)
    assert failure_of_a_create(plane) is None
    assert one.metric("gangkeeper_unverified_calls_total") == 0


def test_answering_a_probe_vouches_for_nobody(replica):
    assert TENANT in ask(replica, route="/caller").body["response"]["warnings"][0]
    assert ask(replica).status == 403


def test_no_request_fails_while_new_tunnels_come_and_a_tenant_calls(installed, plane, replica):
    installed.service.sources = [f"127.0.1.{number}" for number in range(1, 6)]
    with ThreadPoolExecutor(32) as pool:
        answers = pool.map(ask_once, [replica] * 4)
        assert not any(pool.map(failure_of_a_create, [plane] * 48))
        assert {answer.status for answer in answers} <= {403, 503}


def test_a_replica_that_cannot_be_probed_is_no_reason_to_trust_a_caller(installed, replica):
    installed.service.targets = [1]  # Nothing listens there, as while no replica is ready.
    assert ask_once(replica, "127.0.0.98").status == 503


def test_an_address_can_be_trusted_without_proof(plane, replicas):
    assert [ask(replicas[1], f"127.0.2.{number}").status for number in (3, 4)] == [200, 403]


def test_the_probe_stores_nothing_and_its_right_reaches_no_other_kind(plane, replica):
    assert ask(replica).status == 403
    kinds = make("gangkeeper.dev/v1alpha1", "GangKind", "any")
    assert plane.call("GET", plane.collection(kinds)).body["items"] == []
    for verb in ("create", "patch"):
        asked = plane.kubectl(
            "auth", "can-i", verb, "gangkinds/sweeps.example.com", f"--as={ACCOUNT}"
        )
        assert asked.stdout == "no\n"


def test_the_api_server_tries_another_tunnel_while_one_is_not_proved(installed, plane, replica):
    """Both of its routes take a detour, whose first connection comes from a new address."""
    assert ask(replica, TUNNELS[0]).ok
    ca, sources = (replica.cert_dir / "ca.crt").read_bytes(), ["127.0.0.97"]
    with Relay(replica.port, sources=sources) as detour, ThreadPoolExecutor(1) as pool:

        def mend_the_next():
            wait_for(lambda: detour.connections, "a call")
            sources[0] = TUNNELS[0]

        try:
            mutating, validating = registrations(detour.port, ca)
            validating["webhooks"][-1]["clientConfig"]["url"] = "https://127.0.0.1:1/caller"
            pool.submit(mend_the_next)
            for registration in (validating, mutating):
                plane.put(registration)
            failures = []
            wait_for(
                lambda: failures.append(failure_of_a_create(plane)) or detour.connections, "it"
            )
            assert not any(failures)
            assert "127.0.0.97" in replica.logged("request refused")[-1]["reason"]
        finally:
            for registration in registrations(installed.service.port, ca):
                plane.put(registration)


def test_a_user_is_told_the_address_if_the_api_server_is_ever_refused(installed, plane, replica):
    """Its probes take another way than its reviews here, which no Service does."""
    ca = (replica.cert_dir / "ca.crt").read_bytes()
    with Relay(replica.port, sources=[TENANT]) as detour:
        try:
            plane.put(registrations(detour.port, ca)[0])
            said = f"no API server was seen to call from {TENANT}"
            wait_for(lambda: said in str(try_create(plane, pod_group()).body), "the refusal")
        finally:
            plane.put(registrations(installed.service.port, ca)[0])


def unregistered(hooks):
    return hooks[:-1]


def unknown_to_the_replica(hooks):
    """As with a replica of an older release, during an upgrade."""
    return [*hooks[:-1], put(hooks[-1], URL, get(hooks[-1], URL) + "-of-a-later-release")]


@pytest.mark.parametrize("change", [unregistered, unknown_to_the_replica])
def test_where_no_probe_can_be_answered_it_reviews_and_says_so(installed, plane, change):
    with installed.replica() as replica:
        ca = (replica.cert_dir / "ca.crt").read_bytes()
        validating = registrations(installed.service.port, ca)[1]
        try:
            plane.put({**validating, "webhooks": change(validating["webhooks"])})
            wait_for(lambda: ask(replica).ok, "the registration to apply")
            assert replica.metric("gangkeeper_unverified_calls_total") == 1
            assert "caller.gangkeeper.dev" in replica.logged("cannot verify callers")[0]["cause"]
        finally:
            plane.put(validating)
