"""`-o sarif`: SARIF 2.1.0, for code scanning."""

from pathlib import PurePath
from urllib.parse import quote

from webhook.cli.checking import Checked
from webhook.cli.manifests import repository_path
from webhook.cli.reports.data import dump_json
from webhook.cli.reports.run import Run
from webhook.kube.fields import Json
from webhook.model.finding import Finding, Rule
from webhook.model.wording import printable
from webhook.registry import BUILT_IN
from webhook.version import __version__

_LEVELS = {"error": "error", "warning": "warning", "info": "note"}


def as_sarif(run: Run) -> str:
    rules = sorted(BUILT_IN.rules.values())
    indexes = {rule.id: index for index, rule in enumerate(rules)}
    notifications = [
        {
            "level": "error",
            "message": _message(error.cause),
            "locations": [_location(error.file, error.line)],
        }
        for error in run.errors
    ]
    notifications += [
        {"level": "note", "message": _message(f"Skipped {each.rule}: {each.reason}.")}
        for each in sorted(run.skipped)
    ]
    driver = {"name": "gangkeeper", "version": __version__, "rules": [_rule(r) for r in rules]}
    invocation = {
        "executionSuccessful": not run.errors,
        "exitCode": run.exit_code,
        "toolExecutionNotifications": notifications,
    }
    results = [_result(each, finding, indexes[finding.rule]) for each, finding in run.findings]
    return dump_json(
        {
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [{"tool": {"driver": driver}, "invocations": [invocation], "results": results}],
        }
    )


def _rule(rule: Rule) -> Json:
    return {
        "id": rule.id,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": rule.summary},
        "help": {"text": rule.remedy},
        "defaultConfiguration": {"level": _LEVELS[rule.severity]},
    }


def _result(checked: Checked, finding: Finding, rule_index: int) -> Json:
    location = _location(checked.manifest.file, checked.manifest.line_of(finding.path))
    name = f"{checked.title}: {finding.field}"
    cause = f"{checked.cause}. " if checked.cause else ""
    return {
        "ruleId": finding.rule,
        "ruleIndex": rule_index,
        "level": _LEVELS[finding.severity],
        "message": _message(f"{cause}{name}: {finding.sentence}"),
        "locations": [{**location, "logicalLocations": [{"fullyQualifiedName": name}]}],
    }


def _location(file: str, line: int | None) -> Json:
    """Code scanning refuses a result without a file, so standard input counts as one."""
    path = PurePath(repository_path(file) or "stdin")
    uri = path.as_uri() if path.is_absolute() else quote(path.as_posix())
    region = {"region": {"startLine": line}} if line else {}
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, **region}}


def _message(text: str) -> Json:
    # Even in plain text, SARIF makes a link of [words](target).
    return {"text": printable(text).replace("](", "\\](")}
