"""Volcano reserves a group's `minResources` even while its job is suspended or has ended.

So the totals that gangkeeper completed are set to zero for that time. The zeros are all the state
that there is: the job's record says what to put back.
"""

from webhook.kube.fields import Field
from webhook.kube.kinds import Kind
from webhook.kube.quantity import ZERO
from webhook.kube.resources import Resources
from webhook.record.annotations import read_record


def is_released(written: Resources) -> bool:
    return bool(written) and not any(written.values())


def correction(written: Resources, job: Field, kind: Kind) -> Resources:
    """Return the entries of its group's `minResources` that must change, with their new values."""
    if (totals := read_record(job).totals) is None:
        return {}
    if kind.is_idle(job.value):
        return {name: ZERO for name, quantity in written.items() if quantity}
    needed = totals.min_resources.items()
    return {name: quantity for name, quantity in needed if quantity and written.get(name) == ZERO}
