"""Asking about the cluster as it is, and trying what is answered."""

from collections.abc import Iterator
from random import Random

from conformance.busy import answers
from conformance.busy.cluster import Cluster
from conformance.busy.model import BusyScenario, Job
from conformance.busy.tries import EVICTS, try_remedy, try_size
from webhook.kube.fields import Json


class Questioning:
    """Each answer is kept with the snapshot that it is about, so that CI can ask again."""

    def __init__(self, cluster: Cluster, scenario: BusyScenario) -> None:
        self._cluster, self._scenario, self._rng = cluster, scenario, Random(scenario.name)
        self.states: list[list[Json]] = []

    def snapshot(self) -> list[Json]:
        self.states.append(answers.take_snapshot(self._cluster.plane.kubeconfig))
        return self.states[-1]

    def figures(self, key: str) -> list[Json]:
        """Try one level's figure in the last snapshot: a job of that size, and of a pod more."""
        probe = self._scenario.probe
        levels = answers.capacity(self.states[-1], probe)
        row = self._rng.choice([levels[-1], *(e for e in levels if e["name"] in ("rack", "block"))])
        # An eviction changes the cluster, so only one of the two figures can be tried.
        if key == "now" and row["withPreemption"] != row["now"] and self._rng.random() < 0.6:
            key = "withPreemption"
        level, pods = "none" if row is levels[-1] else row["name"], row[key] or 0
        sizes = (pods + 1, pods) if key == "withPreemption" else (pods, pods + 1)
        tried = {
            str(size): try_size(self._cluster, probe, level, size, should_start=size == pods)
            for size in sizes
            if size
        }
        is_unforeseen = tried[str(pods + 1)] == EVICTS and row["withPreemption"] == row["now"]
        about = {"state": len(self.states) - 1, "level": row["name"], "tried": tried}
        keys = (key, "withPreemption") if is_unforeseen else (key,)
        return [{**about, "key": each, "given": row[each]} for each in keys]

    def remedies(self, jobs: list[Job]) -> Iterator[Json]:
        """For two of the jobs that wait, end the holders of one, and follow the other's advice."""
        ends_first = self._rng.random() < 0.5
        for prefers_ending in (ends_first, not ends_first):
            self._cluster.settle()
            stored = {
                e["metadata"]["name"] for each in self._cluster.objects().values() for e in each
            }
            waiting = [job for job in jobs if job.name in stored - set(self._cluster.started())]
            if not waiting or not (tried := self._remedy(waiting, prefers_ending)):
                return
            jobs = [job for job in jobs if job.name != tried["job"]]
            yield tried

    def _remedy(self, jobs: list[Job], prefers_ending: bool) -> Json | None:
        state = self.snapshot()
        offered = [(job, r) for job in jobs for r in answers.remedies_in(answers.why(state, job))]
        if not offered:
            self.states.pop()
            return None
        wanted = [each for each in offered if (each[1]["action"] == "end") == prefers_ending]
        job, remedy = self._rng.choice(wanted or offered)
        result = try_remedy(self._cluster, job, remedy)
        return {"state": len(self.states) - 1, "job": job.name, "given": remedy, "result": result}
