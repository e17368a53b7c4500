"""Resource lists, and arithmetic on them."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

from webhook.kube.fields import Field
from webhook.kube.quantity import MAX_LENGTH, ZERO, Quantity, QuantityError, parse_quantity

Resources = Mapping[str, Quantity]


def amount(value: object) -> Quantity | None:
    """A usable amount, or None for a negative or undecodable one."""
    is_usual = type(value) is str and len(value) <= MAX_LENGTH
    return _remembered_amount(value) if is_usual else _amount(value)


def _amount(value: object) -> Quantity | None:
    try:
        quantity = parse_quantity(value)
    except QuantityError:
        return None
    return quantity if quantity.nanos >= 0 else None


_remembered_amount = lru_cache(maxsize=4096)(_amount)


def read_resources(field: Field) -> dict[str, Quantity]:
    """The usable entries of a resource list. The `quantity-invalid` rule reports the others."""
    if field.value is None:
        return {}
    return {
        name: quantity
        for name, value in field.mapping().items()
        if (quantity := amount(value)) is not None
    }


def total(lists: Iterable[Resources]) -> dict[str, Quantity]:
    result: dict[str, Quantity] = {}
    for resources in lists:
        for name, quantity in resources.items():
            result[name] = result[name] + quantity if name in result else quantity
    return result


def largest(lists: Iterable[Resources]) -> dict[str, Quantity]:
    result: dict[str, Quantity] = {}
    for resources in lists:
        for name, quantity in resources.items():
            result[name] = max(result[name], quantity) if name in result else quantity
    return result


def times(resources: Resources, count: int) -> dict[str, Quantity]:
    """`resources` for `count` pods, without what is not requested."""
    return {name: each * count for name, each in resources.items() if each.nanos and count > 0}


def render(resources: Resources) -> dict[str, str]:
    return {name: str(resources[name]) for name in sorted(resources)}


def describe(resources: Resources) -> str:
    return ", ".join([f"{resources[name]} {name}" for name in sorted(resources)]) or "nothing"


def exceeding(wanted: Resources, limits: Resources) -> list[str]:
    """The resources that `wanted` has more of than `limits` allows. Equal fits."""
    return [name for name in sorted(limits) if wanted.get(name, ZERO) > limits[name]]


def is_extended(name: str) -> bool:
    """True for a device such as `nvidia.com/gpu`."""
    return "/" in name and "kubernetes.io/" not in name and not is_quota_key(name)


def is_hugepages(name: str) -> bool:
    return name.startswith("hugepages-")


def is_quota_key(name: str) -> bool:
    """True for keys in ResourceQuota style, which Volcano's controllers add to minResources."""
    return name == "pods" or name.startswith(("count/", "requests.", "limits."))
