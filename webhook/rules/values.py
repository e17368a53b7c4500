"""Rules about single values: types, counts and quantities."""

from collections.abc import Iterator

from webhook.contracts import Context, check
from webhook.kube.fields import Field, dotted
from webhook.kube.pods import Pod
from webhook.kube.quantity import NANO, Quantity, QuantityError, parse_quantity
from webhook.kube.resources import amount
from webhook.model.finding import Problem, Rule
from webhook.model.wording import quoted
from webhook.structs import Part

_MEBIBYTE = 2**20 * NANO

STRUCTURE_INVALID = Rule(
    "structure-invalid",
    "error",
    "never-starts",
    summary="A field has the wrong type, is missing, or does not exist on this kind.",
    remedy="Compare the field with `kubectl explain`.",
)
COUNT_INVALID = Rule(
    "count-invalid",
    "error",
    "never-starts",
    summary="A number of nodes, processes or members is below the least that works.",
    remedy="Raise it, or leave it out to get the default.",
)
QUANTITY_INVALID = Rule(
    "quantity-invalid",
    "error",
    "never-starts",
    summary="A quantity is negative, or cannot be decoded.",
    remedy='Write a quantity such as 8, "500m" or "64Gi".',
    hides_amount=True,
)
QUANTITY_SUSPICIOUS = Rule(
    "quantity-suspicious",
    "warning",
    "runs-otherwise",
    summary="A quantity is valid, but its unit looks like a slip.",
    remedy="Check the suffix: m is a thousandth, Mi a mebibyte, and none means bytes or cores.",
)


class Count(Part, frozen=True):
    at: Field
    least: int


class ResourceList(Part, frozen=True):
    at: Field


@check(COUNT_INVALID, Count)
def count_invalid(count: Count, _: Context) -> Iterator[Problem]:
    value = count.at.integer()
    if value is not None and value < count.least:
        message = f"{dotted(count.at.path[-1:])} is {value}, and must be at least {count.least}"
        yield Problem(count.at, message, excess=count.least - value)


@check(QUANTITY_INVALID, ResourceList)
def invalid_in_list(resources: ResourceList, _: Context) -> Iterator[Problem]:
    entries = resources.at.entries().values()
    return (_unusable(at) for at in entries if amount(at.value) is None)


@check(QUANTITY_INVALID, Pod)
def invalid_in_pod(pod: Pod, _: Context) -> Iterator[Problem]:
    return (_unusable(at) for block in pod.blocks() for at in block.unusable)


def _unusable(at: Field) -> Problem:
    try:
        parse_quantity(at.value)
        why = "is negative"
    except QuantityError as error:
        why = str(error)
    return Problem(at, f"{quoted(at.value)} for {at.path[-1]} {why}", offender=quoted(at.value))


@check(QUANTITY_SUSPICIOUS, ResourceList)
def slips_in_list(resources: ResourceList, _: Context) -> Iterator[Problem]:
    for name, at in resources.at.entries().items():
        if (quantity := amount(at.value)) and (slip := _slip(name, quantity, at)):
            yield slip


@check(QUANTITY_SUSPICIOUS, Pod)
def slips_in_pod(pod: Pod, _: Context) -> Iterator[Problem]:
    for block in pod.blocks():
        for amounts in (block.requests, block.limits):
            for name, stated in amounts.items():
                if slip := _slip(name, stated.quantity, stated.at):
                    yield slip


def _slip(name: str, quantity: Quantity, at: Field) -> Problem | None:
    if name in ("memory", "ephemeral-storage") and 0 < quantity.nanos < _MEBIBYTE:
        written = str(at.value).removesuffix(".0")
        if written.endswith("m"):
            hint = f'Did you mean "{written[:-1]}Mi"?'
            return Problem(at, f"{name}: {written} is in thousandths of a byte", hint)
        if written[-1].isdigit():
            hint = f'Did you mean "{written}{"Gi" if quantity.nanos < 256 * NANO else "Mi"}"?'
            return Problem(at, f"{name}: {written} is in bytes", hint)
    elif name == "cpu" and quantity.nanos >= 10**6 * NANO:
        hint = "Write cores (4) or thousandths of a core (500m)."
        return Problem(at, f"cpu: {at.value} is at least a million cores", hint)
    return None
