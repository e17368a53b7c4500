"""The options that the commands share."""

import re
from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from webhook.cli.kubectl_flags import chosen_target
from webhook.live.target import Target
from webhook.model.request import Settings
from webhook.structs import Struct

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

# The type makes shells complete file names. What cannot be read is reported when it is read.
ANY_PATH = click.Path(readable=False, allow_dash=True)


class StateOptions(Struct, frozen=True):
    cluster: tuple[str, ...]
    live: bool
    policy: tuple[str, ...]
    settings: Settings
    target: Target


def option(*names: str, **attributes: Any) -> Decorator:
    """A click option that can also be set as GANGKEEPER_<ITS_NAME>."""
    flag = next(name for name in names if name.startswith("--")).partition("/")[0]
    variable = "GANGKEEPER_" + flag.removeprefix("--").replace("-", "_").upper()
    return click.option(*names, envvar=variable, show_envvar=True, **attributes)


def _parse_namespace(_: click.Context, __: click.Parameter, name: str | None) -> str | None:
    if name is not None and not re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", name):
        raise click.BadParameter(f"{name!r} is not the name of a namespace")
    return name


def namespace_option(purpose: str = "For objects that name none.") -> Decorator:
    usual = "Default: the kubeconfig's when reading a cluster, else default."
    return option("-n", "--namespace", callback=_parse_namespace, help=f"{purpose} {usual}")


def _parse_bind(_: click.Context, __: click.Parameter, bind: str) -> tuple[str, int]:
    match = re.fullmatch(r"(.*):([0-9]{1,5})", bind)
    if not match or int(match[2]) > 65535:
        raise click.BadParameter(f"{bind!r} is not HOST:PORT, such as 127.0.0.1:8443")
    return match[1].strip("[]"), int(match[2])


def bind_option(default: str, purpose: str) -> Decorator:
    help_ = f"{purpose} With no host, every address."
    return option("--bind", default=default, metavar="HOST:PORT", callback=_parse_bind, help=help_)


def paths_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add PATH... and kubectl's -f, which a command receives together as `paths`."""

    @click.argument("paths", nargs=-1, type=ANY_PATH, metavar="PATH...")
    @click.option("-f", "--filename", multiple=True, type=ANY_PATH, help="The same as a PATH.")
    @wraps(command)
    def with_paths(*, paths: tuple[str, ...], filename: tuple[str, ...], **others: Any) -> Any:
        return command(paths=(*paths, *filename), **others)

    return with_paths


def _parse_version(
    _: click.Context, __: click.Parameter, text: str | None
) -> tuple[int, int] | None:
    if text is None:
        return None
    from webhook.workloads.trainer.kinds import OLDEST  # It brings the engine, which is large.

    match = re.fullmatch(r"v?(2)\.([0-9]{1,3})(\.[0-9]+)?", text)
    if not match or (int(match[1]), int(match[2])) < OLDEST:
        raise click.BadParameter(f"{text!r} is not a Trainer version from 2.1 on, such as 2.3")
    return int(match[1]), int(match[2])


def state_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the STATE options to a command, which receives them as `state`."""

    @option(
        "--cluster",
        multiple=True,
        type=ANY_PATH,
        help="Cluster state: a snapshot, or any manifests. Repeatable.",
    )
    @option(
        "--live", is_flag=True, help="Read cluster state through the kubeconfig, or in-cluster."
    )
    @option(
        "--policy",
        multiple=True,
        type=ANY_PATH,
        help="GangPolicies to use instead of the state's. Repeatable.",
    )
    @option(
        "--trainer-version",
        metavar="X.Y",
        callback=_parse_version,
        help="Default: read off the CRD, else the newest.",
    )
    @option(
        "--controller-user",
        multiple=True,
        metavar="NAME",
        help="A user that is never denied. Repeatable; replaces the usual service accounts.",
    )
    @wraps(command)
    def with_state(
        *,
        cluster: tuple[str, ...],
        live: bool,
        policy: tuple[str, ...],
        trainer_version: tuple[int, int] | None,
        controller_user: tuple[str, ...],
        **others: Any,
    ) -> Any:
        if cluster and live:
            raise click.UsageError("--cluster and --live are two sources for one state: give one.")
        settings = Settings(trainer_version, frozenset(controller_user) or None)
        target = chosen_target()
        live = live or (target.is_named and not cluster)  # Whoever names a cluster means it.
        return command(state=StateOptions(cluster, live, policy, settings, target), **others)

    return with_state
