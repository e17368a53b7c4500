"""`serve --live`, called by a real API server."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from sandbox.control_plane import USER
from sandbox.processes import wait_for
from sandbox.relay import Relay
from sandbox.webhook_process import Webhook
from tests.load import try_create
from tests.support import (
    GPU,
    TRAINER_USER,
    pod_group,
    policy,
    queue,
    runtime,
    train_job,
)


@pytest.fixture
def network(plane):
    with Relay(plane.port) as relay:
        yield relay


@pytest.fixture
def webhook(plane, serve, network):
    """Its watches outlast a test, so once they are dropped it has only live reads."""
    kubeconfig = plane.write_kubeconfig("relayed", plane.tokens[USER], network.port)
    flags = ("--live", "--watch-timeout=10m")
    with Webhook(plane.directory, *flags, port=serve().port, kubeconfig=kubeconfig) as webhook:
        yield webhook


def wait_for_a_cached_queue(webhook):
    queues = {"resource": "queues.scheduling.volcano.sh"}
    wait_for(lambda: webhook.metric("gangkeeper_cache_objects", **queues), "the queue")


def freeze_cache(webhook, network):
    """The watches hear nothing more, and live reads work."""
    network.drop_open_connections()
    wait_for(lambda: not webhook.review("/validate", pod_group(queue="none"))["allowed"], "reads")


def test_a_runtime_and_its_job_pass_in_one_apply(plane, webhook):
    objects = [
        obj
        for name in (f"fresh-{i}" for i in range(5))
        for obj in (runtime(name=name), train_job(name=name, runtimeRef={"name": name}))
    ]
    plane.put(queue())
    try:
        applied = plane.kubectl("apply", "-f-", "-ojson", stdin="".join(map(json.dumps, objects)))
        assert applied.returncode == 0, applied.stderr
        for job in json.loads(applied.stdout)["items"][1::2]:
            assert job["metadata"]["annotations"]["gangkeeper.dev/runtime"]
    finally:
        for obj in [*objects, queue()]:
            plane.remove(obj)


def test_a_missing_runtime_is_denied_readably_in_kubectl(plane, webhook, store):
    store(queue(), runtime())
    job = train_job(runtimeRef={"name": "gnag"})
    wait_for(lambda: "Did you mean" in try_create(plane, job).body["message"], "the cache")
    refused = plane.kubectl("create", "-f-", stdin=json.dumps(job))
    assert refused.returncode == 1
    assert "[runtime-missing]" in refused.stderr
    assert 'Did you mean "gang"?' in refused.stderr


def test_a_generated_name_is_completed(plane, webhook, store):
    store(queue(), runtime())
    job = train_job() | {"metadata": {"generateName": "run-", "namespace": "team-a"}}
    assert (
        try_create(plane, job).body["metadata"]["annotations"]["gangkeeper.dev/min-member"] == "2"
    )


def test_a_policy_comes_into_force_and_goes_again(plane, webhook, store):
    store(queue(), policy(limits={"maxPods": 1}))
    wait_for(lambda: not try_create(plane, pod_group()).ok, "the policy")
    assert webhook.metric("gangkeeper_policies", state="valid") == 1
    plane.remove(policy())
    wait_for(lambda: try_create(plane, pod_group()).ok, "its removal")


def test_a_slow_live_read_holds_up_nobody_else_and_denies_nothing(plane, webhook, network, store):
    store(queue())
    wait_for_a_cached_queue(webhook)
    assert not webhook.review("/validate", pod_group(queue="none"))["allowed"]
    reads = webhook.metric("gangkeeper_live_reads_total")

    network.go_silent()
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(webhook.review, "/validate", pod_group(name="slow", queue="none"))
        wait_for(lambda: webhook.metric("gangkeeper_live_reads_total") > reads, "the read")
        assert webhook.review("/validate", pod_group(name="quick"))["allowed"]
        assert slow.result()["allowed"]
    wait_for(lambda: webhook.logged("review")[-1]["name"] == "slow", "its line, after its answer")
    assert webhook.logged("review")[-2]["name"] == "quick"


def test_a_pod_group_finds_the_job_that_the_cache_has_not_seen(plane, webhook, network, store):
    freeze_cache(webhook, network)
    store(queue(), runtime(name="unseen"))
    job = train_job(3, runtimeRef={"name": "unseen"})
    stored = plane.call("POST", plane.collection(job), job, USER).body
    try:
        group = try_create(plane, pod_group(3, owner=stored), TRAINER_USER).body
    finally:
        plane.remove(job)
    assert group["spec"]["minResources"] == {GPU: "24"}


def test_a_denial_never_rests_on_the_cache_alone(plane, webhook, network, store):
    store(queue(state="Closed"))
    wait_for_a_cached_queue(webhook)
    freeze_cache(webhook, network)
    assert not try_create(plane, pod_group()).ok
    store(queue(state="Open"))
    assert try_create(plane, pod_group()).ok
