"""A TrainJob and its PodGroup over time: creation, Trainer's re-applies, edits and updates."""

import copy

import pytest

from sandbox.control_plane import USER
from tests.support import (
    GPU,
    QUEUE_KEY,
    REQUIRED,
    TRAINER_USER,
    errors,
    pod_group,
    policy,
    queue,
    rack_hyper_nodes,
    rack_nodes,
    record,
    reviewed,
    runtime,
    stage,
    train_job,
    two_racks,
    warnings,
    write,
)
from webhook.kube.patch import put, update

V21, V22, V23 = (2, 1), (2, 2), (2, 3)
INIT = {"name": "init", "image": "init:1", "resources": {"limits": {"cpu": "4"}}}
EDITED = runtime(stage(), stage("extra", None, {"requests": {"cpu": "1"}}))


def admitted(job, *cluster, **options):
    result = reviewed(job, *(cluster or [runtime()]), **options)
    assert result.allowed
    return result.object


def as_trainer_writes_it(job, members=2):
    return pod_group(members, owner=job, minResources={})


def jobset_queue(job):
    patches = job["spec"].get("runtimePatches", [])
    queues = [
        p["trainingRuntimeSpec"]["template"]["metadata"]["annotations"][QUEUE_KEY] for p in patches
    ]
    return queues[-1] if queues else job["spec"].get("annotations", {}).get(QUEUE_KEY)


@pytest.mark.parametrize("version", [V21, V23])
def test_the_queue_is_moved_and_comes_back_after_a_replace(version):
    written = train_job(annotations={QUEUE_KEY: "research"})
    stored = admitted(written, version=version)
    assert jobset_queue(stored) == "research"
    assert ("runtimePatches" in stored["spec"]) == (version == V23)
    assert admitted(written, old=stored, version=version) == stored


def test_the_queue_comes_from_override_annotation_runtime_and_policy_in_that_order():
    cluster = [runtime(annotations={QUEUE_KEY: "runtime"}), policy(defaults={"queue": "policy"})]
    template = {"metadata": {"annotations": {QUEUE_KEY: "override"}}}
    own = [{"manager": "example.com/x", "trainingRuntimeSpec": {"template": template}}]
    misplaced = {QUEUE_KEY: "annotation"}
    both = reviewed(train_job(annotations=misplaced, runtimePatches=own), *cluster)
    results = [
        both,
        reviewed(train_job(annotations=misplaced), *cluster),
        reviewed(train_job(), *cluster),
        reviewed(train_job(), runtime(), cluster[1]),
    ]
    assert [each.subject.gangs[0].queue.name for each in results] == [
        "override",
        "annotation",
        "runtime",
        "policy",
    ]
    assert warnings(both) == ["queue-annotation-ignored"]


def test_reinvocation_keeps_our_entry_its_place_and_trainers_time_stamp():
    first = admitted(train_job(annotations={QUEUE_KEY: "research"}))
    ours = {**first["spec"]["runtimePatches"][0], "time": "2027-01-01T00:00:00Z"}
    again = put(first, ("spec", "runtimePatches"), [ours, {"manager": "kueue.x-k8s.io/manager"}])
    assert reviewed(again, runtime()).patch == []


def test_a_full_list_of_patches_is_not_overfilled():
    full = [{"manager": f"example.com/{index}"} for index in range(16)]
    result = reviewed(
        train_job(annotations={QUEUE_KEY: "research"}, runtimePatches=full), runtime()
    )
    assert result.object["spec"]["runtimePatches"] == full
    assert "overrides-full" in warnings(result)


def test_a_forged_record_is_overwritten_on_create_and_on_update():
    forged = {"gangkeeper.dev/min-member": "1", "gangkeeper.dev/admission-warnings": "[]"}
    stored = admitted(train_job())
    assert admitted(train_job(annotations=forged)) == stored
    assert admitted(update(stored, ("metadata", "annotations"), forged), old=stored) == stored
    assert not admitted(train_job(annotations=forged), old=train_job())["metadata"]["annotations"]


