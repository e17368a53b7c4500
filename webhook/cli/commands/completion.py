"""`gangkeeper completion`."""

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

_SHELLS = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}
_EXAMPLES = """\b
Examples:
  source <(gangkeeper completion bash)
  gangkeeper completion fish > ~/.config/fish/completions/gangkeeper.fish
"""


@click.command(epilog=_EXAMPLES)
@click.argument("shell", type=click.Choice(list(_SHELLS)))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that makes a shell complete commands, options and formats."""
    completer = _SHELLS[shell](
        context.find_root().command, {}, "gangkeeper", "_GANGKEEPER_COMPLETE"
    )
    click.echo(completer.source())
