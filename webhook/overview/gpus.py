"""Counting GPUs, by which an overview means any accelerator, of any make."""

import re
from collections import Counter
from collections.abc import Mapping

from webhook.cluster.dra import CLAIM, SLICE, current_slices
from webhook.cluster.state import ClusterState
from webhook.kube.kinds import Ref
from webhook.kube.quantity import NANO
from webhook.kube.resources import Resources
from webhook.model.gang import PodSet
from webhook.questions.present import Present

# Koordinator's resource counts hundredths of a GPU.
_RESOURCE = re.compile(r"(?!koordinator).+/(gpu|tpu|neuron|neurondevice|gaudi)")
_DRIVER = re.compile(r"(gpu|tpu|neuron|gaudi)\.")  # A DRA driver's class has the driver's name.


def is_accelerator(resource: str) -> bool:
    return bool(_RESOURCE.fullmatch(resource))


def gpus_in(nanos: Mapping[str, int]) -> float:
    """KAI lets a pod have a fraction of one."""
    return sum(amount for name, amount in nanos.items() if is_accelerator(name)) / NANO


def gpus_of(resources: Resources) -> float:
    return gpus_in({name: each.nanos for name, each in resources.items()})


def gpus_asked_by(pod_set: PodSet) -> float:
    choices = (each.choices[0] for each in pod_set.needs.devices if not each.is_admin)
    claimed = sum(each.devices for each in choices if _DRIVER.match(each.class_name))
    return pod_set.pods * (gpus_of(pod_set.requests) + claimed)


def claimed_gpus(present: Present) -> Counter[Ref]:
    """Return, by job, the GPUs that its ResourceClaims hold."""
    return Counter(
        present.families.top_of(ref)
        for ref, claim in present.state[CLAIM].objects.items()
        for each in claim.field["status", "allocation", "devices", "results"].each()
        if _DRIVER.match(each["driver"].text()) and not each["adminAccess"].value
    )


def gpus_by_dra(state: ClusterState) -> Counter[str]:
    """Return, by node, those that it offers through DRA. It may offer the same as a resource."""
    devices = (device for each in current_slices(state[SLICE])[0] for device in each.devices)
    # Partitions overlap the GPU that they are cut from.
    whole = (d for d in devices if d.attributes.get("type", {}).get("string", "gpu") == "gpu")
    return Counter(each.node for each in whole if _DRIVER.match(each.driver))


def spoken(gpus: float) -> str:
    return f"{round(gpus, 2):,.2f}".rstrip("0").removesuffix(".")
