"""What Kueue must be told about a kind."""

from webhook.model.workload import Pairing, Role


class KueuePairing(Pairing, frozen=True, kw_only=True):
    older_roles: tuple[Role, ...] = ()  # As some releases of Kueue size them instead.
    older_sizing: str = ""  # How they do so, as a clause.
    checks_groups: bool = True  # Kueue's webhook refuses pod sets that are grouped wrongly.
    first_index: int | None = 0  # The lowest index of its workers. None: its pods have no index.
    # The roles whose pods do not need each other. Those that find no room wait for others to end.
    sweeps: frozenset[str] = frozenset()
