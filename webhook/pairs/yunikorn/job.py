"""A Job on YuniKorn, where task groups make it a gang."""

from webhook.contracts import Pair
from webhook.schedulers.yunikorn.integration import YUNIKORN
from webhook.schedulers.yunikorn.kinds import QUEUE, TASK_GROUPS
from webhook.workloads.job.integration import JOB

_GROUPS = ("metadata", "annotations", TASK_GROUPS)
_KEYS = (_GROUPS, ("metadata", "labels", QUEUE), ("metadata", "annotations", QUEUE))

PAIR = Pair((JOB,), YUNIKORN, marks=(*_KEYS, *(("spec", "template", *key) for key in _KEYS)))
