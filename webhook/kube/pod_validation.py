"""The reasons for which the API server refuses a pod's resources."""

import re
from collections.abc import Iterator

from webhook.kube.fields import Field
from webhook.kube.names import DNS_SUBDOMAIN, LABEL_WORD
from webhook.kube.pods import (
    LimitRangeItem,
    Pod,
    Requirements,
    aggregate,
    allowed_at_pod_level,
    quantities,
)
from webhook.kube.quantity import NANO, ZERO
from webhook.kube.refusals import Refusal
from webhook.kube.resources import Resources, amount, is_extended, is_hugepages

STANDARD_RESOURCES = ("cpu", "memory", "ephemeral-storage")

_QUALIFIED = re.compile(f"{DNS_SUBDOMAIN}/{LABEL_WORD}")


def refusals(pod: Pod) -> Iterator[Refusal]:
    """For a pod that has been `defaulted`."""
    for container in pod.containers:
        own = container.resources
        if own.unusable:  # The rest would be judged on half of the values.
            continue
        yield from _names(own)
        yield from _requests_against_limits(own)
        yield from _hugepages(own)
        for item in pod.limit_ranges:
            if item.type == "Container":
                yield from _bounds(item, quantities(own.requests), quantities(own.limits), own)
    if pod.pod_level.requests:
        yield from _pod_level(pod)
    for item in pod.limit_ranges:
        if item.type == "Pod":
            requests = aggregate(pod, lambda own: own.requests)
            limits = aggregate(pod, lambda own: own.limits)
            yield from _bounds(
                item,
                {**requests, **quantities(pod.pod_level.requests)},
                {**limits, **quantities(pod.pod_level.limits)},
                pod.pod_level,
            )
    if pod.overhead.mapping() and not pod.runtime_class.text():
        reason = "overhead is set without a RuntimeClass"
        yield Refusal(pod.overhead, "overhead", reason, "Remove it: the RuntimeClass supplies it.")


def is_resource_name(name: str) -> bool:
    """Whether a container can request it."""
    if name in STANDARD_RESOURCES or is_hugepages(name):
        return True
    return (
        len(name) <= 317 and bool(_QUALIFIED.fullmatch(name)) and not name.startswith("requests.")
    )


def _names(own: Requirements) -> Iterator[Refusal]:
    for name, stated in own.requests.items():
        quantity, at = stated.quantity, stated.at
        if not is_resource_name(name):
            fix = "Use cpu, memory, ephemeral-storage or a full name such as nvidia.com/gpu."
            yield Refusal(at, name, f"{name} is not a resource name", fix)
        elif is_extended(name) and not quantity.is_whole:
            yield Refusal(at, name, f"{quantity} {name} is not a whole number", "Round it up.")


def _requests_against_limits(own: Requirements) -> Iterator[Refusal]:
    for name, stated in own.requests.items():
        request, at = stated.quantity, stated.at
        limit = own.limits.get(name)
        indivisible = is_extended(name) or is_hugepages(name)
        if limit is None:
            if indivisible:
                reason = f"the request of {request} {name} has no limit"
                yield Refusal(at, name, reason, f"Add a limit of {request}.", curable=True)
        elif request > limit.quantity or (indivisible and request != limit.quantity):
            # Point at the one that the object under review wrote, and name the other's source.
            here, there = (limit.at, at) if at.origin and not limit.at.origin else (at, limit.at)
            relation = "differs from" if indivisible else "is above"
            reason = f"the request of {request} {name} {relation} its limit of {limit.quantity}"
            if there.origin != here.origin:
                reason += f"; the {'request' if there is at else 'limit'} is from {there.origin}"
            fix = "the same value" if indivisible else "a limit that is at least the request"
            yield Refusal(here, name, reason, f"Set both, with {fix}.")


def _hugepages(own: Requirements) -> Iterator[Refusal]:
    for name, stated in own.requests.items():
        quantity, at = stated.quantity, stated.at
        if not is_hugepages(name):
            continue
        page = amount(name.removeprefix("hugepages-"))
        if not page or quantity.nanos % page.nanos:
            reason = f"{quantity} {name} is not a whole number of pages"
            yield Refusal(at, name, reason, "Use a multiple of the page size.")
        elif "cpu" not in own.requests and "memory" not in own.requests:
            reason = f"{name} is requested without cpu or memory"
            yield Refusal(at, name, reason, "Request cpu or memory too.", curable=True)


def _pod_level(pod: Pod) -> Iterator[Refusal]:
    level = pod.pod_level
    asked = aggregate(pod, lambda own: own.requests)
    for name, stated in level.requests.items():
        request, at = stated.quantity, stated.at
        if not allowed_at_pod_level(name):
            yield Refusal(
                at, name, f"{name} cannot be set for a whole pod", "Set it per container."
            )
        elif request < asked.get(name, ZERO):
            reason = f"the pod requests {request} {name}, but its containers {asked[name]}"
            yield Refusal(at, name, reason, f"Request at least {asked[name]} for the pod.")
    yield from _requests_against_limits(level)
    yield from _hugepages(level)
    for container in pod.containers:
        for name, stated in container.resources.limits.items():
            limit, at = stated.quantity, stated.at
            if not container.is_init and name in level.limits:
                most = level.limits[name].quantity
                if limit > most:
                    reason = f"a container's limit of {limit} {name} is above the pod's {most}"
                    yield Refusal(at, name, reason, "Raise the pod's limit or lower this one.")


def _bounds(
    item: LimitRangeItem, requests: Resources, limits: Resources, own: Requirements
) -> Iterator[Refusal]:
    def refusal(name: str, bound: Field, reason: str) -> Refusal:
        written = own.limits.get(name) or own.requests.get(name)
        reason = f"{reason} that {bound.origin} sets per {item.type.lower()}"
        fix = "Stay within the namespace's LimitRange."
        return Refusal(written.at if written else bound, name, reason, fix)

    for name, stated in item.minimum.items():
        least, at = stated.quantity, stated.at
        if (request := requests.get(name, ZERO)) < least:
            yield refusal(name, at, f"{request} {name} is below the minimum of {least}")
    for name, stated in item.maximum.items():
        most, at = stated.quantity, stated.at
        if name not in limits:
            yield refusal(name, at, f"{name} needs a limit, for the maximum of {most}")
        elif limits[name] > most:
            yield refusal(name, at, f"{limits[name]} {name} is above the maximum of {most}")
        elif item.type == "Pod" and requests.get(name, ZERO) > most:  # A container has no limit.
            asked = f"the requests of {requests[name]} {name}"
            yield refusal(name, at, f"{asked} are above the maximum of {most}")
    for name, stated in item.max_ratio.items():
        ratio, at = stated.quantity, stated.at
        request, limit = requests.get(name, ZERO), limits.get(name, ZERO)
        if not request or not limit or limit.nanos * NANO > request.nanos * ratio.nanos:
            found = f"a limit of {limit} {name} on a request of {request}"
            yield refusal(name, at, f"{found} breaks the ratio of {ratio}")
