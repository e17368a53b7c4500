"""Real Helm installs the chart, and upgrades to it from each release's, and rolls that back.

A release's chart is kept as `git archive --prefix=gangkeeper/ -o chart.tgz COMMIT:manifests/chart`.
"""

import json
import os
import subprocess
import tarfile
from base64 import b64encode
from pathlib import Path

import pytest
import yaml

from sandbox.control_plane import USER, ControlPlane
from sandbox.crds import small_crd
from sandbox.helm import helm
from sandbox.installation import TUNNELS, Installation
from sandbox.processes import wait_for
from sandbox.programs import program
from sandbox.relay import Relay
from sandbox.render import CHART
from sandbox.shipped import shipped
from tests.reference import objects_in
from tests.support import EXAMPLES, GPU, ROOT, make, pod_group, policy, train_job
from tests.test_docs import commands
from webhook.definitions.schema import gang_kind_crd
from webhook.kube.kinds import Kind
from webhook.policy.schema import policy_crd
from webhook.version import __version__

pytestmark = pytest.mark.slow

IMAGE = "registry.example.com/gangkeeper"
INSTALL = ("--create-namespace", f"--set=image.repository={IMAGE}")
BUNDLE = b64encode(b"published by a replica").decode()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("upgrades")) as plane:
        yield plane


@pytest.fixture
def cluster(server):
    """An API server on which gangkeeper was never installed."""
    yield server
    helm(server, "uninstall", "--ignore-not-found")
    crds = server.collection(policy_crd())
    for crd in server.call("GET", crds).body["items"]:
        server.call("DELETE", f"{crds}/{crd['metadata']['name']}")
    wait_for(lambda: not server.call("GET", crds).body["items"], "the CRDs to go")


def stored(cluster, obj):
    return cluster.call("GET", cluster.path(obj)).body


def image_of(cluster):
    deployment = stored(cluster, shipped("deployment")[0])
    return deployment["spec"]["template"]["spec"]["containers"][0]["image"]


def hooks_of(cluster):
    both = (stored(cluster, each) for each in shipped("registrations"))
    return {hook["name"].split(".")[0]: hook for each in both for hook in each["webhooks"]}


def failing_closed(cluster):
    return {name for name, hook in hooks_of(cluster).items() if hook["failurePolicy"] == "Fail"}


def publish_bundle(cluster):
    """A replica does this, and so becomes a manager of the registrations beside Helm."""
    for each in shipped("registrations"):
        registration = stored(cluster, each)
        for hook in registration["webhooks"]:
            hook["clientConfig"]["caBundle"] = BUNDLE
        assert cluster.call("PUT", cluster.path(each), registration).ok


def has_todays_crds(cluster):
    crds = (policy_crd(), gang_kind_crd())
    return all(stored(cluster, crd)["spec"]["versions"] == crd["spec"]["versions"] for crd in crds)


def policies_of(cluster):
    items = cluster.call("GET", cluster.collection(policy())).body["items"]
    return {each["metadata"]["name"]: each["spec"] for each in items}


def chart_of(release):
    return ROOT / f"tests/data/release-{release}/chart.tgz"


@pytest.mark.parametrize(("release", "flags"), [("0.1.0", ["--reuse-values"]), ("0.2.0", [])])
def test_a_release_is_upgraded_and_rolled_back(cluster, release, flags):
    helm(cluster, "install", chart_of(release), *INSTALL)
    publish_bundle(cluster)
    before = hooks_of(cluster)

    helm(cluster, "upgrade", CHART, *flags)
    assert image_of(cluster) == f"{IMAGE}:{__version__}"
    assert has_todays_crds(cluster)
    assert all(hooks_of(cluster)[name]["clientConfig"]["caBundle"] == BUNDLE for name in before)
    assert failing_closed(cluster) == {e for e in hooks_of(cluster) if "fail-open" not in e}

    publish_bundle(cluster)
    helm(cluster, "rollback")
    assert image_of(cluster) == f"{IMAGE}:{release}"
    assert hooks_of(cluster) == before


@pytest.mark.parametrize(("release", "flags"), [("0.1.0", []), ("0.2.0", ["--reuse-values"])])
def test_a_release_whose_crd_came_from_kubectl_is_upgraded(cluster, release, flags):
    with tarfile.open(chart_of(release)) as chart:
        crd = chart.extractfile("gangkeeper/crd/gangpolicies.yaml").read().decode()
    assert cluster.kubectl("apply", "--filename=-", stdin=crd).returncode == 0
    rollout = ("--set=failurePolicy=Ignore", "--take-ownership")
    helm(cluster, "install", chart_of(release), *INSTALL, *rollout)

    notes = helm(cluster, "upgrade", CHART, *flags)
    assert image_of(cluster) == f"{IMAGE}:{__version__}"
    assert not failing_closed(cluster)
    for example in objects_in(*(EXAMPLES / "policies").glob("*.yaml")):
        assert cluster.put(example)["spec"] == example["spec"]

    for command in (line.split() for line in notes.splitlines() if "kubectl apply" in line):
        assert cluster.kubectl(*command[1:-1], ROOT / command[-1]).returncode == 0
    assert has_todays_crds(cluster)


