"""A stage that one busy scenario at a time has to itself, and what can be done on it."""

import time
from collections.abc import Callable, Iterable, Sequence

from conformance.busy.mirror import Mirror
from conformance.busy.model import TEAMS, BusyScenario, BusyStack, Event, Job, Objects
from conformance.busy.pods import groups_of, has_started, is_initializer, is_whole, pods_of
from conformance.busy.settling import unfinished_work
from conformance.drafts import make
from conformance.stage import UNWATCHED, Stage
from sandbox.control_plane import SETUP, USER
from sandbox.controllers import report_phase, tend
from sandbox.https import Answer
from sandbox.processes import wait_for
from webhook.kube.fields import Json

_JOB_KINDS = {
    "TrainJob": ("trainer.kubeflow.org/v1alpha1", "TrainJob"),
    "JobSet": ("jobset.x-k8s.io/v1alpha2", "JobSet"),
    "Job": ("batch/v1", "Job"),
    "VolcanoJob": ("batch.volcano.sh/v1alpha1", "Job"),
}
_QUIET = 0.4
_LONGEST = 55  # A Job's controller waits 10, 20 and then 40 s before it replaces evicted pods.
_PATIENCE = 20  # Kueue learns only every 10 s of room that a pod outside its topology has left.
# A denial is checked by letting the job through.
_LENIENT = make(
    "gangkeeper.dev/v1alpha1",
    "GangPolicy",
    "lenient",
    spec={"priority": 1000, "builtinMode": "warn"},
)


class Unsettled(Exception):
    """The cluster never came to rest, so nothing can be read from it."""


