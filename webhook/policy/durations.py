"""Lengths of time, as a policy writes them."""

import re

_DURATION = re.compile("".join(f"(?:([0-9]{{1,9}}){unit})?" for unit in "dhms"))
_SECONDS = (86_400, 3600, 60, 1)
_LONGEST = 3650 * 86_400  # Kueue ignores a number of seconds that does not fit in 32 bits.


def seconds_in(text: str) -> int | None:
    """Return None unless the text is a duration such as 90m, 1h30m or 7d, of up to ten years."""
    if not (match := _DURATION.fullmatch(text)):
        return None
    parts = zip(match.groups("0"), _SECONDS, strict=True)
    seconds = sum(int(count) * unit for count, unit in parts)
    return seconds if 0 < seconds <= _LONGEST else None


def duration_text(seconds: int) -> str:
    parts = ((seconds // 3600, "h"), (seconds // 60 % 60, "m"), (seconds % 60, "s"))
    return "".join(f"{count}{unit}" for count, unit in parts if count)
