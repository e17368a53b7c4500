"""`gangkeeper report` and `status` on the API server, with the shipped rights."""

import json
import sys
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest
import urllib3
from prometheus_client.parser import text_string_to_metric_families

from sandbox.processes import Process, free_port, wait_for
from sandbox.shipped import shipped
from tests.support import GPU, gangkeeper, make, node, pod_group, queue

EVENTS = "/api/v1/namespaces/team-a/events"
ROOMY, SMALL = queue("research", capability={GPU: 64}), queue("research", capability={GPU: 8})


@pytest.fixture
def plane(installed):
    yield installed.plane
    installed.plane.call("DELETE", EVENTS)


@pytest.fixture
def waiting(plane, store):
    """A group of 16 GPUs, on two nodes of which one is in use."""
    container = {"name": "c", "image": "i", "resources": {"limits": {GPU: "8"}}}
    spec = {"nodeName": "a", "containers": [container]}
    store(
        node("a"),
        node("b"),
        ROOMY,
        make("v1", "Pod", "secret", {"namespace": "default"}, spec=spec),
    )
    for name in "ab":  # A new node is tainted until its kubelet reports.
        plane.call("PATCH", f"/api/v1/nodes/{name}", {"spec": {"taints": None}})
    return store(pod_group(2, queue="research", minResources={GPU: "16"}))


@contextmanager
def reporter(installed):
    port, config = free_port(), installed.kubeconfig_of("gangkeeper-reporter")
    (container,) = shipped("reporter")[-1]["spec"]["template"]["spec"]["containers"]
    flags = [
        *container["args"],
        f"--bind=127.0.0.1:{port}",
        "--interval=1s",
        f"--kubeconfig={config}",
    ]
    process = Process(
        [sys.executable, "-m", "webhook", *flags], config.with_name(f"reporter-{port}.log")
    )

    def metric(name, **labels):
        try:
            text = urllib3.request("GET", f"http://127.0.0.1:{port}/metrics", retries=False).data
        except urllib3.exceptions.HTTPError:
            return None
        samples = (
            s for each in text_string_to_metric_families(text.decode()) for s in each.samples
        )
        return next((s.value for s in samples if (s.name, s.labels) == (name, labels)), None)

    try:
        yield metric, process
    finally:
        process.kill()


def events(plane):
    return plane.call("GET", f"{EVENTS}?fieldSelector=source=gangkeeper").body["items"]


def event_with(plane, reason):
    wait_for(lambda: [e for e in events(plane) if e["reason"] == reason], reason, 40)
    (only,) = events(plane)
    return only


def next_round(metric):
    """The one after this has seen all that was stored before the call."""
    for _ in range(2):
        last = metric("gangkeeper_report_timestamp_seconds") or 0
        wait_for(
            lambda last=last: (metric("gangkeeper_report_timestamp_seconds") or 0) > last, "a round"
        )


def test_one_event_follows_the_cause_through_restarts(installed, plane, store, waiting):
    with reporter(installed) as (metric, process):
        first = event_with(plane, "NodesAreFull")
        assert first["involvedObject"]["uid"] == waiting["metadata"]["uid"]
        assert first["firstTimestamp"]
        assert "1 job of another team" in first["message"]
        assert "secret" not in json.dumps(first)
        assert (
            "NodesAreFull"
            in plane.kubectl("describe", "-n=team-a", "podgroup.scheduling.volcano.sh/train").stdout
        )
        labels = {"queue": "research", "cause": "nodes-full"}
        assert metric("gangkeeper_waiting_gangs", **labels) == 1
        assert metric("gangkeeper_waiting_gpus", **labels) == 16
        assert "cannot read" not in process.log.read_text(), "the shipped role lacks a right"

        plane.apiserver.kill()
        try:
            wait_for(lambda: "waiting for the API server" in process.log.read_text(), "the outage")
        finally:
            plane.start_apiserver()
        next_round(metric)
        assert events(plane) == [first]
        process.popen.terminate()
        assert process.popen.wait(10) == 0

    with reporter(installed) as (metric, _):
        next_round(metric)
        assert events(plane) == [first]
        assert metric("gangkeeper_event_writes_total", outcome="written") == 0

        plane.put(SMALL)
        assert event_with(plane, "NeverStarts")["metadata"]["name"] == first["metadata"]["name"]

        old = (datetime.now(UTC) - timedelta(minutes=45)).strftime("%Y-%m-%dT%H:%M:%SZ")
        plane.call("PATCH", f"{EVENTS}/{first['metadata']['name']}", {"lastTimestamp": old})
        wait_for(lambda: events(plane)[0]["count"] == 2, "the Event to be renewed")

        plane.remove(waiting)
        assert event_with(plane, "Resolved")["type"] == "Normal"


def test_status_reads_the_releases_and_its_own_installation(installed, plane, store, waiting):
    labels = {"app": "kueue"}
    pod = {"containers": [{"name": "m", "image": "registry.example.com:5000/kueue:v0.11.2"}]}
    spec = {
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": pod},
    }
    store(make("apps/v1", "Deployment", "kueue-controller-manager", spec=spec))
    reader = {
        "apiGroup": "rbac.authorization.k8s.io",
        "kind": "ClusterRole",
        "name": "gangkeeper-reader",
    }
    who = [{"kind": "ServiceAccount", "name": "reader", "namespace": "gangkeeper-system"}]
    store(make("v1", "ServiceAccount", "reader", {"namespace": "gangkeeper-system"}))
    store(
        make(
            "rbac.authorization.k8s.io/v1",
            "ClusterRoleBinding",
            "reader",
            roleRef=reader,
            subjects=who,
        )
    )
    installed.register()

    def status():
        done = gangkeeper("status", "--kubeconfig", installed.kubeconfig_of("reader"), "-o", "json")
        return not (done.exit_code or done.stderr) and json.loads(done.stdout)

    found = wait_for(status, "the role to be in force", 20)
    releases = {
        each["project"]: (each["version"], each["unsupported"]) for each in found["releases"]
    }
    assert releases["Kueue"] == ("v0.11.2", True)
    assert releases["Kubernetes"][1] is False
    faults = " ".join(found["installationFaults"])
    assert "no caBundle" in faults
    assert "gangkeeper-system/gangkeeper has 0 of 2 pods available" in faults
    assert "gangs that wait get no Events" in faults


def test_the_webhook_has_no_right_to_pods():
    roles = [each for each in shipped("rbac") if each["kind"].endswith("Role")]
    assert roles
    assert not any("pods" in rule["resources"] for role in roles for rule in role["rules"])
