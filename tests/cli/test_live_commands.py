"""`snapshot`, `check --live` and `audit` against a real API server with the webhook on it."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from sandbox.processes import wait_for
from sandbox.programs import program
from sandbox.shipped import shipped
from tests import acceptance
from tests.acceptance import SERVED_FILES, case_id, covering
from tests.reference import objects_in, reference
from tests.support import (
    GPU,
    gangkeeper,
    make,
    node,
    pod_group,
    policy,
    queue,
    runtime,
    stage,
    train_job,
    write,
)
from webhook.kube.patch import get, put, update

SECRET = "hunter2"
CONTAINER = {
    "name": "node",
    "image": "train:1",
    "command": [SECRET],
    "args": [SECRET],
    "env": [{"name": "TOKEN", "value": SECRET}],
    "livenessProbe": {"exec": {"command": [SECRET]}},
    "resources": {"requests": {"cpu": "3"}},
}
APPLIED = {
    "kubectl.kubernetes.io/last-applied-configuration": SECRET,
    "kapp.k14s.io/original": SECRET,
}


@pytest.fixture(scope="module")
def webhook(serve):
    with serve("--live") as running:
        yield running


@pytest.fixture
def live(plane, monkeypatch):
    """Runs a command with the sandbox's kubeconfig."""

    def run(*arguments, kubeconfig=plane.kubeconfig, stdin=None):
        monkeypatch.setenv("KUBECONFIG", str(kubeconfig))
        return gangkeeper(*arguments, stdin=stdin)

    return run


def verdict(done):
    (result,) = json.loads(done.stdout)["results"]
    return {key: result[key] for key in ("allowed", "object", "patch", "findings")}


def set_scene(case, plane, store):
    """Store the case's cluster, and give its subject as it would be sent there."""
    for namespace in {obj["metadata"].get("namespace") for obj in case.cluster} - {None}:
        plane.put(make("v1", "Namespace", namespace))
    text = json.dumps(case.subject)
    store(queue())  # Volcano makes it when it starts.
    for obj in (obj for obj in case.cluster if obj["kind"] != "Namespace"):  # It could never go.
        uid, real_uid = obj["metadata"].get("uid"), store(obj)["metadata"]["uid"]
        text = text.replace(json.dumps(uid), json.dumps(real_uid)) if uid else text
    subject = json.loads(text)
    if case.old and "deletionTimestamp" in case.old["metadata"]:
        deleting = plane.call("DELETE", plane.path(case.old, "team-a")).body["metadata"]
        managed = ("deletionTimestamp", "deletionGracePeriodSeconds")
        subject = update(subject, ("metadata",), {key: deleting[key] for key in managed})
    return subject


@pytest.mark.parametrize("file", covering(SERVED_FILES), ids=case_id)
def test_a_snapshot_a_live_check_and_kubectl_agree(file, plane, webhook, store, live, tmp_path):
    case = acceptance.load(file)
    subject = write(tmp_path / "object.json", set_scene(case, plane, store))
    needs_jobs = case.old or get(case.subject, ("metadata", "ownerReferences"))
    extras = ["--include=jobs", "--include=podgroups"] if needs_jobs else []
    assert live("snapshot", "--file", tmp_path / "cluster.yaml", *extras).exit_code == 0

    check = ("check", subject, "-n", "team-a", "-o", "json")
    expected = verdict(gangkeeper(*check, "--cluster", tmp_path / "cluster.yaml"))
    assert verdict(live(*check, "--live")) == expected

    def kubectl_agrees():
        verb = "replace" if case.old else "create"
        done = plane.kubectl(verb, "--dry-run=server", "-n", "team-a", "-o", "json", "-f", subject)
        rules = {f["rule"] for f in expected["findings"] if f["severity"] != "info"}
        print(done.stdout, done.stderr, expected)
        # The cases' updates only suspend or finalize, and the API server does not send us those.
        if not case.old and set(re.findall(r" \[([a-z-]+)\] ", done.stderr)) != rules:
            return False
        if done.returncode or not expected["allowed"]:
            return bool(done.returncode) != expected["allowed"]
        theirs, ours = json.loads(done.stdout), expected["object"]
        # The API server gives a Job that has no labels those of its pods.
        keys = ("annotations",) if ours["apiVersion"] == "batch/v1" else ("annotations", "labels")
        return acceptance.contains(theirs["spec"], ours["spec"]) and all(
            theirs["metadata"].get(key) == ours["metadata"].get(key) for key in keys
        )

    # The webhook's watches may be a moment behind what was just stored.
    assert wait_for(kubectl_agrees, "kubectl to agree with check", seconds=10)