def test_the_record_is_recomputed_only_when_the_size_changes():
    stored = admitted(train_job(), version=V21)
    assert (
        reviewed(put(stored, ("spec", "suspend"), True), EDITED, old=stored, version=V21).patch
        == []
    )
    resized = reviewed(
        put(stored, ("spec", "trainer", "numNodes"), 3), runtime(), old=stored, version=V21
    )
    assert record(resized, "min-resources") == {GPU: "24"}


def test_auto_stays_while_the_size_does():
    stored = admitted(
        train_job(annotations={REQUIRED: "auto"}), runtime(), *two_racks(), version=V21
    )
    shrunk = [runtime(), *rack_nodes(size=1), *rack_hyper_nodes()]
    relabelled = update(stored, ("metadata", "labels"), {"a": "b"})
    assert (
        record(reviewed(relabelled, *shrunk, old=stored, version=V21), "topology")["required"]
        == "rack"
    )
    group = reviewed(as_trainer_writes_it(stored), stored, *shrunk, version=V21).object
    assert group["spec"]["networkTopology"] == {"mode": "hard", "highestTierAllowed": 1}
    larger = put(stored, ("spec", "trainer", "numNodes"), 3)
    assert (
        record(reviewed(larger, runtime(), *two_racks(), old=stored, version=V21), "topology")[
            "required"
        ]
        == "block"
    )


@pytest.mark.parametrize("value", ["block", None])
def test_editing_a_topology_annotation_is_an_error(value):
    cluster = [runtime(), *two_racks()]
    stored = admitted(train_job(annotations={REQUIRED: "rack"}), *cluster)
    edited = update(stored, ("metadata", "annotations"), {REQUIRED: value})
    assert errors(reviewed(edited, *cluster, old=stored)) == ["topology-annotation-changed"]


@pytest.mark.parametrize(
    ("version", "now", "members", "resources"),
    [
        (V23, EDITED, 2, {GPU: "16"}),
        (V23, runtime(name="other"), 2, {GPU: "16"}),
        (V22, EDITED, 3, {"cpu": "1", GPU: "16"}),
        (V22, runtime(name="other"), 9, {}),
    ],
    ids=["2.3 edited", "2.3 deleted", "2.2 edited", "2.2 deleted"],
)
def test_totals_are_those_of_the_runtime_that_trainer_uses(version, now, members, resources):
    stored = admitted(train_job(), version=version)
    spec = reviewed(as_trainer_writes_it(stored, 9), stored, now, version=version).object["spec"]
    assert (spec["minMember"], spec["minResources"]) == (members, resources)


def test_a_running_jobs_group_does_not_follow_an_edited_runtime():
    stored = admitted(train_job(), version=V22)
    group = admitted(as_trainer_writes_it(stored), stored, runtime(), version=V22)
    touched = update(group, ("metadata", "annotations"), {"volcano.sh/x": "y"})
    assert reviewed(touched, stored, EDITED, old=group, version=V22).patch == []


def test_a_new_image_or_crd_defaults_do_not_change_the_digest():
    other = runtime(stage(replicas=1))
    other["spec"]["template"]["spec"]["replicatedJobs"][0]["template"]["spec"]["template"]["spec"][
        "containers"
    ][0]["image"] = "train:2"
    digests = [
        record(reviewed(train_job(), each), "runtime") for each in (runtime(), other, EDITED)
    ]
    assert digests[0] == digests[1] != digests[2]


def test_the_group_of_a_job_without_a_record_is_changed_only_on_create():
    job = train_job()
    group = as_trainer_writes_it(job)
    assert reviewed(group, job, runtime()).patch
    assert reviewed(put(group, ("spec", "minMember"), 3), job, runtime(), old=group).patch == []


def test_an_owner_with_another_uid_is_not_the_owner_and_is_named_for_a_live_read():
    job = update(train_job(), ("metadata",), {"uid": "new"})
    result = reviewed(
        as_trainer_writes_it(update(job, ("metadata",), {"uid": "old"})), job, runtime()
    )
    assert result.patch == []
    assert "TrainJob team-a/train" in map(str, result.unresolved)


