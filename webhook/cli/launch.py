"""The start and the end of the installed commands, which are a tenth of a small check's time."""

import atexit
import gc
import os
import sys
from contextlib import suppress


def gangkeeper(name: str | None = None) -> None:
    codes: list[int] = []
    atexit.register(_leave, codes)  # The first handler runs last, after those of any library.
    # A command keeps its modules and manifests to the end, so the collector would find nothing.
    gc.disable()
    from webhook.cli.main import main

    try:
        main(prog_name=name)
    except SystemExit as stop:
        codes += [stop.code] if isinstance(stop.code, int) else []
        raise


def kubectl_plugin() -> None:
    gangkeeper("kubectl gangkeeper")


def _leave(codes: list[int]) -> None:
    """Python would go on to free every object, one by one."""
    with suppress(OSError, ValueError):  # Python's usual exit then reports the failure.
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        if codes:
            os._exit(codes[0])
