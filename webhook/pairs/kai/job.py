"""A Job on KAI, which needs only one of its pods unless an annotation asks for more."""

from webhook.contracts import Context, Pair
from webhook.kube.kinds import controller_of
from webhook.model.gang import NO_METADATA
from webhook.model.workload import Bound, Workload, stated_pods
from webhook.pairs.shared.minimums import UnreadableMinimum, minimum_unreadable
from webhook.schedulers.kai.integration import KAI
from webhook.schedulers.kai.keys import MIN_MEMBER
from webhook.schedulers.kai.kinds import QUEUE_LABEL
from webhook.schedulers.kai.pairing import KaiPairing
from webhook.structs import replace
from webhook.workloads.job.integration import JOB

_UNDER_CRON_JOB = "KAI reads these keys from the CronJob, which is not reviewed."


def _pairing(job: Workload, _: Context) -> KaiPairing:
    (role,) = job.roles
    # KAI reads a Job's topology annotations as the gang's own, and not as a subgroup's.
    pairing = KaiPairing(roles=(replace(role, replica_metadata=NO_METADATA),))
    at, owner = role.replica_metadata.annotation(MIN_MEMBER), controller_of(job.obj)
    if owner and owner["kind"].text() == "CronJob":
        return replace(pairing, minimum=Bound(1, role.at), doubt=_UNDER_CRON_JOB)
    minimum = stated_pods(at)
    if at and not (minimum and minimum.pods):
        return replace(pairing, parts=(UnreadableMinimum(at, stops_job=True),))
    return replace(pairing, minimum=minimum or Bound(1, role.at))


PAIR = Pair(
    (JOB,),
    KAI,
    _pairing,
    checks=(minimum_unreadable,),
    marks=(
        ("metadata", "annotations", MIN_MEMBER),
        ("metadata", "labels", QUEUE_LABEL),
        ("spec", "template", "metadata", "labels", QUEUE_LABEL),
    ),
)