def test_none_removes_what_trainer_copied_from_the_runtime():
    hard = runtime(gang={"volcano": {"networkTopology": {"mode": "hard"}}})
    stored = admitted(train_job(annotations={REQUIRED: "none"}), hard)
    group = pod_group(owner=stored, networkTopology={"mode": "hard", "highestTierAllowed": 1})
    assert "networkTopology" not in admitted(group, stored, hard)["spec"]


def test_only_a_new_or_worse_error_denies_an_update():
    cluster = [runtime(), queue(capability={GPU: "8"}), queue("closed", "Closed")]
    old = train_job(3)

    def updated(job):
        return reviewed(job, *cluster, old=old, version=V21)

    assert warnings(updated(train_job(3, labels={"a": "b"}))) == ["queue-too-small"]
    assert updated(train_job(2)).allowed
    assert errors(updated(train_job(4))) == ["queue-too-small"]
    moved = copy.deepcopy(old)
    moved["spec"]["annotations"] = {QUEUE_KEY: "closed"}
    assert errors(updated(moved)) == ["queue-closed"]


def test_a_controller_is_warned_and_a_reference_to_no_stored_job_buys_nothing():
    job = train_job()
    group = pod_group(owner=job, queue="missing")
    assert errors(reviewed(group, runtime(), queue())) == ["queue-missing"]
    for user in (TRAINER_USER, "an-unlisted-trainer"):
        as_trainer = reviewed(group, job, runtime(), queue(), user=user)
        assert (errors(as_trainer), warnings(as_trainer)) == ([], ["queue-missing"])


def test_trainers_forced_apply_does_not_undo_our_values(plane, serve, store, tmp_path):
    cluster = [runtime(stage(resources={"requests": {"cpu": "1"}}, pod={"initContainers": [INIT]}))]
    job = store(admitted(train_job(suspend=True), *cluster))
    group = pod_group(owner=job, minResources={"cpu": "2"})
    apply = f"{plane.path(group)}?fieldManager=trainer&force=true"
    with serve("--cluster", write(tmp_path / "cluster.yaml", *cluster, job)):
        first, second = (plane.call("PATCH", apply, group, TRAINER_USER).body for _ in range(2))
        assert plane.call("DELETE", plane.path(group), user=USER).ok
    assert first["spec"]["minResources"] == {"cpu": "8", GPU: "16"}
    assert second["spec"] == first["spec"]
    assert second["metadata"]["generation"] == first["metadata"]["generation"]


def test_an_update_on_2_3_is_judged_by_the_record_once_the_runtime_is_edited():
    stored = admitted(train_job(1, {}), runtime(stage(resources={"limits": {GPU: "8"}})))
    doubled = runtime(stage(resources={"limits": {GPU: "16"}}))
    template = {"metadata": {"annotations": {QUEUE_KEY: "small"}}}
    moved = put(
        stored,
        ("spec", "runtimePatches"),
        [{"manager": "example.com/x", "trainingRuntimeSpec": {"template": template}}],
    )
    assert reviewed(moved, doubled, queue("small", capability={GPU: "8"}), old=stored).allowed
    assert not reviewed(moved, doubled, queue("small", capability={GPU: "7"}), old=stored).allowed


@pytest.mark.parametrize("version", [V21, V23])
def test_a_replace_keeps_the_default_queue_that_the_job_was_given(version):
    stored = admitted(train_job(), runtime(), policy(defaults={"queue": "then"}), version=version)
    again = admitted(
        train_job(), runtime(), policy(defaults={"queue": "now"}), old=stored, version=version
    )
    assert jobset_queue(again) == "then"


def test_stating_a_smaller_size_than_the_runtimes_is_no_new_error():
    cluster = [runtime(ml={"numNodes": 4}), policy(limits={"maxPods": 2})]
    assert reviewed(train_job(3), *cluster, old=train_job(None), version=V21).allowed
