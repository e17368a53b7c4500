"""A TrainJob on YuniKorn."""

from webhook.contracts import Pair, Probe
from webhook.schedulers.yunikorn.integration import YUNIKORN
from webhook.schedulers.yunikorn.kinds import QUEUE
from webhook.workloads.trainer.kinds import TRAIN_JOB

PAIR = Pair((TRAIN_JOB,), YUNIKORN, probe=Probe(("labels", QUEUE), "root.default", is_on_pods=True))
