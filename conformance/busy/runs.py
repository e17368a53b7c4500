"""Running one busy scenario: without gangkeeper, with it, and then the experiments that judge."""

from collections.abc import Iterator
from random import Random

from conformance.busy import answers
from conformance.busy.causes import causes_now, true_causes
from conformance.busy.cluster import Cluster
from conformance.busy.judging import (
    LEVEL,
    NEIGHBOUR,
    OWN_PATCH,
    PLACEMENT,
    TURN,
    Seen,
    verdicts_on,
)
from conformance.busy.model import BusyScenario, Fate, Job
from conformance.busy.pods import groups_of, is_initializing, placed_pods
from conformance.busy.questioning import Questioning
from conformance.busy.tries import FAILED
from conformance.model import GPU
from conformance.outcomes import Verdict
from webhook.kube.fields import Json
from webhook.kube.patch import get

_NOT_WAITING = ("running", "ended", "suspended")


class _Run:
    def __init__(self, cluster: Cluster, scenario: BusyScenario) -> None:
        self.cluster, self.scenario = cluster, scenario
        self.verdicts: dict[str, Verdict] = verdicts_on(scenario, cluster.stack.stack.shared)
        self.stored: dict[str, Job] = {}  # As gangkeeper admitted them.

    def steps(self, *, is_watched: bool) -> Iterator[list[str]]:
        """Let the jobs arrive and the event happen. After each, yield the jobs that run."""
        cluster, scenario = self.cluster, self.scenario
        self.restore()
        cluster.set_watched(is_watched)
        cluster.begin(scenario.strays, holds_initializers=scenario.has_slow_initializers)
        for job in scenario.jobs:
            answer = cluster.submit(job)
            if answer.ok and is_watched:
                self.stored[job.name] = job._replace(manifest=_as_new(answer.body))
            cluster.settle(job.name)
            yield cluster.started()
        cluster.happen(scenario.event)
        yield cluster.started()

    def restore(self) -> None:
        self.cluster.clear()
        self.cluster.undo(self.scenario.event)

    def causes(self) -> dict[str, list[str]]:
        cluster, objects = self.cluster, self.cluster.objects()
        gone = "ended" if self.scenario.event.name == "finish" else "suspended"
        return {
            name: causes_now(cluster.stack, job, self.verdicts[name].level, objects)
            if name in cluster.jobs
            else [gone]
            for name, job in self.stored.items()
        }

    def drain(self) -> set[str]:
        """End whatever runs, until nothing more starts. Return the jobs that ran."""
        cluster, ran = self.cluster, set[str]()
        for pod in self.scenario.strays:
            cluster.delete(pod)
        while True:
            ran.update(running := cluster.started())
            if len(running) == len(cluster.jobs):
                return ran
            for job in cluster.jobs.values():
                cluster.finish_initializers_of(job)
            cluster.end(cluster.jobs[name] for name in running)
            if not cluster.started():
                return ran

    def alone(self, job: Job, *, as_stored: bool) -> Fate:
        """Give the job the whole cluster."""
        cluster = self.cluster
        cluster.clear()
        cluster.begin([])
        if not cluster.submit(job, as_stored=as_stored).ok:
            return "refused"
        cluster.settle()
        if not cluster.started():  # So much rests on this that it is given twice the time.
            cluster.settle()
        if cluster.started():
            return "runs"
        return "hangs" if placed_pods(job, cluster.objects()) else "never-starts"

    def blame(self, name: str, step: int, stuck: set[str]) -> str:
        """The job ran at this step only without gangkeeper. Take away one thing after another."""
        has_level = bool(self.verdicts[name].level)
        if has_level and not stuck:
            return LEVEL
        cluster = self.cluster
        next(each for at, each in enumerate(self.steps(is_watched=True)) if at == step)
        running, objects = cluster.started(), cluster.objects()
        if name in running or name not in cluster.jobs:
            return PLACEMENT
        others = [job for job in cluster.jobs.values() if job.name not in (name, *running)]

        def is_excused(job: Job) -> bool:
            """A job may block its queue for a level that it requires, but may reserve no GPUs."""
            groups = groups_of(job, objects["PodGroup"], objects)
            reserves = any(int(get(g, ("spec", "minResources", GPU)) or 0) for g in groups)
            return bool(self.verdicts[job.name].level) and not reserves

        hopeless = [job for job in others if job.name in stuck and not is_excused(job)]
        for jobs, blamed in (
            (hopeless, NEIGHBOUR),
            ([j for j in others if j not in hopeless], TURN),
        ):
            if jobs:
                cluster.end(jobs)
                if name in cluster.started():
                    return blamed
        job = cluster.jobs[name]
        if is_initializing(job, cluster.objects()):
            return PLACEMENT
        # Whether it starts as a new job with its patch tells the patch from the order of arrival.
        for is_watched, blamed in ((True, PLACEMENT), (False, LEVEL if has_level else OWN_PATCH)):
            cluster.end([job])
            cluster.set_watched(is_watched)
            cluster.submit(job)
            cluster.settle()
            if name in cluster.started():
                return blamed
        return PLACEMENT


