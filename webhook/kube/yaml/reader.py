"""YAML and JSON as kubectl reads them, with the line of every field.

PyYAML's own constructors differ from kubectl's, recurse without bound and forget positions. So
libyaml parses, and the values are built here from its events.
"""

import json
import re
from collections.abc import Callable, Iterator, Set
from typing import Any

import yaml
from yaml import AliasEvent, MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent

from webhook.kube.fields import Json, Path
from webhook.kube.yaml.scalars import plain_scalar, tagged_scalar, text_scalar
from webhook.structs import Struct

MOST_NESTING = 100
# Aliases may add to a file ten times its own size, and this many characters.
ALIAS_ALLOWANCE = 4_000_000

_VALUE_OVERHEAD = 8  # What a value counts for beside its text, so that empty ones are not free.
_NO_KEYS: Set[str] = frozenset()
_JSON_SPACE = re.compile(r"[ \t\r\n]*")
# JSON strings may hold what YAML does not allow: surrogate pairs, and some bare characters.
_JSON_ONLY = r"(?i)\\\\|\\ud[89ab]..\\ud[c-f]..|[\x7f-\x9f\u2028\u2029\ufffe\uffff]"

# What breaks the syntax on its own line or just below, and is hard to tell from libyaml's words.
_SLIPS = (
    (r"^ *\t(?!\s*[\"{}\]])", "a tab cannot indent a line, use spaces"),
    (r"^ *\xa0|:\xa0", "a no-break space (U+00A0) stands where a plain space must"),
    (r"^```", "a Markdown fence (```) is no part of a manifest"),
    (r"^\s*(//|/\*)", "neither YAML nor JSON has comments that start with // or /*"),
)

Lines = dict[str | int, int]  # The line of each key of a mapping, or index of a list.


class Unreadable(Exception):
    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause)
        self.line = line


class BadSyntax(Unreadable):
    """As opposed to sound YAML that is beyond a limit."""


class Duplicate(Struct, frozen=True):
    """A key that a mapping has twice. As in kubectl, the later value is kept."""

    mapping: Json  # Held so that no other value can come to have its id.
    key: str
    first_line: int
    line: int
    first_value: Any
    value: Any


class Document(Struct, frozen=True):
    value: Any
    line: int
    lines: dict[int, Lines]  # By the id of each mapping and list.
    duplicates: dict[int, list[Duplicate]]  # By the id of the mapping.

    def line_of(self, node: Any, path: Path, start: int) -> int:
        """The line of the field, or else of its closest ancestor that is written."""
        line = start
        for step in path:
            lines = self.lines.get(id(node), {})
            if step not in lines:
                break
            line, node = lines[step], node[step]
        return line


class _Builder:
    """Builds the documents of one file. This is most of the time that a large `check` takes."""

    next_event: Callable[[], Any]

    def __init__(self, file_size: int, is_typed: bool) -> None:
        self.is_typed = is_typed
        self.plain = plain_scalar if is_typed else text_scalar
        self.known_keys: dict[str, str] = {}  # They mean themselves, in quotes or not.
        self.allowance = ALIAS_ALLOWANCE + 10 * file_size

    def documents(self, content: bytes, first_line: int) -> Iterator[Document]:
        self.next_event, self.first_line = yaml.CSafeLoader(content).get_event, first_line
        while event := self.next_event():
            if type(event) is yaml.DocumentStartEvent:
                self.lines: dict[int, Lines] = {}
                self.duplicates: dict[int, list[Duplicate]] = {}
                self.anchors: dict[str, Any] = {}
                # With the value itself, since an id is unique only while its value lives.
                self.extents: dict[int, tuple[int, int, Any]] = {}
                root = self.next_event()
                yield Document(self.value(root, 0), self.line(root), self.lines, self.duplicates)

    def line(self, event: Any) -> int:
        line: int = event.start_mark.line + self.first_line
        return line

    def value(self, event: Any, depth: int) -> Any:
        kind = type(event)
        if kind is ScalarEvent:
            try:
                if event.tag and self.is_typed:
                    value = tagged_scalar(event.value, event.tag)
                else:
                    value = event.value if event.style else self.plain(event.value)
            except ValueError as error:
                raise Unreadable(str(error), self.line(event)) from None
        elif kind is AliasEvent:
            return self.alias(event, depth)
        elif depth >= MOST_NESTING:
            raise Unreadable(f"nested more than {MOST_NESTING} deep", self.line(event))
        else:
            value = self.mapping(depth + 1) if kind is MappingStartEvent else self.items(depth + 1)
        if event.anchor:
            self.anchors[event.anchor] = value
        return value

    def items(self, depth: int) -> list[Any]:
        items: list[Any] = []
        lines = self.lines[id(items)] = {}
        while type(event := self.next_event()) is not SequenceEndEvent:
            lines[len(items)] = event.start_mark.line + self.first_line
            items.append(self.value(event, depth))
        return items

    def mapping(self, depth: int) -> Json:
        mapping: Json = {}
        lines = self.lines[id(mapping)] = {}
        merged: Set[str] = _NO_KEYS
        next_event, value_of, first_line = self.next_event, self.value, self.first_line
        known_keys = self.known_keys
        while (kind := type(event := next_event())) is not MappingEndEvent:
            line = event.start_mark.line + first_line
            is_bare = kind is ScalarEvent and not (event.tag or event.anchor)
            if not (is_bare and (key := known_keys.get(event.value))):
                key = self.key(event, depth, line)
            value = value_of(next_event(), depth)
            if key == "<<" and not getattr(event, "style", None):
                merged |= self.merge(mapping, value, line)
                continue
            if key in mapping and key not in merged:
                duplicate = Duplicate(mapping, key, lines[key], line, mapping[key], value)
                self.duplicates.setdefault(id(mapping), []).append(duplicate)
            mapping[key] = value
            lines[key] = line
        return mapping

    def key(self, event: Any, depth: int, line: int) -> str:
        """A file has the same few keys again and again, so each is made out once."""
        if type(key := self.value(event, depth)) is not str:
            return _as_key(key, line)
        if type(event) is ScalarEvent and not (event.style or event.tag):
            self.known_keys[key] = key
        return key

    def merge(self, mapping: Json, sources: Any, line: int) -> set[str]:
        """Against the YAML standard, kubectl lets `<<` replace the keys written above it."""
        keys: set[str] = set()
        own = {} if self.is_typed else dict(mapping)
        for source in reversed(sources) if isinstance(sources, list) else [sources]:
            if not isinstance(source, dict):
                raise Unreadable("<< needs a mapping, or a list of them", line)
            mapping.update(source)
            self.lines[id(mapping)].update(self.lines[id(source)])
            keys.update(source)
        mapping.update(own)
        return keys

    def alias(self, event: Any, depth: int) -> Any:
        line = self.line(event)
        if event.anchor not in self.anchors:
            raise Unreadable(f"the alias *{event.anchor} has no finished anchor before it", line)
        value = self.anchors[event.anchor]
        size, height = self.extent(value)
        self.allowance -= size
        if self.allowance < 0:
            limit = f"{ALIAS_ALLOWANCE:,} characters and ten times the file's size"
            raise Unreadable(f"aliases expand to more than {limit}", line)
        if depth + height > MOST_NESTING:
            raise Unreadable(f"aliases nest more than {MOST_NESTING} deep", line)
        return value

    def extent(self, value: Any) -> tuple[int, int]:
        """The size and height that a value has once its aliases are written out."""
        if not isinstance(value, dict | list):
            return _VALUE_OVERHEAD + (len(value) if isinstance(value, str) else 0), 0
        if id(value) not in self.extents:
            children = [*value, *value.values()] if isinstance(value, dict) else value
            sizes, heights = zip((_VALUE_OVERHEAD, 0), *map(self.extent, children), strict=True)
            self.extents[id(value)] = (sum(sizes), max(heights) + 1, value)
        return self.extents[id(value)][:2]


