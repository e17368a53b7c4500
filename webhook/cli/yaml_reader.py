"""YAML as kubectl reads it, with the line of every field.

PyYAML's own constructors differ from kubectl's (dates, `=`, base 60), recurse without bound and
forget positions. So libyaml parses, and the values are built here from its events.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import yaml

from webhook.kube.fields import Path

MOST_NESTING = 200
MOST_ALIASED_VALUES = 1_000_000

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_MERGE = object()
_NO_KEY = object()
_WORDS: dict[str, Any] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(
        ("y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE"), True
    ),
    **dict.fromkeys(
        ("n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE"), False
    ),
    "<<": _MERGE,
}
_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|0[0-7]*|[1-9][0-9]{0,19})")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")


class Unreadable(Exception):
    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause)
        self.line = line


@dataclass(frozen=True, slots=True)
class Document:
    value: Any
    line: int
    # For each mapping or list, by its id, the line of each key or index.
    lines: dict[int, dict[Any, int]] = field(default_factory=dict)

    def line_of(self, node: Any, path: Path, start: int) -> int:
        """The line of the field, or else of its closest ancestor that is written."""
        line = start
        for step in path:
            lines = self.lines.get(id(node), {})
            if step not in lines:
                break
            line, node = lines[step], node[step]
        return line


@lru_cache(maxsize=8192)
def _plain_scalar(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789":
        return text
    digits = text.replace("_", "")
    if _INTEGER.fullmatch(digits):
        is_octal = re.fullmatch(r"[-+]?0[0-7]+", digits)
        number = int(digits, 8 if is_octal else 0)
        if -(2**63) <= number < 2**64:
            return number
    if _FLOAT.fullmatch(digits) and abs(real := float(digits)) != float("inf"):
        return int(real) if real.is_integer() and abs(real) < 2**63 else real
    return text


def means_itself(text: str) -> bool:
    """Whether kubectl reads this as a string when it has no quotes."""
    return isinstance(_plain_scalar(text), str)


def _key(value: Any, line: int) -> Any:
    if isinstance(value, dict | list) or value is None:
        raise Unreadable("a key must be a string", line)
    return value if value is _MERGE else str(value).lower()


@dataclass(slots=True)
class _Open:
    """A mapping or list whose end has not been read yet."""

    value: Any
    lines: dict[Any, int]
    line: int
    anchor: str | None
    values_before: int
    key: Any = _NO_KEY


class _Builder:
    def __init__(self) -> None:
        self.lines: dict[int, dict[Any, int]] = {}
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.open = [_Open([], {}, 0, None, 0)]
        self.values = self.aliased = 0

    def scalar(self, event: Any) -> None:
        is_plain = event.implicit[0] or event.tag not in (None, "!", "tag:yaml.org,2002:str")
        value = _plain_scalar(event.value) if is_plain else event.value
        if event.anchor:
            self.anchors[event.anchor] = (value, 1)
        self.values += 1
        self.add(value, event.start_mark.line + 1)

    def start(self, event: Any, value: Any) -> None:
        line = event.start_mark.line + 1
        if len(self.open) > MOST_NESTING:
            raise Unreadable(f"nested more than {MOST_NESTING} deep", line)
        self.open.append(_Open(value, {}, line, event.anchor, self.values))
        self.values += 1

    def end(self) -> None:
        done = self.open.pop()
        self.lines[id(done.value)] = done.lines
        if done.anchor:
            self.anchors[done.anchor] = (done.value, self.values - done.values_before)
        self.add(done.value, done.line)

    def alias(self, event: Any) -> None:
        line = event.start_mark.line + 1
        if event.anchor not in self.anchors:
            raise Unreadable(f"the alias *{event.anchor} has no finished anchor before it", line)
        value, size = self.anchors[event.anchor]
        self.values += size
        self.aliased += size
        if self.aliased > MOST_ALIASED_VALUES:
            raise Unreadable(f"aliases expand to more than {MOST_ALIASED_VALUES:,} values", line)
        self.add(value, line)

    def add(self, value: Any, line: int) -> None:
        top = self.open[-1]
        if type(top.value) is list:
            top.lines[len(top.value)] = line
            top.value.append("<<" if value is _MERGE else value)
        elif top.key is _NO_KEY:
            top.key = value if type(value) is str else _key(value, line)
            top.lines[top.key] = line
        else:
            if top.key is _MERGE:
                self.merge(top, value, line)
            else:
                top.value[top.key] = "<<" if value is _MERGE else value
            top.key = _NO_KEY

    def merge(self, top: _Open, sources: Any, line: int) -> None:
        for source in sources if isinstance(sources, list) else [sources]:
            if not isinstance(source, dict):
                raise Unreadable("<< needs a mapping, or a list of them", line)
            for key in source.keys() - top.value.keys():
                top.lines[key] = self.lines[id(source)][key]
            top.value.update({k: v for k, v in source.items() if k not in top.value})


def read_documents(content: bytes) -> Iterator[Document]:
    """libyaml tells UTF-8 from UTF-16 by the byte order mark."""
    parser = _Loader(content)
    builder = _Builder()
    try:
        while event := parser.get_event():
            kind = type(event)
            if kind is yaml.ScalarEvent:
                builder.scalar(event)
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                builder.start(event, {} if kind is yaml.MappingStartEvent else [])
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                builder.end()
            elif kind is yaml.AliasEvent:
                builder.alias(event)
            elif kind is yaml.DocumentEndEvent:
                root = builder.open[0]
                yield Document(root.value[0], root.lines[0], builder.lines)
                builder = _Builder()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise Unreadable(" ".join(filter(None, (error.problem, error.context))), line) from None
    except yaml.reader.ReaderError as error:
        raise Unreadable(f"not text: {error.reason}") from None
