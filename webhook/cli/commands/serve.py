"""`gangkeeper serve`."""

import gc
import re
import shutil
import tempfile
from datetime import timedelta
from ipaddress import ip_network
from pathlib import Path
from typing import TYPE_CHECKING

import click

from webhook.cli.durations import Duration
from webhook.cli.exits import BadInput
from webhook.cli.options import StateOptions, bind_option, option, state_options
from webhook.server.cert_files import CertificateError, is_empty, server_context
from webhook.server.options import Managing, Network, Options, Watching
from webhook.structs import replace

if TYPE_CHECKING:
    from webhook.engine.environment import Environment

_NAME = r"[a-z0-9]([-.a-z0-9]*[a-z0-9])?"
_OWN_POD = ip_network("127.0.0.1"), ip_network("::1")  # kubectl port-forward comes from there.


def _check_name(_: click.Context, __: click.Parameter, name: str) -> str:
    if not re.fullmatch(_NAME, name):
        raise click.BadParameter(f"{name!r} is not the name of a Kubernetes object")
    return name


def _parse_place(_: click.Context, __: click.Parameter, text: str | None) -> list[str] | None:
    if text is not None and not re.fullmatch(f"{_NAME}/{_NAME}", text):
        raise click.BadParameter(f"{text!r} is not NAMESPACE/NAME")
    return text.split("/") if text else None


def _parse_networks(_: click.Context, __: click.Parameter, texts: list[str]) -> list[Network]:
    try:
        return [ip_network(each, strict=False) for each in texts]
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


@click.command()
@state_options
@bind_option("127.0.0.1:8443", "Where to listen.")
@option(
    "--cert-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="Holds tls.crt, tls.key and ca.crt. An empty one is filled. Default: a temporary one.",
)
@option(
    "--client-ca",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Review only for clients with a certificate from this CA.",
)
@option(
    "--cert-secret",
    metavar="NAMESPACE/NAME",
    callback=_parse_place,
    help="Keep certificates in this Secret, copy them over those in --cert-dir, "
    "and publish their CA in the registrations.",
)
@option(
    "--service",
    default="gangkeeper",
    metavar="NAME",
    callback=_check_name,
    help="With --cert-secret: the Service that the certificate is for.",
)
@option(
    "--registration",
    default="gangkeeper",
    metavar="NAME",
    callback=_check_name,
    help="With --cert-secret: the name of both webhook configurations.",
)
@option("--cert-lifetime", default="365d", type=Duration(), help="With --cert-secret.")
@option("--ca-lifetime", default="3650d", type=Duration(), help="With --cert-secret.")
@option(
    "--ca-overlap",
    default="5m",
    type=Duration(),
    help="With --cert-secret: the wait between the steps of replacing the CA.",
)
@option(
    "--watch-timeout",
    default="20s",
    type=Duration(),
    help="With --live: how often a watch is renewed, which bounds how long a dead one is trusted.",
)
@option(
    "--release-reservations/--no-release-reservations",
    default=True,
    help="With --live: release the minResources that gangkeeper gave a Volcano PodGroup while "
    "its job is idle or cannot fit.",
)
@option(
    "--requests-config-map",
    metavar="NAMESPACE/NAME",
    callback=_parse_place,
    help="With --live: where the replicas put in order the requests that a limit binds together, "
    "such as a job and its claim.",
)
@option(
    "--verify-callers",
    is_flag=True,
    help="Review only for addresses that the cluster's API servers are seen to call from.",
)
@option(
    "--trusted-caller",
    metavar="CIDR",
    multiple=True,
    callback=_parse_networks,
    help="With --verify-callers: also review for these addresses. Repeatable.",
)
@option(
    "--shutdown-delay",
    type=Duration(least_seconds=0),
    help="How long to go on serving after SIGTERM. Default: 5s with --live, else 0s.",
)
@option("--log-level", default="info", type=click.Choice(["info", "warning", "error"]))
def serve(
    *,
    state: StateOptions,
    bind: tuple[str, int],
    cert_dir: Path | None,
    client_ca: Path | None,
    cert_secret: list[str] | None,
    service: str,
    registration: str,
    cert_lifetime: timedelta,
    ca_lifetime: timedelta,
    ca_overlap: timedelta,
    watch_timeout: timedelta,
    release_reservations: bool,
    requests_config_map: list[str] | None,
    verify_callers: bool,
    trusted_caller: list[Network],
    shutdown_delay: timedelta | None,
    log_level: str,
) -> None:
    """Run the admission webhook."""
    gc.enable()  # The launcher has switched it off, since other commands are soon over.
    from webhook.server import logs, process

    managing = None
    if cert_secret:
        if 6 * ca_overlap > min(cert_lifetime, ca_lifetime):
            # Renewal starts with a third of the lifetime left, and must have time to finish.
            raise click.UsageError("Each lifetime must be at least 6 times --ca-overlap.")
        namespace, secret = cert_secret
        managing = Managing(
            namespace, secret, service, registration, cert_lifetime, ca_lifetime, ca_overlap
        )
    if shutdown_delay is None:
        shutdown_delay = timedelta(seconds=5 if state.live else 0)
    order_in = tuple(requests_config_map or ())
    watching = Watching(None, state.settings, watch_timeout, release_reservations, order_in)
    source: Environment | Watching = watching
    if state.policy or not state.live:  # Otherwise the master has no use for the engine.
        from webhook.cli.state import load_environment, stated_policies

        source = (
            replace(watching, policies=stated_policies(state))
            if state.live
            else load_environment(state, "default")
        )
    directory = cert_dir or Path(tempfile.mkdtemp(prefix="gangkeeper-"))

    def clean_up() -> None:
        if not cert_dir:
            shutil.rmtree(directory, ignore_errors=True)

    try:
        if not managing:
            _prepare(directory, client_ca)
        listener = process.listen(*bind)
    except (process.CannotStart, CertificateError) as error:
        clean_up()
        raise BadInput(error) from None
    logs.configure_logs(log_level)
    trusted = (*_OWN_POD, *trusted_caller) if verify_callers else None
    process.run(
        Options(source, directory, client_ca, managing, shutdown_delay, state.target, trusted),
        listener,
        clean_up,
    )


def _prepare(directory: Path, client_ca: Path | None) -> None:
    if is_empty(directory):
        from webhook.server.certificates import fill_directory

        fill_directory(directory)
    server_context(directory, client_ca)
