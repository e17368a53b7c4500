"""What a policy asks about a whole job: which gangs it has, and how much each of them needs."""

from collections.abc import Iterator

from webhook.contracts import Context, Subject
from webhook.kube.resources import Resources, largest, total
from webhook.model.gang import Gang
from webhook.policy.model import Limits
from webhook.rules.confinement import confining_level
from webhook.rules.device_limits import devices_as_resources
from webhook.rules.limits import at_one_time, by_name, chosen_queues, peak_of


def on_job(subject: Subject, context: Context) -> list[tuple[str, Limits]]:
    """Return each policy's limits, unless the object is only what a controller made of a job."""
    registry = context.registry
    is_generated = (
        context.is_by_controller
        and registry.kind_of(context.request.object) in registry.group_kinds
    )
    if subject.is_template or not subject.gangs or is_generated:
        return []
    return [(policy.name, policy.limits) for policy in context.policy.policies]


def distinct_gangs(subject: Subject) -> Iterator[list[Gang]]:
    """The gangs of one job may each count all of its pods, and then one stands for its like."""
    last = None
    for gangs in by_name(subject):
        queues = [ref.name for ref in chosen_queues(gangs)]
        placed = [(each.scheduler, each.reserved, confining_level(each.group)) for each in gangs]
        measured = (gangs[0].at_most, queues, placed)
        if not gangs[0].at_most or measured != last:
            yield gangs
        last = measured


def peak_with_devices(gangs: list[Gang], subject: Subject, context: Context) -> Resources | None:
    """Count claimed devices under their extended resource names. None: a claim is not known."""
    peaks = [peak_of(gangs, subject)]
    for pod_sets in at_one_time(gangs):
        if (devices := devices_as_resources(pod_sets, context)) is None:
            return None
        peaks += [total([devices, *(each.total for each in pod_sets)])] if devices else []
    return largest(peaks)
