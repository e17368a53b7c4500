"""A Job on Volcano, which builds the PodGroup from its first pod."""

from collections.abc import Iterator

from webhook.contracts import Context, Pair, check
from webhook.model.finding import Problem
from webhook.model.workload import (
    DEFAULT_SCHEDULER,
    EACH_ROLE,
    Bound,
    Role,
    Workload,
    annotation,
    stated_pods,
)
from webhook.pairs.shared.minimums import UnreadableMinimum, minimum_unreadable
from webhook.rules.structure import SCHEDULER_NAME_MISSING
from webhook.schedulers.volcano.integration import VOLCANO
from webhook.schedulers.volcano.kinds import (
    GROUP_ANNOTATIONS,
    MIN_MEMBER_ANNOTATION,
    NAME,
    QUEUE_ANNOTATION,
    TOPOLOGY_MODE,
)
from webhook.schedulers.volcano.pairing import LevelPlaces, VolcanoPairing, handmade_pairing
from webhook.structs import replace
from webhook.workloads.job.integration import JOB
from webhook.workloads.jobset.integration import JOBSET

_FROM_FIRST_POD = VolcanoPairing(
    is_per_replica=True,
    queue=(annotation(QUEUE_ANNOTATION, EACH_ROLE),),
    level=LevelPlaces(
        annotation(TOPOLOGY_MODE, EACH_ROLE),
        annotation("volcano.sh/network-topology-highest-tier", EACH_ROLE),
    ),
)


def jobs_on_volcano(roles: tuple[Role, ...]) -> VolcanoPairing:
    """Each role's `replica_metadata` is that of its Jobs."""
    if handmade := handmade_pairing(roles):
        return handmade
    stated = [role.replica_metadata.annotation(MIN_MEMBER_ANNOTATION) for role in roles]
    on_volcano = tuple(
        replace(role, minimum=stated_pods(at) or Bound(1, role.at))
        for role, at in zip(roles, stated, strict=True)
        if role.scheduler_name.text() == NAME
    )
    unreadable = tuple(UnreadableMinimum(at) for at in stated if at and not stated_pods(at))
    return replace(_FROM_FIRST_POD, roles=on_volcano, is_gang=any(stated), parts=unreadable)


@check(SCHEDULER_NAME_MISSING, Workload)
def minimum_without_scheduler(workload: Workload, _: Context) -> Iterator[Problem]:
    for role in workload.roles if workload.kind in (JOB, JOBSET) else ():
        at = role.replica_metadata.annotation(MIN_MEMBER_ANNOTATION)
        if at and role.scheduler_name.text() in DEFAULT_SCHEDULER:
            message = (
                f"the job sets {at.path[-1]}, but its pods do not go to {NAME}, so it is no gang"
            )
            yield Problem(at, message, f"Give the pod template schedulerName: {NAME}.")


PAIR = Pair(
    (JOB,),
    VOLCANO,
    lambda job, _: jobs_on_volcano(job.roles),
    checks=(minimum_unreadable, minimum_without_scheduler),
    marks=(
        ("metadata", "annotations", MIN_MEMBER_ANNOTATION),
        ("metadata", "annotations", QUEUE_ANNOTATION),
        *(
            ("spec", "template", "metadata", "annotations", key)
            for key in (*GROUP_ANNOTATIONS, QUEUE_ANNOTATION)
        ),
    ),
)
