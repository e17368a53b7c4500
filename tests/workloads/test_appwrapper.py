"""An AppWrapper is one gang, of the pods of all its components."""

import json
from datetime import UTC, datetime

import pytest

from conformance.jobs import KINDS
from tests.pairs import Pair
from tests.support import (
    GPU,
    PREFERRED,
    REQUIRED,
    errors,
    finding,
    gangkeeper,
    make,
    none_of,
    owned_by,
    paths,
    policy,
    queue,
    reviewed,
    two_racks,
    warnings,
    write,
)
from tests.workloads.defined import LEVEL, QUEUED, RUN_TIME, kueue_cluster, pool, sweep, template
from webhook.cli.snapshots import snapshot_documents
from webhook.engine.environment import state_of
from webhook.kube.patch import get, put, update
from webhook.registry import ALL_JOB_KINDS

SECRET = "hunter2"
SERVING = update(template(), ("spec",), {"restartPolicy": None})
IN_A_RACK = {**QUEUED, "annotations": {REQUIRED: "rack"}}


def wrapper(*components, metadata=None, **spec):
    listed = [each if "kind" not in each else {"template": each} for each in components]
    return make(
        "workload.codeflare.dev/v1beta2",
        "AppWrapper",
        "train",
        metadata,
        spec={"components": listed, **spec},
    )


def job(pods, name="job", pod=None):
    return make("batch/v1", "Job", name, spec={"parallelism": pods, "template": pod or template()})


def deployment(pods):
    return make("apps/v1", "Deployment", "web", spec={"replicas": pods, "template": SERVING})


def declared(obj, path, replicas):
    return {"template": obj, "podSets": [{"path": path, "replicas": replicas}]}


def leader_worker_set(size, groups=1, replicas=1):
    spec = {
        "replicas": groups,
        "leaderWorkerTemplate": {"size": size, "workerTemplate": SERVING},
    }
    obj = make("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "serve", spec=spec)
    return declared(obj, "template.spec.leaderWorkerTemplate.workerTemplate", replicas)


def at_most(gpus):
    return policy(limits={"maxResources": {GPU: str(gpus)}})


def snapshot_of(*objects):
    return list(snapshot_documents(state_of(objects), ALL_JOB_KINDS, datetime.now(UTC)))


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "PodCliqueSet"])
def test_a_limit_binds_each_kind_inside_and_its_snapshot_alike(kind):
    scheduler = "volcano" if kind == "VolcanoJob" else "kueue"
    inner, cluster = Pair(kind, scheduler).build(5, has_leader=False)
    whole = wrapper(inner, {**make("v1", "Pod", "side"), **template(0)})
    kept = next(each for each in snapshot_of(whole) if each["kind"] == "AppWrapper")
    for obj in (whole, kept):
        assert errors(reviewed(obj, *cluster, at_most(20) | {"metadata": {"name": "most"}})) == []
        result = reviewed(obj, *cluster, at_most(19) | {"metadata": {"name": "most"}})
        assert f"20 {GPU}" in finding(result, "limit-resources").message


@pytest.mark.parametrize(
    ("components", "gpus", "field"),
    [
        ([job(3)], 12, "spec.components[0].template.spec.parallelism"),
        ([job(2), job(2)], 16, "spec.components"),
        ([deployment(3)], 12, "spec.components[0].template.spec.replicas"),
        (
            [declared(deployment(3), "template.spec.template", 1)],
            12,
            "spec.components[0].template.spec.replicas",
        ),
        (
            [leader_worker_set(2, groups=2)],
            16,
            "spec.components[0].template.spec.leaderWorkerTemplate.size",
        ),
        (
            [declared(sweep(pool(1)), "template.spec.pools[0].template", 3)],
            12,
            "spec.components[0].podSets[0].replicas",
        ),
    ],
)
def test_a_limit_counts_all_components_whatever_their_pod_sets_say(components, gpus, field):
    found = finding(reviewed(wrapper(*components), at_most(8)), "limit-resources")
    assert (found.severity, found.field) == ("error", field)
    assert f"{gpus} {GPU}" in found.message


def test_kueue_reserves_for_the_pod_sets_of_all_components_at_once():
    assert (
        reviewed(wrapper(job(1), deployment(1), metadata=QUEUED), *kueue_cluster(8)).findings == ()
    )
    result = reviewed(wrapper(job(2), deployment(1), metadata=QUEUED), *kueue_cluster(8))
    assert "12" in finding(result, "queue-too-small").message


