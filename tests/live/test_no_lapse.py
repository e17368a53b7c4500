"""What `serve --live` answers while the API server fails, dawdles, or holds odd objects."""

import json
from base64 import b64decode
from contextlib import contextmanager, suppress

import pytest

from sandbox.control_plane import USER
from sandbox.processes import wait_for
from sandbox.webhook_process import Webhook, review_of
from tests.live.front import front_of
from tests.support import (
    REQUIRED,
    gangkeeper,
    make,
    pod_group,
    policy,
    queue,
    rack_nodes,
    runtime,
    train_job,
    two_racks,
)
from webhook.kube.patch import put
from webhook.live.decoding import decode

TEAM = make("v1", "Namespace", "team-a", {"labels": {"tier": "small"}})
SMALL = policy(
    match={"namespaceSelector": {"matchLabels": {"tier": "small"}}},
    fixedCapacity=True,
    limits={"maxPods": 8},
)
AUTO = train_job(2, annotations={REQUIRED: "auto"})


@pytest.fixture
def front(plane, store, tmp_path):
    plane.put(TEAM)
    store(SMALL, queue(), runtime(), *two_racks())
    for node in rack_nodes():  # This takes off the taint that a new node gets.
        plane.put(node)
    with front_of(plane, tmp_path) as server:
        yield server
    plane.put(make("v1", "Namespace", "team-a"))


@contextmanager
def webhook_behind(front, directory, *flags):
    config = json.loads(front.plane.kubeconfig.read_text())
    address = {"server": f"https://127.0.0.1:{front.port}", "certificate-authority": str(front.ca)}
    (directory / "config").write_text(json.dumps(put(config, ("clusters", 0, "cluster"), address)))
    with Webhook(directory, "--live", *flags, kubeconfig=directory / "config") as webhook:
        yield webhook


def ask(webhook, route, obj):
    return webhook.call("POST", route, review_of(obj, namespace="team-a"))


def is_allowed(webhook, obj):
    return ask(webhook, "/validate", obj).body["response"]["allowed"]


def required_level(webhook):
    patch = json.loads(b64decode(ask(webhook, "/mutate", AUTO).body["response"]["patch"]))
    (record,) = (each["value"] for each in patch if each["path"].endswith("~1topology"))
    return json.loads(record)["required"]


def test_under_429s_the_last_good_copy_completes_and_limits(front, tmp_path):
    with webhook_behind(front, tmp_path, "--watch-timeout=2s") as webhook:
        assert not is_allowed(webhook, train_job(5))
        front.fault = lambda _: 429
        wait_for(lambda: not webhook.metric("gangkeeper_cache_state", state="current"), "staleness")
        wait_for(lambda: is_allowed(webhook, train_job(5)), "no misfit to be proved")
        assert required_level(webhook) == "rack"
        assert not is_allowed(webhook, train_job(9))
        # With no copy of a namespace or a runtime, nobody can say what binds the job.
        elsewhere = put(train_job(9), ("metadata", "namespace"), "new")
        for job in (elsewhere, train_job(runtimeRef={"name": "new"})):
            assert [ask(webhook, route, job).status for route in ("/mutate", "/validate")] == [
                503
            ] * 2


def test_with_no_copy_of_the_nodes_only_the_jobs_that_need_them_wait(front, tmp_path):
    front.fault = lambda path: 500 if "/v1/nodes" in path else None
    with webhook_behind(front, tmp_path) as webhook:
        refused = ask(webhook, "/mutate", AUTO)
        assert (refused.status, "nodes" in refused.body["error"]) == (503, True)
        assert is_allowed(webhook, pod_group(2))
        assert not is_allowed(webhook, pod_group(9))


def test_a_trickling_answer_ends_at_the_reviews_deadline(front, tmp_path):
    with webhook_behind(front, tmp_path) as webhook:
        front.trickles = lambda path: "/queues/" in path
        # The whole 404 would deny it, and each piece comes sooner than any socket would time out.
        assert is_allowed(webhook, pod_group(queue="absent"))
        front.trickles = lambda _: False
        wait_for(lambda: not is_allowed(webhook, pod_group(queue="absent")), "a prompt answer")


def deeply_managed(plane, obj):
    """Store an object whose managedFields are 1,100 deep."""
    entry = {"manager": "m", "operation": "Update", "fieldsType": "FieldsV1", "fieldsV1": "here"}
    text = json.dumps(put(obj, ("metadata", "managedFields"), [entry | {"apiVersion": "v1"}]))
    body = text.replace('"here"', '{"f:a":' * 1100 + "{}" + "}" * 1100).encode()
    with suppress(RecursionError):  # Before Python 3.12, our helper cannot read the answer.
        plane.call("POST", plane.collection(obj, "team-a"), body, USER)


def test_odd_objects_stop_no_list_and_tenants_config_maps_are_not_read(
    plane, front, store, tmp_path
):
    odd = [make("v1", "ConfigMap", "yunikorn-configs"), make("v1", "ServiceAccount", "deep")]
    nested = json.loads('{"a":' * 400 + "1" + "}" * 400)
    store(policy("deep", match={"namespaces": ["none"]}, extra=nested))
    try:
        for obj in odd:
            deeply_managed(plane, obj)
        with webhook_behind(front, tmp_path) as webhook:
            assert not is_allowed(webhook, pod_group(9))
            assert webhook.metric("gangkeeper_cache_objects", resource="serviceaccounts") >= 1
            assert webhook.metric("gangkeeper_cache_skipped_objects") == 1
            (line,) = webhook.logged("skipping an object")
            assert line["object"] == "GangPolicy deep"
            lists = [path for path, _ in front.seen if "/configmaps" in path]
            assert lists
            assert all("/namespaces/" in path and "/team-a/" not in path for path in lists)

            store(policy("home", yunikorn={"namespace": "team-a"}))
            wait_for(
                lambda: webhook.metric("gangkeeper_cache_objects", resource="configmaps"), "it"
            )
        done = gangkeeper("check", "-", "--kubeconfig", plane.kubeconfig, stdin=json.dumps(AUTO))
        assert done.exit_code == 0
        assert "GangPolicy deep is left out" in done.stderr
    finally:
        names = ("configmap/yunikorn-configs", "serviceaccount/deep")
        plane.kubectl("delete", "-n", "team-a", "--wait=false", *names)


def test_cutting_what_is_too_deep_leaves_strings_and_neighbours_alone():
    deep = b"[" * 2000 + b'"]"' + b"]" * 2000
    page = decode(b'{"items": [{"a": "[\\"{", "b": %s}, {"c": %s, "d": 1}]}' % (deep, deep))
    assert (page["items"][0]["a"], page["items"][1]["d"]) == ('["{', 1)
