"""`make format` redraws the README's picture from the real output of `gangkeeper explain`."""

import io
import os
import subprocess
import sys
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

ROOT = Path(__file__).parent.parent
PICTURE = ROOT / "docs" / "explain.svg"

_ARGUMENTS = ("explain", "examples/bad/too-large-for-a-rack.yaml", "--cluster", "examples/cluster")
# rich's own template loads a font from the web.
_TEMPLATE = """\
<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg" xml:space="preserve">
<style>
.{unique_id}-matrix {{ font: {char_height}px "DejaVu Sans Mono", Menlo, Consolas, monospace; }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})">
{backgrounds}<g class="{unique_id}-matrix">{matrix}</g>
</g>
</svg>
"""


def drawn() -> str:
    env = {"PATH": os.environ["PATH"], "FORCE_COLOR": "1", "TERM": "xterm", "PYTHONUTF8": "1"}
    command = [sys.executable, "-m", "webhook", *_ARGUMENTS]
    output = subprocess.check_output(command, cwd=ROOT, env=env, encoding="utf-8")
    console = Console(record=True, file=io.StringIO(), width=120)
    console.print(f"$ gangkeeper {' '.join(_ARGUMENTS)}", style="bold", highlight=False)
    console.print(Text.from_ansi(output.rstrip()))
    return console.export_svg(title="", theme=MONOKAI, code_format=_TEMPLATE, unique_id="explain")


if __name__ == "__main__":
    PICTURE.write_text(drawn(), encoding="utf-8")
