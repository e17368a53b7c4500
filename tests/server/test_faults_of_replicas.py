"""Bursts, restarts and outages, with the shipped registrations, arguments and rights."""

import json
import os
import signal
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from sandbox.control_plane import USER
from sandbox.processes import wait_for
from sandbox.shipped import shipped
from tests.load import failure_of_a_create, no_failed_request, try_create
from tests.support import TRAINER_USER, make, pod_group, policy, queue, train_job

ACCOUNT = "system:serviceaccount:"
FINALIZED = {"finalizers": ["example.com/keep"]}


@pytest.fixture
def plane(installed):
    return installed.plane


@pytest.fixture
def replica(installed):
    with installed.replica() as replica:
        installed.route_to(replica)
        yield replica


def patch(plane, obj, change, user=USER, below=""):
    return plane.call("PATCH", plane.path(obj) + below, change, user)


def test_500_creates_at_once_pass_beside_100_stalled_connections(plane, replica):
    context = ssl.create_default_context(cafile=replica.cert_dir / "ca.crt")
    head = b"POST /mutate HTTP/1.1\r\nHost: x\r\nContent-Length: 100\r\n\r\n{"
    with ExitStack() as stack, ThreadPoolExecutor(500) as pool:
        for is_tls, sent in [(0, b""), (0, b"\x16\x03"), (1, b""), (1, head[:20]), (1, head)] * 20:
            connection = socket.create_connection(("127.0.0.1", replica.port))
            if is_tls:
                connection = context.wrap_socket(connection, server_hostname="localhost")
            stack.enter_context(connection).sendall(sent)
        assert list(filter(None, pool.map(failure_of_a_create, [plane] * 500))) == []


def test_a_rolling_restart_under_load_fails_no_request(installed, plane):
    grace = shipped("deployment")[0]["spec"]["template"]["spec"]["terminationGracePeriodSeconds"]
    with ExitStack() as stack:
        old = [stack.enter_context(installed.replica("--shutdown-delay=3s")) for _ in range(2)]
        installed.route_to(*old)
        with no_failed_request(plane):
            for leaving in old:
                installed.service.targets += [stack.enter_context(installed.replica()).port]
                leaving.process.popen.send_signal(signal.SIGTERM)
                # As in a cluster, its endpoint goes only after it has been told to stop.
                wait_for(lambda: not leaving.call("GET", "/readyz").ok, "draining")  # noqa: B023
                installed.service.targets = [
                    port for port in installed.service.targets if port != leaving.port
                ]
                assert leaving.process.popen.wait(grace) == 0
        assert all(each.logged("review") for each in old)


def test_the_first_review_after_a_worker_is_killed_has_the_caches(plane, replica, store):
    store(policy(limits={"maxPods": 1}))
    killed = replica.worker
    os.kill(killed, signal.SIGKILL)
    wait_for(lambda: replica.worker not in (0, killed), "a new worker")
    # The API server waits 10 s for it, and a review waits 5 s for the caches.
    assert "[limit-pods]" in try_create(plane, pod_group()).body["message"]


def test_old_jobs_can_be_suspended_and_deleted_under_a_stricter_policy(plane, replica, store):
    job = train_job(4, name="old")
    job["metadata"] |= FINALIZED
    assert plane.call("POST", plane.collection(job), job, USER).ok
    store(policy(limits={"maxPods": 1}))
    wait_for(lambda: not try_create(plane, train_job(4)).ok, "the policy")

    assert patch(plane, job, {"spec": {"suspend": True}}).ok
    assert patch(plane, job, {"spec": {"suspend": False}, "metadata": {"labels": {"a": "b"}}}).ok
    assert plane.call("DELETE", plane.path(job), user=USER).ok
    assert patch(plane, job, {"metadata": {"finalizers": None}}).ok
    assert plane.call("GET", plane.path(job)).status == 404


def test_a_user_cannot_forge_a_record_by_editing_only_annotations(plane, replica):
    job = train_job(name="forged")
    assert plane.call("POST", plane.collection(job), job, USER).ok
    forged = patch(plane, job, {"metadata": {"annotations": {"gangkeeper.dev/min-member": "1"}}})
    plane.remove(job)
    assert forged.body["metadata"]["annotations"]["gangkeeper.dev/min-member"] == "2"


def test_the_webhook_that_fails_open_still_reviews(plane, replica):
    assert "[policy-invalid]" in try_create(plane, policy(limitz={})).body["message"]
    generator = ACCOUNT + "kai-scheduler:pod-grouper"
    assert try_create(plane, kai_group(), generator).ok
    assert replica.logged("review")[-1]["user"] == generator


