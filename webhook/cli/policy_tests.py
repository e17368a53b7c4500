"""Files of kind Test: what a policy is expected to do with some objects."""

from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Any

from webhook.cli.checking import Checked, check_manifests
from webhook.cli.exits import BadInput
from webhook.cli.manifests import InputError, Manifest, read_paths
from webhook.cli.options import StateOptions
from webhook.cli.reports.text import flow
from webhook.cli.state import load_environment
from webhook.cli.structure import duplicate_keys
from webhook.engine.environment import Environment
from webhook.kube import fields
from webhook.kube.fields import Field, Json, dotted
from webhook.kube.resources import amount
from webhook.live.target import Target
from webhook.model.request import Settings
from webhook.model.wording import listed, quoted, suggestion
from webhook.schemas import vocabulary as v
from webhook.schemas.validation import validator_of
from webhook.structs import Struct, replace

_TEXTS = v.list_of(v.STRING)
_OBJECT = {"type": "object"}
_EXPECT = v.closed(
    verdict=v.Required({"enum": ["admitted", "denied"]}),
    errors=_TEXTS,
    warnings=_TEXTS,
    object=_OBJECT,
)
_CASE = v.closed(
    name=v.Required(v.STRING),
    file=v.STRING,
    object=_OBJECT,
    namespace=v.STRING,
    user=v.STRING,
    groups=_TEXTS,
    today=v.STRING,
    expect=v.Required(_EXPECT),
)
_SCHEMA = v.closed(
    apiVersion={"enum": ["gangkeeper.dev/v1alpha1"]},
    kind=v.STRING,
    metadata=_OBJECT,
    policies=v.Required({**_TEXTS, "minItems": 1}),
    cluster=_TEXTS,
    namespace=v.STRING,
    cases=v.Required({**v.list_of(_CASE), "minItems": 1}),
)


class TestOutcome(Struct, frozen=True):
    name: str
    place: str
    failures: list[str]


def is_test(obj: Json) -> bool:
    return obj.get("kind") == "Test" and str(obj.get("apiVersion")).startswith("gangkeeper.dev/")


def run_test(test: Manifest) -> Iterator[TestOutcome]:
    if faults := list(_faults(test)):
        raise BadInput(*(InputError(test.file, test.line_of(at), why) for at, why in faults))
    folder, spec = Path(test.file).parent, Field(test.obj)
    cluster, policies = (
        tuple(str(folder / p) for p in spec[k].texts()) for k in ("cluster", "policies")
    )
    namespace = spec["namespace"].text("default")
    environment = load_environment(
        StateOptions(cluster, False, policies, Settings(), Target()), namespace
    )
    if faults := list(_unknown_rules(spec, environment)):
        raise BadInput(*(InputError(test.file, test.line_of(at), why) for at, why in faults))
    for case in spec["cases"].each():
        checked = _checked(case, test, environment, case["namespace"].text(namespace))
        failures = [
            f"{each.title}: {failure}"
            for each in checked
            for failure in _failures(case["expect"], each)
        ]
        yield TestOutcome(case["name"].text(), test.place(case.path), failures)


def _faults(test: Manifest) -> Iterator[tuple[fields.Path, str]]:
    """A mistyped key would make a test that cannot fail."""
    yield from ((each.path, each.message) for each in duplicate_keys(test))
    errors = list(validator_of(_SCHEMA, refuses_unlisted=True).iter_errors(test.obj))
    for error in errors:
        path = tuple(error.instance_path)
        yield path, f"{dotted(path) or 'the test'}: {error.message[:200]}"
    for case in () if errors else Field(test.obj)["cases"].each():
        if bool(case["file"]) == bool(case["object"]):
            yield case.path, "a case needs either a file or an object"
        try:
            date.fromisoformat(case["today"].text(date.max.isoformat()))
        except ValueError:
            yield case["today"].path, "today is not a date such as 2027-01-15"


def _unknown_rules(test: Field, environment: Environment) -> Iterator[tuple[fields.Path, str]]:
    own = (each.name for policy in environment.policies for each in policy.limits.validations)
    known = {*environment.registry.rules, *own}
    for case in test["cases"].each():
        for at in (*case["expect", "errors"].each(), *case["expect", "warnings"].each()):
            if at.value not in known:
                yield (
                    at.path,
                    f"there is no rule {quoted(at.value)}. {suggestion(at.text(), known)}",
                )


def _checked(
    case: Field, test: Manifest, environment: Environment, namespace: str
) -> list[Checked]:
    """Return the case's gangs. Other objects in its file, such as a runtime, are only applied."""
    manifests = [
        replace(
            test, obj=case["object"].value, line=test.line_of(case["object"].path), duplicates=()
        )
    ]
    if case["file"]:
        found = read_paths([str(Path(test.file).parent / case["file"].text())])
        if found.errors:
            raise BadInput(*found.errors)
        manifests = found.manifests
    day = date.fromisoformat(case["today"].text()) if case["today"] else None
    user, groups = case["user"].text(), case["groups"].texts()
    checked, _ = check_manifests(manifests, environment, namespace, user, groups=groups, day=day)
    if not checked:
        raise BadInput(f"{test.place(case.path)}: the case has nothing that gangkeeper reviews")
    return [each for each in checked if not each.result.subject.is_template] or checked


def _failures(expect: Field, checked: Checked) -> Iterator[str]:
    result = checked.result
    verdict = "admitted" if result.allowed else "denied"
    if verdict != expect["verdict"].value:
        why = (each.sentence for each in result.findings if each.severity == "error")
        yield " ".join([f"it is {verdict}, and should be {expect['verdict'].value}.", *why])
    for key, severity in (("errors", "error"), ("warnings", "warning")):
        wanted = expect[key].texts()
        found = (each for each in result.findings if each.severity == severity)
        # A validation goes by its own name, unless the case gives the id that they all share.
        got = {each.rule if each.rule in wanted else each.validation or each.rule for each in found}
        if expect[key] and got != set(wanted):
            yield f"its {key} are {listed(sorted(got))}, and should be {listed(wanted)}."
    if expect["object"]:
        yield from _differences(expect["object"].value, result.object, ())


def _differences(wanted: Any, got: Any, path: fields.Path) -> Iterator[str]:
    """The object may have more than is wanted. Null wants a key to be absent."""
    if isinstance(wanted, dict) and isinstance(got, dict | None):
        for key, value in wanted.items():
            yield from _differences(value, (got or {}).get(key), (*path, key))
    elif isinstance(wanted, list) and isinstance(got, list) and len(wanted) == len(got):
        for index, pair in enumerate(zip(wanted, got, strict=True)):
            yield from _differences(*pair, (*path, index))
    elif wanted != got and (amount(wanted) is None or amount(wanted) != amount(got)):
        has, should = ("absent" if each is None else flow(each) for each in (got, wanted))
        yield f"{dotted(path)} is {has}, and should be {should}."
