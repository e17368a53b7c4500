"""The `gangkeeper` command."""

import atexit
import gc
import os
from importlib import import_module
from pathlib import Path

import click

from webhook.cli.collector import collector_paused
from webhook.version import __version__

_EXAMPLES = """\b
Examples:
  gangkeeper check job.yaml --live
  gangkeeper snapshot --file cluster.yaml
  gangkeeper check jobs/ --cluster cluster.yaml
  gangkeeper audit --policy new-policy.yaml
"""


class _LazyGroup(click.Group):
    """Imports only the command that is called, so that `check` starts quickly."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        files = Path(__file__).with_name("commands").glob("[a-z]*.py")
        return sorted(file.stem for file in files)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        with collector_paused():
            module = import_module(f"webhook.cli.commands.{cmd_name}")
        command: click.Command = getattr(module, cmd_name)
        return command


@click.group(
    "gangkeeper",
    cls=_LazyGroup,
    epilog=_EXAMPLES,
    context_settings={
        "help_option_names": ["-h", "--help"],
        "show_default": True,
        "max_content_width": 100,
    },
)
@click.version_option(__version__, prog_name="gangkeeper")
@click.pass_context
def main(context: click.Context) -> None:
    """Complete gang-scheduled AI jobs, and refuse those that cannot work."""
    atexit.register(gc.freeze)  # Or Python walks every object once more on its way out.
    if os.environ.get("NO_COLOR"):
        context.color = False