def kai_group():
    metadata = {"namespace": "team-a"}
    return make("scheduling.run.ai/v2alpha2", "PodGroup", "kai", metadata, spec={"minMember": 1})


class TestWhileTheWebhookIsDown:
    @pytest.fixture
    def group(self, store):
        group = pod_group(minResources={"cpu": "1"})
        group["metadata"] |= FINALIZED
        return store(group)

    def is_sent(self, answer):
        assert answer.ok or "failed calling webhook" in json.dumps(answer.body), answer.body
        return not answer.ok

    @pytest.mark.parametrize("user", [USER, TRAINER_USER])
    def test_nothing_is_created(self, plane, user):
        assert self.is_sent(try_create(plane, train_job(), user))
        assert self.is_sent(try_create(plane, pod_group(), user))

    @pytest.mark.parametrize(
        "change",
        [
            {"spec": {"minMember": 3}},
            {"spec": {"minResources": {"cpu": "2"}}},
            {"spec": None},
            {"metadata": {"labels": {"a": "b"}}},
            {"metadata": {"annotations": {"a": "b"}}},
            {"metadata": pod_group(owner=train_job())["metadata"]},
        ],
        ids=json.dumps,
    )
    def test_nothing_that_we_read_is_changed(self, plane, group, change):
        assert self.is_sent(patch(plane, group, change))

    def test_trainer_is_not_skipped_even_when_it_changes_nothing(self, plane, group):
        assert self.is_sent(patch(plane, group, {}, TRAINER_USER))

    def test_status_and_finalizers_are_written(self, plane, group, store):
        assert patch(plane, group, {"status": {"phase": "Running"}}).ok
        assert patch(plane, group, {"metadata": {"finalizers": None}}).ok
        job = store(train_job())
        status = {"status": {"jobsStatus": []}}
        assert patch(plane, job, status, TRAINER_USER, "/status").ok
        assert patch(plane, job, {"metadata": FINALIZED}, TRAINER_USER).ok
        assert patch(plane, job, {"metadata": {"finalizers": None}}, TRAINER_USER).ok

    def test_a_job_is_suspended_but_not_changed_on_the_way(self, plane, store):
        job = store(train_job())
        assert patch(plane, job, {"spec": {"suspend": True}}).ok
        applied = {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": "{}"}}
        assert patch(plane, job, {"metadata": applied, "spec": {"suspend": False}}).ok
        assert self.is_sent(patch(plane, job, {"metadata": {"annotations": {"a": "b"}}}))
        overridden = {"suspend": True, "runtimePatches": [{"manager": "example.com/x"}]}
        assert self.is_sent(patch(plane, job, {"spec": overridden}))

    def test_a_deletion_finishes(self, plane, group):
        assert plane.call("DELETE", plane.path(group), user=USER).ok
        assert patch(plane, group, {"metadata": {"finalizers": None, "labels": {"a": "b"}}}).ok
        assert plane.call("GET", plane.path(group)).status == 404

    @pytest.mark.parametrize(
        "account",
        [
            "volcano-system:volcano-scheduler",
            "volcano-system:volcano-controllers",
            "kueue-system:kueue-controller-manager",
            "kube-system:generic-garbage-collector",
        ],
    )
    def test_schedulers_and_controllers_go_on(self, plane, group, account):
        assert try_create(plane, pod_group(name="new"), ACCOUNT + account).ok
        assert patch(plane, group, {"spec": {"minMember": 3}}, ACCOUNT + account).ok

    def test_generated_groups_and_other_kinds_are_created(self, plane):
        pod = make("v1", "Pod", "web", spec={"containers": [{"name": "web", "image": "web"}]})
        assert try_create(plane, kai_group(), ACCOUNT + "kai-scheduler:pod-grouper").ok
        for obj in (pod, queue("new")):
            assert try_create(plane, obj, ACCOUNT + "any:one").ok

    @pytest.mark.parametrize("namespace", ["kube-system", "gangkeeper-system"])
    def test_system_namespaces_are_not_reviewed(self, plane, namespace):
        group = pod_group()
        group["metadata"]["namespace"] = namespace
        assert try_create(plane, group).ok

    def test_a_policy_is_repaired_and_deleted(self, plane, store):
        broken = store(policy(limitz={}))
        assert patch(plane, broken, {"spec": {"limitz": None}}).ok
        assert plane.call("DELETE", plane.path(broken), user=USER).ok
