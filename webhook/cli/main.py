"""The `gangkeeper` command."""

import os
import sys
from importlib import import_module
from io import TextIOWrapper
from pathlib import Path

import click

from webhook.cli.exits import exit_codes
from webhook.cli.kubectl_flags import add_kubectl_flags
from webhook.version import __version__

_EXAMPLES = """\b
Examples:
  gangkeeper check job.yaml --live
  gangkeeper snapshot --file cluster.yaml
  gangkeeper check jobs/ --cluster cluster.yaml
  gangkeeper why trainjob/llama -n team-a
  gangkeeper status
  gangkeeper capacity --pod nvidia.com/gpu=8 --queue research
  gangkeeper impact main/ branch/ --cluster cluster.yaml
"""


class _LazyGroup(click.Group):
    """Imports only the command that is called, so that `check` starts quickly."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        files = Path(__file__).with_name("commands").iterdir()
        return sorted(f.stem for f in files if f.suffix == ".py" and f.stem.isalpha())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = import_module(f"webhook.cli.commands.{cmd_name}")
        command: click.Command = getattr(module, cmd_name)
        return add_kubectl_flags(command)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(
                stream, TextIOWrapper
            ):  # A name may not exist in the terminal's encoding.
                stream.reconfigure(errors="backslashreplace")
        with exit_codes():  # --help and --version print from here.
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> object:
        with exit_codes():
            return super().invoke(ctx)


@add_kubectl_flags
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
    if os.environ.get("NO_COLOR"):
        context.color = False
