"""Kubeflow's jobs on Volcano."""

from collections.abc import Iterator

from webhook.contracts import Context, Doubted, Pair, View, check
from webhook.kube.fields import Field
from webhook.model.finding import Problem
from webhook.model.workload import Injection, Pairing, Place, Workload, annotation
from webhook.pairs.shared.flags import behind_flag
from webhook.pairs.shared.kubeflow_groups import scheduler_name_overwritten, with_operators_group
from webhook.pairs.shared.kubeflow_totals import inject_total
from webhook.rules.minimums import Awaited
from webhook.rules.priority import PriorityClassName
from webhook.rules.referents import adoptable_group
from webhook.rules.structure import GANG_NOT_FORMED
from webhook.schedulers.volcano.integration import VOLCANO
from webhook.schedulers.volcano.kinds import NAME, QUEUE_ANNOTATION
from webhook.schedulers.volcano.pairing import VolcanoPairing, handmade_pairing, unless_regrouped
from webhook.schedulers.volcano.preemption import evicts_once_queued
from webhook.structs import replace
from webhook.workloads.kubeflow.kinds import KUBEFLOW_KINDS, SCHEDULING_POLICY
from webhook.workloads.kubeflow.reading import KubeflowJob

_QUEUES = (Place((*SCHEDULING_POLICY, "queue")), annotation(QUEUE_ANNOTATION))


def _pairing(workload: Workload, context: Context) -> VolcanoPairing:
    job = workload.part(KubeflowJob)
    if job.flag != NAME and (handmade := handmade_pairing(workload.roles)):
        doubt = "An operator that was started for volcano puts the pods in a group of its own."
        queue = next(filter(None, map(workload.at, _QUEUES)), workload.at(_QUEUES[0]))
        return handmade if job.flag else replace(unless_regrouped(handmade, queue), doubt=doubt)
    if job.flag and NAME not in job.scheduler_names:
        return VolcanoPairing(is_selected=False)
    priority_class = job.policy["priorityClass"]
    pairing = VolcanoPairing(
        parts=(PriorityClassName(priority_class, certain=False),),
        queue=_QUEUES if job.framework.is_mpi_operator else _QUEUES[:1],
        other_queues=_adopted_queue(job, context),
    )
    has_sign = NAME in job.scheduler_names or (job.scheduler_names == {""} and _names_queue(job))
    return with_operators_group(pairing, job, VOLCANO, has_sign, context, priority_class)


def _adopted_queue(job: KubeflowJob, context: Context) -> tuple[Field, ...]:
    """MPI Operator takes over no group, and follows its job when that changes its queue."""
    named = None if job.framework.is_mpi_operator else adoptable_group(job.workload, context)
    stored = named and context.cluster.find(named.kind, named.name.text(), context.namespace)
    return (stored.field["spec", "queue"],) if stored and not _is_going(stored.field, job) else ()


def _is_going(group: Field, job: KubeflowJob) -> bool:
    """The garbage collector is about to delete the group of an earlier job of this name."""
    metadata, workload = group["metadata"], job.workload
    owners = metadata["ownerReferences"].each()
    is_orphan = owners and all(
        (each.text_at("kind"), each.text_at("name")) == (workload.kind.name, workload.name)
        and each.text_at("uid") != workload.obj["metadata"].text_at("uid")
        for each in owners
    )
    return bool(is_orphan) and not metadata["finalizers"].texts()


def _names_queue(job: KubeflowJob) -> bool:
    return any(job.workload.at(place).text() for place in _QUEUES)


def _with_bare_minimum(workload: Workload, context: Context) -> Workload:
    """A minimum with no other sign is meant for Volcano or coscheduling, which count it alike."""
    job = workload.part(KubeflowJob)
    if job.flag or job.scheduler_names != {""} or not job.policy["minAvailable"]:
        return workload
    if _pairing(workload, context).is_selected:
        return workload
    doubt = behind_flag(Pairing(), NAME, True, job.framework.operator_kinds, context).doubt
    awaited = Doubted(Awaited(job.workload, VOLCANO, job.min_available), doubt)
    return replace(workload, parts=(*workload.parts, awaited))


def _inject(view: View, context: Context) -> Injection:
    total = {} if evicts_once_queued(view.gang, context) else inject_total(view, context)
    return {**total, **VOLCANO.inject(view, context)}


@check(GANG_NOT_FORMED, KubeflowJob)
def operator_writes_no_group(job: KubeflowJob, _: Context) -> Iterator[Problem]:
    is_other_flag = job.flag not in ("", NAME) and job.pods > 1
    if is_other_flag and (at := job.naming(NAME)) and not handmade_pairing(job.workload.roles):
        message = "the operator was not started for volcano, so it writes no PodGroup for the job"
        hint = "Put the pods in a PodGroup of your own."
        yield Problem(at, message, hint, certain=False, effect="runs-otherwise")


PAIR = Pair(
    KUBEFLOW_KINDS,
    VOLCANO,
    _pairing,
    checks=(operator_writes_no_group, scheduler_name_overwritten),
    amend=_with_bare_minimum,
    inject=_inject,
)
