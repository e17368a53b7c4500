"""A TrainJob on coscheduling."""

from webhook.contracts import Context, Pair
from webhook.model.workload import Workload
from webhook.pairs.shared.trainjobs import GROUP_CHECKS, with_trainers_group
from webhook.schedulers.coscheduling import COSCHEDULING, CoschedulingPairing
from webhook.workloads.trainer.kinds import TRAIN_JOB
from webhook.workloads.trainer.runtime import Runtime


def _pairing(job: Workload, _: Context) -> CoschedulingPairing:
    pairing = CoschedulingPairing(pod_group=job.part(Runtime).gang_policy[COSCHEDULING.name])
    return with_trainers_group(pairing, job, COSCHEDULING)


PAIR = Pair((TRAIN_JOB,), COSCHEDULING, _pairing, checks=GROUP_CHECKS)
