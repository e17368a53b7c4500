"""All that `gangkeeper status` shows."""

from collections.abc import Iterator
from datetime import datetime

from webhook.engine.environment import context_of
from webhook.model.request import Request
from webhook.overview.gpus import claimed_gpus
from webhook.overview.installation import Installed, faults_of, releases_in
from webhook.overview.quotas import Overpromise, QueueUse, allotments_of, overpromises, queue_uses
from webhook.overview.racks import Floor, floor_of
from webhook.overview.stalls import Stall, stall_of
from webhook.questions.present import Present
from webhook.questions.stored_jobs import live_jobs
from webhook.structs import Struct


class Status(Struct, frozen=True):
    at: datetime
    gangs: int  # All that have not ended.
    knows_jobs: bool
    stalls: list[Stall]
    queues: list[QueueUse]
    overpromises: list[Overpromise]
    floor: Floor | None  # None: the pods or the nodes are not all known.
    releases: list[Installed]
    faults: list[str]  # Of gangkeeper's own installation.
    unseen: list[str]

    @property
    def running(self) -> int:
        return self.gangs - len(self.stalls)

    @property
    def busiest_queues(self) -> list[QueueUse]:
        return sorted(self.queues, key=lambda each: (-each.wanted, -each.used))

    @property
    def hopeless(self) -> list[Stall]:
        return [each for each in self.stalls if each.is_hopeless]

    @property
    def holding(self) -> list[Stall]:
        """Return those that hold GPUs and do not run, the largest first."""
        found = (each for each in self.stalls if each.held and each.is_news)
        return sorted(found, key=lambda each: -each.held)

    @property
    def waiting(self) -> list[Stall]:
        """Return those that wait for their turn."""
        return [each for each in self.stalls if each.is_in_line and not each.is_hopeless]


def status_of(present: Present, now: datetime, kubernetes: str = "") -> Status:
    """`kubernetes` is the API server's version, which no object tells."""
    context = context_of(Request({}), present.empty, present.today)
    jobs, claimed = live_jobs(present), claimed_gpus(present)
    found = (stall_of(job, present, claimed, now) for job in jobs)
    stalls = sorted(filter(None, found), key=lambda each: -each.seconds)
    allotments = allotments_of(present, context)
    knows_jobs = any(present.state[kind].complete for kind in context.registry.gang_kinds)
    return Status(
        now,
        len(jobs),
        knows_jobs,
        stalls,
        queue_uses(allotments, stalls),
        list(overpromises(allotments, context)),
        floor_of(present, context) if present.knows_pods else None,
        releases_in(context, kubernetes),
        list(faults_of(present.environment, jobs)),
        list(_unseen(present, knows_jobs)),
    )


def _unseen(present: Present, knows_jobs: bool) -> Iterator[str]:
    how = "A snapshot needs --include status, and a live run the right to list them."
    if not present.knows_pods:
        yield f"Not all Nodes and Pods are known, so free GPUs cannot be shown. {how}"
    if not knows_jobs:
        yield f"The jobs are not known, so gangs and their use of queues may be missing. {how}"
