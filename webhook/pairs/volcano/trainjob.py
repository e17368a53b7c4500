"""A TrainJob on Volcano. Trainer takes the queue from the JobSet and the tier from the runtime."""

from webhook.contracts import Context, Pair, Probe
from webhook.model.workload import Workload, annotation
from webhook.pairs.shared.trainjobs import GROUP_CHECKS, with_trainers_group
from webhook.schedulers.volcano.integration import VOLCANO
from webhook.schedulers.volcano.kinds import QUEUE_ANNOTATION
from webhook.schedulers.volcano.pairing import VolcanoPairing
from webhook.schedulers.volcano.queues import DEFAULT_QUEUE
from webhook.workloads.trainer.kinds import TRAIN_JOB
from webhook.workloads.trainer.runtime import Runtime


def _pairing(job: Workload, _: Context) -> VolcanoPairing:
    pairing = VolcanoPairing(
        pod_group=job.part(Runtime).gang_policy[VOLCANO.name],
        queue=(annotation(QUEUE_ANNOTATION, in_child=True),),
    )
    return with_trainers_group(pairing, job, VOLCANO)


PAIR = Pair(
    (TRAIN_JOB,),
    VOLCANO,
    _pairing,
    checks=GROUP_CHECKS,
    probe=Probe(("annotations", QUEUE_ANNOTATION), DEFAULT_QUEUE, {VOLCANO.name: {}}),
)
