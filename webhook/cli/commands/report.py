"""`gangkeeper report`."""

import gc
import math
import signal
import sys
from datetime import timedelta

import click
from prometheus_client import start_http_server

from webhook.cli.durations import Duration
from webhook.cli.exits import BadInput
from webhook.cli.kubectl_flags import chosen_target
from webhook.cli.live_state import client_for, server_version
from webhook.cli.options import bind_option, option
from webhook.model.request import Settings
from webhook.reporter.metrics import REGISTRY
from webhook.reporter.rounds import Reporter
from webhook.server.logs import configure_logs

_EXAMPLES = """\b
Examples:
  gangkeeper report --once
  gangkeeper report --interval 30s --bind :8080
"""


@click.command(epilog=_EXAMPLES)
@click.option("--once", is_flag=True, help="Look at each gang once, and serve no metrics.")
@option("--interval", default="60s", type=Duration(), help="How often to look at every gang.")
@bind_option("127.0.0.1:8080", "Where to serve the metrics.")
@option("--log-level", default="info", type=click.Choice(["info", "warning", "error"]))
def report(once: bool, interval: timedelta, bind: tuple[str, int], log_level: str) -> None:
    """Keep an Event on each gang that waits, is stuck in starting or has a warning.

    Reads the live cluster, and serves metrics about those gangs. With --once, exits with 0 if it
    wrote all that it had to, and 2 if not.
    """
    gc.enable()  # The launcher has switched it off, since other commands are soon over.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # A container's first process ignores it.
    configure_logs(log_level)
    target = chosen_target()
    reporter = Reporter(client_for(target), Settings())
    if once:
        server_version(target)  # Watches would wait for ever for a cluster that does not answer.
        if not reporter.report(math.inf):
            raise BadInput("not every gang was reported on, and the log above says why")
        return
    try:
        start_http_server(bind[1], bind[0] or "0.0.0.0", REGISTRY)
    except OSError as error:
        raise BadInput(f"cannot listen on {bind[0]}:{bind[1]}: {error.strerror}") from None
    reporter.run(interval.total_seconds())
