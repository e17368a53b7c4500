"""The checks that the API server makes of a manifest by itself, whoever sends it."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from jsonschema_rs import Draft7Validator

from webhook.cli.manifests import Manifest
from webhook.cli.near_misses import near_miss
from webhook.cluster.crds import served_schemas, spec_fields
from webhook.cluster.state import Lookups
from webhook.definitions.schema import OWN_KINDS
from webhook.engine.environment import Environment
from webhook.kube.fields import Field, Json
from webhook.kube.kinds import Kind, group_and_kind
from webhook.kube.patch import get
from webhook.model.finding import Finding, Problem, Rule
from webhook.model.request import Request
from webhook.model.wording import listed, quoted
from webhook.policy.schema import GANG_POLICY
from webhook.rules.manifests import KEY_DUPLICATED, KIND_MISTYPED
from webhook.rules.values import STRUCTURE_INVALID
from webhook.schemas.defaulting import prepared
from webhook.schemas.keys import unlisted_key
from webhook.schemas.metadata import with_metadata
from webhook.schemas.validation import validator_of, value_problems
from webhook.schemas.vocabulary import ANYTHING, PRESERVE, closed
from webhook.structs import Struct, replace


class Schema:
    def __init__(self, root: Json, advice: Mapping[str, str], *, is_ours: bool) -> None:
        self.advice = advice
        self.root = with_metadata(root)
        self.is_ours = is_ours  # Rather than that of the cluster's CRD.

    @cached_property
    def validator(self) -> Draft7Validator:
        return validator_of(self.root)

    @cached_property
    def strict(self) -> Draft7Validator:
        """An object that passes this one has no unlisted key either."""
        return validator_of(self.root, refuses_unlisted=True)


class Schemas(Struct, frozen=True):
    """Of one kind."""

    kind: Kind
    by_version: dict[str, Schema]

    def of(self, obj: Json) -> Schema | None:
        """None: the object names no version of the kind that is served."""
        group, _, version = str(obj.get("apiVersion")).rpartition("/")
        is_named = (group, obj.get("kind")) == (self.kind.group, self.kind.name)
        return self.by_version.get(version) if is_named else None


def schemas_of(kind: Kind, environment: Environment) -> Schemas:
    advice = environment.registry.handlers[kind.group, kind.name].schema.advice
    if kind in OWN_KINDS:  # The engine holds it to its schema.
        ours = {"type": "object", PRESERVE: True, "properties": {"spec": ANYTHING}}
    elif real := served_schemas(kind, environment.cluster):
        return Schemas(
            kind, {name: Schema(each, advice, is_ours=False) for name, each in real.items()}
        )
    else:
        ours = closed(spec=_own_spec(kind, environment))
    return Schemas(kind, dict.fromkeys(kind.versions, Schema(ours, advice, is_ours=True)))


def _own_spec(kind: Kind, environment: Environment) -> Json:
    """For the installed version where that is known, and otherwise for any that we support."""
    cluster = Lookups(environment.cluster)
    schema, installed = (
        environment.registry.handlers[kind.group, kind.name].schema,
        spec_fields(kind, cluster),
    )
    spec = schema.installed(cluster, environment.settings) or schema.any_version
    # A release that is newer than we are has more fields, and an abridged CRD names them.
    newer = dict.fromkeys(installed.mapping(), ANYTHING)
    return {**spec, "properties": newer | spec["properties"]} if newer else spec


def _finding(rule: Rule, problem: Problem) -> Finding:
    severity = rule.severity if problem.certain else "warning"
    return Finding(
        rule.id,
        severity,
        problem.at.path,
        problem.message,
        problem.hint or rule.remedy,
        effect=rule.effect,
    )


def mistyped(obj: Json, kind: Kind, served: Sequence[str] = ()) -> Finding:
    problem = near_miss(obj, kind)
    if served and kind.versions[0] not in served:
        problem = replace(problem, hint=f"The cluster serves {kind.name} in: {listed(served)}.")
    return _finding(KIND_MISTYPED, problem)


def duplicate_keys(manifest: Manifest) -> Iterator[Finding]:
    for path, each in manifest.duplicates:
        differs = each.first_value != each.value
        lost = ", and the first value is lost" if differs else " with the same value"
        message = f"duplicate key {quoted(each.key)}: it is on line {each.first_line} too{lost}"
        yield _finding(KEY_DUPLICATED, Problem(Field(None, path), message, certain=differs))


def check_structure(request: Request, schema: Schema) -> tuple[Json, list[Finding]]:
    """The object as a webhook would receive it, and its faults. Our schemas have no defaults."""
    obj = request.object
    problems = list(_nameless(obj))
    if not schema.is_ours or not schema.strict.is_valid(obj):
        unlisted: list[tuple[Field, Json]] = []
        received = prepared(obj, schema.root, unlisted)
        if group_and_kind(obj)[0] != GANG_POLICY.group:
            keys = (
                unlisted_key(*each, schema.root, obj["kind"], schema.is_ours, schema.advice)
                for each in unlisted
            )
            problems += filter(None, keys)
        problems += _wrong_values(received, request.old_object, schema)
        obj = obj if schema.is_ours else received
    return obj, [_finding(STRUCTURE_INVALID, problem) for problem in problems]


def _nameless(obj: Json) -> Iterator[Problem]:
    if not get(obj, ("metadata", "name")) and not get(obj, ("metadata", "generateName")):
        at = Field(None, ("metadata", "name"))
        yield Problem(at, "the object has no name", "Set metadata.name or metadata.generateName.")


def _wrong_values(obj: Json, old: Json | None, schema: Schema) -> Iterator[Problem]:
    for problem, is_storable in value_problems(obj, schema.root, schema.validator):
        # The API server lets an update keep a value that its CRD has come to refuse.
        is_kept = is_storable and old and get(old, problem.at.path) == get(obj, problem.at.path)
        yield replace(problem, certain=not is_kept)
