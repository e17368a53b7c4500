"""Finding Kubernetes objects in files, folders and standard input."""

import os
import re
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from functools import partial
from heapq import merge
from pathlib import Path
from typing import Any

from click import format_filename

from webhook.cli.near_misses import REVIEWED_KINDS, meant_kind
from webhook.cli.progress import with_progress
from webhook.cli.snapshot_lines import PREFACE, is_snapshot, without_lines
from webhook.cli.unrendered import (
    HELM_ACTION,
    NOTES,
    SHELL_TEMPLATE,
    TEMPLATE,
    action_near,
    line_of_notes,
    patches_among,
    variable_near,
)
from webhook.definitions.model import kind_if_defined
from webhook.engine.environment import is_list, items_of
from webhook.kube import fields
from webhook.kube.fields import Json
from webhook.kube.kinds import group_and_kind, ref_of
from webhook.kube.yaml.reader import (
    BadSyntax,
    Document,
    Duplicate,
    Unreadable,
    decoded,
    read_documents,
)
from webhook.model.wording import quoted
from webhook.registry import BUILT_IN
from webhook.structs import Struct, field

MOST_MEBIBYTES = 128
STDIN = "<stdin>"

_REVIEWED_NAMES = [kind.name for kind in REVIEWED_KINDS]
_SUFFIXES = (".yaml", ".yml", ".json")
_OUR_KINDS = "|".join(sorted({kind.name for kind in BUILT_IN.kinds.values()}))


class Manifest(Struct, frozen=True):
    obj: Json
    file: str  # Empty for an object that was read from a cluster.
    line: int
    document: Document
    duplicates: tuple[tuple[fields.Path, Duplicate], ...] = ()

    def line_of(self, path: fields.Path) -> int:
        return self.document.line_of(self.obj, path, self.line)

    def place(self, path: fields.Path = ()) -> str:
        return f"{self.file}:{self.line_of(path)}" if self.file else ""


def without_file(obj: Json) -> Manifest:
    return Manifest(obj, "", 0, Document(obj, 0, {}, {}))


def repository_path(file: str) -> str:
    """Relative to the current folder if it lies in there, as annotations need. Empty: no file."""
    if file in ("", STDIN):
        return ""
    path, here = Path(os.path.normpath(file)), Path.cwd()
    return (path.relative_to(here) if path.is_relative_to(here) else path).as_posix()


class InputError(Struct, frozen=True):
    file: str
    line: int | None
    cause: str

    def __str__(self) -> str:
        return f"{self.file}{f':{self.line}' if self.line else ''}: {self.cause}"


class Input(Struct):
    manifests: list[Manifest] = field(default_factory=list)
    lists: list[Json] = field(default_factory=list)  # Without their items, which are above.
    errors: list[InputError] = field(default_factory=list)
    other_documents: int = 0  # YAML that is no Kubernetes object.
    unrendered: list[InputError] = field(default_factory=list)  # Passed over, with the reason.
    empty: list[str] = field(default_factory=list)  # The paths that hold no object.


def read_paths(paths: Iterable[str]) -> Input:
    """A file that cannot be read is an error of its own, and does not stop the others."""
    found = Input()
    under = {path: list(_files(path, found.errors)) for path in paths}
    files = {os.path.normpath(f): f for each in under.values() for f in each}
    patches, holding = patches_among(files.values()), set()

    def documents() -> Iterator[Document]:
        for key, file in files.items():
            before = len(found.manifests) + len(found.lists)
            if file in patches:
                _pass_over_patch(file, patches[file], found)
            else:
                yield from _read(file, found, is_named=file in under)
            if len(found.manifests) + len(found.lists) > before:
                holding.add(key)

    deque(with_progress(documents(), "Reading"), maxlen=0)
    found.empty += (
        p for p, each in under.items() if holding.isdisjoint(map(os.path.normpath, each))
    )
    return found


def _pass_over_patch(file: str, cause: str, found: Input) -> None:
    """Only a patch to one of our kinds is worth a word."""
    patch = Input()
    deque(_read(file, patch, is_named=False), maxlen=0)
    found.other_documents += 1
    if patch.errors or any(BUILT_IN.kind_of(each.obj) for each in patch.manifests):
        found.unrendered.append(InputError(format_filename(file), None, cause))


def namespaces_in(manifests: Iterable[Manifest], default: str) -> set[str]:
    refs = (
        ref_of(kind, each.obj, default)
        for each in manifests
        if (kind := BUILT_IN.kind_of(each.obj) or kind_if_defined(each.obj))
    )
    return {ref.namespace for ref in refs if ref.namespace} or {default}


