"""Stories on Volcano with several jobs, with updates, and with the remedies that we print."""

from conformance.drafts import make
from conformance.jobs import runtime_of
from conformance.model import GPU, Scenario
from conformance.stacks.stages import pod_spec, stages_of, with_stage
from conformance.stacks.stories import (
    edit,
    expect,
    expect_pods,
    named,
    plain_draft,
    running,
    start,
    start_all,
)
from conformance.stacks.volcano_jobs import on_volcano
from conformance.stage import FINISH, Stage
from webhook.kube.fields import Json
from webhook.kube.patch import get
from webhook.model.annotations import TOPOLOGY_REQUIRED

_API = "scheduling.volcano.sh/v1beta1"


def _group(stage: Stage, job: Json) -> Json:
    group = make(_API, "PodGroup", job["metadata"]["name"], job["metadata"]["namespace"])
    found: Json = stage.plane.call("GET", stage.plane.path(group)).body
    return found


def _expect_gpus(stage: Stage, job: Json, gpus: str) -> None:
    path = ("spec", "minResources", GPU)
    expect(lambda: get(_group(stage, job), path) == gpus, f"{gpus} GPUs in minResources")


def _end(stage: Stage, job: Json, role: str, phase: str) -> None:
    for pod in running(stage, job):
        if pod["metadata"]["labels"]["role"] == role:
            path = stage.plane.path({**pod, "apiVersion": "v1", "kind": "Pod"})
            stage.plane.call("PATCH", path, {"metadata": {"annotations": {FINISH: phase}}})


def idle_jobs_reserve_nothing(stage: Stage) -> None:
    """Each job needs 24 of the 32 GPUs, so one can only run if all the others have let go."""
    scenario = on_volcano(plain_draft("idle", 3, has_leader=True), "default")
    jobset = runtime_of(scenario)["spec"]["template"]["spec"]
    jobset["successPolicy"] = {"operator": "All", "targetReplicatedJobs": ["leader"]}
    for each in stages_of(scenario):
        each["template"]["spec"]["backoffLimit"] = 0
    stage.prepare([scenario.cluster])
    first, second, third, last = (named(scenario.job, name) for name in "abcd")

    start(stage, named(first, "a", suspend=True), 0)
    _expect_gpus(stage, first, "0")
    start(stage, second, 4)
    _expect_gpus(stage, second, "24")
    version = _group(stage, first)["metadata"]["resourceVersion"]
    stage.bound_pods(quiet=4)  # Trainer goes on applying a suspended job's group, to no effect.
    assert _group(stage, first)["metadata"]["resourceVersion"] == version

    edit(stage, second, suspend=True)
    edit(stage, first, suspend=False)
    expect_pods(stage, first, 4)
    _expect_gpus(stage, first, "24")
    _expect_gpus(stage, second, "0")

    _end(stage, first, "leader", "Succeeded")
    _expect_gpus(stage, first, "0")
    start(stage, third, 4)

    _end(stage, third, "worker", "Failed")
    _expect_gpus(stage, third, "0")
    start(stage, last, 4)

    edit(stage, second, suspend=False)  # It waits its turn, with its totals.
    _expect_gpus(stage, second, "24")
    _end(stage, last, "leader", "Succeeded")
    expect_pods(stage, second, 4)


def _with_our_totals(kind: str) -> Scenario:
    draft = plain_draft(kind.lower(), 3, kind, has_leader=True)
    draft.policy["operators"] = {kind: "volcano"}
    setup = {"name": "setup", "image": "example.com/a:1", "resources": {"limits": {"cpu": "2"}}}
    draft.worker["spec"]["initContainers"] = [setup]
    draft.objects.append(make(_API, "Queue", draft.name, spec={"capability": {GPU: "32"}}))
    scenario = on_volcano(draft, draft.name)
    # Without these two, a total could outlast the gang, and so none is written.
    scenario.job["spec"]["runPolicy"]["cleanPodPolicy"] = "Running"
    scenario.job["spec"]["runPolicy"]["schedulingPolicy"]["minAvailable"] = 4
    return scenario


def idle_jobs_of_other_operators_reserve_nothing(stage: Stage) -> None:
    """Their totals are completed in the job, and their operators delete an idle job's group."""
    for kind in ("MPIJob", "PyTorchJob"):
        scenario = _with_our_totals(kind)
        stage.prepare([scenario.cluster])
        first, second, third = (named(scenario.job, name) for name in "abc")
        start(stage, first, 4)
        stored = stage.plane.call("GET", stage.plane.path(first)).body
        assert get(stored, ("spec", "runPolicy", "schedulingPolicy", "minResources", GPU)) == "24"
        edit(stage, first, runPolicy={"suspend": True})
        start(stage, second, 4)
        _end(stage, second, "leader", "Succeeded")
        start(stage, third, 4)


