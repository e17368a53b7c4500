"""Options that take a length of time."""

import re
from datetime import timedelta
from typing import Any

import click

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


class Duration(click.ParamType):  # type: ignore[type-arg]  # Generic only in the newest click.
    name = "duration"

    def __init__(self, least_seconds: int = 1) -> None:
        self._least = timedelta(seconds=least_seconds)

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> timedelta:
        match = re.fullmatch(r"([0-9]{1,5})([smhd])", value)
        if not match:
            self.fail(f"{value!r} is not a duration such as 30s, 5m, 12h or 90d", param, ctx)
        duration = timedelta(**{_UNITS[match[2]]: int(match[1])})
        if duration < self._least:
            self.fail(f"must be at least {self._least.seconds}s", param, ctx)
        return duration