class Cluster:
    def __init__(self, stage: Stage, stack: BusyStack) -> None:
        self.stage, self.plane, self.stack = stage, stage.plane, stack
        self.jobs: dict[str, Job] = {}  # Those that are in, and are meant to run.
        self._holds_initializers = self._is_watched = False
        self._settled_at = 0.0
        self._deleted: dict[str, tuple[float, float]] = {}  # When, and how long its pods took.
        self._mirror = Mirror(self.plane, self._tend)
        kinds = [_JOB_KINDS[each] for each in _JOB_KINDS if each in stack.kinds]
        self._passing = [*kinds, *stack.groups, ("v1", "Pod"), ("v1", "Event")]
        for obj in (*(make("v1", "Namespace", team) for team in TEAMS), _LENIENT):
            self.plane.put(obj)
        paths = map(self._path, [*self._passing, stack.queues, ("v1", "Node")])
        self._mirror.watch(path.replace("/namespaces/default", "") for path in paths)
        for team in TEAMS:
            account = self.plane.path(make("v1", "ServiceAccount", "default", team))
            wait_for(lambda: self.plane.call("GET", account).ok, account)  # noqa: B023

    def _path(self, kind: tuple[str, str], namespace: str = "default") -> str:
        return self.plane.collection(make(*kind, ""), namespace)

    def _tend(self, pod: Json) -> None:
        owners = (each["uid"] for each in pod["metadata"].get("ownerReferences", ()))
        needs_no_grace = pod["metadata"].get("deletionGracePeriodSeconds") == 0
        if needs_no_grace and not any(map(self._mirror.has, owners)):
            return  # Nobody is left to read its last phase.
        ends = is_initializer(pod) and not self._holds_initializers
        tend(self.plane, pod, "Succeeded" if ends else "Running")

    def objects(self) -> Objects:
        return self._mirror.objects()

    def started(self) -> list[str]:
        objects = self.objects()
        return [name for name, job in self.jobs.items() if has_started(job, objects)]

    def settle(self, newcomer: str = "") -> None:
        """Wait until no controller owes work, and the scheduler has passed over what is left.

        A `newcomer` that is placed whole, and evicts nobody, changes nothing for those that wait.
        """
        mirror, passes, stack = self._mirror, self.stage.passes, self.stack
        began = changed_at = time.monotonic()
        enough = None
        while (now := time.monotonic()) < began + _LONGEST and not mirror.is_broken:
            time.sleep(0.1)
            if mirror.changed_at > changed_at:
                changed_at, enough = mirror.changed_at, None
            if now < changed_at or any(unfinished_work(objects := self.objects())):
                continue
            self._deleted = {n: (at, took or now - at) for n, (at, took) in self._deleted.items()}
            has_freed = mirror.freed_at > self._settled_at
            jobs = (
                [self.jobs[newcomer]]
                if newcomer in self.jobs and not has_freed
                else self.jobs.values()
            )
            enough = enough or (passes() + 3 if passes else 1)
            sleeps = stack.requeues_after * has_freed + stack.corrects_after * self._is_watched
            if all(is_whole(job, objects) for job in jobs) or (
                now > changed_at + sleeps + _QUIET and (not passes or passes() >= enough)
            ):
                self._settled_at = now
                return
        raise Unsettled(", ".join(unfinished_work(self.objects())) or "it keeps changing")

    def awaits(self, condition: Callable[[], object], newcomer: str = "") -> bool:
        """For what should happen. Before it counts as a miss, it is given much more time."""
        self.settle(newcomer)
        deadline = time.monotonic() + _PATIENCE
        while not condition() and time.monotonic() < deadline:
            time.sleep(0.3)
        return bool(condition())

    def furnish(self, scenario: BusyScenario) -> None:
        for obj in scenario.cluster:
            # Volcano's webhook refuses a queue until its cache has the parent.
            wait_for(lambda: self._stores(obj), obj["metadata"]["name"], 20)  # noqa: B023
        time.sleep(0.7)  # For the caches of the schedulers and of gangkeeper.

    def _stores(self, obj: Json) -> bool:
        answer = self.plane.call("POST", self.plane.collection(obj), obj)
        if not answer.ok and obj["kind"] not in ("Namespace", "Queue"):
            raise RuntimeError(f"cannot store {obj['metadata']['name']}: {answer.body}")
        return answer.ok or obj["kind"] == "Namespace"

    def unfurnish(self, scenario: BusyScenario) -> None:
        self.clear()
        paths = [self.plane.path(o) for o in reversed(scenario.cluster) if o["kind"] != "Namespace"]

        def are_gone() -> bool:
            paths[:] = [path for path in paths if self.plane.call("DELETE", path).status != 404]
            time.sleep(0.1)
            return not paths

        wait_for(are_gone, "the scenario's objects to go")
        for namespace in {each["metadata"]["namespace"] for each in self.objects()["Event"]}:
            self.plane.call("DELETE", self._path(("v1", "Event"), namespace))

    def begin(self, strays: Sequence[Json], *, holds_initializers: bool = False) -> None:
        self._holds_initializers = holds_initializers
        for pod in strays:
            self.plane.put(pod)
        self.settle()

    def clear(self) -> None:
        """Delete every job, with all that came of it."""
        self.jobs.clear()
        objects = self.objects()
        for kind in (*_JOB_KINDS, "Pod"):
            for obj in (o for o in objects[kind] if not o["metadata"].get("ownerReferences")):
                self.delete(obj)
        self.settle()

    def set_watched(self, is_watched: bool) -> None:
        """Turn gangkeeper on or off for the requests that follow."""
        self._is_watched = is_watched
        labels = {UNWATCHED: None if is_watched else "true"}
        for team in TEAMS:
            self.patch(make("v1", "Namespace", team), {"metadata": {"labels": labels}})
        time.sleep(0.2)  # For the API server's own cache of namespaces.

    def submit(self, job: Job, *, as_stored: bool = False) -> Answer:
        """A job that is given as it was stored keeps the patch that it got then."""
        if job.manifest["apiVersion"] == _JOB_KINDS["VolcanoJob"][0]:
            # Volcano's controller forgets a deleted job by its name, and later the longer its pods
            # took to go. It would forget the new job with it.
            deleted_at, took = self._deleted.get(job.name, (0.0, 0.0))
            time.sleep(max(deleted_at + 2 * took + 0.5 - time.monotonic(), 0))
        path = self.plane.collection(job.manifest)
        answer = self.plane.call("POST", path, job.manifest, SETUP if as_stored else USER)
        if as_stored and not answer.ok:
            raise RuntimeError(f"cannot store {job.name} again: {answer.body}")
        if answer.ok:
            self.jobs[job.name] = job
            uid = answer.body["metadata"]["uid"]
            wait_for(lambda: self._mirror.has(uid), job.name)
        return answer

    def delete(self, obj: Json) -> None:
        self.jobs.pop(obj["metadata"]["name"], None)
        self._deleted[obj["metadata"]["name"]] = time.monotonic(), 0.0
        answer = self.plane.call("DELETE", f"{self.plane.path(obj)}?propagationPolicy=Background")
        if answer.ok:  # The answer is the object, or a Status about it.
            uid = answer.body["metadata"].get("uid") or answer.body["details"]["uid"]
            wait_for(lambda: not self._mirror.has(uid), f"{obj['metadata']['name']} to go")

    def end(self, jobs: Iterable[Job]) -> None:
        for job in list(jobs):
            self.delete(job.manifest)
        self.settle()

    def patch(self, obj: Json, patch: Json, user: str = SETUP) -> None:
        answer = self.plane.call("PATCH", self.plane.path(obj), patch, user)
        if not answer.ok:
            raise RuntimeError(f"cannot patch {obj['metadata']['name']}: {answer.body}")

    def finish_initializers_of(self, job: Job) -> None:
        for pod in pods_of(job, self.objects()):
            if is_initializer(pod) and pod["status"]["phase"] == "Running":
                report_phase(self.plane, pod, "Succeeded")

    def happen(self, event: Event) -> bool:
        """Return False if the event is about a job that does not run, and so cannot happen."""
        if event.edit:
            self.patch(event.edit.target, event.edit.patch)
            self._mirror.freed_at = time.monotonic()
        elif event.job not in self.started():
            return False
        elif event.name == "finish":
            self._finish(self.jobs.pop(event.job))
        else:
            job = self.jobs.pop(event.job)
            # Kueue resumes what it has admitted, so there a job is paused through its Workload.
            objects = self.objects()
            if workloads := groups_of(job, objects["Workload"], objects):
                self.patch(workloads[0], {"spec": {"active": False}})
            else:
                self.patch(job.manifest, {"spec": {"suspend": True}}, USER)
            wait_for(lambda: not has_started(job, self.objects()), f"{job.name} to stop")
        self.settle()
        # Even if nothing waits, what is asked next must find the reservations corrected.
        time.sleep((self.stack.corrects_after + _QUIET) * self._is_watched)
        self.settle()
        return True

    def _finish(self, job: Job) -> None:
        """An elastic job goes on to start its other pods, and those must finish too."""

        def is_done() -> bool:
            phases = [(pod, pod["status"]["phase"]) for pod in pods_of(job, self.objects())]
            for pod in (pod for pod, phase in phases if phase == "Running"):
                report_phase(self.plane, pod, "Succeeded")
            return all(phase in ("Succeeded", "Failed") for _, phase in phases)

        if not (self.awaits(is_done) and self.awaits(is_done)):
            self.delete(job.manifest)  # Its last pods find no room, so it would never end.

    def undo(self, event: Event) -> None:
        if event.edit:
            self.patch(event.edit.target, event.edit.undo)
            time.sleep(0.3)
