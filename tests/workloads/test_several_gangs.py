"""Workloads whose pods are more than one gang, or come in stages."""

import pytest

from tests.pairs import Pair
from tests.support import (
    GPU,
    REQUIRED,
    errors,
    finding,
    make,
    node,
    policy,
    record,
    reviewed,
    warnings,
)
from webhook.kube.patch import put

SEVERAL = [
    (Pair("LeaderWorkerSet", "kai"), ("spec", "replicas")),
    (Pair("LeaderWorkerSet", "kueue"), ("spec", "replicas")),
    (Pair("JobSet", "volcano"), ("spec", "replicatedJobs", 0, "replicas")),
]


def template(gpus=8, **spec):
    container = {"name": "main", "image": "a:1", "resources": {"limits": {GPU: str(gpus)}}}
    return {"spec": {"containers": [container], **spec}}


def on_nodes_of_12_gpus(cluster):
    """Each rack then holds 6 pods, which is one gang of 4. The two together hold three."""
    path = ("status", "allocatable", GPU)
    return [put(each, path, "12") if each["kind"] == "Node" else each for each in cluster]


@pytest.mark.parametrize(("pair", "at"), SEVERAL, ids=str)
@pytest.mark.parametrize(("gangs", "level"), [(2, "rack"), (3, "block"), (4, "rack")])
def test_auto_leaves_room_for_every_gang_that_has_room_without_it(pair, at, gangs, level):
    job, cluster = pair.build(4, {REQUIRED: "auto"}, has_leader=False)
    result = reviewed(put(job, at, gangs), *on_nodes_of_12_gpus(cluster))
    assert (result.allowed, record(result, "topology")["required"]) == (True, level)


def stage(name, pods, gpus, after=None):
    job = {"spec": {"parallelism": pods, "completions": pods, "template": template(gpus)}}
    waits = {"dependsOn": [{"name": after, "status": "Complete"}]} if after else {}
    return {"name": name, "template": job, **waits}


@pytest.mark.parametrize(("first_waits_for", "expected"), [(None, ["limit-resources"]), ("a", [])])
def test_a_stage_that_nothing_waits_for_counts_beside_the_later_ones(first_waits_for, expected):
    stages = [
        stage("a", 2, 8),
        stage("init", 1, 0, first_waits_for),
        stage("b", 2, 8, "init"),
        stage("post", 3, 0, "b"),
    ]
    job = make("jobset.x-k8s.io/v1alpha2", "JobSet", "j", spec={"replicatedJobs": stages})
    assert errors(reviewed(job, policy(limits={"maxResources": {GPU: 16}}))) == expected


@pytest.mark.parametrize(("workers", "expected"), [(3, []), (4, ["gang-does-not-fit"])])
def test_a_required_level_must_hold_the_pods_that_come_after_the_minimum(workers, expected):
    job, cluster = Pair("VolcanoJob", "volcano").build(
        workers, {REQUIRED: "rack"}, fixedCapacity=True
    )
    job = put(job, ("spec", "tasks", 1, "dependsOn"), {"name": ["worker"]})
    result = reviewed(put(job, ("spec", "minAvailable"), workers), *cluster)
    assert (result.allowed, warnings(result)) == (True, expected)


@pytest.mark.parametrize("pods", [0, 1])
def test_a_fault_in_a_role_with_no_pods_only_warns(pods):
    tasks = [
        {"name": "worker", "replicas": 2, "template": template()},
        {"name": "extra", "replicas": pods, "template": template(priorityClassName="gone")},
    ]
    job = make("batch.volcano.sh/v1alpha1", "Job", "j", spec={"tasks": tasks})
    result = reviewed(job, node("a"), make("scheduling.k8s.io/v1", "PriorityClass", "low", value=1))
    assert finding(result, "priority-class-missing").severity == ("error" if pods else "warning")


@pytest.mark.parametrize("scheduler", ["volcano", "kueue", "kai", "some-other-scheduler"])
def test_the_class_of_a_whole_kubeflow_job_is_limited(scheduler):
    job, cluster = Pair("PyTorchJob", scheduler).build(limits={"priorityClasses": ["low"]})
    named = put(job, ("spec", "runPolicy", "schedulingPolicy", "priorityClass"), "high")
    assert errors(reviewed(job, *cluster)) == []
    assert errors(reviewed(named, *cluster)) == ["limit-priority-class"]


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("volcanno", "volcano"),
        ("Volcano", "volcano"),
        ("kai-schedular", "kai-scheduler"),
        ("volcano2", None),
        ("my-scheduler", None),
        ("gpu-scheduler", None),
    ],
)
def test_a_slip_in_a_schedulers_name_is_pointed_out(name, meant):
    job, cluster = Pair("PyTorchJob", name).build()
    hints = [
        f.hint for f in reviewed(job, *cluster).findings if f.rule == "scheduler-name-mistyped"
    ]
    assert hints == ([f'Did you mean "{meant}"?'] if meant else [])


def test_a_total_that_a_kubeflow_job_states_is_limited():
    job, cluster = Pair("PyTorchJob", "volcano").build(limits={"maxResources": {GPU: 16}})
    at = ("spec", "runPolicy", "schedulingPolicy", "minResources")
    assert errors(reviewed(put(job, at, {GPU: "16"}), *cluster)) == []
    assert errors(reviewed(put(job, at, {GPU: "24"}), *cluster)) == ["limit-resources"]


def test_volcanos_minimum_does_nothing_on_the_jobset_itself():
    minimum = {"annotations": {"scheduling.volcano.sh/group-min-member": "2"}}
    workers = put(
        stage("a", 2, 8), ("template", "spec", "template"), template(schedulerName="volcano")
    )
    job = make(
        "jobset.x-k8s.io/v1alpha2", "JobSet", "j", minimum, spec={"replicatedJobs": [workers]}
    )
    assert warnings(reviewed(job)) == ["gang-not-formed"]


@pytest.mark.parametrize(("jobs", "is_warned"), [(3, False), (4, True)])
def test_a_jobset_whose_jobs_fit_the_nodes_only_in_turn_is_warned(jobs, is_warned):
    asked, cluster = Pair("JobSet", "volcano").build(4, has_leader=False)
    asked = put(asked, ("spec", "replicatedJobs", 0, "replicas"), jobs)
    found = reviewed(asked, *on_nodes_of_12_gpus(cluster)).findings
    said = [(each.severity, each.effect) for each in found if each.rule == "gang-does-not-fit"]
    assert said == [("warning", "hangs")] * is_warned
