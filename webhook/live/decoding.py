"""Keeping one odd object from spoiling the page or the watch that it comes in."""

import re
from collections.abc import Callable

import orjson

from webhook.kube.fields import Json
from webhook.kube.kinds import Kind
from webhook.kube.patch import update
from webhook.live.essentials import ESSENTIALS

# The API server stores 10,000 levels. orjson reads 1,024, and writes 254.
_DEEPEST = 300
_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.)*+"|[\[\]{}]')


def decode(body: bytes) -> Json:
    try:
        value: Json = orjson.loads(body)
    except orjson.JSONDecodeError:
        value = orjson.loads(_shallow(body))
    return value


def _shallow(body: bytes) -> bytes:
    """Put null where the nesting gets too deep. An object that needs that part is skipped later."""
    pieces, depth, start = [], 0, 0
    for token in _TOKEN.finditer(body):
        if token[0] in (b"[", b"{"):
            depth += 1
            if depth == _DEEPEST:
                pieces.append(body[start : token.start()])
        elif token[0] in (b"]", b"}"):
            if depth == _DEEPEST:
                start = token.end()
            depth -= 1
    return b"null".join([*pieces, body[start:]])


def kept(
    kind: Kind, obj: Json, report: Callable[[str], None], *, whole: bool = False
) -> Json | None:
    """Return what we keep of an object, or None, with a report, if it cannot be read."""
    try:
        if whole and kind in ESSENTIALS:
            part = ESSENTIALS[kind](obj)
        elif whole or not kind.trim:
            part = update(obj, ("metadata",), {"managedFields": None})
        else:
            part = kind.trim(obj)
        orjson.dumps(part)  # This is the cheapest way to measure its depth.
    except (orjson.JSONEncodeError, RecursionError):
        report("it is nested deeper than 254 levels")
    except Exception as error:  # A CRD may let anything through, and no object may stop a list.
        report(f"it has an unexpected shape ({error})")
    else:
        return part
    return None