def _as_new(stored: Json) -> Json:
    kept = ("name", "namespace", "labels", "annotations")
    metadata = {key: value for key, value in stored["metadata"].items() if key in kept}
    spec = dict(stored["spec"])
    if stored["apiVersion"] == "batch/v1":  # The API server has tied these to the old uid.
        del spec["selector"]
        labels = spec["template"]["metadata"]["labels"]
        for key in [key for key in labels if key.endswith("controller-uid")]:
            del labels[key]
    if "runtimePatches" in spec:  # Kueue adds its own again.
        spec["runtimePatches"] = [e for e in spec["runtimePatches"] if "kueue" not in e["manager"]]
    return {**{k: stored[k] for k in ("apiVersion", "kind")}, "metadata": metadata, "spec": spec}


def _fates_after_event(this: _Run, waiting: list[str], remedies: list[Json]) -> dict[str, Fate]:
    """Find out which of these can start at all, on the cluster as the event left it."""
    cluster, event = this.cluster, this.scenario.event
    advised = [each for each in remedies if each["given"]["action"] != "end"]
    if any(each["given"]["action"] == "edit" for each in advised):  # That undid the event.
        this.restore()
        if event.edit:
            cluster.happen(event)
        ran = set()
    else:
        started = {each["job"] for each in remedies if each["result"] != FAILED}
        ran = (started | this.drain()) - {each["job"] for each in advised}
    return {
        name: "runs" if name in ran else this.alone(this.stored[name], as_stored=True)
        for name in waiting
    }


def _fate(this: _Run, name: str, after: dict[str, Fate], watched: list[list[str]]) -> Fate:
    """A finding is about the cluster before the event, so that must have been undone."""
    if name not in this.stored:
        return "refused"
    if after.get(name, "runs") == "runs" or any(name in step for step in watched):
        return "runs"
    return (
        this.alone(this.stored[name], as_stored=True) if this.scenario.event.edit else after[name]
    )


def run(cluster: Cluster, scenario: BusyScenario) -> Seen:
    this, questioning = _Run(cluster, scenario), Questioning(cluster, scenario)
    cluster.furnish(scenario)
    without = list(this.steps(is_watched=False))
    watched = list(this.steps(is_watched=True))

    state, now = questioning.snapshot(), this.causes()
    given = answers.causes_given(state, list(this.stored.values()))
    figures = questioning.figures("now")
    unended = [job for job in scenario.jobs if now.get(job.name, ["ended"]) != ["ended"]]
    remedies = list(questioning.remedies(unended))
    waiting = [name for name, each in now.items() if each[0] not in _NOT_WAITING]
    after = _fates_after_event(this, waiting, remedies)

    this.restore()
    if Random(f"{scenario.name}/ever").random() < 0.15:
        questioning.snapshot()
        figures += questioning.figures("ever")
    fates = {job.name: _fate(this, job.name, after, watched) for job in scenario.jobs}
    cluster.set_watched(False)
    runs_without = [
        job.name
        for job in scenario.jobs
        if any(job.name in step for step in without)
        or (fates[job.name] != "runs" and this.alone(job, as_stored=False) == "runs")
    ]

    delays: dict[str, str] = {}
    for step, (theirs, ours) in enumerate(zip(without, watched, strict=True)):
        known = after if step == len(scenario.jobs) else fates
        stuck = {name for name, fate in known.items() if fate != "runs"}
        for name in theirs:
            if name not in (*ours, *delays) and fates[name] == "runs":
                delays[name] = this.blame(name, step, stuck)
    cluster.unfurnish(scenario)

    causes = {}
    for name, each in now.items():
        needs_cordoned_node = scenario.event.name == "cordon" and fates[name] == "runs"
        true = true_causes(each, after.get(name, "runs") == "runs", needs_cordoned_node)
        causes[name] = {"given": given[name], "true": true}
    return Seen(
        scenario,
        this.verdicts,
        without,
        watched,
        fates,
        runs_without,
        delays,
        questioning.states,
        causes,
        remedies,
        figures,
    )
