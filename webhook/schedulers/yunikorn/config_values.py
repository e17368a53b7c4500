"""Single values of `queues.yaml`, whose scalars all arrive as text."""

import re

from webhook.kube.fields import Field, dotted
from webhook.kube.quantity import NANO, Quantity, parse_quantity
from webhook.model.wording import quoted
from webhook.schedulers.yunikorn.config import VCORE
from webhook.schedulers.yunikorn.documents import InvalidConfig

_AMOUNT = re.compile(r"0*([0-9]{1,19})\s*([mkMGTPE]|[KMGTPE]i|)")
_SWAPPED = {VCORE: "cpu", "cpu": VCORE}
_FLAGS = {
    **dict.fromkeys(("true", "yes", "y", "on"), True),
    **dict.fromkeys(("false", "no", "n", "off"), False),
}


def refusal(at: Field, what: str) -> InvalidConfig:
    return InvalidConfig(f"{dotted(at.path)} {what}")


def only(at: Field, *keys: str) -> Field:
    """YuniKorn refuses a field that it does not know."""
    for key in at.mapping():
        if key not in keys:
            raise InvalidConfig(f"{dotted(at.path) or 'it'} has the unknown field {quoted(key)}")
    return at


def flag(at: Field, default: bool = False) -> bool:
    value = _FLAGS.get(at.text().lower()) if at else default
    if value is None:
        raise refusal(at, "must be true or false")
    return value


def count(at: Field) -> int:
    if not re.fullmatch(r"\+?[0-9]{1,19}", at.text("0")):
        raise refusal(at, "must be a whole number")
    return int(at.text("0"))


def amounts(at: Field) -> dict[str, Quantity]:
    """In Kubernetes' names."""
    return {_SWAPPED.get(name, name): _amount(at[name], name) for name in at.mapping()}


def _amount(at: Field, resource: str) -> Quantity:
    match = _AMOUNT.fullmatch(at.text().strip())
    if not match or (match[2] == "m" and resource != VCORE):
        raise refusal(at, "must be a whole number, with a suffix such as k or Gi (m for vcore)")
    unit = parse_quantity(f"1{match[2]}")
    quantity = unit * int(match[1])
    if quantity.nanos * (1000 if resource == VCORE else 1) >= 2**63 * NANO:
        raise refusal(at, "is too large")
    return quantity
