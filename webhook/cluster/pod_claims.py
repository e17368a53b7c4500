"""The device claims that a pod template names."""

from collections.abc import Iterator

from webhook.cluster.dra import (
    CHANNEL_CLASS,
    CLAIM,
    CLAIM_TEMPLATE,
    COMPUTE_DOMAIN,
    DEVICE_CLASS,
    Claim,
    channel_templates,
    classes_in,
    read_claim,
)
from webhook.cluster.state import Lookups
from webhook.kube.fields import Field
from webhook.kube.kinds import Kind
from webhook.kube.pods import Pod
from webhook.model.needs import DeviceChoice, DeviceRequest
from webhook.structs import Struct


class PodClaim(Struct, frozen=True):
    """One entry of a pod's resourceClaims."""

    name: Field  # Of the template, or of the claim that all pods share.
    kind: Kind
    claim: Claim | None  # None: it is not known.
    is_channel: bool  # It is a ComputeDomain's, of which a node serves one pod.


def claims_of(pod: Pod, namespace: str, cluster: Lookups) -> Iterator[PodClaim]:
    for entry in pod.setting("resourceClaims").each():
        name, kind = entry["resourceClaimName"], CLAIM
        if not name.text():
            name, kind = entry["resourceClaimTemplateName"], CLAIM_TEMPLATE
        stored = cluster.find(kind, name.text(), namespace) if name.text() else None
        claim = stored.read_if_sound(read_claim) if stored else None
        classes = {each.class_name for r in (claim.requests if claim else ()) for each in r.choices}
        is_made = (namespace, name.text()) in channel_templates(cluster[COMPUTE_DOMAIN])
        if is_made and claim is None:
            has_class = CHANNEL_CLASS in classes_in(cluster[DEVICE_CLASS])
            claim = Claim((DeviceRequest((DeviceChoice(CHANNEL_CLASS),)),) if has_class else ())
        yield PodClaim(
            name, kind, claim, kind is CLAIM_TEMPLATE and (is_made or CHANNEL_CLASS in classes)
        )