def stuck_jobs_of_other_operators_reserve_nothing(stage: Stage) -> None:
    """Their operators write the totals back, and must not undo the release."""
    for kind in ("MPIJob", "PyTorchJob"):
        scenario = _with_our_totals(kind)
        stage.prepare([scenario.cluster])
        nodes = [stage.plane.path(each) for each in scenario.cluster if each["kind"] == "Node"]
        for is_cordoned, gpus, pods in ((True, "0", 0), (False, "24", 4)):
            for path in nodes[:2]:
                stage.plane.call("PATCH", path, {"spec": {"unschedulable": is_cordoned}})
            if is_cordoned:
                start(stage, scenario.job, 0)
            _expect_gpus(stage, scenario.job, gpus)
            stage.bound_pods(quiet=4)
            assert get(_group(stage, scenario.job), ("spec", "minResources", GPU)) == gpus
            expect_pods(stage, scenario.job, pods)


def guarantees_of_others_are_out_of_reach(stage: Stage) -> None:
    """The cluster's total decides this, so it cannot share a control plane with other scenarios."""
    draft, kept = plain_draft("guarantee", 3), {GPU: "16"}
    spec = {"guarantee": {"resource": kept}, "deserved": kept}
    draft.objects.append(make(_API, "Queue", "research", spec=spec))
    scenario = on_volcano(draft, "default")
    stage.prepare([scenario.cluster])
    start(stage, scenario.job, 0)
    stored = stage.plane.call("GET", stage.plane.path(scenario.job)).body
    assert "guaranteed-to-others" in str(stored["metadata"]["annotations"])
    assert not stage.bound_pods()
    start(stage, named(scenario.job, "smaller", trainer={"numNodes": 2}), 2)


def defaults_leave_preemption_alone(stage: Stage) -> None:
    """The second job names no class, and outranks the first through the cluster's default."""
    for name, value in (("low", 10), ("usual", 1000)):
        priority = make("scheduling.k8s.io/v1", "PriorityClass", name, value=value)
        stage.plane.put({**priority, "globalDefault": name == "usual"})
    for name, policy in (("soft", {}), ("preferred", {"topology": {"preferred": "rack"}})):
        draft = plain_draft(name, 4)
        draft.policy.update(policy)
        draft.objects.append(make(_API, "Queue", name, spec={"weight": 1}))
        scenario = on_volcano(draft, name)
        pod_spec(stages_of(scenario)[0])["priorityClassName"] = "low"
        start_all(stage, scenario)
        del pod_spec(stages_of(scenario)[0])["priorityClassName"]
        stage.prepare([[runtime_of(scenario)]])
        start(stage, urgent := named(scenario.job, "urgent", trainer={"numNodes": 2}), 2)
        _expect_gpus(stage, urgent, "16")


def _in_one_rack(name: str, has_leader: bool = False) -> Scenario:
    draft = plain_draft(name, 2, has_leader=has_leader)
    draft.annotations[TOPOLOGY_REQUIRED] = "rack"
    return on_volcano(draft, "default")


def remedies_start_the_job(stage: Stage) -> None:
    """Each job is as a finding's remedy would leave it, under a required level."""
    initializer = with_stage(
        _in_one_rack("stages-deadlock"), "dataset-initializer", "default-scheduler", "Complete"
    )
    together = with_stage(_in_one_rack("level-pinned-elsewhere"), "cache", "volcano")
    later = _in_one_rack("stage-outside-gang", has_leader=True)
    stages_of(later)[1]["dependsOn"] = [{"name": "node", "status": "Ready"}]
    draft = plain_draft("gang-does-not-fit", 3)
    draft.annotations[TOPOLOGY_REQUIRED] = "block"
    wider = on_volcano(draft, "default")
    draft = plain_draft("queue-not-leaf", 2)
    draft.objects.append(make(_API, "Queue", "org", spec={"capability": {GPU: "16"}}))
    draft.objects.append(make(_API, "Queue", "team", spec={"parent": "org"}))
    leaf = on_volcano(draft, "team")
    tasks = on_volcano(plain_draft("min-available", 2, "VolcanoJob", has_leader=True), "default")
    tasks.job["spec"]["tasks"][1]["dependsOn"] = {"name": ["worker"]}
    tasks.job["spec"]["minAvailable"] = 2
    start_all(stage, initializer, together, later, wider, leaf, tasks)


def one_group_in_a_parent_queue_stops_all(stage: Stage) -> None:
    """The capacity plugin gives up on the whole tree, so this denial guards the other jobs too."""
    draft = plain_draft("parent", 2)
    draft.objects.append(make(_API, "Queue", "org", spec={"weight": 1}))
    draft.objects.append(make(_API, "Queue", "team", spec={"parent": "org"}))
    scenario = on_volcano(draft, "team")
    stage.prepare([scenario.cluster])
    group = make(_API, "PodGroup", "stray", "parent", spec={"minMember": 1, "queue": "org"})
    assert "queue-not-leaf" in stage.submit(group).body["message"]
    stage.plane.put(group)
    start(stage, scenario.job, 0)
    assert not stage.bound_pods()
    stage.plane.remove(group)
    expect_pods(stage, scenario.job, 2)
