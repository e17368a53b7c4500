"""A policy's own rules in CEL: what is wrong with one, and what it says of a gang."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from math import prod
from typing import Any

from webhook.kube.fields import Json
from webhook.model.wording import printable, quoted, suggestion

# The library ends an evaluation after 10,000 rounds of its loops. It does not count the size of
# a value, which can double with each addition that a loop passes on.
_MOST_ADDITIONS_WITH_LOOPS = 8
_LOOP = re.compile(r"\.\s*(?:all|exists|exists_one|filter|map)\s*\(\s*(\w+)")
_GROWING = re.compile(r"\.\s*(replace|join|format)\s*\(")
_TEXT_OR_COMMENT = re.compile(
    r"""\b[rR]('''|\"\"\"|'|").*?\1|('''|\"\"\"|'|")(?:\\.|.)*?\2|//[^\n]*""", re.DOTALL
)
# It compiles a pattern at each call, which takes time for each count of a repeat.
_MOST_REPEATS_IN_LOOPS = 64
_REPEAT = re.compile(r"\{(?:[0-9]{1,4},)?([0-9]{1,4}),?\}")
_COMPUTED_PATTERN = re.compile(r"\bmatches\s*\((?!\s*(?:[^(),]*,\s*)?''\s*\))")
_SELECTION = re.compile(r"(?<![\w.])(\w+)\.\??(\w+)\b(?!\s*\()")
_STATUS = re.compile(r"^[A-Z_]+: (ERROR: <input>:[-0-9:]+ )?| \[[A-Z_]+\]$| \(in container ''\)")
_LONGEST_ERROR = 200

_AMOUNTS = {"cpu": 8.0, "memory": 2.0**36, "nvidia.com/gpu": 1.0}
_ROLE = {"name": "a", "pods": 2, "requests": _AMOUNTS, "images": ["a"], "nodeSelector": {}}
# It has every field, so a new expression is tried on it.
SAMPLE_GANG: Json = {
    **dict.fromkeys(("kind", "scheduler", "queue", "priorityClass", "requiredLevel"), "a"),
    "pods": 2,
    "resources": _AMOUNTS,
    "roles": [_ROLE],
}
_VARIABLES = ("gang", "object", "request", "namespaceObject")


@cache
def _environment() -> Any:
    from cel_expr_python import cel  # It takes 15 MB, and many policies have no expression.
    from cel_expr_python.ext import ext_optional, ext_strings

    return cel.NewEnv(
        variables=dict.fromkeys(_VARIABLES, cel.Type.Map(cel.Type.STRING, cel.Type.DYN)),
        extensions=[ext_optional.ExtOptional(), ext_strings.ExtStrings()],
    )


@lru_cache(maxsize=4096)
def _compiled(expression: str) -> Any:
    return _environment().compile(expression)


def words_in(expression: str) -> frozenset[str]:
    """Return a set that has each variable and field that the expression can read by name."""
    return frozenset(re.findall(r"\w+", expression))


def activation_of(variables: Mapping[str, Json]) -> Any:
    """The expressions that share one convert each variable once, and only if they read it."""
    return _environment().Activation(variables)


def evaluated(expression: str, activation: Any) -> bool | str:
    """Return whether the expression holds, or else why it has no such answer."""
    try:
        result = _compiled(expression).eval(activation)
    except RuntimeError as error:
        return _reason(error)
    value = result.value()
    if isinstance(value, bool):
        return value
    return _reason(value) if result.type().name() == "ERROR" else "it is neither true nor false"


def _reason(error: object) -> str:
    return printable(_STATUS.sub("", str(error).partition("\n")[0])[:_LONGEST_ERROR])


def faults_in(expression: str) -> Iterator[tuple[str, str]]:
    """Yield what would make an expression fail on any job, or cost too much, each with a hint."""
    try:
        result_type = _compiled(expression).return_type().name()
    except (RuntimeError, TypeError) as error:  # The second is for text that is no valid Unicode.
        yield f"does not compile: {_reason(error)}", f"It is CEL over {', '.join(_VARIABLES)}."
        return
    code = _TEXT_OR_COMMENT.sub("''", expression)
    if result_type not in ("BOOL", "DYN"):
        yield "is neither true nor false", "Write a condition that a good job meets."
    elif growing := _GROWING.search(code):
        yield f"uses {growing[1]}, whose cost has no bound", "Use matches, split or startsWith."
    elif _LOOP.search(code) and code.count("+") > _MOST_ADDITIONS_WITH_LOOPS:
        message = f"has a loop and over {_MOST_ADDITIONS_WITH_LOOPS} additions"
        yield f"{message}, so its cost has no bound", "Split it into several rules."
    elif _COMPUTED_PATTERN.search(code):
        yield "has a pattern that a job could make costly", "Write it as text.matches('PATTERN')."
    elif _LOOP.search(code) and "matches" in code and _has_costly_pattern(expression):
        hint = "Write * or +, name the characters, and check the size."
        yield f"has a loop, and \\p or over {_MOST_REPEATS_IN_LOOPS} repeats in a pattern", hint
    elif unknown := list(_unknown_fields(code)):
        yield from unknown
    else:
        yield from _faults_on_sample(expression)


def _has_costly_pattern(expression: str) -> bool:
    """Repeats may be nested, so those of one pattern are multiplied."""
    return any(
        prod(max(int(count), 1) for count in _REPEAT.findall(text[0])) > _MOST_REPEATS_IN_LOOPS
        or "\\p" in text[0].lower()
        for text in _TEXT_OR_COMMENT.finditer(expression)
    )


def _unknown_fields(code: str) -> Iterator[tuple[str, str]]:
    """The compiler knows `gang` only as a mapping, and would let a mistyped field pass."""
    is_over_roles = defaultdict(list)
    for loop in _LOOP.finditer(code):
        is_over_roles[loop[1]].append(code[: loop.start()].rstrip().endswith("gang.roles"))
    known: dict[str, Json] = {"gang": SAMPLE_GANG, "request": {"userInfo": {}}}
    known = {name: each for name, each in known.items() if name not in is_over_roles}
    known |= {name: _ROLE for name, loops in is_over_roles.items() if all(loops)}
    for variable, name in dict.fromkeys(_SELECTION.findall(code)):
        if variable in known and name not in known[variable]:
            message = f"reads {quoted(name)}, which is not a field of {variable}"
            yield message, suggestion(name, known[variable])


def _faults_on_sample(expression: str) -> Iterator[tuple[str, str]]:
    """A key that the sample lacks is no fault, since the jobs in question may all have it."""
    variables: dict[str, Json] = {name: {} for name in _VARIABLES} | {"gang": SAMPLE_GANG}
    outcome = evaluated(expression, activation_of(variables))
    if isinstance(outcome, str) and re.search("overload|regular expression|neither", outcome):
        hint = "Quantities are doubles and counts are integers: write 12.0, or double(gang.pods)."
        yield f"cannot be evaluated: {outcome}", hint if "overload" in outcome else ""
