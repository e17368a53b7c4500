"""What Volcano's and coscheduling's PodGroups share: `minMember` and `minResources`."""

from collections.abc import Iterator
from typing import NamedTuple

from webhook.contracts import Context
from webhook.kube.fields import Field, Json
from webhook.kube.kinds import controller_of, eventual_name
from webhook.kube.patch import update
from webhook.kube.pod_validation import is_resource_name
from webhook.kube.quantity import Quantity
from webhook.kube.resources import (
    Resources,
    amount,
    is_quota_key,
    largest,
    read_resources,
    times,
)
from webhook.kube.updates import is_bookkeeping
from webhook.model.annotations import POD_RESOURCES, decode
from webhook.model.finding import Problem
from webhook.model.gang import Gang, Group, PodSet
from webhook.model.topology import Topology
from webhook.model.wording import quoted
from webhook.rules.registry import rule
from webhook.rules.values import Count, ResourceList
from webhook.systems.trainer.owner import Owner, owner_of
from webhook.systems.trainer.record import Totals

OWNER_LINK = ("metadata", "ownerReferences")

_MIN_RESOURCES = ("spec", "minResources")


class PodGroup(NamedTuple):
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
    resources = read_resources(obj[_MIN_RESOURCES])
    return {name: each for name, each in resources.items() if not is_quota_key(name)}


def plain_gang(group: PodGroup, scheduler: str, topology: Topology, owner: Owner | None) -> Gang:
    name = eventual_name(group.obj)
    needed = group.product
    if group.written != needed:
        needed = {name: each for name, each in largest([group.written, needed]).items() if each}
    if owner and owner.gang:
        pod_sets, placed = owner.gang.pod_sets, Group(name, owner.gang.group.pod_sets)
    else:
        pods = PodSet("pods", group.min_member, group.per_pod or {})
        pod_sets = (pods,) if group.per_pod else ()
        placed = Group(name, pod_sets, at_least=needed if needed != group.product else {})
    at = group.obj["spec", "minMember"]
    return Gang(
        name, scheduler, at, group.min_member, needed, pod_sets, placed, topology, can_grow=True
    )


def common_parts(group: PodGroup, least_members: int) -> tuple[object, ...]:
    stated = [ResourceList(group.stated_pod)] if group.per_pod is not None else []
    members = Count(group.obj["spec", "minMember"], least_members)
    return (group, members, ResourceList(group.obj[_MIN_RESOURCES]), *stated)


def is_status_write(obj: Field, context: Context) -> bool:
    """Volcano has no status subresource, so its scheduler's writes arrive as updates."""
    old = context.request.old_object
    if old is None or not is_bookkeeping(old, obj.value):
        return False
    finalizers = ("metadata", "finalizers")
    return (Field(old)["status"].value, Field(old)[finalizers].value) != (
        obj["status"].value,
        obj[finalizers].value,
    )


def changeable_owner(obj: Field, scheduler: str, context: Context) -> Owner | None:
    owner = owner_of(obj, scheduler, context)
    return owner if owner and owner.may_change else None


def with_totals_of(owner: Owner, group: PodGroup, context: Context) -> Json:
    """On UPDATE too, or Trainer's forced apply would put its own values back."""
    obj: Json = group.obj.value
    old = context.request.old_object
    if owner.totals is None:
        return obj
    if (
        owner.follows_edit
        and old is not None
        and _totals(read_pod_group(Field(old))) == _totals(group)
    ):
        return obj  # Not Trainer's apply, so the running pods are still the old ones.
    members, resources = owner.totals
    stale = {name: None for name in group.obj[_MIN_RESOURCES].entries() if not is_quota_key(name)}
    obj = _with_resources(obj, group, stale | dict(resources))
    return update(obj, ("spec",), {"minMember": members})


def _totals(group: PodGroup) -> Totals:
    return Totals(group.min_member, group.written)


