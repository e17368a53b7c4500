"""One tenant cannot stall another. `python -m benchmarks flood` measures how well."""

import json
import time
from contextlib import ExitStack

import gevent
import pytest

from sandbox.webhook_process import review_of
from tests.support import pod_group
from webhook.server.reviews import reply_to
from webhook.server.sources import NO_STATE
from webhook.server.turns import _LARGE, Busy, Turns, sender_of, tenant_of
from webhook.structs import replace

LARGE = 2**20
ADA, BOB, EVE = ((name, "team") for name in ("ada", "bob", "eve"))


def body_of(user, namespace="team", padding=0):
    review = review_of(pod_group(), namespace=namespace)
    review["request"]["userInfo"] = {"username": user}
    return json.dumps(review).encode() + b" " * padding


@pytest.mark.parametrize("size", [100, LARGE // 4])
def test_another_tenant_is_served_between_two_dear_reviews(size):
    turns, served = Turns(), []

    def review(tenant, size, seconds):
        with turns.under_way(tenant, size) as turn, turn():
            time.sleep(seconds)  # Like a review, this lets nothing else run.
            served.append(tenant)

    def create():
        """Each route takes a few rounds of the worker's loop before its review can begin."""
        for _route in range(2):
            for _round in range(3):
                gevent.sleep(0.0001)
            review(BOB, 100, 0)

    gevent.joinall(
        [*(gevent.spawn(review, ADA, size, 0.1) for _ in range(5)), gevent.spawn(create)]
    )
    assert served.count(ADA) == 5
    assert served[:5].count(BOB) == 2


def test_few_large_reviews_are_under_way_at_once_and_one_of_each_tenant():
    turns, under_way, seen = Turns(), [], []

    def review(tenant):
        with turns.under_way(tenant, LARGE):
            under_way.append(tenant)
            seen.append(list(under_way))
            gevent.sleep(0.005)  # For a live read.
            under_way.remove(tenant)

    gevent.joinall([gevent.spawn(review, each) for each in (ADA, ADA, BOB, BOB, EVE, EVE)])
    assert len(seen) == 6
    assert max(map(len, seen)) == 2
    assert all(len(set(each)) == len(each) for each in seen)


def test_a_tenants_excess_is_denied_at_once_and_nobody_elses_review_is():
    turns = Turns()

    def response(user):
        reply = reply_to("/validate", body_of(user, padding=LARGE), NO_STATE, turns)
        assert reply.status == 200  # With an HTTP error, the job might be admitted.
        return json.loads(reply.body)["response"]

    with turns.under_way(ADA, 4 * LARGE):
        refused = response("ada")
        assert (refused["uid"], refused["allowed"], refused["status"]["code"]) == ("1", False, 429)
        assert refused["status"]["details"]["retryAfterSeconds"]
        assert response("bob")["allowed"]
    assert response("ada")["allowed"]


def test_a_review_that_waits_too_long_is_refused(monkeypatch):
    monkeypatch.setattr("webhook.server.turns._LARGE", replace(_LARGE, seconds=0.01))
    turns = Turns()
    with turns.under_way(ADA, LARGE), pytest.raises(Busy), ExitStack() as second:
        second.enter_context(turns.under_way(ADA, LARGE))


def test_the_accounts_of_a_namespace_are_one_tenant():
    def tenant(user, namespace="team"):
        return tenant_of(sender_of(body_of(user, namespace)))

    assert tenant("system:serviceaccount:a:one") == tenant("system:serviceaccount:a:two")
    assert tenant("system:serviceaccount:a:one") != tenant("system:serviceaccount:b:one")
    assert tenant("oidc:ada") != tenant("oidc:bob") != tenant("oidc:bob", "another")
