"""What the shipped registrations refuse while no replica answers, and what they let through."""

import pytest

from conformance.jobs import KINDS
from sandbox.control_plane import USER
from sandbox.processes import Process
from sandbox.programs import program
from tests.pairs import Pair
from tests.policy.builders import pytorch_job
from tests.support import make, pod_group, policy
from webhook.kube.patch import put, update
from webhook.registry import BUILT_IN

# The fixture registers a webhook, and no test here starts it.
pytestmark = pytest.mark.usefixtures("serve")

ACCOUNT = "system:serviceaccount:"
# A sweep: it has more to do than it runs at once.
PLAIN_JOB = put(Pair("Job", "default-scheduler").build()[0], ("spec", "completions"), 100)
KAI_GROUP = make("scheduling.run.ai/v2alpha2", "PodGroup", "train", spec={"minMember": 2})
POD_GANG = make("scheduler.grove.io/v1alpha1", "PodGang", "train", spec={"podgroups": []})


def job_of(kind):
    return Pair(kind, "kai" if kind == "PodCliqueSet" else "volcano").build()[0]


def waits(answer):
    """Return whether it was refused for want of gangkeeper. Any other refusal fails the test."""
    assert answer.ok or "failed calling webhook" in answer.body["message"], answer.body
    return not answer.ok


@pytest.fixture
def create(plane):
    def call(obj, user=USER, namespace="team-a"):
        obj = put(obj, ("metadata", "namespace"), namespace)
        return plane.call("POST", f"{plane.collection(obj)}?dryRun=All", obj, user)

    return call


@pytest.fixture
def patch(plane):
    def call(stored, change, subresource=""):
        return plane.call("PATCH", f"{plane.path(stored)}{subresource}?dryRun=All", change, USER)

    return call


def test_every_gang_is_refused(create):
    for obj in (*map(job_of, KINDS), pod_group(), KAI_GROUP, POD_GANG):
        assert waits(create(obj)), obj["kind"]


def test_plain_jobs_policies_and_the_systems_namespaces_do_not_wait(plane, create):
    plane.put(make("v1", "Namespace", "gangkeeper-system"))
    assert not waits(create(PLAIN_JOB))
    assert not waits(plane.call("POST", f"{plane.collection(policy())}?dryRun=All", policy(), USER))
    for namespace in ("kube-system", "gangkeeper-system"):
        assert not waits(create(job_of("JobSet"), namespace=namespace))


@pytest.mark.parametrize(
    ("account", "child"),
    [
        ("jobset-system:jobset-controller-manager", job_of("Job")),
        ("kuberay-system:kuberay-operator", job_of("RayCluster")),
        ("volcano-system:volcano-controllers", pod_group()),
        ("kuberay-system:kuberay-operator", pod_group(name="ray-tune-pg")),
        ("lws-system:lws-controller-manager", pod_group(name="llm-0-5d8f7b9c64")),
        ("kubeflow:training-operator", pod_group(owner=pytorch_job(), minResources={"cpu": "2"})),
        ("kai-scheduler:pod-grouper", KAI_GROUP),
        ("grove-system:grove-operator", POD_GANG),
    ],
)
def test_what_a_controller_makes_of_an_admitted_job_does_not_wait(create, account, child):
    assert not waits(create(child, ACCOUNT + account))


def test_a_controller_waits_only_to_move_a_group_that_another_job_may_name(plane, store):
    def moving(group, change, account="volcano-controllers"):
        path, user = f"{plane.path(group)}?dryRun=All", f"{ACCOUNT}volcano-system:{account}"
        return waits(plane.call("PATCH", path, change, user))

    handmade = store(pod_group())
    own = store(pod_group(name="podgroup-0b9c1c0e-5a52-4f0b-9d0c-2f6c1d3a7e41"))
    urgent = {"spec": {"priorityClassName": "urgent"}}
    assert (moving(handmade, urgent), moving(own, urgent)) == (True, False)
    assert not moving(handmade, {"spec": {"minMember": 3}})
    placed = {"metadata": {"annotations": {"placed": "rack-a"}}, "status": {"phase": "Running"}}
    assert not moving(handmade, placed, "volcano-scheduler")


@pytest.mark.parametrize("kind", KINDS)
def test_a_job_can_be_suspended_and_deleted_but_not_edited(plane, store, patch, kind):
    job = store(job_of(kind))
    assert waits(patch(job, {"metadata": {"labels": {"queue": "another"}}}))
    assert not waits(patch(job, {"metadata": {"finalizers": ["example.com/hold"]}}))
    if path := BUILT_IN.kind_of(job).suspend_path:
        assert not waits(patch(job, put({}, path, True)))
    plane.call("PATCH", plane.path(job), {"metadata": {"finalizers": ["example.com/hold"]}})
    assert not waits(plane.call("DELETE", f"{plane.path(job)}?propagationPolicy=Background"))
    released = {"metadata": {"finalizers": None, "labels": {"cleaned": "yes"}}}
    assert not waits(plane.call("PATCH", plane.path(job), released, USER))


def test_suspending_hides_no_other_change(store, patch):
    job = store(job_of("PyTorchJob"))
    suspended = {"spec": {"runPolicy": {"suspend": True}}}
    assert waits(patch(job, update(suspended, ("spec", "runPolicy"), {"backoffLimit": 9})))
    assert waits(patch(job, update(suspended, ("spec",), {"nprocPerNode": "2"})))


def test_a_job_can_be_scaled_down_but_not_up(store, patch):
    job = store(job_of("PyTorchJob"))
    scaled = (patch(job, {"spec": {"replicas": size}}, "/scale") for size in (0, 1, 3))
    assert [waits(answer) for answer in scaled] == [False, False, True]


def test_a_job_with_too_many_annotations_to_compare_can_be_suspended(store, patch):
    annotations = {f"{number:x}": "" for number in range(1500)}
    job = store(update(job_of("JobSet"), ("metadata", "annotations"), annotations))
    assert not waits(patch(job, {"spec": {"suspend": True}}))
    assert waits(patch(job, {"metadata": {"annotations": {"one-more": ""}}}))


def test_a_cron_job_makes_its_plain_job(plane, store, tmp_path):
    spec = {"schedule": "0 0 1 1 *", "jobTemplate": {"spec": PLAIN_JOB["spec"]}}
    # It has missed a run, so the controller does not wait for the next.
    status = {"lastScheduleTime": "2020-06-01T00:00:00Z"}
    store(make("batch/v1", "CronJob", "nightly", spec=spec, status=status))

    def jobs():
        found = plane.call("GET", plane.collection(PLAIN_JOB, "team-a")).body["items"]
        return [job for job in found if job["metadata"]["name"].startswith("nightly")]

    flags = ["--controllers=cronjob", "--use-service-account-credentials"]
    flags += ["--secure-port=0", "--leader-elect=false", f"--kubeconfig={plane.kubeconfig}"]
    manager = Process([program("kube-controller-manager"), *flags], tmp_path / "manager.log")
    try:
        manager.wait_until(jobs, "the CronJob's Job")
    finally:
        manager.kill()
        plane.remove(make("v1", "ServiceAccount", "cronjob-controller"), "kube-system")
        for job in jobs():
            plane.remove({**PLAIN_JOB, "metadata": job["metadata"]})