def test_a_level_is_written_inside_and_no_update_changes_a_component():
    written, cluster = wrapper(job(2), metadata=IN_A_RACK, suspend=True), kueue_cluster()
    first = reviewed(written, *cluster).object
    pod = first["spec"]["components"][0]["template"]["spec"]["template"]
    assert pod["metadata"]["annotations"] == {LEVEL: "rack"}
    assert reviewed(first, *cluster).patch == []
    assert reviewed(written, *cluster, old=first).object == first
    moved = put(first, ("metadata", "labels", "kueue.x-k8s.io/queue-name"), "other")
    unasked = update(first, ("metadata", "annotations"), {REQUIRED: None})
    for edited in (moved, unasked):
        assert reviewed(edited, *cluster, old=first).object["spec"] == first["spec"]


@pytest.mark.parametrize("asked", [REQUIRED, PREFERRED])
@pytest.mark.parametrize(("told", "has_level"), [(2, True), (1, False)])
def test_no_level_is_written_where_kueue_is_told_of_too_few_pods(asked, told, has_level):
    metadata = {**QUEUED, "annotations": {asked: "rack"}}
    result = reviewed(
        wrapper(leader_worker_set(2, replicas=told), metadata=metadata), *kueue_cluster()
    )
    assert ("podset-" in json.dumps(result.object["spec"])) == has_level
    assert ("topology-not-applied" in {each.rule for each in result.findings}) != has_level


def test_what_the_wrapper_creates_is_not_missing():
    volume = {"name": "data", "persistentVolumeClaim": {"claimName": "data"}}
    pod = update(template(), ("spec",), {"volumes": [volume], "serviceAccountName": "runner"})
    made = [make("v1", "PersistentVolumeClaim", "data"), make("v1", "ServiceAccount", "runner")]
    cluster = [none_of("v1", each["kind"]) for each in made]
    assert len(warnings(reviewed(wrapper(job(1, pod=pod)), *cluster))) == 2
    assert reviewed(wrapper(job(1, pod=pod), *made), *cluster).findings == ()


@pytest.mark.parametrize(
    ("components", "field"),
    [
        ([make("v1", "Service", "a")], "spec.components"),
        ([job(1), wrapper(job(9))], "spec.components[1].template.kind"),
        (
            [put(job(1), ("metadata", "namespace"), "b")],
            "spec.components[0].template.metadata.namespace",
        ),
        ([declared(job(1), "spec.template", 1)], "spec.components[0].podSets[0].path"),
    ],
)
def test_what_its_controller_refuses_is_denied(components, field):
    assert finding(reviewed(wrapper(*components)), "controller-refuses").field == field


def test_a_queue_limit_binds_the_wrapper_unless_a_component_names_its_own_scheduler():
    limit = policy("queues", limits={"queues": ["research"]})
    assert errors(reviewed(wrapper(job(1)), limit)) == ["limit-queue"]
    on_volcano = job(1, pod=put(template(), ("spec", "schedulerName"), "volcano"))
    assert errors(reviewed(wrapper(on_volcano), limit)) == []


def test_a_component_is_judged_by_its_wrapper_and_gains_no_more_than_that_has():
    def made(pods):
        owner = {"apiVersion": stored["apiVersion"], "kind": "AppWrapper", "name": "train"}
        metadata = {"ownerReferences": [owner | {"uid": "1", "controller": True}]}
        spec = {"pytorchReplicaSpecs": {"Worker": {"replicas": pods, "template": pod}}}
        return make("kubeflow.org/v1", "PyTorchJob", "train", metadata, spec=spec)

    pod, stored = template(name="pytorch"), wrapper()
    stored = wrapper(made(3), metadata={**QUEUED, "uid": "1"})
    limits = {"queues": ["research"], "maxPods": 2, "maxRunTime": "1h", "requiredLabels": ["team"]}
    older = policy(limits=limits, topology={"required": "rack"})
    result = reviewed(made(3), stored, older, *kueue_cluster())
    assert (errors(result), result.patch) == ([], [])
    # A larger one is not what Kueue admitted, so the wrapper's queue is not its own either.
    assert errors(reviewed(made(4), stored, older, *kueue_cluster())) == [
        "limit-pods",
        "limit-queue",
    ]


@pytest.mark.parametrize(
    ("components", "seconds"),
    [
        ([job(1), {**make("v1", "Pod", "once"), **template()}], "3600"),
        ([declared(sweep(pool(1)), "template.spec.pools[0].template", 1)], "3600"),
        ([job(1), leader_worker_set(1)], None),
        ([deployment(1)], None),
        ([job(1), deployment(0)], "3600"),
    ],
)
def test_a_run_time_spares_a_wrapper_that_holds_a_server(components, seconds):
    result = reviewed(wrapper(*components, metadata=QUEUED), policy(limits={"maxRunTime": "1h"}))
    assert (errors(result), result.object["metadata"]["labels"].get(RUN_TIME)) == ([], seconds)


