"""Kueue's line in the table of systems."""

from webhook.contracts import System
from webhook.systems.kueue.kinds import KINDS, NAME

KUEUE = System(
    NAME,
    kinds=KINDS,
    controller_users=("system:serviceaccount:kueue-system:kueue-controller-manager",),
)
