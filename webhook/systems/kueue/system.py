"""Kueue's line in the table of systems."""

from webhook.contracts import System

KUEUE = System(
    "kueue",
    kinds=(),
    controller_users=("system:serviceaccount:kueue-system:kueue-controller-manager",),
)
