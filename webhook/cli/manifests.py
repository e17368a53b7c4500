"""Finding Kubernetes objects in files, folders and standard input."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from webhook.cli.yaml_reader import Document, Unreadable, read_documents
from webhook.environment import is_list, items_of
from webhook.kube import fields
from webhook.kube.fields import Json
from webhook.kube.kinds import group_and_kind

_SUFFIXES = (".yaml", ".yml", ".json")


class Manifest(NamedTuple):
    obj: Json
    file: str
    line: int
    document: Document

    def line_of(self, path: fields.Path) -> int:
        return self.document.line_of(self.obj, path, self.line)


class InputError(NamedTuple):
    file: str
    line: int | None
    cause: str

    def __str__(self) -> str:
        return f"{self.file}{f':{self.line}' if self.line else ''}: {self.cause}"


@dataclass
class Input:
    manifests: list[Manifest] = field(default_factory=list)
    lists: list[Json] = field(default_factory=list)  # Without their items, which are above.
    errors: list[InputError] = field(default_factory=list)
    other_documents: int = 0  # YAML that is no Kubernetes object.


def read_paths(paths: Iterable[str]) -> Input:
    """A file that cannot be read is an error of its own, and does not stop the others."""
    found = Input()
    for file in dict.fromkeys(file for path in paths for file in _files(path)):
        name = "<stdin>" if file == "-" else file
        try:
            content = sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes()
            for document in read_documents(content):
                _collect(document.value, name, document.line, document, found)
        except OSError as error:
            found.errors.append(InputError(name, None, error.strerror or str(error)))
        except Unreadable as error:
            found.errors.append(InputError(name, error.line, str(error)))
    return found


def _files(path: str) -> Iterator[str]:
    folder = Path(path)
    if path == "-" or not folder.is_dir():
        yield path
        return
    for file in sorted(folder.rglob("*")):
        is_hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
        if file.suffix.lower() in _SUFFIXES and not is_hidden and not file.is_dir():
            yield str(file)


def _collect(value: Any, file: str, line: int, document: Document, found: Input) -> None:
    if not group_and_kind(value)[1]:
        found.other_documents += value is not None
    elif is_list(value):
        found.lists.append({**value, "items": []})
        for index, item in enumerate(items_of(value)):
            _collect(item, file, document.line_of(value, ("items", index), line), document, found)
    else:
        found.manifests.append(Manifest(value, file, line, document))
