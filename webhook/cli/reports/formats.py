"""Choosing formats, and sending each report where it should go."""

import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from webhook.cli.exits import BadInput
from webhook.cli.options import option
from webhook.cli.reports.run import Run
from webhook.cli.reports.text import as_text, remarks
from webhook.model.wording import printable

Report = tuple[str, str]  # A format and a file.

# By name, so that a run imports only the formats that it writes.
_WRITERS = {
    "text": "text:as_text",
    "json": "data:as_json",
    "yaml": "objects:as_yaml",
    "diff": "objects:as_diff",
    "sarif": "sarif:as_sarif",
    "junit": "junit:as_junit",
    "github": "github:as_github",
    "policyreport": "policy_report:as_policy_reports",
}
_WITHOUT_FINDINGS = ("yaml", "diff")


def report_options(*formats: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Add the options that a command receives as `output`, `reports` and `fail_on`."""

    def parse(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> list[Report]:
        reports = [(name, file) for name, _, file in (each.partition("=") for each in values)]
        for value, (name, file) in zip(values, reports, strict=True):
            if name not in formats or not file:
                choices = ", ".join(formats)
                raise click.BadParameter(f"{value!r} is not FORMAT=FILE, with one of {choices}")
        return reports

    output = option(
        "-o", "--output", type=click.Choice(formats), default="text", help="For standard output."
    )
    report = option(
        "--report",
        "reports",
        multiple=True,
        metavar="FORMAT=FILE",
        callback=parse,
        help="Also write a report to a file. Repeatable.",
    )
    fail_on = option(
        "--fail-on",
        type=click.Choice(["error", "warning"]),
        default="error",
        help="The least severity that makes the exit code 1.",
    )
    return lambda command: output(report(fail_on(command)))


def writes_text(output: str, reports: Sequence[Report]) -> bool:
    return output in ("text", *_WITHOUT_FINDINGS) or any(name == "text" for name, _ in reports)


def _rendered(name: str, run: Run) -> str:
    module, function = _WRITERS[name].split(":")
    writer: Callable[[Run], str] = getattr(import_module(f"{__package__}.{module}"), function)
    return writer(run)


def publish(run: Run, output: str, reports: Sequence[Report]) -> None:
    # Files first: whatever reads standard output may close it early.
    failures = []
    for name, file in reports:
        try:
            Path(file).parent.mkdir(parents=True, exist_ok=True)
            Path(file).write_bytes(click.unstyle(_rendered(name, run)).encode())
        except OSError as error:
            failures.append(f"cannot write {file}: {error.strerror}")
    text = _rendered(output, run)
    try:
        # Only a terminal's own encoding suits text. The other formats are UTF-8 everywhere.
        click.echo(text if output in ("text", "diff") else text.encode(), nl=False)
    except BrokenPipeError:
        raise
    except OSError as error:
        sys.stdout = None  # Or Python would fail again as it flushes on exit.
        raise BadInput(*failures, f"cannot write to standard output: {error.strerror}") from None
    if output in _WITHOUT_FINDINGS:
        click.echo(as_text(run), nl=False, err=True)
    elif output not in ("text", "json", "github"):
        click.echo("\n".join(remarks(run)), err=True)
    for fault in run.errors:
        click.echo(f"Error: {printable(str(fault))}", err=True)
    if failures:
        raise BadInput(*failures)
