"""Every operator, every scheduler and every pair of the two, and the kinds that a cluster adds."""

from webhook.cluster.indexes import index
from webhook.cluster.state import ClusterState, Collection
from webhook.contracts import Registry
from webhook.definitions.model import EVERY_DEFINED_KIND
from webhook.definitions.schema import GANG_KIND
from webhook.definitions.validation import definitions_in
from webhook.pairs import coscheduling, kai, kueue, native, volcano, yunikorn
from webhook.pairs.kueue import defined
from webhook.schedulers.coscheduling import COSCHEDULING
from webhook.schedulers.kai.integration import KAI
from webhook.schedulers.kueue.integration import KUEUE
from webhook.schedulers.native.integration import NATIVE
from webhook.schedulers.volcano.integration import VOLCANO
from webhook.schedulers.yunikorn.integration import YUNIKORN
from webhook.tables import extended, registry_of
from webhook.workloads.appwrapper.integration import APP_WRAPPERS
from webhook.workloads.defined.hyperpod import HYPERPOD
from webhook.workloads.defined.reading import operator_of
from webhook.workloads.defined.torchelastic import TORCHELASTIC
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
    HYPERPOD,
    TORCHELASTIC,
    APP_WRAPPERS,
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
# What a command asks of a live cluster in order to have all its jobs, or all its gangs.
ALL_JOB_KINDS = (*BUILT_IN.job_kinds, EVERY_DEFINED_KIND)
ALL_GANG_KINDS = (*ALL_JOB_KINDS, *BUILT_IN.group_kinds)


def registry_in(state: ClusterState) -> Registry:
    """Return the registry with the kinds that the state's GangKinds describe."""
    return _with_definitions(state[GANG_KIND]) if state[GANG_KIND].objects else BUILT_IN


@index()
def _with_definitions(gang_kinds: Collection) -> Registry:
    operator = operator_of(definitions_in(gang_kinds, BUILT_IN.kinds.values()))
    return extended(BUILT_IN, operator, [defined.pair_of(operator.kinds)])
