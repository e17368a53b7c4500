"""The GPUs that KAI charges to a queue, though no pod requests them under that name."""

import re
from collections.abc import Iterator

from webhook.cluster.dra import CLAIM_TEMPLATE
from webhook.cluster.pod_claims import claims_of
from webhook.contracts import Context
from webhook.kube.quantity import NANO, Quantity
from webhook.kube.resources import Resources
from webhook.model.gang import Group, PodSet, flattened
from webhook.schedulers.kai.gpu_sharing import GPU

_MIG_SLICE = re.compile(r"nvidia\.com/mig-([0-9]{1,2})g\.[0-9]+gb")


def other_gpus(group: Group, context: Context) -> Resources:
    nanos = sum(each.pods * sum(_of_one_pod(each, context)) for each in flattened(group))
    return {GPU: Quantity(nanos)} if nanos else {}


def _of_one_pod(pod_set: PodSet, context: Context) -> Iterator[int]:
    """A MIG slice of 3g counts as three GPUs. A claim counts if its class has "gpu" in its name."""
    for name, amount in pod_set.requests.items():
        if mig := _MIG_SLICE.fullmatch(name):
            yield int(mig[1]) * amount.nanos
    for each in claims_of(pod_set.pod, context.namespace, context.cluster) if pod_set.pod else ():
        requests = each.claim.requests if each.claim and each.kind is CLAIM_TEMPLATE else ()
        plain = (request.choices[0] for request in requests if request.is_plain)
        yield from (choice.devices * NANO for choice in plain if "gpu" in choice.class_name.lower())
