"""Reading a live cluster for a command. The client is imported only by a run that needs it."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import click

from webhook.cli.exits import BadInput, warn
from webhook.cli.uncovered import UNCOVERED_KINDS
from webhook.cluster.registrations import REGISTRATION
from webhook.cluster.state import ClusterState
from webhook.contracts import Registry
from webhook.kube.fields import Json
from webhook.kube.kinds import Kind, Ref
from webhook.live.errors import ApiError
from webhook.live.target import Target

if TYPE_CHECKING:
    from webhook.live.client import Client


@contextmanager
def reading_cluster() -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        raise BadInput(f"cannot read the cluster: {error}") from None


def client_for(target: Target) -> "Client":
    """A command connects once, since a credential plugin may ask for a password."""
    from webhook.live.client import connect

    meta = click.get_current_context().meta
    if "gangkeeper.client" not in meta:
        with reading_cluster():
            meta["gangkeeper.client"] = connect(target, retries=True)
    client: Client = meta["gangkeeper.client"]
    return client


def live_state(target: Target, whole: Collection[Kind], **wanted: Any) -> ClusterState:
    """The keywords are those of `Wanted`."""
    from webhook.live.reading import Wanted, read_state

    with reading_cluster():
        return read_state(client_for(target), Wanted({*whole, REGISTRATION}, **wanted), warn)


def live_uncovered(target: Target, registry: Registry) -> list[Json]:
    """Return the names of the objects of well-known kinds that gangkeeper does not review."""
    from webhook.live.listing import list_kind

    found: list[Json] = []
    for kind in (each for each in UNCOVERED_KINDS if (each.group, each.name) not in registry.kinds):
        with suppress(ApiError):  # Most are not installed.
            found += list_kind(client_for(target), Ref(kind, "", "")).objects.values()
    return found


def server_version(target: Target) -> str:
    with reading_cluster():
        return str(client_for(target).request("GET", "/version", {}, 10).get("gitVersion", ""))


def with_deployments(target: Target, state: ClusterState) -> ClusterState:
    """Add those of the usual names. They stay unknown to a user who may not list them."""
    from webhook.cluster.deployments import DEPLOYMENT, NAMES, kept_of_deployment
    from webhook.live.listing import list_kind

    with suppress(ApiError):
        lists = (list_kind(client_for(target), Ref(DEPLOYMENT, "", name)) for name in NAMES)
        found = {ref: kept_of_deployment(obj) for e in lists for ref, obj in e.objects.items()}
        return state.with_objects(found).knowing([DEPLOYMENT])
    return state
