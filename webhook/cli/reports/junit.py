"""`-o junit`: a suite for each file and a test case for each object, as GitLab and Jenkins show."""

from collections import defaultdict
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from click import unstyle

from webhook.cli.checking import Checked
from webhook.cli.manifests import InputError
from webhook.cli.reports.run import Run
from webhook.cli.reports.text import finding_lines
from webhook.model.finding import Finding
from webhook.model.wording import printable


def as_junit(run: Run) -> str:
    by_file: dict[str, list[Element]] = defaultdict(list)
    for checked in run.checked:
        by_file[checked.manifest.file].append(_object_case(checked, run))
    for error in run.errors:
        by_file[error.file].append(_error_case(error))
    root = _counted("testsuites", "gangkeeper", [c for cases in by_file.values() for c in cases])
    for file, cases in by_file.items():
        root.append(suite := _counted("testsuite", file or "cluster", cases))
        suite.extend(cases)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'


def _counted(tag: str, name: str, cases: list[Element]) -> Element:
    failures, errors = (sum(c.find(x) is not None for c in cases) for x in ("failure", "error"))
    counts = {"tests": len(cases), "failures": failures, "errors": errors, "skipped": 0}
    return Element(tag, {"name": printable(name), **{k: str(n) for k, n in counts.items()}})


def _case(name: str, file: str, line: int | None) -> Element:
    # `printable` escapes the control characters, which XML has no way to hold.
    place = {"file": printable(file), "line": str(line or 1)} if file else {}
    return Element("testcase", {"name": name, "classname": printable(file) or "cluster", **place})


def _object_case(checked: Checked, run: Run) -> Element:
    manifest, findings = checked.manifest, checked.result.findings
    failing = [finding for finding in findings if run.fails(finding)]
    case = _case(checked.title, manifest.file, manifest.line_of(failing[0].path if failing else ()))
    if failing:
        failure = SubElement(case, "failure", message=failing[0].sentence, type=failing[0].rule)
        failure.text = _described(checked, failing)
    if others := [finding for finding in findings if not run.fails(finding)]:
        SubElement(case, "system-out").text = _described(checked, others)
    return case


def _described(checked: Checked, findings: list[Finding]) -> str:
    return unstyle("\n".join(line for each in findings for line in finding_lines(checked, each)))


def _error_case(error: InputError) -> Element:
    case = _case(f"input, line {error.line}" if error.line else "input", error.file, error.line)
    SubElement(case, "error", message=printable(error.cause)).text = printable(str(error))
    return case
