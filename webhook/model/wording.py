"""Small pieces of the sentences in findings."""

from collections.abc import Iterable

from webhook.kube.quantity import Quantity

_LONGEST_VALUE = 80
_LONGEST_LIST = 8


def quoted(value: object) -> str:
    """A user's value, on one line and of bounded length."""
    if isinstance(value, dict | list):
        return "the value"
    text = str(value)
    text = text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "..."
    return f'"{printable(text)}"'


def printable(text: str) -> str:
    """Escape what could end a line, or drive a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str]) -> str:
    unique = list(dict.fromkeys(names))
    shown = ", ".join(unique[:_LONGEST_LIST]) or "none"
    rest = len(unique) - _LONGEST_LIST
    return f"{shown} and {rest} more" if rest > 0 else shown


def closest(name: str, known: Iterable[str], alike: float = 0.7) -> str | None:
    from difflib import get_close_matches  # Only a finding pays for the import.

    by_folded = {candidate.lower(): candidate for candidate in known}
    close = get_close_matches(name[:_LONGEST_VALUE].lower(), by_folded, n=1, cutoff=alike)
    return by_folded[close[0]] if close else None


def near_miss(name: str, known: Iterable[str], otherwise: str = "") -> str:
    """A hint for a name that does not exist, among names that may be other teams'."""
    close = closest(name, sorted(known))
    return f'Did you mean "{close}"?' if close else otherwise


def suggestion(name: str, known: Iterable[str], otherwise: str = "") -> str:
    """A hint for a name that does not exist, among names that are no secret from the reader."""
    names = sorted(known)
    return near_miss(
        name, names, f"{otherwise} Known: {listed(names)}.".lstrip() if names else otherwise
    )


def amount_text(nanos: int, resource: str) -> str:
    """Bytes are written in whichever units are shorter, so 1000G is 1T."""
    in_bytes = resource in ("memory", "ephemeral-storage") or resource.startswith("hugepages-")
    decimal = str(Quantity(nanos, "decimal"))
    return min(str(Quantity(nanos, "binary")), decimal, key=len) if in_bytes else decimal