def with_product(group: PodGroup, context: Context) -> PodGroup:
    """Fill in what is missing. A value that was the old product, and is unedited, follows."""
    written = group.obj[_MIN_RESOURCES].entries()
    product = group.product
    wanted: dict[str, Quantity | None] = {k: v for k, v in product.items() if k not in written}
    if context.request.old_object is not None and group.per_pod is not None:
        old = read_pod_group(Field(context.request.old_object))
        for name, was in old.product.items():
            if old.written.get(name) == was == group.written.get(name):
                wanted[name] = product.get(name)
    now = {name: each for name, each in {**group.written, **wanted}.items() if each is not None}
    return group._replace(obj=Field(_with_resources(group.obj.value, group, wanted)), written=now)


def _with_resources(obj: Json, group: PodGroup, wanted: dict[str, Quantity | None]) -> Json:
    changed = {
        name: None if quantity is None else str(quantity)
        for name, quantity in sorted(wanted.items())
        if quantity is None or group.written.get(name) != quantity
    }
    return update(obj, _MIN_RESOURCES, changed)


@rule(
    "pod-resources-annotation-invalid",
    "error",
    summary=f"The annotation {POD_RESOURCES} is not a JSON map of one pod's requests.",
    remedy="""Write it as '{"cpu": "4", "nvidia.com/gpu": 8}'.""",
).on(PodGroup)
def annotation_invalid(group: PodGroup, _: Context) -> Iterator[Problem]:
    at = group.obj["metadata", "annotations", POD_RESOURCES]
    if at and group.per_pod is None:
        yield Problem(at, f"{quoted(at.value)} is not a JSON map", offender=quoted(at.value))
    for name in group.per_pod or ():
        if is_quota_key(name) or not is_resource_name(name):
            yield Problem(at, f"{quoted(name)} is not something that a pod requests", offender=name)


def _against_product(group: PodGroup) -> Iterator[tuple[Problem, int]]:
    for name, need in group.product.items():
        have = group.written.get(name)
        if have is not None and have != need and group.per_pod:
            message = (
                f"minResources has {have} {name}, but {group.min_member} pods "
                f"of {group.per_pod[name]} each need {need}"
            )
            hint = f"Set it to {need}, or leave it out to have it filled in."
            gap = need.nanos - have.nanos
            yield Problem(group.obj[(*_MIN_RESOURCES, name)], message, hint, excess=abs(gap)), gap


@rule(
    "min-resources-too-low",
    "error",
    summary="minResources is below what minMember pods need.",
    remedy="State the whole gang's total, or leave it out to have it filled in.",
).on(PodGroup)
def min_resources_too_low(group: PodGroup, _: Context) -> Iterator[Problem]:
    yield from (problem for problem, gap in _against_product(group) if gap > 0)
    members = Quantity(10**9) * group.min_member
    for key in ("pods", "count/pods"):
        at = group.obj[(*_MIN_RESOURCES, key)]
        if (pods := amount(at.value)) is not None and pods < members:
            message = f"minResources has {pods} pods, but minMember is {group.min_member}"
            yield Problem(at, message, excess=members.nanos - pods.nanos)


@rule(
    "min-resources-too-high",
    "warning",
    summary="minResources is above what minMember pods need, which can hold the gang back.",
    remedy="State the gang's total, or leave it out to have it filled in.",
).on(PodGroup)
def min_resources_too_high(group: PodGroup, _: Context) -> Iterator[Problem]:
    return (problem for problem, gap in _against_product(group) if gap < 0)


@rule(
    "min-resources-absent",
    "info",
    summary="The PodGroup states no resources, so neither queue nor fit can be checked.",
    remedy=f"Give one pod's requests in the annotation {POD_RESOURCES}.",
).on(PodGroup)
def min_resources_absent(group: PodGroup, _: Context) -> Iterator[Problem]:
    at = group.obj[_MIN_RESOURCES]
    if not (group.is_controlled or at.mapping() or group.per_pod is not None):
        yield Problem(at, f"there is neither minResources nor {POD_RESOURCES} to compute it from")
