"""The form in which a snapshot holds a kind that has many objects: one line of JSON for each.

Such a line is a YAML document like any other. Read as JSON, it takes a tenth of the time, and the
file need not be in memory all at once.
"""

import re
from collections.abc import Iterator
from typing import IO

import orjson

from webhook.kube.fields import Json
from webhook.kube.yaml.reader import Document
from webhook.live.essentials import compact

PREFACE = b"# From `gangkeeper snapshot`, for `gangkeeper check --cluster`. Do not apply it.\n"

_START = b"--- {"
_LONGEST_LINE = 2**24
_NOT_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def is_snapshot(content: bytes | bytearray) -> bool:
    """A checkout may have changed the ends of its lines."""
    return content.startswith(PREFACE.rstrip())


def as_line(obj: Json) -> bytes:
    line = orjson.dumps(obj, option=orjson.OPT_SORT_KEYS)
    if b"\x7f" in line or not line.isascii():
        line = _NOT_IN_YAML.sub(lambda each: f"\\u{ord(each[0]):04x}", line.decode()).encode()
    return b"--- %s\n" % line


def without_lines(stream: IO[bytes], documents: list[Document]) -> Iterator[bytes]:
    """Yield what follows the preface, but move each line of JSON to `documents`."""
    number = 2
    while line := stream.readline(_LONGEST_LINE):
        if obj := _decoded(line):
            documents.append(Document(obj, number, {}, {}))
            line = b"\n"  # The lines of the rest keep their numbers.
        number += line.endswith(b"\n")
        yield line


def _decoded(line: bytes) -> Json | None:
    """Whatever somebody has edited into something else is left to the reader of YAML."""
    try:
        return compact(orjson.loads(line[len(_START) - 1 :])) if line.startswith(_START) else None
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        return None
