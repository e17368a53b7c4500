"""A label selector as it is written for `kubectl -l`."""

import re

from webhook.kube.selectors import Requirement, Selector

_KEY, _VALUE = r"[A-Za-z0-9][-A-Za-z0-9_./]*", r"[-A-Za-z0-9_.]*"
_REQUIREMENT = re.compile(
    rf"""\s*(?: !\s*(?P<absent>{_KEY})
    | (?P<key>{_KEY}) (?: \s*(?P<sign>==|!=|=)\s*(?P<value>{_VALUE})
                        | \s+(?P<word>in|notin)\s*\((?P<values>[-A-Za-z0-9_., ]*)\) )? )\s*""",
    re.VERBOSE,
)
_OUTSIDE_BRACKETS = re.compile(r",(?![^(]*\))")


def parse_selector(text: str) -> Selector:
    """Raise ValueError for what is none, and for an empty one, which would select everything."""
    return tuple(map(_requirement, _OUTSIDE_BRACKETS.split(text)))


def _requirement(text: str) -> Requirement:
    if not (match := _REQUIREMENT.fullmatch(text)):
        forms = "KEY, !KEY, KEY=A, KEY!=A, KEY in (A,B) and KEY notin (A,B)"
        raise ValueError(f"{text!r} is none of {forms}")
    if match["absent"]:
        return Requirement(match["absent"], "DoesNotExist")
    if not (operator := match["sign"] or match["word"]):
        return Requirement(match["key"], "Exists")
    values = tuple(each.strip() for each in (match["values"] or match["value"] or "").split(","))
    return Requirement(match["key"], "NotIn" if operator in ("!=", "notin") else "In", values)
