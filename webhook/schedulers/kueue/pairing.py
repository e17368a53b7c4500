"""What Kueue must be told about a kind."""

from webhook.model.workload import Pairing, Role


class KueuePairing(Pairing, frozen=True, kw_only=True):
    older_roles: tuple[Role, ...] = ()  # As some releases of Kueue size them instead.
    checks_groups: bool = True  # Kueue's webhook refuses pod sets that are grouped wrongly.
