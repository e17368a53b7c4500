"""The largest object that is reviewed. Reading one takes time in proportion to its fields."""

from typing import Any

import orjson

from webhook.capacity.budget import STEPS
from webhook.kube.fields import Field, Json
from webhook.kube.kinds import LAST_APPLIED
from webhook.model.finding import Problem, Rule

MOST_FIELDS = 32_000
LONGEST_LIST = 1024  # Of objects, such as roles or tolerations.
MANY_FIELDS = 8_000  # An object with more is read once only, and only cheap bounds are fitted.

# However long these are, rules/launch/ reads only so much of them, and no other rule reads any.
_UNREAD = frozenset(
    {"args", "command", "env", "envFrom", "managedFields", "status", "volumeMounts", LAST_APPLIED}
)

TOO_LARGE = Rule(
    "object-too-large",
    "error",
    "runs-otherwise",
    summary=f"The object has over {MOST_FIELDS:,} fields, or lists over {LONGEST_LIST:,} objects.",
    remedy="Give equal pods one template, or split the job.",
)
FIT_SKIPPED = Rule(
    "fit-skipped",
    "warning",
    "runs-otherwise",
    summary="The gang has too many different parts for one review, so it may never fit.",
    remedy="Give equal pods one template, or split the job, to have it checked in full.",
)
NOT_FITTED = Problem(
    Field(None, ("spec",)), "the gang has too many parts to be fitted in full, and may never start"
)


def fields_in(obj: Json) -> int:
    """Return 0 for an object that is far below both limits, and stop counting above them."""
    try:
        text = orjson.dumps(obj)
        if len(text) < 3 * MANY_FIELDS and text.count(b"{") < LONGEST_LIST:
            return 0
    except orjson.JSONEncodeError:  # A file can hold a number that is too large for it.
        pass
    count, pending = 0.0, list[Any]([obj])
    while pending and count <= MOST_FIELDS:
        value = pending.pop()
        if isinstance(value, dict):
            count += max(len(value), 1)
            for key, each in value.items():
                if key in _UNREAD or (type(each) is str and each[:1].isalnum()):
                    continue  # Such a string holds no JSON list or mapping.
                if key == "subGroups" and isinstance(each, list):  # A long one is no dearer.
                    pending += each
                else:
                    pending.append(each)
        elif isinstance(value, list):
            is_long = len(value) > LONGEST_LIST and isinstance(value[0], dict)
            count += MOST_FIELDS if is_long else len(value) / 8
            pending += value if count <= MOST_FIELDS else ()
        elif isinstance(value, str) and value.lstrip().startswith(("[", "{")):
            count += len(value) / 16  # Some annotations hold JSON.
    return int(count)


def steps_for(fields: int) -> int:
    return STEPS if fields <= MANY_FIELDS else 0


def too_large() -> Problem:
    limits = f"over {MOST_FIELDS:,} fields, or a list of over {LONGEST_LIST:,} objects"
    return Problem(Field(None, ("spec",)), f"the object is too large to review: it has {limits}")
