"""kubectl's --context and --kubeconfig, which may stand before or after any command."""

import click

from webhook.live.target import Target

_HELP = {
    "kubeconfig": "The kubeconfig file to use, in place of $KUBECONFIG.",
    "context": "The kubeconfig's context to use, in place of its current one.",
}


def _remember(context: click.Context, parameter: click.Parameter, value: str | None) -> None:
    if value:
        context.meta[f"gangkeeper.{parameter.name}"] = value


def add_kubectl_flags(command: click.Command) -> click.Command:
    present = {each.name for each in command.params}
    command.params += (
        click.Option(
            [f"--{name}"],
            envvar=f"GANGKEEPER_{name.upper()}",
            metavar="FILE" if name == "kubeconfig" else "NAME",
            expose_value=False,
            callback=_remember,
            help=text,
        )
        for name, text in _HELP.items()
        if name not in present
    )
    return command


def chosen_target() -> Target:
    meta = click.get_current_context().meta
    return Target(meta.get("gangkeeper.kubeconfig", ""), meta.get("gangkeeper.context", ""))