def _as_key(value: Any, line: int) -> str:
    if isinstance(value, dict | list) or value is None:
        raise BadSyntax("a key must be a string", line)
    return str(value).lower()


def decoded(content: bytes, errors: str = "replace") -> str:
    """Decode as `json.loads` does. libyaml takes bytes, so of YAML only messages need this."""
    return content.decode(json.detect_encoding(content), errors)


def _json_values(content: bytes) -> list[tuple[bytes, int]]:
    """Return each value of a JSON stream as YAML, with its first line, or none if it is no JSON."""
    try:  # `json.loads` would stop after the first value.
        text = decoded(content, "strict")
    except UnicodeDecodeError:
        return []
    values, end, line = [], 0, 1
    decoder = json.JSONDecoder()
    while (space := _JSON_SPACE.match(text, end)) and (start := space.end()) < len(text):
        line += space[0].count("\n")
        if text[start] not in "{[":
            return []
        try:
            end = decoder.raw_decode(text, start)[1]
        except (ValueError, RecursionError):
            return []
        value = re.sub(_JSON_ONLY, _yaml_escape, text[start:end])
        values.append((value.encode(), line))
        line += text.count("\n", start, end)
    return values


def _yaml_escape(match: re.Match[str]) -> str:
    character = json.loads(f'"{match[0]}"')
    return f"\\U{ord(character):08x}"


def read_documents(content: bytes, *, is_typed: bool = True) -> Iterator[Document]:
    """Read as kubectl does, or else as Go reads into a struct, which leaves scalars as text."""
    for codec in ("utf-8", "utf-16-le", "utf-16-be"):  # Files joined with `cat` have a mark each.
        content = content.replace("\n\ufeff".encode(codec), "\n".encode(codec))
    builder = _Builder(len(content), is_typed)
    for part, first_line in _json_values(content) or [(content, 1)]:
        try:
            yield from builder.documents(part, first_line)
        except yaml.MarkedYAMLError as error:
            raise _syntax_error(error, decoded(part), first_line) from None
        except yaml.reader.ReaderError as error:
            line = part.count(b"\n", 0, error.position) + first_line
            which = f" (U+{error.character:04X})" if "character" in error.reason else ""
            raise Unreadable(f"{error.reason}{which}: save the file as plain UTF-8", line) from None


def _syntax_error(error: yaml.MarkedYAMLError, text: str, first_line: int) -> Unreadable:
    mark, began = error.problem_mark, error.context_mark
    cause = f"invalid YAML: {error.problem}"
    if mark is None:
        return BadSyntax(cause)
    nearby = "\n".join(text.split("\n", mark.line + 1)[max(mark.line - 2, 0) : mark.line + 1])
    if slip := next((why for pattern, why in _SLIPS if re.search(pattern, nearby, re.M)), None):
        cause = f"invalid YAML: {slip}"
    elif began and began.line != mark.line:
        cause += f", {error.context} that starts on line {began.line + first_line}"
    last = text.rstrip().count("\n")  # What is left open is only noticed past the end.
    return BadSyntax(cause, min(mark.line, last) + first_line)
