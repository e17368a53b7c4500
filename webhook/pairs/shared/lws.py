"""A LeaderWorkerSet's group on a scheduler that waits for all of its pods."""

from collections.abc import Iterator

from webhook.contracts import Context, check
from webhook.model.finding import Problem
from webhook.rules.structure import (
    EXCLUSIVE_DEADLOCK,
)
from webhook.structs import Part
from webhook.workloads.lws import EXCLUSIVE_TOPOLOGY, LeaderGroup


class WholeGroup(Part, frozen=True):
    """A scheduler waits for the whole group, unless the leader starts first."""

    group: LeaderGroup
    scheduler_name: str
    takes_level: bool  # Its pair can be given a level in place of exclusive topology.


@check(EXCLUSIVE_DEADLOCK, WholeGroup)
def workers_wait_for_leader(placed: WholeGroup, _: Context) -> Iterator[Problem]:
    group, name = placed.group, placed.scheduler_name
    at, is_ours = group.annotation(EXCLUSIVE_TOPOLOGY), group.leader.scheduler_name.text() == name
    if at and is_ours and group.worker.pods and not group.leader_starts_first:
        message = (
            "with exclusive-topology, the workers are created only once the leader is scheduled, "
            f"but {name} waits for all {group.size} pods"
        )
        instead = ", and use gangkeeper.dev/topology-required" if placed.takes_level else ""
        yield Problem(
            at, message, f"Set startupPolicy: LeaderReady, or remove the annotation{instead}."
        )
