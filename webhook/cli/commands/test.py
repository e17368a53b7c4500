"""`gangkeeper test`."""

import sys

import click

from webhook.cli.exits import BadInput
from webhook.cli.manifests import read_paths
from webhook.cli.options import paths_options
from webhook.cli.policy_tests import is_test, run_test
from webhook.cli.reports.text import style
from webhook.model.wording import printable

_EXAMPLES = """\b
Examples:
  gangkeeper test examples/policies
"""


@click.command(epilog=_EXAMPLES)
@paths_options
def test(paths: tuple[str, ...]) -> None:
    """Run the files of kind Test, which say what policies should do with some jobs.

    Exits with 0 if every case gets its expected result, 1 if any does not, and 2 if input cannot
    be read or holds no test.
    """
    if not paths:
        raise click.UsageError("Missing argument 'PATH...'.")
    found = read_paths(paths)
    if found.errors:
        raise BadInput(*found.errors)
    tests = [each for each in found.manifests if is_test(each.obj)]
    if not tests:
        where = ", ".join(paths)
        raise BadInput(f"there is no object of gangkeeper.dev/v1alpha1 and kind Test in {where}")
    outcomes = [outcome for each in tests for outcome in run_test(each)]
    for item in outcomes:
        name, place, failures = item.name, item.place, item.failures
        mark = style("FAIL", fg="red", bold=True) if failures else style("ok  ", fg="green")
        click.echo(f"{mark} {printable(name)} {style(printable(place), dim=True)}")
        for failure in failures:
            click.echo(f"     {printable(failure)}")
    failed = sum(bool(each.failures) for each in outcomes)
    click.echo(style(f"\n{len(outcomes) - failed} passed, {failed} failed", bold=True))
    sys.exit(int(bool(failed)))
