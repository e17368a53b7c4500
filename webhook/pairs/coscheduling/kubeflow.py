"""Kubeflow's jobs on coscheduling."""

from webhook.contracts import Context, Pair
from webhook.model.workload import Workload
from webhook.pairs.shared.kubeflow_groups import scheduler_name_overwritten, with_operators_group
from webhook.pairs.shared.kubeflow_totals import inject_total
from webhook.schedulers.coscheduling import COSCHEDULING, GROUP_LABEL, CoschedulingPairing
from webhook.structs import replace
from webhook.workloads.kubeflow.kinds import KUBEFLOW_KINDS
from webhook.workloads.kubeflow.reading import KubeflowJob


def _pairing(workload: Workload, context: Context) -> CoschedulingPairing:
    job, pairing, ours = (
        workload.part(KubeflowJob),
        CoschedulingPairing(),
        COSCHEDULING.scheduler_names,
    )
    names_group = any(role.pod_metadata.label(GROUP_LABEL).text() for role in workload.roles)
    if job.flag != COSCHEDULING.name and names_group:
        return pairing
    # The flag may give the coscheduler any name, so only another known scheduler rules it out.
    if job.scheduler_names <= context.registry.scheduler_names - ours:
        return replace(pairing, is_selected=False)
    has_sign = bool(job.scheduler_names & ours)
    return with_operators_group(pairing, job, COSCHEDULING, has_sign, context)


PAIR = Pair(
    KUBEFLOW_KINDS,
    COSCHEDULING,
    _pairing,
    checks=(scheduler_name_overwritten,),
    inject=inject_total,
)
