"""Kubernetes quantities: exact, immutable and compared by value."""

import re
from functools import lru_cache
from typing import Literal

from webhook.structs import Struct

Style = Literal["decimal", "binary", "exponent"]

NANO = 10**9
# The grammar bounds neither, and computing 10**(10**9) would stall every other review.
MAX_LENGTH = 64
MAX_EXPONENT = 100

_MILLI = 10**6
_BINARY_CAP = (2**63 - 1) * NANO
_DECIMAL = ("n", "u", "m", "", "k", "M", "G", "T", "P", "E")
_BINARY = ("", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei")
_GRAMMAR = re.compile(
    r"(?P<sign>[+-]?)(?=\.?[0-9])(?P<whole>[0-9]*)(?:\.(?P<fraction>[0-9]*))?"
    r"(?:(?P<binary>[KMGTPE]i)|[eE](?P<exponent>[+-]?[0-9]+)|(?P<decimal>[numkMGTPE]))?"
)


class QuantityError(ValueError):
    """The value is not a quantity that Kubernetes clients can decode."""


class Quantity(Struct, frozen=True, eq=False):
    nanos: int
    style: Style = "decimal"  # Comparisons leave it out: 1Ki equals 1024.

    def __eq__(self, other: object) -> bool:
        return type(other) is Quantity and self.nanos == other.nanos

    def __ne__(self, other: object) -> bool:  # A Struct does not derive it from `__eq__`.
        return not self == other

    def __hash__(self) -> int:
        return hash(self.nanos)

    def __lt__(self, other: "Quantity") -> bool:
        return self.nanos < other.nanos

    def __le__(self, other: "Quantity") -> bool:
        return self.nanos <= other.nanos

    def __bool__(self) -> bool:
        return self.nanos != 0

    def __add__(self, other: "Quantity") -> "Quantity":
        return Quantity(self.nanos + other.nanos, self.style if self.nanos else other.style)

    def __mul__(self, count: int) -> "Quantity":
        return Quantity(self.nanos * count, self.style)

    def __str__(self) -> str:
        """The canonical form, as the API server would print it."""
        return _canonical(self.nanos, self.style)

    @property
    def is_whole(self) -> bool:
        return self.nanos % NANO == 0

    def rounded_to_milli(self) -> "Quantity":
        """Round up, as the API server does with each value in a pod's resources."""
        return self + Quantity(-self.nanos % _MILLI) if self.nanos % _MILLI else self


ZERO = Quantity(0)


def parse_quantity(value: object) -> Quantity:
    """Parse a JSON string or number."""
    if type(value) not in (str, int, float):
        raise QuantityError("is neither a string nor a number")
    is_huge = isinstance(value, int) and abs(value) >= 10**MAX_LENGTH  # Too long even to print.
    if is_huge or len(text := str(value)) > MAX_LENGTH:
        raise QuantityError(f"is longer than {MAX_LENGTH} characters")
    return _parse(text)


def _parse(text: str) -> Quantity:
    match = _GRAMMAR.fullmatch(text.strip(" "))
    if not match:
        raise QuantityError("is not a quantity")
    fraction = match["fraction"] or ""
    digits = int(match["whole"] + fraction)
    power = 9 - len(fraction)
    style: Style
    if match["binary"]:
        style = "binary"
        digits *= 1024 ** _BINARY.index(match["binary"])
    elif match["exponent"]:
        style = "exponent"
        if abs(int(match["exponent"])) > MAX_EXPONENT:
            raise QuantityError(f"has an exponent beyond {MAX_EXPONENT}")
        power += int(match["exponent"])
    else:
        style = "decimal"
        power += 3 * _DECIMAL.index(match["decimal"] or "") - 9

    nanos = digits * 10**power if power >= 0 else -(-digits // 10**-power)
    if style == "binary":
        nanos = min(nanos, _BINARY_CAP)
    elif style == "decimal" and nanos and nanos % 1000 ** len(_DECIMAL) == 0:
        raise QuantityError("is too large: Kubernetes has no suffix above E and would misread it")
    return Quantity(-nanos if match["sign"] == "-" else nanos, style)


@lru_cache(maxsize=1024)
def _canonical(nanos: int, style: Style) -> str:
    if nanos == 0:
        return "0"
    if style == "binary" and nanos % NANO == 0 and abs(nanos) >= 1024 * NANO:
        mantissa, steps = _factor_out(nanos // NANO, 1024, len(_BINARY) - 1)
        return f"{mantissa}{_BINARY[steps]}"
    if style == "exponent":
        mantissa, steps = _factor_out(nanos, 1000, MAX_EXPONENT)
        return f"{mantissa}e{3 * steps - 9}".removesuffix("e0")
    mantissa, steps = _factor_out(nanos, 1000, len(_DECIMAL) - 1)
    return f"{mantissa}{_DECIMAL[steps]}"


def _factor_out(number: int, base: int, most: int) -> tuple[int, int]:
    steps = 0
    while steps < most and number % base == 0:
        number //= base
        steps += 1
    return number, steps