@pytest.fixture
def busy(store):
    """Objects of each kind that can hold a command or a variable."""
    pod_spec = {"containers": [CONTAINER]}
    clique = {"name": "w", "spec": {"roleName": "w", "replicas": 1, "podSpec": pod_spec}}
    # With one GPU no rule about launchers applies, and a snapshot could not show those.
    job = train_job(resources={"limits": {GPU: "1"}}, annotations=APPLIED)
    for key in ("command", "args", "env"):
        job = put(job, ("spec", "trainer", key), CONTAINER[key])
    store(
        put(runtime(stage(pod=pod_spec)), ("metadata", "annotations"), APPLIED),
        job,
        make(
            "grove.io/v1alpha1", "PodCliqueSet", "serve", spec={"template": {"cliques": [clique]}}
        ),
        pod_group(8, name="direct", annotations=APPLIED),
        make("v1", "Pod", "p", {"annotations": APPLIED}, spec={**pod_spec, "nodeName": "b"}),
        make("v1", "Secret", "token", stringData={"token": SECRET}),
        make("v1", "ConfigMap", "settings", data={"token": SECRET}),
        node("b", unschedulable=True),
        node("a"),
        queue(),
    )


def by_kind(snapshot):
    kinds = {}
    for obj in yaml.safe_load_all(snapshot):
        kinds.setdefault(obj["kind"], []).append(obj)
    return kinds


def test_a_snapshot_is_small_sorted_and_the_same_each_time(busy, live):
    first, second = (re.sub("takenAt: .*", "", live("snapshot").stdout) for _ in range(2))
    assert first == second
    assert len(first) < 12_000
    kinds = by_kind(first)
    assert kinds["Snapshot"][0]["formatVersion"] == 1
    assert [each["metadata"]["name"] for each in kinds["Node"]] == ["a", "b"]
    assert kinds["LimitRangeList"][0]["items"] == []
    assert not [k for k in kinds if re.fullmatch("(TrainJob|Pod|PodGroup|PodCliqueSet)(List)?", k)]


def test_a_snapshot_of_all_workloads_has_no_secret_and_all_that_explain_reads(busy, live, tmp_path):
    text = live("snapshot", *(f"--include={each}" for each in ("jobs", "podgroups", "pods"))).stdout
    assert SECRET not in text
    kinds = by_kind(text)
    assert kinds.keys() >= {"TrainJob", "PodCliqueSet", "PodGroup"}
    assert kinds["Pod"][0]["spec"]["containers"][0]["resources"] == CONTAINER["resources"]
    (tmp_path / "cluster.yaml").write_text(text)
    job = write(tmp_path / "job.yaml", train_job(name="next"))
    for command in (("explain", job, "-o", "json"), ("audit",)):
        done = gangkeeper(*command, "--cluster", tmp_path / "cluster.yaml")
        assert (offline := done.stdout), done.stderr
        assert re.sub("The snapshot .*\n", "", offline) == live(*command, "--live").stdout != ""


def test_the_whole_schemas_catch_what_our_own_leave_unchecked(live, store, tmp_path):
    reference("upstream/crds")
    subject = write(tmp_path / "runtime.yaml", runtime(stage(pod={"hostNetwork": "yes"})))
    live("snapshot", "--include=schemas", "--file", tmp_path / "cluster.yaml")
    for done in (
        live("check", subject, "--live"),
        gangkeeper("check", subject, "--cluster", tmp_path / "cluster.yaml"),
    ):
        assert "hostNetwork must be true or false" in done.stdout


def test_the_output_of_kubectl_get_gives_the_clean_result(plane, store):
    group = pod_group(per_pod={"cpu": 2})
    store(group)
    listed = plane.kubectl("get", "podgroups.scheduling.volcano.sh", "-A", "-o", "yaml").stdout
    clean, got = (
        gangkeeper("check", "-", "-o", "json", stdin=s) for s in (json.dumps(group), listed)
    )
    assert verdict(got)["patch"] == verdict(clean)["patch"] != []
    assert verdict(got)["findings"] == verdict(clean)["findings"]


