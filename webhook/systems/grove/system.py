"""Grove's line in the table of systems."""

from webhook.contracts import System

GROVE = System(
    "grove",
    kinds=(),
    controller_users=("system:serviceaccount:grove-system:grove-operator",),
)
