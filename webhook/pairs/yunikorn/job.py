"""A Job on YuniKorn, where task groups make it a gang."""

from webhook.contracts import Pair
from webhook.schedulers.yunikorn.integration import YUNIKORN
from webhook.schedulers.yunikorn.kinds import TASK_GROUPS
from webhook.workloads.job.integration import JOB

_GROUPS = ("metadata", "annotations", TASK_GROUPS)

PAIR = Pair((JOB,), YUNIKORN, marks=(_GROUPS, ("spec", "template", *_GROUPS)))
