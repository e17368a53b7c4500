"""`gangkeeper check`."""

import sys

import click

from webhook.cli.checking import check_manifests
from webhook.cli.manifests import read_paths
from webhook.cli.reports.data import as_json, as_yaml
from webhook.cli.reports.run import Run
from webhook.cli.reports.text import as_text
from webhook.cli.state import StateOptions, load_environment, option, state_options
from webhook.environment import kind_of
from webhook.model.wording import printable

FORMATS = {"text": as_text, "json": as_json, "yaml": as_yaml}


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@state_options
@option("-n", "--namespace", default="default", help="For objects that name none.")
@option("-o", "--output", type=click.Choice(list(FORMATS)), default="text")
@option("--fail-on", type=click.Choice(["error", "warning"]), default="error")
@option("--as", "user", default="", metavar="USER", help="Review as this user.")
def check(
    paths: tuple[str, ...],
    state: StateOptions,
    namespace: str,
    output: str,
    fail_on: str,
    user: str,
) -> None:
    """Show what the webhook would do with the objects in files, folders or standard input (-).

    Exits with 0 if all are admitted, 1 if any is denied, and 2 if input cannot be read.
    """
    found = read_paths(paths)
    kinds = tuple({kind for each in found.manifests if (kind := kind_of(each.obj))})
    environment = load_environment(state, namespace, also=kinds)
    checked, _ = check_manifests(found.manifests, environment, namespace, user)
    run = Run(checked, len(found.manifests) - len(checked) + found.other_documents, found.errors)
    click.echo(FORMATS[output](run), nl=False)
    if output == "yaml":  # The objects alone would not say why one is left out.
        click.echo(as_text(run), nl=False, err=True)
    for error in run.errors:
        click.echo(f"Error: {printable(str(error))}", err=True)
    failed = run.denied or (fail_on == "warning" and run.count("warning"))
    sys.exit(2 if run.errors else 1 if failed else 0)
