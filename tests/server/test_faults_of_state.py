"""What the caches survive, with the shipped arguments and rights."""

import json
import subprocess
import time
from contextlib import ExitStack, contextmanager

import pytest

from sandbox.processes import wait_for
from sandbox.programs import program
from sandbox.shipped import shipped
from sandbox.webhook_process import review_of
from tests.load import try_create
from tests.reference import newest_crds
from tests.support import hyper_node, pod_group, policy, queue, train_job
from webhook.live.listing import KEPT_KINDS, selections_of
from webhook.schedulers.native.integration import NATIVE

QUEUES, HYPER_NODES = "queues.scheduling.volcano.sh", "hypernodes.topology.volcano.sh"
ALPHA_KINDS = NATIVE.kinds  # This API server does not serve them.
POLICIES = "gangpolicies.gangkeeper.dev"


@pytest.fixture
def plane(installed):
    return installed.plane


@pytest.fixture
def replica(installed):
    with installed.replica("--watch-timeout=2s") as replica:
        installed.route_to(replica)
        yield replica


def wait_for_state(replica, resource, state):
    labels = {"resource": resource, "state": state}
    wait_for(lambda: replica.metric("gangkeeper_cache_state", **labels), f"{resource}: {state}")


def wait_for_objects(replica, resource, number):
    wait_for(
        lambda: replica.metric("gangkeeper_cache_objects", resource=resource) == number,
        f"{number} {resource}",
    )


def is_denied(replica, obj):
    return not replica.review("/validate", obj)["allowed"]


@contextmanager
def no_busy_loop(installed):
    """A loop without a pause opens hundreds of connections a second for each kind."""
    before, started = installed.network.connections, time.monotonic()
    yield
    allowed = len(KEPT_KINDS) * (10 + 2 * (time.monotonic() - started))
    assert installed.network.connections - before < allowed


def test_the_shipped_rights_cover_every_kind(replica):
    watched = sum(len(selections_of(kind, ())) for kind in KEPT_KINDS)
    assert replica.metric("gangkeeper_cache_state", state="current") == watched - len(ALPHA_KINDS)


def test_an_api_server_restart_and_then_a_compaction(installed, plane, replica, store):
    store(policy(limits={"maxPods": 4}))
    wait_for_objects(replica, POLICIES, 1)
    with no_busy_loop(installed):
        plane.apiserver.kill()
        try:
            for resource in (QUEUES, POLICIES):
                wait_for_state(replica, resource, "stale")
            assert replica.call("GET", "/readyz").ok
            assert not is_denied(replica, pod_group(queue="unknown"))
            assert is_denied(replica, pod_group(5))
        finally:
            # Watches then come from etcd, which forgets what it compacts.
            plane.start_apiserver(f"--watch-cache-sizes={QUEUES}#0")
        store(queue("after-restart"))
        wait_for_objects(replica, QUEUES, 2)
        wait_for(lambda: is_denied(replica, pod_group(queue="unknown")), "queues to be known")

    with no_busy_loop(installed):
        store(hyper_node("one", 2, children=["rack"]))
        revision = store(hyper_node("two", 2, children=["rack"]))["metadata"]["resourceVersion"]
        etcd = f"--endpoints=http://127.0.0.1:{plane.etcd_port}"
        subprocess.run([program("etcdctl"), etcd, "compact", revision], check=True)
        wait_for(lambda: QUEUES in str(replica.logged("listing again after a compaction")), "410")
        store(queue("after-compaction"))
        wait_for_objects(replica, QUEUES, 3)


def test_a_silent_drop(installed, replica, store):
    with no_busy_loop(installed):
        installed.network.drop_open_connections()
        store(queue("unheard-of"))
        wait_for_objects(replica, QUEUES, 2)
    assert QUEUES in json.dumps(replica.logged("cannot read"))


def test_a_crd_that_is_not_installed_is_no_fault_and_is_picked_up_later(installed, plane, store):
    (crd,) = (each for each in newest_crds() if each["metadata"]["name"] == HYPER_NODES)
    plane.remove(crd)
    wait_for(lambda: plane.call("GET", plane.path(crd)).status == 404, "the CRD to go")
    with installed.replica() as replica:
        installed.route_to(replica)
        assert replica.metric("gangkeeper_cache_state", state="not-installed") == 1 + len(
            ALPHA_KINDS
        )
        assert try_create(plane, train_job()).ok
        assert replica.logged("cannot read") == []
        plane.install([crd])
        store(hyper_node("late", 2, children=["rack"]))
        wait_for_objects(replica, HYPER_NODES, 1)


@contextmanager
def without_the_right_to_read(plane):
    (binding,) = (
        each
        for each in shipped("rbac")
        if (each["kind"], each["metadata"]["name"]) == ("ClusterRoleBinding", "gangkeeper")
    )
    plane.remove(binding)
    try:
        yield
    finally:
        plane.put(binding)


def test_forbidden_state_denies_nothing_and_never_switches_policies_off(
    installed, plane, replica, store
):
    store(policy(limits={"maxPods": 4}), queue("closed", state="Closed"))
    wait_for_objects(replica, POLICIES, 1)
    with ExitStack() as stack:
        with without_the_right_to_read(plane):
            for resource in (QUEUES, POLICIES):
                wait_for_state(replica, resource, "forbidden")
            wait_for(lambda: try_create(plane, pod_group(queue="closed")).ok, "queues unknown")
            assert try_create(plane, pod_group(queue="unknown")).ok
            assert not try_create(plane, pod_group(5)).ok

            newcomer = stack.push(installed.replica())
            newcomer.start()
            newcomer.wait_until("/healthz")
            # It starts on a certificate of its own, and then changes to the Secret's.
            wait_for(
                lambda: "Secret" not in newcomer.call("GET", "/readyz").body, "its certificate"
            )
            assert newcomer.call("POST", "/validate", review_of(pod_group(5))).status == 503
            assert POLICIES in newcomer.call("GET", "/readyz").body
        newcomer.wait_until()
        assert is_denied(newcomer, pod_group(5))
