"""`-o json`, the whole result, and `-o yaml`, the admitted objects."""

import orjson
import yaml

from webhook.cli.checking import Checked
from webhook.cli.reports.run import Run
from webhook.cli.yaml_reader import means_itself
from webhook.kube.fields import Json

FORMAT_VERSION = 1


def as_json(run: Run) -> str:
    report = {
        "formatVersion": FORMAT_VERSION,
        "results": [result_json(each) for each in run.checked],
        "summary": {
            "checked": len(run.checked),
            "allowed": len(run.checked) - run.denied,
            "denied": run.denied,
            "errors": run.count("error"),
            "warnings": run.count("warning"),
            "passedOver": run.passed_over,
            "unreadable": [error._asdict() for error in run.errors],
        },
    }
    return orjson.dumps(report, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE).decode()


def result_json(checked: Checked) -> Json:
    manifest, result = checked.manifest, checked.result
    return {
        "apiVersion": manifest.obj["apiVersion"],
        "kind": manifest.obj["kind"],
        "namespace": checked.ref.namespace,
        "name": checked.name,
        "file": manifest.file,
        "line": manifest.line,
        "allowed": result.allowed,
        "object": result.object,
        "patch": result.patch,
        "findings": [
            {
                "rule": finding.rule,
                "severity": finding.severity,
                "field": finding.field,
                "message": finding.message,
                "hint": finding.hint,
                "line": manifest.line_of(finding.path),
                "policy": finding.policy or None,
            }
            for finding in result.findings
        ],
        "skipped": [skipped._asdict() for skipped in result.skipped],
    }


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    def ignore_aliases(self, _: object) -> bool:
        return True


def _represent_string(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    # PyYAML would leave `y` and `1e3` bare, which kubectl reads as a boolean and a number.
    style = "|" if "\n" in text else None if means_itself(text) else '"'
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _represent_string)


def dump_yaml(objects: list[Json]) -> str:
    return yaml.dump_all(objects, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=10_000)


def as_yaml(run: Run) -> str:
    return dump_yaml([each.result.object for each in run.checked if each.result.allowed])
