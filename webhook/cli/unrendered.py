"""Files that are not manifests yet: Helm's templates and notes, shell templates, and patches."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from webhook.kube import fields
from webhook.kube.fields import Json
from webhook.kube.patch import get
from webhook.kube.yaml.reader import Unreadable, read_documents

TEMPLATE = "this is an unrendered template: render this first with `helm template`"
NOTES = "this has Helm's notes, which are no YAML: render this first with `helm template`"
SHELL_TEMPLATE = (
    "this is a shell template: set its variables and render this first, with "
    "`envsubst < FILE | gangkeeper check -`"
)

# Other tools' {{placeholders}} are left alone: a job's arguments may well hold some.
HELM_ACTION = r'\{\{[^{}\n]{0,200}?(\.(Values|Release|Chart)\b|\b(include|template) ")'
_ANY_ACTION = r"[^#]*?\{\{"
_VARIABLE = r"\$\{?[A-Za-z_]"
_FREE_TEXT = frozenset(["args", "command", "entrypoint", "runtimeEnvYAML", "serveConfigV2"])
_KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")


def action_near(line: int | None, text: str) -> int | None:
    """A template breaks the syntax on the line of an action, or on the next."""
    nearby = list(enumerate(text.split("\n", line or 0)[: line or 0], 1))[-2:]
    return next((number for number, written in nearby if re.match(_ANY_ACTION, written)), None)


def is_placeholder(obj: Json, path: fields.Path) -> bool:
    """Return whether a field holds a shell's variable. One in a command is the container's."""
    texts = (text for text in (get(obj, path), *path[-1:]) if isinstance(text, str))
    return _FREE_TEXT.isdisjoint(path) and any(re.search(_VARIABLE, text) for text in texts)


def variable_near(line: int | None, text: str) -> int | None:
    """A variable breaks the syntax where it stands for whole lines, or inside brackets."""
    nearby = list(enumerate(text.split("\n", line or 0)[: line or 0], 1))[-3:]
    breaking = rf"\s*({_VARIABLE})[^:]*$|[^#]*[:-] +[\[{{].*\$\{{"
    return next((number for number, written in nearby if re.match(breaking, written[:500])), None)


def line_of_notes(text: str) -> int | None:
    """`helm install --dry-run` and `helm get all` print them after the manifests."""
    notes = re.search(r"^NOTES:\s*$", text, re.MULTILINE)
    return text.count("\n", 0, notes.start()) + 1 if notes else None


def patches_among(files: Iterable[str]) -> dict[str, str]:
    """Return, with what to do, the files that a kustomization beside or above uses as patches."""
    places = {file: Path(file).absolute() for file in files if file != "-"}
    folders = {
        parent
        for folder in {p.parent for p in places.values()}
        for parent in (folder, *folder.parents)
    }
    patched = {patch: folder for folder in folders for patch in _patches_of(folder)}
    causes = {}
    for file, place in places.items() if patched else ():
        if folder := patched.get(place.resolve()):
            shown = folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder
            command = f"kubectl kustomize {shown} | gangkeeper check -"
            causes[file] = f"this is a kustomize patch: render this first, with `{command}`"
    return causes


def _patches_of(folder: Path) -> Iterator[Path]:
    for name in _KUSTOMIZATIONS:
        with suppress(OSError, Unreadable, ValueError):
            for document in read_documents((folder / name).read_bytes()):
                for key in ("patches", "patchesStrategicMerge", "patchesJson6902"):
                    entries = get(document.value, (key,))
                    for entry in entries if isinstance(entries, list) else ():
                        path = entry.get("path") if isinstance(entry, dict) else entry
                        if isinstance(path, str) and "\n" not in path:
                            yield (folder / path).resolve()
