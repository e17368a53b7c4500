"""Everything that can be wrong with a GangKind, and what is used of a stored one."""

from collections.abc import Iterable, Iterator
from functools import cache

from jsonschema_rs import Draft7Validator

from webhook.cluster.state import Collection
from webhook.definitions.model import DefinedKind, Definition, read_definition
from webhook.definitions.schema import GANG_KIND, gang_kind_schema
from webhook.kube.fields import Field, Json, dotted
from webhook.kube.kinds import Kind
from webhook.kube.patch import get
from webhook.model.finding import Problem
from webhook.model.wording import quoted
from webhook.schemas.defaulting import prepared
from webhook.schemas.keys import unlisted_key
from webhook.schemas.validation import validator_of, value_problems

_NAMES = (("spec", "group"), ("spec", "kind"), ("spec", "resource"))


@cache
def _schema() -> tuple[Json, Draft7Validator]:
    schema = gang_kind_schema(notes_under="advice")
    return schema, validator_of(schema)


def _structure(obj: Field) -> list[Problem]:
    (schema, validator), unlisted = _schema(), list[tuple[Field, Json]]()
    pruned = prepared(obj.value, schema, unlisted)
    keys = (
        unlisted_key(at, parent, schema, GANG_KIND.name, True, {})
        for at, parent in unlisted
        if at.path[0] != "metadata"
    )
    return [*filter(None, keys), *(each for each, _ in value_problems(pruned, schema, validator))]


def _names(obj: Field) -> tuple[str, str, str]:
    group, kind, resource = (str(get(obj.value, path) or "") for path in _NAMES)
    return group, kind, resource


def _taken(obj: Field, known: Iterable[Kind]) -> Iterator[Problem]:
    group, name, resource = _names(obj)
    for kind in (each for each in known if not isinstance(each, DefinedKind)):
        if kind.group == group and (kind.name == name or kind.plural == resource):
            message = f"{kind!r} is built in, and no GangKind can describe it"
            yield Problem(obj["spec", "kind"], message, "Delete the GangKind.")


def _outside_spec(obj: Field) -> Iterator[Problem]:
    """Metadata and status can change with no review, so no size may rest on them."""
    paths = [obj["spec", "suspend"]]
    for role in obj["spec", "roles"].each():
        keys = ("each",) if role["each"] else ("template", "nameAt", "count", "maxCount")
        paths += (role[key] for key in keys)
    for at in paths:
        is_whole_spec = at.value == "spec" and at.path[-1] == "template"
        if at and not at.text().startswith("spec.") and not is_whole_spec:
            hint = "Start it with spec. Only under `each` does a path start at the item."
            yield Problem(at, f"{quoted(at.value)} is not a path under spec", hint)


def gang_kind_problems(obj: Field, known: Iterable[Kind], stored: Collection) -> list[Problem]:
    """`stored` are the cluster's GangKinds, which may have this one among them."""
    if problems := _structure(obj):
        return problems
    group, kind, resource = _names(obj)
    problems = [*_taken(obj, known), *_outside_spec(obj)]
    own_name = get(obj.value, ("metadata", "name"))
    if own_name != (wanted := f"{resource}.{group}"):
        message = "a GangKind is named after its resource and its group, as a CRD is"
        problems.append(Problem(obj["metadata", "name"], message, f"Name it {wanted}."))
    for ref, other in stored.objects.items():
        if ref.name != own_name and _names(other.field)[:2] == (group, kind):
            message = f"{ref} describes {kind} too"
            problems.append(Problem(obj["spec", "kind"], message, "Keep one of the two."))
    return problems


def definitions_in(stored: Collection, known: Iterable[Kind]) -> list[Definition]:
    """An invalid GangKind still claims its kind, so that no limit lapses on the kind's jobs."""
    known, found = tuple(known), dict[tuple[str, str], Definition]()
    for ref in sorted(stored.objects, key=lambda ref: ref.sort_key):
        obj = Field(stored.objects[ref].obj)
        group, kind, resource = _names(obj)
        if not (problems := gang_kind_problems(obj, known, stored)):
            found[group, kind] = read_definition(obj)
        elif "." in group and kind and not any(_taken(obj, known)):
            fault = f"{ref} is invalid at {dotted(problems[0].at.path)}: {problems[0].message}"
            versions = get(obj.value, ("spec", "versions"))
            versions = versions if versions and isinstance(versions, list) else ["v1"]
            found[group, kind] = Definition(
                group, tuple(map(str, versions)), kind, resource, fault=fault
            )
    return list(found.values())
