"""The coscheduling plugin, as a second scheduler."""

from conformance.drafts import make
from conformance.jobs import built, name_scheduler, runtime_of
from conformance.model import Draft, Scenario, Stack
from conformance.programs import Place, Program
from conformance.stacks.stages import staged_at_random, stages_of, with_stage
from conformance.stacks.stories import edit, expect_pods, named, plain_draft, start, start_all
from conformance.stage import Stage

_NAME = "scheduler-plugins-scheduler"


def _flags(at: Place) -> list[str]:
    profile = {
        "schedulerName": _NAME,
        "plugins": {
            "multiPoint": {
                "enabled": [{"name": "Coscheduling"}],
                "disabled": [{"name": "PrioritySort"}],
            }
        },
    }
    config = at.config(
        "kubescheduler.config.k8s.io/v1",
        "KubeSchedulerConfiguration",
        leaderElection={"leaderElect": False},
        clientConnection={"kubeconfig": str(at.kubeconfig), "qps": 500, "burst": 500},
        podMaxBackoffSeconds=2,
        profiles=[profile],
    )
    return [config, "--secure-port=0"]


def _on_coscheduling(draft: Draft, missing: int = 0) -> Scenario:
    """A group that is written by hand waits for `missing` more pods than the job has."""
    name_scheduler(draft, _NAME)
    if draft.kind in ("JobSet", "Job"):
        for template in draft.templates:
            template["metadata"]["labels"]["scheduling.x-k8s.io/pod-group"] = "train"
    scenario = built(draft)
    if draft.kind == "TrainJob":
        runtime_of(scenario)["spec"]["podGroupPolicy"] = {"coscheduling": {}}
    elif draft.kind in ("JobSet", "Job"):
        spec = {"minMember": scenario.pods + missing}
        scenario.cluster.append(
            make("scheduling.x-k8s.io/v1alpha1", "PodGroup", "train", draft.name, spec=spec)
        )
    return scenario


def _complete(draft: Draft) -> Scenario:
    rng = draft.rng
    if rng.random() < 0.7:
        draft.policy["operators"] = dict.fromkeys(("MPIJob", "PyTorchJob"), "coscheduling")
    scenario = _on_coscheduling(draft, missing=rng.random() < 0.25)
    if draft.kind == "TrainJob":
        return staged_at_random(scenario, rng.random() * 0.8, _NAME)
    return scenario


def remedies_start_the_job(stage: Stage) -> None:
    """Each job is as a finding's remedy would leave it."""

    def job(name: str, has_leader: bool = False) -> Scenario:
        return _on_coscheduling(plain_draft(name, 2, has_leader=has_leader))

    later = job("later", has_leader=True)
    stages_of(later)[1]["dependsOn"] = [{"name": "node", "status": "Ready"}]
    start_all(
        stage,
        with_stage(job("initializer"), "dataset-initializer", "default-scheduler", "Complete"),
        with_stage(job("beside"), "cache", "default-scheduler", "Ready"),
        with_stage(job("together"), "cache", _NAME),
        later,
    )


def suspended_jobs_reserve_nothing(stage: Stage) -> None:
    """The plugin compares minResources with what is free, and holds nothing back for a group."""
    scenario = _on_coscheduling(plain_draft("idle", 3))
    start_all(stage, scenario)
    edit(stage, scenario.job, suspend=True)
    expect_pods(stage, scenario.job, 0)
    start(stage, second := named(scenario.job, "second"), 3)
    edit(stage, second, suspend=True)
    expect_pods(stage, second, 0)
    edit(stage, scenario.job, suspend=False)
    expect_pods(stage, scenario.job, 3)


STACK = Stack(
    "coscheduling",
    (Program("coscheduler", "scheduler-plugins:scheduler-plugins-scheduler", _flags),),
    ("TrainJob", "JobSet", "MPIJob", "TrainJob", "PyTorchJob", "Job"),
    _complete,
    {"kubeflow": _NAME},
    scenes=(remedies_start_the_job, suspended_jobs_reserve_nothing),
)
