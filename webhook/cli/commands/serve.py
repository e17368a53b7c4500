"""`gangkeeper serve`."""

import tempfile
from pathlib import Path

import click

from webhook.cli.state import (
    BadInput,
    StateOptions,
    load_environment,
    option,
    state_options,
    stated_policies,
)


def _parse_bind(_: click.Context, __: click.Parameter, bind: str) -> str:
    host, _colon, port = bind.rpartition(":")
    if not port.isdigit() or int(port) > 65535:
        raise click.BadParameter(f"{bind!r} is not HOST:PORT, such as 127.0.0.1:8443")
    return f"{host or '0.0.0.0'}:{port}"


@click.command()
@state_options
@option("--bind", default="127.0.0.1:8443", metavar="HOST:PORT", callback=_parse_bind)
@option(
    "--cert-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="Holds tls.crt, tls.key and ca.crt. An empty one is filled. Default: a temporary one.",
)
def serve(state: StateOptions, bind: str, cert_dir: Path | None) -> None:
    """Run the admission webhook."""
    from webhook.live.client import ApiError, connect
    from webhook.server.certificates import CertificateError, ensure_directory
    from webhook.server.process import run
    from webhook.server.sources import FixedSource, LiveSource, Source

    source: Source
    try:
        if state.live:
            source = LiveSource(connect(), stated_policies(state), state.settings)
        else:
            source = FixedSource(load_environment(state, "default"))
        is_temporary = cert_dir is None
        cert_dir = cert_dir or Path(tempfile.mkdtemp(prefix="gangkeeper-"))
        ensure_directory(cert_dir)
    except (ApiError, CertificateError) as error:
        raise BadInput(error) from None
    run(source, bind, cert_dir, remove_cert_dir=is_temporary)
