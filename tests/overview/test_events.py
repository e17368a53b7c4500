"""When an Event is written, and when it is left alone."""

import math
from datetime import UTC, datetime, timedelta

import pytest

from tests.support import train_job
from webhook.cluster.core import EVENT
from webhook.cluster.state import Stored
from webhook.kube.kinds import Ref, ref_of
from webhook.live.errors import ApiError
from webhook.reporter.events import Publisher
from webhook.reporter.notices import Notice
from webhook.workloads.trainer.kinds import TRAIN_JOB

START = datetime(2027, 1, 15, tzinfo=UTC)


class Server:
    """It refuses every write in the namespaces of `closed`."""

    def __init__(self):
        self.events, self.closed, self.publisher = {}, set(), Publisher(self)

    def request(self, _method, _path, _query, _timeout, event):
        if event["metadata"]["namespace"] in self.closed:
            raise ApiError("forbidden", 403)
        self.events[ref_of(EVENT, event)] = event

    def after(self, minute, *notices, seconds=math.inf, is_known=True):
        now = START + timedelta(minutes=minute)
        self.publisher.publish(notices, dict(self.events), lambda _: is_known, now, seconds)
        return [(each["reason"], each["message"], each["count"]) for each in self.events.values()]


def notice(reason, summary, namespace="team-a"):
    return Notice(Stored(Ref(TRAIN_JOB, namespace, "train"), train_job()), "wait", reason, summary)


@pytest.mark.parametrize("reason", ["WaitingForQuota", "StuckInStarting"])
def test_words_that_move_are_written_every_few_minutes_and_a_new_cause_at_once(reason):
    server = Server()
    for minute in range(5):
        assert server.after(minute, notice(reason, f"{minute} short")) == [(reason, "0 short", 1)]
    assert server.after(5, notice(reason, "5 short")) == [(reason, "5 short", 2)]
    assert server.after(6, notice("NeverStarts", "too big")) == [("NeverStarts", "too big", 1)]
    assert server.after(7, notice("NeverStarts", "no queue")) == [("NeverStarts", "no queue", 2)]
    assert server.after(20, notice("NeverStarts", "no queue")) == [("NeverStarts", "no queue", 2)]


def test_an_event_about_a_kind_that_is_not_fully_known_is_neither_rewritten_nor_resolved():
    server, held = Server(), notice("Held", "stopped")
    server.after(0, held)
    (first,) = server.events.values()
    server.after(1, held, is_known=False)
    server.after(2, is_known=False)
    assert [*server.events.values()] == [first]
    assert server.after(3)[0][0] == "Resolved"


def test_a_write_that_always_fails_starves_no_other():
    server = Server()
    server.after(0, notice("Held", "stopped", "closing"))
    server.closed.add("closing")
    for minute in (1, 2, 3):  # Each round has time for one write.
        server.after(minute, notice("Held", "stopped"), notice("Held", "b", "team-b"), seconds=0)
    assert {ref.namespace for ref in server.events} == {"closing", "team-a", "team-b"}