def test_a_components_launch_is_checked_as_its_own_operator_wires_it():
    mounting = template(volumeMounts=[{"name": "data", "mountPath": "/data"}])
    alone, wrapped = (
        reviewed(each).findings
        for each in (
            put(job(1, pod=mounting), ("metadata", "labels"), QUEUED["labels"]),
            wrapper(job(1, pod=mounting)),
        )
    )
    assert (
        [(f.rule, f.severity, f.path[4:]) for f in wrapped]
        == [(f.rule, f.severity, f.path) for f in alone]
        != []
    )


def test_a_snapshot_holds_no_secret_of_any_component():
    pod = template(command=[SECRET])
    other = declared(
        sweep(pool(1, token=SECRET), pool(1, template=pod)), "template.spec.pools[1].template", 2
    )
    secret = make("v1", "Secret", "token", {"annotations": {"a": SECRET}}, stringData={"a": SECRET})
    whole = wrapper(secret, job(1, pod=pod), other, {**make("v1", "Pod", "side"), **pod})
    (kept,) = (each for each in snapshot_of(whole) if each["kind"] == "AppWrapper")
    assert SECRET not in json.dumps(kept)
    assert f"16 {GPU}" in finding(reviewed(kept, at_most(8)), "limit-resources").message


def test_capacity_resizes_the_component(tmp_path):
    like = wrapper(declared(job(1), "template.spec.template", 1), metadata=QUEUED)
    files = write(tmp_path / "job.yaml", like), write(tmp_path / "state.yaml", *kueue_cluster(12))
    done = gangkeeper(
        "capacity", "-n", "team-a", "-f", files[0], "--cluster", files[1], "-o", "json"
    )
    assert max(each["ever"] for each in json.loads(done.stdout)["levels"]) == 3, done.output


@pytest.mark.parametrize("odd", [None, "text", -1, [7], {}])
def test_an_odd_value_in_one_component_does_not_let_another_past_a_limit(odd):
    whole, cluster = wrapper(leader_worker_set(2), job(9), metadata=IN_A_RACK), kueue_cluster()
    for path in (each for each in paths(whole) if each[:3] == ("spec", "components", 0)):
        edited = put(whole, path, odd)
        assert not reviewed(edited, *cluster, at_most(8)).allowed, path
        assert snapshot_of(edited)


@pytest.mark.parametrize("scheduler", ["volcano", "kai"])
def test_outside_kueue_the_wrapper_answers_for_its_components_fit(scheduler):
    def denials(pods):
        component, cluster = Pair("JobSet", scheduler).build(pods, fixedCapacity=True)
        return errors(reviewed(wrapper(component), *cluster))

    assert (denials(2), denials(64)) == ([], ["gang-does-not-fit"])


def test_outside_kueue_a_component_gets_its_defaults_and_the_wrapper_its_queue_check():
    tasks = [{"name": "worker", "replicas": 2, "template": template()}]
    component = make("batch.volcano.sh/v1alpha1", "Job", "train", spec={"tasks": tasks})
    defaults = policy(defaults={"queue": "research"}, topology={"required": "rack"})
    cluster = (defaults, queue(), queue("research"), *two_racks())
    path = "template.spec.tasks[0].template"
    stored = reviewed(wrapper(declared(component, path, 2), metadata={"uid": "1"}), *cluster)
    made = reviewed(owned_by(component, stored.object), stored.object, *cluster).object["spec"]
    assert (errors(stored), made["queue"]) == ([], "research")
    assert made["networkTopology"]["mode"] == "hard"
    astray = wrapper(declared(put(component, ("spec", "queue"), "absent"), path, 2))
    assert errors(reviewed(astray, *cluster)) == ["queue-missing"]


@pytest.mark.parametrize("others", [[], [deployment(1)]])
def test_with_no_clock_of_kueues_the_jobs_inside_get_their_own(others):
    deadline = ("spec", "template", "spec", "activeDeadlineSeconds")
    limit, sent = policy(limits={"maxRunTime": "1h"}), wrapper(job(1), *others)
    stored = reviewed(sent, limit).object
    assert get(stored, ("spec", "components", 0, "template", *deadline)) == 3600
    assert reviewed(sent, limit, old=stored).object["spec"] == stored["spec"]
    too_long = wrapper(put(job(1), deadline, 7200), *others)
    assert errors(reviewed(too_long, limit)) == ["limit-run-time"]


def test_a_component_gets_no_run_time_that_its_wrapper_was_spared():
    limit = policy(limits={"maxRunTime": "1h"}, exceptions=[{"users": ["ada"], "reason": "agreed"}])
    component = job(2, pod=put(template(), ("spec", "schedulerName"), "volcano"))
    stored = reviewed(wrapper(component, metadata={"uid": "1"}), limit, user="ada").object
    made = reviewed(owned_by(component, stored), stored, limit)
    assert made.allowed
    assert "activeDeadlineSeconds" not in json.dumps([stored, made.object])
