"""A LeaderWorkerSet on Volcano."""

from collections.abc import Iterator

from webhook.contracts import Context, Pair, check
from webhook.kube.fields import ABSENT
from webhook.model.finding import Problem
from webhook.model.workload import (
    DEFAULT_SCHEDULER,
    Workload,
    annotation,
)
from webhook.pairs.shared.flags import behind_flag
from webhook.pairs.shared.lws import WholeGroup, workers_wait_for_leader
from webhook.rules.structure import (
    SCHEDULER_NAME_MISSING,
)
from webhook.schedulers.volcano.integration import VOLCANO
from webhook.schedulers.volcano.kinds import QUEUE_ANNOTATION
from webhook.schedulers.volcano.pairing import VolcanoPairing
from webhook.structs import replace
from webhook.workloads.lws import LEADER_WORKER_SET, LeaderGroup


def _pairing(workload: Workload, context: Context) -> VolcanoPairing:
    """The operator writes a PodGroup for each group, and leaves schedulerName to the user."""
    group = workload.part(LeaderGroup)
    pairing = VolcanoPairing(
        roles=group.in_start_order,
        queue=(annotation(QUEUE_ANNOTATION),),
        parts=(WholeGroup(group, VOLCANO.name, takes_level=False),),
    )
    if not workload.names_scheduler(VOLCANO.scheduler_names):
        return replace(pairing, is_selected=False)
    return behind_flag(pairing, VOLCANO.name, True, [LEADER_WORKER_SET], context)


@check(SCHEDULER_NAME_MISSING, LeaderGroup)
def queue_without_scheduler(group: LeaderGroup, _: Context) -> Iterator[Problem]:
    names = (role.scheduler_name.text() for role in group.in_start_order)
    at = group.annotation(QUEUE_ANNOTATION) if set(names) <= set(DEFAULT_SCHEDULER) else ABSENT
    if at:
        message = "the job names a Volcano queue, but its pods do not go to volcano"
        yield Problem(at, message, "Give the pod templates schedulerName: volcano.")


PAIR = Pair(
    (LEADER_WORKER_SET,),
    VOLCANO,
    _pairing,
    checks=(workers_wait_for_leader, queue_without_scheduler),
)
