"""What KAI must be told about a kind."""

from webhook.model.workload import Pairing


class KaiPairing(Pairing, frozen=True, kw_only=True):
    minimum_counts_roles: bool = False  # Each role is a subgroup, and the gang waits for those.
