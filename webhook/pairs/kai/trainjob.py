"""A TrainJob on KAI, whose pod-grouper sees the JobSet that Trainer makes."""

from webhook.contracts import Pair, Probe
from webhook.pairs.kai.jobset import jobset_pairing
from webhook.pairs.shared.jobsets import exclusive_in_each_job
from webhook.schedulers.kai.integration import KAI
from webhook.schedulers.kai.kinds import QUEUE_LABEL
from webhook.schedulers.kai.queues import DEFAULT_QUEUE
from webhook.workloads.trainer.kinds import TRAIN_JOB

PAIR = Pair(
    (TRAIN_JOB,),
    KAI,
    jobset_pairing,
    checks=(exclusive_in_each_job,),
    probe=Probe(("labels", QUEUE_LABEL), DEFAULT_QUEUE),
)
