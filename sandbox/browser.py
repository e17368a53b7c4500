"""Headless Chromium, for pages that are files."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from sandbox.programs import MissingProgram

_QUIET = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --hide-scrollbars"""


def _chromium(page: Path, *flags: str) -> str:
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        raise MissingProgram("chromium is not on PATH")
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []  # It would refuse to start.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [program, *_QUIET.split(), *as_root, f"--user-data-dir={profile}", *flags]
        return subprocess.run(
            [*command, page.resolve().as_uri()],
            capture_output=True,
            text=True,
            check=True,
            timeout=120,
        ).stdout


def dom_of(page: Path) -> str:
    return _chromium(page, "--dump-dom")


def photograph(page: Path, picture: Path, width: int, height: int) -> None:
    _chromium(page, f"--screenshot={picture.resolve()}", f"--window-size={width},{height}")
