"""KubeRay's --batch-scheduler, which overwrites the schedulerName of every pod."""

from webhook.contracts import Context
from webhook.kube.kinds import Kind
from webhook.rules.operators import scheduler_name_for, stated_scheduler
from webhook.structs import replace
from webhook.workloads.ray.kinds import GANG_LABEL, RAY_KINDS
from webhook.workloads.ray.reading import Ray


def operator_kinds(ray: Ray) -> tuple[Kind, ...]:
    """Return the kinds under which a policy can state the flag, this one first."""
    return (ray.kind, *(kind for kind in RAY_KINDS if kind is not ray.kind))


def stated_flag(ray: Ray, context: Context) -> str:
    return stated_scheduler(operator_kinds(ray), context)


def asks_for_native_gang(ray: Ray, context: Context) -> bool:
    return stated_flag(ray, context) == "native" and ray.label(GANG_LABEL).text().lower() == "true"


def under_stated_flag(ray: Ray, context: Context) -> Ray:
    """Give the pods the schedulerName that the flag in a policy's `operators` will give them."""
    if asks_for_native_gang(ray, context) and not ray.is_autoscaled:
        return replace(ray.sent_to("default-scheduler"), submitter=ray.submitter)
    name = scheduler_name_for(stated_flag(ray, context), context)
    return ray.sent_to(name) if name else ray
