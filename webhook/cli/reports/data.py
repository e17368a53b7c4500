"""`-o json`: the whole result."""

import orjson

from webhook.cli.checking import Checked
from webhook.cli.reports.run import Run
from webhook.cli.snapshots import timestamp
from webhook.kube.fields import Json
from webhook.structs import asdict

FORMAT_VERSION = 1


def as_json(run: Run) -> str:
    report: Json = {
        "formatVersion": FORMAT_VERSION,
        "results": [result_json(each) for each in run.checked],
        "summary": {
            "checked": len(run.checked),
            "allowed": len(run.checked) - run.denied,
            "denied": run.denied,
            "errors": run.count("error"),
            "warnings": run.count("warning"),
            "passedOver": run.passed_over,
            "uncovered": [{"kind": k, "objects": n} for k, n in sorted(run.uncovered.items())],
            "unrendered": [asdict(each) for each in run.unrendered],
            "unreadable": [asdict(error) for error in run.errors],
            "skipped": [
                {**skipped._asdict(), "objects": count}
                for skipped, count in sorted(run.skipped.items())
            ],
            "snapshots": [
                {"file": s.file, "takenAt": timestamp(s.taken_at), "ageSeconds": s.age(run.now)}
                for s in run.snapshots
            ],
        },
    }
    if run.totals:
        for result, checked in zip(report["results"], run.checked, strict=True):
            result |= {"change": _camel(checked.change), "cause": checked.cause or None}
        report["summary"] |= {_camel(what): count for what, count in run.totals.items()}
    return dump_json(report)


def _camel(words: str) -> str:
    first, *others = words.split()
    return first + "".join(map(str.capitalize, others))


def dump_json(report: Json) -> str:
    return orjson.dumps(report, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE).decode()


def result_json(checked: Checked) -> Json:
    manifest, result = checked.manifest, checked.result
    return {
        "apiVersion": manifest.obj.get("apiVersion"),
        "kind": manifest.obj.get("kind"),
        "namespace": checked.ref.namespace,
        "name": checked.name,
        "file": manifest.file or None,
        "line": manifest.line or None,
        "allowed": result.allowed,
        "reviewed": not result.is_passed_over,
        "object": result.object,
        "patch": result.patch,
        "findings": [
            {
                "rule": finding.rule,
                "severity": finding.severity,
                "effect": finding.effect,
                "field": finding.field,
                "message": finding.message,
                "hint": finding.hint,
                "line": manifest.line_of(finding.path) or None,
                "policy": finding.policy or None,
            }
            for finding in result.findings
        ],
        "skipped": [skipped._asdict() for skipped in result.skipped],
    }
