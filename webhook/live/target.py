"""Which cluster is meant."""

from webhook.structs import Struct


class Target(Struct, frozen=True):
    """As kubectl's flags of the same names. Empty is its default too."""

    kubeconfig: str = ""
    context: str = ""

    @property
    def is_named(self) -> bool:
        return bool(self.kubeconfig or self.context)
