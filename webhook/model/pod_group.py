"""What Volcano's, coscheduling's and KAI's PodGroups share: `minMember` and `minResources`."""

from webhook.kube.fields import Field
from webhook.kube.kinds import SizeField, controller_of
from webhook.kube.resources import Resources, is_quota_key, read_resources, times
from webhook.model.annotations import POD_RESOURCES, decode
from webhook.structs import Part

MIN_RESOURCES_PATH = ("spec", "minResources")


class PodGroup(Part, frozen=True):
    obj: Field
    min_member: int
    written: Resources  # minResources, without the keys in quota style.
    stated_pod: Field  # The annotation's JSON, as if it were a field.
    per_pod: Resources | None  # None without a usable annotation.
    product: Resources
    is_controlled: bool


def read_pod_group(obj: Field) -> PodGroup:
    at = obj["metadata", "annotations", POD_RESOURCES]
    stated = Field(decode(at.text()) if at else None, at.path)
    per_pod = None
    if isinstance(stated.value, dict):
        per_pod = {name: each.rounded_to_milli() for name, each in read_resources(stated).items()}
    members = obj["spec", "minMember"].integer(0)
    product = times(per_pod or {}, members)
    is_controlled = controller_of(obj) is not None
    return PodGroup(obj, members, _written(obj), stated, per_pod, product, is_controlled)


def _written(obj: Field) -> Resources:
    resources = read_resources(obj[MIN_RESOURCES_PATH])
    return {name: each for name, each in resources.items() if not is_quota_key(name)}


def min_member_field(_: Field) -> list[SizeField]:
    return [SizeField(("spec", "minMember"), derived=(MIN_RESOURCES_PATH,))]
