"""Stories in which a policy's run time ends a job, and spares the one that waits behind it."""

import time
from collections.abc import Callable
from math import inf

from conformance.jobs import built
from conformance.model import Draft, Scenario
from conformance.stacks.kueue_objects import QUEUE, add_flavor, add_queue, resource_group
from conformance.stacks.stories import expect, named, plain_draft, running
from conformance.stacks.volcano_jobs import on_volcano
from conformance.stage import FINISH, Stage
from webhook.kube.fields import Json
from webhook.registry import BUILT_IN

_SECONDS = 15
_EARLY, _LATE = 5, 8  # A clock starts before we see the pods run, and we see them end later still.


def _filling(kind: str) -> Draft:
    """The job needs every node, so a second one has to wait for it."""
    draft = plain_draft(kind.lower(), 4, kind)
    draft.policy["defaults"] = {"maxRunTime": f"{_SECONDS}s"}
    return draft


def _has_stopped(stage: Stage, job: Json, seconds: float) -> bool:
    """Do the kubelet's part, which is to fail a pod that has been on its node for too long."""
    pods = running(stage, job)
    for pod in (each for each in pods if each["spec"].get("activeDeadlineSeconds", inf) <= seconds):
        path = stage.plane.path({**pod, "apiVersion": "v1", "kind": "Pod"})
        stage.plane.call("PATCH", path, {"metadata": {"annotations": {FINISH: "Failed"}}})
    return not pods


def _take_turns(stage: Stage, scenario: Scenario, is_over: Callable[[Json], object]) -> None:
    """The second job waits for its whole run time, and must then still get all of it."""
    stage.prepare([scenario.cluster])
    first, second = (named(scenario.job, name) for name in ("first", "second"))

    def watch(job: Json, behind: Json | None) -> None:
        expect(lambda: len(running(stage, job)) == scenario.pods, "the job's start")
        started = time.monotonic()
        assert behind is None or stage.submit(behind).ok
        expect(lambda: _has_stopped(stage, job, time.monotonic() - started), "the job's end")
        ran = time.monotonic() - started
        assert _SECONDS - _EARLY < ran < _SECONDS + _LATE, f"{job['kind']} ran for {ran:.0f} s"
        expect(lambda: is_over(stage.plane.call("GET", stage.plane.path(job)).body), "its status")

    assert stage.submit(first).ok
    watch(first, second)
    watch(second, None)


def kueue_ends_a_job_on_time(stage: Stage) -> None:
    for kind in ("TrainJob", "JobSet", "Job"):
        draft = _filling(kind)
        add_flavor(draft, "a", False, draft.nodes)
        add_queue(draft, "timed", resource_group(draft, {"a": 32}))
        draft.labels[QUEUE] = "timed"
        _take_turns(stage, built(draft), lambda job: job["spec"]["suspend"])


def pod_deadlines_end_a_job_on_time(stage: Stage) -> None:
    """A Job would otherwise replace its pods, whose clocks then start again."""
    for name in ("VolcanoJob", "Job"):
        scenario = on_volcano(_filling(name), "default")
        scenario.job["spec"].update({"backoffLimit": 0} if name == "Job" else {})
        kind = BUILT_IN.kind_of(scenario.job)
        assert kind
        _take_turns(stage, scenario, kind.endings.of)