def test_policies_come_with_the_first_install_and_then_follow_the_values(cluster, tmp_path):
    def release(action, **policies):
        values = tmp_path / "values.yaml"
        values.write_text(yaml.safe_dump({"policies": policies}))
        helm(cluster, action, CHART, *INSTALL, f"--values={values}")
        assert policies_of(cluster) == policies

    def uid_of(name):
        return stored(cluster, policy(name))["metadata"]["uid"]

    caps = {"limits": {"maxPods": 4}}
    release("install", kept=caps, dropped=caps, changed={"builtinMode": "audit", "mutate": False})
    uid = uid_of("kept")
    release("upgrade", kept=caps, changed={"builtinMode": "warn"}, added=caps)
    assert uid_of("kept") == uid  # Its limit never lapsed.
    helm(cluster, "upgrade", CHART, "--reuse-values", "--set=policies.changed=false")
    assert policies_of(cluster) == {"kept": caps, "added": caps}


def test_a_kind_that_is_added_through_the_values_alone_is_denied(cluster):
    kind = {"group": "example.com", "versions": ["v1"], "kind": "Sweep", "resource": "sweeps"}
    role = {"name": "worker", "template": "spec.template", "count": "spec.workers"}
    kind |= {"suspend": "spec.run.paused", "roles": [role]}
    caps = {"match": {"kinds": ["Sweep"]}, "limits": {"maxPods": 4}}
    values = (
        f"--set-json=kinds={json.dumps([kind])}",
        f"--set-json=policies.caps={json.dumps(caps)}",
    )
    cluster.install([small_crd(Kind("example.com", ("v1",), "Sweep", "sweeps", True))])
    helm(cluster, "install", CHART, *INSTALL, *values)

    def sweep(workers):
        template = {"spec": {"containers": [{"name": "trial", "image": "trial:1"}]}}
        return make(
            "example.com/v1", "Sweep", "lr", spec={"workers": workers, "template": template}
        )

    def create(workers, *flags):
        return cluster.kubectl("create", "--filename=-", *flags, stdin=json.dumps(sweep(workers)))

    with Relay(sources=TUNNELS) as service, Relay(cluster.port) as network:
        with Installation(cluster, service, network, by_helm=True).replica() as replica:
            service.targets = [replica.port]
            wait_for(lambda: "[limit-pods]" in create(5, "--dry-run=server").stderr, "a denial")
            assert "the gang has 5 pods, and the limit is 4" in create(5).stderr
            assert create(4).returncode == 0

        def can_patch(spec):
            return cluster.call("PATCH", cluster.path(sweep(4)), {"spec": spec}, USER).ok

        # With the replica gone, it fails closed like any other gang.
        assert (can_patch({"run": {"paused": True}}), can_patch({"workers": 5})) == (True, False)

    sent = [rule["resources"] for rule in hooks_of(cluster)["validate-workloads"]["rules"]]
    assert ["sweeps", "sweeps/scale"] in sent
    for name in ("gangkeeper", "gangkeeper-reader"):
        rules = stored(cluster, make("rbac.authorization.k8s.io/v1", "ClusterRole", name))["rules"]
        assert {
            "apiGroups": ["example.com"],
            "resources": ["sweeps"],
            "verbs": ["get", "list"],
        } in rules


def test_the_step_after_a_rollback_deletes_only_waiting_groups_at_zero(plane, store):
    def group(name, gpus, owner=None):
        return pod_group(name=name, owner=owner, minResources={"cpu": "0", GPU: gpus})

    job = train_job()
    running = group("running", "0", job) | {"status": {"phase": "Running"}}
    kept = [running, group("whole", "16", job), group("by-hand", "0")]
    store(released := group("released", "0", job), *kept)
    (step,) = (line for line in commands(ROOT / "docs/on-call.md") if "kubectl delete" in line)
    path = os.pathsep.join([str(Path(program("kubectl")).parent), os.environ["PATH"]])
    env = {"PATH": path, "HOME": str(plane.directory), "KUBECONFIG": str(plane.kubeconfig)}
    subprocess.run(["bash", "-o", "pipefail", "-c", step], env=env, check=True)
    assert not plane.call("GET", plane.path(released)).ok
    assert all(plane.call("GET", plane.path(each)).ok for each in kept)
