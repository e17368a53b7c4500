"""Every operator, every scheduler and every pair of the two."""

from webhook.pairs import coscheduling, kai, kueue, native, volcano, yunikorn
from webhook.schedulers.coscheduling import COSCHEDULING
from webhook.schedulers.kai.integration import KAI
from webhook.schedulers.kueue.integration import KUEUE
from webhook.schedulers.native import NATIVE
from webhook.schedulers.volcano.integration import VOLCANO
from webhook.schedulers.yunikorn.integration import YUNIKORN
from webhook.tables import registry_of
from webhook.workloads.grove.integration import GROVE
from webhook.workloads.job.integration import JOBS
from webhook.workloads.jobset.integration import JOBSETS
from webhook.workloads.kubeflow.integration import MPI_OPERATOR, TRAINING_OPERATOR
from webhook.workloads.lws import LWS
from webhook.workloads.ray.integration import RAY
from webhook.workloads.trainer.integration import TRAINER
from webhook.workloads.volcano_job import VOLCANO_JOBS

OPERATORS = (
    TRAINER,
    GROVE,
    JOBSETS,
    JOBS,
    VOLCANO_JOBS,
    MPI_OPERATOR,
    TRAINING_OPERATOR,
    RAY,
    LWS,
)
SCHEDULERS = (
    VOLCANO,
    COSCHEDULING,
    KAI,
    KUEUE,
    YUNIKORN,
    NATIVE,
)
PAIRS = (
    *volcano.PAIRS,
    *coscheduling.PAIRS,
    *kai.PAIRS,
    *kueue.PAIRS,
    *yunikorn.PAIRS,
    *native.PAIRS,
)

BUILT_IN = registry_of(OPERATORS, SCHEDULERS, PAIRS)
