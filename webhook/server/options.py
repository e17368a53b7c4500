"""What an operator can set on the server."""

from datetime import timedelta
from ipaddress import IPv4Network, IPv6Network
from pathlib import Path
from typing import TYPE_CHECKING

from webhook.live.target import Target
from webhook.model.request import Settings
from webhook.structs import Struct

if TYPE_CHECKING:  # gunicorn's master reads this file, and is spared the engine.
    from webhook.engine.environment import Environment
    from webhook.policy.model import Policy

# How long a client may be silent. Above Go's 90 s, we never close what it is about to use.
PATIENCE_SECONDS = 120

Network = IPv4Network | IPv6Network


class Watching(Struct, frozen=True):
    """State from a live cluster."""

    policies: "tuple[Policy, ...] | None"  # None: those of the cluster.
    settings: Settings
    timeout: timedelta
    releases_reservations: bool = False
    order_in: tuple[str, ...] = ()  # The namespace and the name of a ConfigMap.


class Managing(Struct, frozen=True):
    """Certificates that the replicas keep in a Secret, and publish in the registrations."""

    namespace: str
    secret: str
    service: str
    registration: str
    lifetime: timedelta
    ca_lifetime: timedelta
    overlap: timedelta


class Options(Struct, frozen=True):
    state: "Environment | Watching"
    cert_dir: Path
    client_ca: Path | None
    managing: Managing | None
    shutdown_delay: timedelta
    target: Target = Target()
    trusted_callers: tuple[Network, ...] | None = None  # None: callers are not verified.