def test_audit_writes_a_policy_report_of_what_would_be_denied(busy, live, tmp_path):
    stricter = write(tmp_path / "policy.yaml", policy("small", mode="audit", limits={"maxPods": 4}))
    done = live("audit", "--policy", stricter, "--report", f"policyreport={tmp_path}/report.yaml")
    assert done.exit_code == 1
    (report,) = objects_in(tmp_path / "report.yaml")
    (failed,) = (result for result in report["results"] if result["result"] == "fail")
    assert (failed["policy"], failed["rule"]) == ("small", "limit-pods")
    assert failed["resources"][0]["name"] == "direct"
    assert (report["metadata"]["namespace"], report["summary"]["fail"]) == ("team-a", 1)
    assert sum(report["summary"].values()) == len(report["results"]) >= 3


@pytest.fixture
def researcher(plane, store):
    """Returns a kubeconfig for a new user, whose role is bound in team-a or in all namespaces."""

    def bind(name, binding_kind, role):
        store(make("v1", "ServiceAccount", name), role)
        request = {"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": {}}
        path = f"/api/v1/namespaces/team-a/serviceaccounts/{name}/token"
        token = plane.call("POST", path, request).body["status"]["token"]
        rbac = "rbac.authorization.k8s.io"
        binding = {
            "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": role["metadata"]["name"]},
            "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": "team-a"}],
        }
        store(make(f"{rbac}/v1", binding_kind, name, **binding))
        kubeconfig = plane.write_kubeconfig(name, token)
        may = ("auth", "can-i", "list", "pods", "-n=team-a", f"--kubeconfig={kubeconfig}")
        wait_for(lambda: plane.kubectl(*may).returncode == 0, "the role to apply")
        return kubeconfig

    return bind


def test_rights_in_one_namespace_are_used_and_the_rest_is_said_to_be_skipped(
    researcher, store, live
):
    kubeconfig = researcher("one", "RoleBinding", *shipped("reader"))
    quota = make("v1", "ResourceQuota", "gpus", spec={"hard": {"pods": "1"}})
    own = {**runtime(), "kind": "TrainingRuntime"}
    job = train_job(runtimeRef={"name": "gang", "kind": "TrainingRuntime"})
    store(quota, own, put(job, ("spec", "suspend"), True))

    done = live(
        "check",
        "-",
        "--live",
        kubeconfig=kubeconfig,
        stdin=json.dumps(put(job, ("metadata", "name"), "next")),
    )
    assert (done.exit_code, "[resource-quota-too-small]" in done.stdout) == (1, True)
    assert re.search(r"may not list nodes, \S+, \S+ and \d+ more kinds", done.stderr)
    assert "the GangPolicies could not be read" in done.stderr
    assert "queue-missing" in done.stdout.partition("Skipped")[2]
    done = live("why", "trainjob/train", "-n", "team-a", kubeconfig=kubeconfig)
    assert (done.exit_code, "It is suspended" in done.stdout) == (0, True)
    # A snapshot without its policies would pass what the cluster refuses, for whoever uses it.
    refused = live("snapshot", kubeconfig=kubeconfig)
    assert (refused.exit_code, "gangpolicies" in refused.stderr) == (2, True)


def test_the_shipped_reader_may_read_all_that_any_command_does(researcher, busy, live):
    kubeconfig = researcher("all", "ClusterRoleBinding", *shipped("reader"))
    for call in (
        ("snapshot", "--include=status", "--include=schemas"),
        ("why", "-A"),
        ("capacity", "--pod", "cpu=1"),
        ("audit",),
    ):
        done = live(*call, kubeconfig=kubeconfig)
        assert (done.exit_code < 2, done.stderr) == (True, ""), done.stderr
        assert SECRET not in done.stdout


def test_kubectl_finds_the_plugin(plane, busy):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    flags = ("--kubeconfig", plane.kubeconfig, "--context", "sandbox", "-n", "team-a")
    command = [program("kubectl"), "gangkeeper", "why", "pg/direct", *flags]
    done = subprocess.run(command, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert (done.returncode, done.stdout.partition(",")[0]) == (0, "PodGroup team-a/direct")
