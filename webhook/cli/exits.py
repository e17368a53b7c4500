"""Exit codes. 1 means a denial and nothing else, so that CI can tell it from a broken run."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click

from webhook.model.wording import printable

CANNOT_TELL = 2
_INTERRUPTED, _PIPE_CLOSED = 130, 141  # As a shell reports SIGINT and SIGPIPE.


class BadInput(click.ClickException):
    """The command cannot do its job."""

    exit_code = CANNOT_TELL

    def __init__(self, *causes: object) -> None:
        super().__init__("\n".join(printable(str(cause)) for cause in causes))


def warn(message: object) -> None:
    click.echo(f"Warning: {printable(str(message))}", err=True)


@contextmanager
def exit_codes() -> Iterator[None]:
    """click and Python would end each of these with 1."""
    try:
        yield
    except click.exceptions.Exit:
        raise
    except click.ClickException as error:
        with suppress(OSError):
            error.show()
        sys.exit(CANNOT_TELL)
    except (KeyboardInterrupt, click.Abort):
        sys.exit(_INTERRUPTED)
    except BrokenPipeError:  # Nothing is said, as `| head` expects.
        _drop_output()
        sys.exit(_PIPE_CLOSED)
    except OSError as error:
        _drop_output()
        _say(f"Error: {error.filename or 'cannot write the output'}: {error.strerror or error}")
        sys.exit(CANNOT_TELL)
    except Exception:
        import traceback  # A command that goes well is spared its import.

        _say(f"{traceback.format_exc()}Error: this is a fault in gangkeeper, and no verdict.")
        sys.exit(CANNOT_TELL)


def _say(text: str) -> None:
    with suppress(OSError):
        click.echo(text, err=True)


def _drop_output() -> None:
    """Otherwise Python would fail again as it flushes on exit."""
    with suppress(OSError, ValueError, AttributeError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