def _files(path: str, errors: list[InputError]) -> Iterator[str]:
    if path == "-" or not os.path.isdir(path):  # noqa: PTH112 (Path("") is the current folder.)
        yield path
        return

    def report(error: OSError) -> None:
        errors.append(InputError(format_filename(error.filename), None, str(error.strerror)))

    visited = set()
    for folder, folders, names in os.walk(path, onerror=report, followlinks=True):
        if (real := os.path.realpath(folder)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(n for n in folders if not n.startswith(".") and n != "node_modules")
        for name in sorted(names):
            if name.lower().endswith(_SUFFIXES) and not name.startswith("."):
                yield str(Path(folder, name))


def _content(file: str, lines: list[Document]) -> bytes:
    """In pieces, since a pipe does not say how much it holds. A snapshot adds to `lines`."""
    content = bytearray()
    if file == "-" and sys.stdin is None:
        raise Unreadable("standard input is closed")
    with nullcontext(sys.stdin.buffer) if file == "-" else Path(file).open("rb") as stream:
        content += stream.readline(len(PREFACE) + 1)
        pieces = iter(partial(stream.read, 2**16), b"")
        for piece in without_lines(stream, lines) if is_snapshot(content) else pieces:
            content += piece
            if len(content) > MOST_MEBIBYTES * 2**20:
                raise Unreadable(f"larger than {MOST_MEBIBYTES} MiB: split it into several files")
    return bytes(content)


def _read(file: str, found: Input, *, is_named: bool) -> Iterator[Document]:
    """Add a file's objects to `found`, yielding each document so that progress can show."""
    name, content = STDIN if file == "-" else format_filename(file), b""
    try:
        content = _content(file, lines := list[Document]())
        is_written = not is_snapshot(content)  # What a cluster holds is no unrendered template.
        if (
            is_written
            and b"NOTES:" in content
            and (line := line_of_notes(decoded(content)))
            and b"kind:" in content
        ):
            raise Unreadable(NOTES, line)
        has_actions = b"{{" in content or b"{\0{" in content  # The second is in UTF-16.
        for document in merge(read_documents(content), lines, key=lambda each: each.line):
            try:
                _refuse_joined(document)
                for manifest in _objects(document.value, name, document.line, document, found):
                    if is_written and has_actions and BUILT_IN.handler_for(manifest.obj):
                        _refuse_unrendered(manifest)
                    found.manifests.append(manifest)
            except Unreadable as error:  # The syntax is sound, so the next one can be read.
                found.errors.append(InputError(name, error.line, str(error)))
            yield document
    except OSError as error:
        found.errors.append(InputError(name, None, error.strerror or str(error)))
    except Unreadable as error:
        text = decoded(content)
        action, cause = _placeholder_in(text, error)
        # Broken YAML is a fault whatever it was meant to be. JSON with comments is not.
        is_broken = isinstance(error, BadSyntax) and not action and not file.endswith(".json")
        if is_named or is_broken or not content or _may_hold_ours(text, is_template=bool(action)):
            found.errors.append(InputError(name, action or error.line, cause))
        else:
            found.other_documents += 1


def _placeholder_in(text: str, error: Unreadable) -> tuple[int | None, str]:
    """Return the line of the placeholder that broke the syntax, if one did, and what to say."""
    for find, cause in ((action_near, TEMPLATE), (variable_near, SHELL_TEMPLATE)):
        if isinstance(error, BadSyntax) and (line := find(error.line, text)):
            return line, cause
    return None, str(error)


def _may_hold_ours(text: str, *, is_template: bool) -> bool:
    """A folder has other files too, such as a tsconfig.json or a chart's Service."""
    text = text.replace("\0", "")  # It may be in an encoding that was refused.
    if is_template:
        return bool(re.search(rf"kind\W+(\{{\{{|({'|'.join(_REVIEWED_NAMES)})\b)", text))
    return bool(re.search(rf"(?i:apiVersion)\W{{0,3}}:|kind\W+({_OUR_KINDS})\b", text))


def _refuse_unrendered(manifest: Manifest) -> None:
    """A template whose actions are all inside strings is valid YAML."""
    for path, value in _descendants(manifest.obj):
        if isinstance(value, str) and re.search(HELM_ACTION, value):
            raise Unreadable(TEMPLATE, manifest.line_of(path))


def _refuse_joined(document: Document) -> None:
    """The later object would replace the earlier one, which nobody would then check."""
    for each in document.duplicates.get(id(document.value), ()):
        if each.key in ("kind", "items"):
            cause = f"duplicate key {quoted(each.key)}, first on line {each.first_line}"
            raise Unreadable(f"{cause}: is a --- missing between two objects?", each.line)


def _objects(
    value: Any, file: str, line: int, document: Document, found: Input
) -> Iterator[Manifest]:
    if isinstance(value, list) and any(BUILT_IN.handler_for(item) for item in value):
        cause = "kubectl takes no bare list: put the objects under `items` of a `kind: List`"
        raise Unreadable(cause, line)
    if not isinstance(value, dict):
        found.other_documents += value is not None
    elif is_list(value) and "Items" not in value:
        items = value.get("items") or []
        if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
            raise Unreadable("items must be a list of objects", line)
        found.lists.append({**value, "items": []})
        for index, (item, typed) in enumerate(zip(items, items_of(value), strict=True)):
            item.update(typed)  # In place, because lines are kept by identity.
            at = document.line_of(value, ("items", index), line)
            yield from _objects(item, file, at, document, found)
    elif cause := _why_unrecognised(value):
        raise Unreadable(cause, line)
    elif group_and_kind(value)[1] or meant_kind(value):
        yield Manifest(value, file, line, document, _duplicates(value, document))
    else:
        found.other_documents += 1


def _why_unrecognised(value: Json) -> str:
    """Why a document that holds objects of our kinds would be passed over."""
    if BUILT_IN.kind_of(value):
        return ""
    folded = {key.lower(): each for key, each in value.items()}
    if "{{" in str(folded.get("apiversion")) and folded.get("kind") in _REVIEWED_NAMES:
        return TEMPLATE
    items, kind = folded.get("items"), str(folded.get("kind", "list")).lower()
    if kind.endswith("list") and isinstance(items, list) and any(map(BUILT_IN.handler_for, items)):
        return "a list of objects needs `apiVersion: v1`, `kind: List` and `items`, spelt so"
    return ""


def _duplicates(obj: Json, document: Document) -> tuple[tuple[fields.Path, Duplicate], ...]:
    if not document.duplicates:
        return ()
    return tuple(
        ((*path, each.key), each)
        for path, value in _descendants(obj)
        for each in document.duplicates.get(id(value), ())
    )


def _descendants(value: Any, path: fields.Path = ()) -> Iterator[tuple[fields.Path, Any]]:
    yield path, value
    if isinstance(value, dict | list):
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _descendants(child, (*path, step))
