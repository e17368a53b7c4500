"""`gangkeeper status`."""

from datetime import UTC, datetime

import click

from webhook.cli.checking import today
from webhook.cli.live_state import server_version, with_deployments
from webhook.cli.options import StateOptions, state_options
from webhook.cli.reports.status.data import status_as_json
from webhook.cli.reports.status.page import status_as_html
from webhook.cli.reports.status.text import status_as_text
from webhook.cli.state import load_state
from webhook.overview.status import status_of
from webhook.questions.present import WHY_KINDS, Present
from webhook.registry import ALL_GANG_KINDS
from webhook.structs import replace

_EXAMPLES = """\b
Examples:
  gangkeeper status
  gangkeeper status -o html > status.html
  gangkeeper status --cluster busy-cluster.yaml -o json
"""


@click.command(epilog=_EXAMPLES)
@state_options
@click.option("-o", "--output", type=click.Choice(["text", "json", "html"]), default="text")
def status(state: StateOptions, output: str) -> None:
    """Show the queues, the free GPUs of each rack, and the gangs that need attention.

    Reads the live cluster unless given --cluster. Exits with 0 if it can read the state, and 2 if
    not.
    """
    state = replace(state, live=not state.cluster)
    loaded = load_state(state, "default", (*ALL_GANG_KINDS, *WHY_KINDS))
    environment, snapshots = loaded.environment, loaded.snapshots
    if state.live:
        environment = environment.with_cluster(with_deployments(state.target, environment.cluster))
    now = snapshots[0].taken_at if snapshots else datetime.now(UTC)
    kubernetes = server_version(state.target) if state.live else ""
    found = status_of(Present(environment, today()), now, kubernetes)
    if output == "text":
        click.echo(status_as_text(found, snapshots))
    else:
        write = status_as_json if output == "json" else status_as_html
        click.echo(write(found).encode(), nl=False)
