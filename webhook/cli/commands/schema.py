"""`gangkeeper schema`."""

import click

from webhook.cli.reports.data import dump_json
from webhook.policy.schema import policy_schema

_EXAMPLES = """\b
Example:
  gangkeeper schema > gangpolicy.schema.json
and then, as the first line of a policy:
  # yaml-language-server: $schema=gangpolicy.schema.json
"""


@click.command(epilog=_EXAMPLES)
def schema() -> None:
    """Print the JSON Schema of GangPolicy, for editors."""
    click.echo(dump_json(policy_schema()).encode(), nl=False)
