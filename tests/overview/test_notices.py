"""What the reporter tells a gang's owner."""

from datetime import UTC, datetime
from itertools import permutations
from typing import get_args

import pytest

from tests.overview.builders import busy, made
from tests.questions.builders import KNOWN, SCHEDULERS, installation, nodes
from tests.support import TODAY, make, policy
from webhook.engine.environment import environment_of
from webhook.kube.patch import put
from webhook.model.waiting import Cause
from webhook.overview.stalls import stall_of
from webhook.questions.present import Present
from webhook.questions.stored_jobs import live_jobs
from webhook.reporter import events
from webhook.reporter.notices import REASONS, notices_about

NOW = datetime(2027, 1, 15, tzinfo=UTC)


def told(*state, topic="wait"):
    present = Present(environment_of(state), TODAY)
    return {
        each.job.ref.name: (each.reason, f"{each.summary} {each.advice()}")
        for job in live_jobs(present)
        for each in notices_about(job, stall_of(job, present, {}, NOW), present)
        if each.topic == topic
    }


def reasons(*state):
    return {name: reason for name, (reason, _) in told(*state).items()}


ALL = {"stuck": "StuckInStarting", "waits": "WaitingForQuota", "too-wide": "NeverStarts"}


@pytest.mark.parametrize("scheduler", SCHEDULERS)
def test_each_gang_that_does_not_run_is_told_why(scheduler):
    assert reasons(*busy(scheduler)) == ALL
    assert reasons(*busy(scheduler), policy(mutate=False)).keys() == ALL.keys()


def test_what_audit_mode_hides_stays_hidden():
    state = [*busy("volcano"), policy(builtinMode="audit", fixedCapacity=True)]
    assert reasons(*state) == {"stuck": "StuckInStarting", "waits": "WaitingForQuota"}
    limit = {"limits": {"maxPods": 2}}
    assert told(*busy("volcano"), policy(mode="audit", **limit), topic="warning") == {}
    warned = told(*busy("volcano"), policy(mode="warn", **limit), topic="warning")
    assert "[limit-pods]" in warned["runs"][1]


def test_a_rule_that_is_ignored_is_not_spoken_of():
    state = [*busy("volcano"), policy(rules={"gang-does-not-fit": "ignore"})]
    assert reasons(*state).keys() == {"stuck", "waits"}


def test_a_fault_that_is_shown_does_not_bring_out_one_that_is_audited():
    cluster = [*nodes(), *installation("kueue", 24)]
    state = [*cluster, *KNOWN, *made("kueue", cluster, "both", 4, level="rack")]
    for shown, hidden in permutations(("gang-does-not-fit", "queue-too-small")):
        rules = policy(builtinMode="audit", rules={shown: "warning", hidden: "error"})
        said = str([told(*state, rules, topic=each) for each in ("wait", "warning")])
        assert ("within one rack" in said, "quota of" in said) == (
            shown == "gang-does-not-fit",
            hidden == "gang-does-not-fit",
        )


def test_a_scheduler_is_not_quoted_on_another_namespace():
    cluster = [*nodes(), *installation("kueue"), make("v1", "Namespace", "rivals")]
    *job, workload = made("kueue", cluster, "waits", 1)
    text = "team-a/waits gave its nvidia.com/gpu to rivals/secret.v2."
    word = {"type": "QuotaReserved", "status": "False", "reason": "Pending", "message": text}
    _, message = told(*cluster, *KNOWN, *job, put(workload, ("status", "conditions"), [word]))[
        "waits"
    ]
    assert "team-a/waits gave its nvidia.com/gpu to (in another namespace)." in message


@pytest.mark.parametrize("scheduler", SCHEDULERS)
def test_jobs_of_other_namespaces_are_counted_and_not_named(scheduler):
    cluster = [*nodes(), *installation(scheduler)]
    _, message = told(
        *cluster,
        *KNOWN,
        *made(scheduler, cluster, "secret-one", 1, ["a0"], namespace="rivals"),
        *made(scheduler, cluster, "secret-two", 2, ["a1", "b0"], namespace="rivals"),
        *made(scheduler, cluster, "ours", 1, ["b1"]),
        *made(scheduler, cluster, "waits", 4),
    )["waits"]
    assert "held by TrainJob ours and 2 jobs of other teams" in message
    assert "secret" not in message
    assert "rivals" not in message


def test_a_gang_that_has_only_just_been_placed_is_not_stuck():
    scheduled = [
        {"type": "PodScheduled", "status": "True", "lastTransitionTime": "2027-01-14T23:59:00Z"}
    ]
    state = [
        put(obj, ("status", "conditions"), scheduled) if obj["kind"] == "Pod" else obj
        for obj in busy("volcano")
    ]
    assert "stuck" not in reasons(*state)


def test_every_cause_of_a_wait_has_a_reason():
    assert {*REASONS} == {*get_args(Cause)} - {"running", "ended"}


def test_a_cause_is_written_even_when_the_time_for_advice_is_spent(monkeypatch):
    class Recording:
        def request(self, method, path, query, timeout, body):
            written[body["involvedObject"]["name"]] = body["message"]

    monkeypatch.setattr(events, "_TRIAL_SECONDS", 0)
    present, written = Present(environment_of(busy("volcano")), TODAY), {}
    notices = [
        each
        for job in live_jobs(present)
        for each in notices_about(job, stall_of(job, present, {}, NOW), present)
        if each.topic == "wait"
    ]
    assert events.Publisher(Recording()).publish(notices, {}, bool, NOW, 60) == 0
    assert written.keys() == ALL.keys()
    assert "Wait for a holder to end" in written["waits"]
    assert "held by" not in written["waits"]
