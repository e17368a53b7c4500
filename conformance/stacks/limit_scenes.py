"""Stories in which a tenant changes what a job refers to, with the controllers running."""

from collections.abc import Callable

from conformance.drafts import make
from conformance.jobs import runtime_of
from conformance.model import GPU, Scenario
from conformance.stacks.stages import pod_spec, stages_of
from conformance.stacks.stories import edit, expect, expect_pods, named, plain_draft, running, start
from conformance.stacks.volcano_jobs import on_volcano
from conformance.stage import Stage
from sandbox.control_plane import USER
from webhook.kube.fields import Json
from webhook.model.annotations import TOPOLOGY_REQUIRED
from webhook.schedulers.volcano.kinds import GROUP_ANNOTATIONS, POD_GROUP, QUEUE, QUEUE_ANNOTATION

_MOST_PODS = 4


def _limited(name: str) -> Scenario:
    """The job takes its two pods from the runtime, and the nodes have room for many more."""
    draft = plain_draft(name, 2)
    draft.policy["limits"] = {"maxPods": _MOST_PODS, "queues": ["default"], "priorityClasses": []}
    draft.objects.append(make(QUEUE.api_version, "Queue", name, spec={"weight": 1}))
    draft.objects.append(make("scheduling.k8s.io/v1", "PriorityClass", name, value=1000))
    scenario = on_volcano(draft, "default")
    pod_spec(stages_of(scenario)[0])["containers"][0]["resources"]["limits"][GPU] = "1"
    runtime_of(scenario)["spec"]["mlPolicy"]["numNodes"] = scenario.job["spec"].pop("trainer")[
        "numNodes"
    ]
    return scenario


def _grow(scenario: Scenario) -> None:
    runtime_of(scenario)["spec"]["mlPolicy"]["numNodes"] = 20


def _raise_priority(scenario: Scenario) -> None:
    pod_spec(stages_of(scenario)[0])["priorityClassName"] = scenario.job["metadata"]["namespace"]


def _change_queue(scenario: Scenario) -> None:
    annotations = runtime_of(scenario)["spec"]["template"]["metadata"]["annotations"]
    annotations[QUEUE_ANNOTATION] = scenario.job["metadata"]["namespace"]


def _apply_runtime(stage: Stage, scenario: Scenario) -> None:
    runtime = runtime_of(scenario)
    answer = stage.plane.call("PATCH", stage.plane.path(runtime), {"spec": runtime["spec"]}, USER)
    assert answer.ok, answer.body


def _assert_within_limits(stage: Stage, job: Json) -> None:
    stage.bound_pods(quiet=6)
    pods, namespace = running(stage, job), job["metadata"]["namespace"]
    assert len(pods) <= _MOST_PODS, len(pods)
    assert not any(pod["spec"].get("priorityClassName") for pod in pods)
    group = make(POD_GROUP.api_version, "PodGroup", job["metadata"]["name"], namespace)
    stored = stage.plane.call("GET", stage.plane.path(group))
    assert not stored.ok or stored.body["spec"]["queue"] == "default"


_EDITS: tuple[Callable[[Scenario], None], ...] = (_grow, _raise_priority, _change_queue)


def a_runtime_that_is_edited_with_its_job_gains_nothing(stage: Stage) -> None:
    """As with one `kubectl apply`, the job follows the edit at once."""
    for index, change in enumerate(_EDITS):
        scenario = _limited(f"apply-{index}")
        stage.prepare([scenario.cluster])
        start(stage, named(scenario.job, "before"), 2)
        change(scenario)
        _apply_runtime(stage, scenario)
        stage.submit(scenario.job)
        _assert_within_limits(stage, scenario.job)


def a_deleted_snapshot_gains_nothing(stage: Stage) -> None:
    """Trainer 2.3 then takes a new one, of the runtime as it is now."""
    for index, change in enumerate(_EDITS):
        scenario = _limited(f"snapshot-{index}")
        stage.prepare([scenario.cluster])
        start(stage, job := named(scenario.job, "train", suspend=True), 0)
        namespace = job["metadata"]["namespace"]
        jobset = stage.plane.path(make("jobset.x-k8s.io/v1alpha2", "JobSet", "train", namespace))
        expect(lambda: stage.plane.call("GET", jobset).ok, "the JobSet")  # noqa: B023
        change(scenario)
        _apply_runtime(stage, scenario)
        stage.bound_pods(quiet=2)  # Trainer's cache must have the edit.
        snapshot = make("v1", "ConfigMap", "train-runtime-snapshot", namespace)
        for path in (stage.plane.path(snapshot), jobset):
            assert stage.plane.call("DELETE", path, user=USER).ok
        edit(stage, job, suspend=False)
        _assert_within_limits(stage, job)
        # Its new JobSet is denied. For the queue its group's move is, and it may run where it was.
        assert change is _change_queue or not running(stage, job)


def _confined_if_large(name: str, kind: str, pods: int = 2) -> Scenario:
    draft = plain_draft(name, pods, kind)
    draft.policy["match"]["minPods"] = 2
    draft.policy.update(topology={"required": "rack"}, limits={"widestLevel": "rack"})
    if kind == "JobSet":
        draft.worker["metadata"]["annotations"][GROUP_ANNOTATIONS[0]] = "late"
    return on_volcano(draft, "default")


def a_group_that_comes_after_its_job_must_confine_it(stage: Stage) -> None:
    """The policy covers the job and not the group. A controller's group passes for its own job."""
    joining, trained = _confined_if_large("late", "JobSet"), _confined_if_large("own", "TrainJob")
    stage.prepare([joining.cluster, trained.cluster])
    start(stage, trained.job, 2)
    start(stage, joining.job, 0)
    stage.bound_pods(quiet=2)  # By now its Job and its pods exist.
    group = make(POD_GROUP.api_version, "PodGroup", "late", "late", spec={"minMember": 1})
    assert "[limit-level]" in stage.submit(group).body["message"]
    group["metadata"]["annotations"] = {TOPOLOGY_REQUIRED: "rack"}
    answer = stage.submit(group)
    assert answer.ok, answer.body
    expect_pods(stage, joining.job, 2)
    nodes = {pod["spec"]["nodeName"] for pod in running(stage, joining.job)}
    assert nodes in ({"late-0", "late-1"}, {"late-2", "late-3"}), nodes


def a_job_cannot_wait_for_the_group_of_a_smaller_one(stage: Stage) -> None:
    """The small job's group has no level. That job starts once the large one is gone."""
    for kind in ("TrainJob", "PyTorchJob"):
        small = _confined_if_large(kind.lower(), kind, 1)
        joining, late = _confined_if_large(kind.lower(), "JobSet").job, named(small.job, "late")
        stage.prepare([small.cluster])
        start(stage, joining, 0)
        answer = stage.submit(late)
        assert answer.ok if kind == "TrainJob" else "[limit-group]" in answer.body["message"]
        stage.bound_pods(quiet=4)
        assert not running(stage, joining)
        assert stage.plane.call("DELETE", stage.plane.path(joining), user=USER).ok
        if not answer.ok:
            expect(lambda: stage.submit(late).ok, "the large job's Jobs to go")  # noqa: B023
        expect_pods(stage, late, small.pods)
