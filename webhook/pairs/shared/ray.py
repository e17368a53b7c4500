"""A Ray object on any scheduler. Most of what they do rests on KubeRay's --batch-scheduler."""

from collections.abc import Callable, Iterator

from webhook.contracts import Context, check
from webhook.model.finding import Problem, Rule
from webhook.model.wording import counted
from webhook.model.workload import Pairing, Workload, runs_elsewhere
from webhook.pairs.shared.flags import behind_flag
from webhook.rules.priority import PriorityClassName
from webhook.schedulers.kueue.multikueue import is_dispatched
from webhook.structs import Part
from webhook.workloads.ray.flag import operator_kinds
from webhook.workloads.ray.kinds import PRIORITY_LABEL, RAY_JOB
from webhook.workloads.ray.reading import Ray

REPLICAS_OUT_OF_RANGE = Rule(
    "replicas-out-of-range",
    "warning",
    "runs-otherwise",
    summary="A Ray worker group's replicas are out of its range, so its pods are counted wrongly.",
    remedy="Set replicas to a number from minReplicas to maxReplicas.",
)


def of_cluster(
    pairing: Callable[[Ray, Context], Pairing],
) -> Callable[[Workload, Context], Pairing | None]:
    """A RayJob that selects a cluster has no gang of its own, and so no pair."""

    def of_workload(workload: Workload, context: Context) -> Pairing | None:
        ray = workload.part(Ray)
        return pairing(ray, context) if ray.cluster else None

    return of_workload


def runs_here(ray: Ray, context: Context) -> bool:
    return not (runs_elsewhere(ray.obj["spec"]) or is_dispatched(ray.obj, context))


def priority_of_label(ray: Ray) -> PriorityClassName:
    return PriorityClassName(ray.label(PRIORITY_LABEL), certain=False)


def stopped_by_flag(
    ray: Ray, scheduler: str, has_sign: bool, obstacle: Problem, context: Context
) -> Iterator[Problem]:
    """Report a RayJob that KubeRay never starts, if it was started for the scheduler."""
    # The KubeRay of another cluster has a flag of its own.
    if ray.kind is RAY_JOB and runs_here(ray, context):
        pairing = behind_flag(Pairing(), scheduler, has_sign, operator_kinds(ray), context)
        if pairing.is_selected:
            message = f"KubeRay never starts this job: with {scheduler} {obstacle.message}"
            hint = f"{obstacle.hint} {pairing.doubt}".strip()
            yield Problem(obstacle.at, message, hint, certain=not pairing.doubt)


class CountedAsWritten(Part, frozen=True):
    """Somebody counts each group's `replicas` as they are written, and KubeRay clamps them."""

    ray: Ray
    who: str
    too_few_harms: bool = False


@check(REPLICAS_OUT_OF_RANGE, CountedAsWritten)
def replicas_miscounted(count: CountedAsWritten, _: Context) -> Iterator[Problem]:
    for group in count.ray.groups:
        replicas = group.replicas
        written, made, hosts = replicas.written, replicas.clamped, replicas.hosts
        is_running = replicas.least <= replicas.most and not group.is_suspended
        if is_running and (written > made or (count.too_few_harms and written < made)):
            message = (
                f"{count.who} counts {counted(written * hosts, 'pod')} of {group.name}, "
                f"and KubeRay creates {made * hosts}"
            )
            yield Problem(group.at["replicas"], message)
