"""Finding the one changed object, and its line, that an outcome comes from: by undoing it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping

from webhook.cli.checking import Checked
from webhook.cli.impact.changes import STOPPED
from webhook.cli.impact.outcomes import Outcome
from webhook.cli.impact.trees import Tree
from webhook.cli.manifests import Manifest
from webhook.kube.fields import Json, Path, dotted
from webhook.kube.kinds import Ref
from webhook.kube.patch import changes, get, put, update
from webhook.structs import Struct

# Each try builds the cluster's indexes anew, so only so many are made.
_MOST_OBJECTS, _MOST_FIELDS, _MOST_SORTS = 30, 12, 100

# Given objects to put in place of AFTER's, says for which of some jobs the outcome is then gone.
Undo = Callable[[Mapping[Ref, Json | None], list[Ref]], set[Ref]]


class Cause(Struct, frozen=True):
    manifest: Manifest
    line: int
    sentence: str


def causes_of(
    outcomes: Mapping[Ref, tuple[Checked, Outcome]],
    changed: list[Ref],
    before: Tree,
    after: Tree,
    undo: Undo,
) -> dict[Ref, Cause]:
    sorts: dict[object, list[Ref]] = defaultdict(list)
    touched, named = set(changed), set[Ref]()
    for ref, (checked, outcome) in outcomes.items():
        used = (checked.result.consulted | checked.result.unresolved) & touched
        told = tuple((each.rule, each.offender, each.policy) for each in outcome.findings)
        own = ref.name if outcome.change == STOPPED else ""  # Each queue has its own cause.
        sorts[ref.kind, ref.namespace, own, outcome.change, told, used].append(ref)
        named |= used
    # One job stands for all that are told the same about the same objects.
    open_sorts = {refs[0]: refs for refs in list(sorts.values())[:_MOST_SORTS]}
    candidates = sorted(changed, key=lambda ref: (ref not in named, ref not in before.objects))
    found: dict[Ref, Cause] = {}
    for candidate in candidates[:_MOST_OBJECTS]:
        old = before.objects.get(candidate)
        asked = [r for r in open_sorts if r != candidate or outcomes[r][1].change == STOPPED]
        mended = undo({candidate: old.obj if old else None}, asked) if asked else set()
        for ref, cause in _places(candidate, sorted(mended, key=str), before, after, undo):
            found |= dict.fromkeys(open_sorts.pop(ref), cause)
    return found


def _places(
    ref: Ref, mended: list[Ref], before: Tree, after: Tree, undo: Undo
) -> Iterator[tuple[Ref, Cause]]:
    old, new = before.objects.get(ref), after.objects.get(ref)
    if not (old and new):
        cause = Cause(new, new.line, f"{ref} is new") if new else _deleted(ref, before, after)
        yield from ((job, cause) for job in mended)
        return
    paths = [path for _, path, _ in changes(old.obj, new.obj)]
    for path in paths[:_MOST_FIELDS] if len(paths) > 1 else ():
        by_field = (
            undo({ref: _with_value(new.obj, path, get(old.obj, path))}, mended) if mended else set()
        )
        yield from ((job, _edited(ref, path, old, new)) for job in by_field)
        mended = [job for job in mended if job not in by_field]
    in_spec = [path for path in paths if path[0] != "metadata"] or paths
    yield from ((job, _edited(ref, in_spec[0], old, new)) for job in mended)


def _with_value(obj: Json, path: Path, value: object) -> Json:
    if value is None and isinstance(path[-1], str):
        return update(obj, path[:-1], {path[-1]: None})
    undone: Json = put(obj, path, value)
    return undone


def _edited(ref: Ref, path: Path, old: Manifest, new: Manifest) -> Cause:
    was, now = get(old.obj, path), get(new.obj, path)
    is_plain = not any(isinstance(each, dict | list | None) for each in (was, now))
    how = f"changes from {was} to {now}" if is_plain else "is removed" if now is None else "changes"
    return Cause(new, new.line_of(path), f"{dotted(path)} of {ref} {how}")


def _deleted(ref: Ref, before: Tree, after: Tree) -> Cause:
    old = before.objects[ref]
    added = [
        (other, each)
        for other, each in after.objects.items()
        if other.kind is ref.kind and other not in before.objects
        if after.within(each.file) == before.within(old.file)
        or each.obj.get("spec") == old.obj.get("spec")
    ]
    if len(added) == 1:
        other, new = added[0]
        how = "renamed to" if new.obj.get("spec") == old.obj.get("spec") else "replaced by"
        return Cause(new, new.line_of(("metadata", "name")), f"{ref} is {how} {other.name}")
    return Cause(old, old.line, f"{ref} is deleted")
